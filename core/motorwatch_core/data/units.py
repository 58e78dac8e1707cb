"""The one table of units, for messages, files, manifests and nameplates."""

import math
import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

Conversion = tuple[float, float]  # A value is multiplied by the first, and the second is added.
SAME: Conversion = (1.0, 0.0)
CONVERTED_DECIMALS = 9  # Finer than any sensor, and 140 °F is 60, not 60.00000000000001.
G_M_S2 = 9.80665


@dataclass(frozen=True)
class Unit:
    symbol: str
    dimension: str
    factor: float = 1.0  # With the offset, it gives the first unit of its dimension.
    offset: float = 0.0
    spellings: tuple[str, ...] = ()  # Beside its symbol, in the form that `_plain` gives.
    of_samples: str = (
        ""  # A peak unit scales only a level, so a waveform that is labelled with it is in this.
    )


# A spelling that has two meanings is left out: `ms` may be milliseconds, or metres a second.
_PLAIN_UNITS = (
    Unit("m/s", "velocity"),
    Unit("mm/s", "velocity", 1e-3, spellings=("mms", "mmsec", "mmps")),
    Unit("in/s", "velocity", 0.0254, spellings=("ins", "insec", "ips", "inch/s")),
    Unit("m/s2", "acceleration", spellings=("ms2", "m/s/s", "mps2")),
    Unit("mm/s2", "acceleration", 1e-3, spellings=("mms2",)),
    Unit("in/s2", "acceleration", 0.0254, spellings=("ins2", "ips2")),
    Unit("g", "acceleration", G_M_S2),
    Unit("mg", "acceleration", G_M_S2 / 1000),
    Unit("°C", "temperature", spellings=("celsius", "cel")),
    Unit("°F", "temperature", 5 / 9, -160 / 9, ("fahrenheit",)),
    Unit("K", "temperature", 1, -273.15, ("kelvin",)),
    Unit("A", "current", spellings=("amp", "amps", "ampere", "amperes")),
    Unit("mA", "current", 1e-3),
    Unit("kA", "current", 1e3),
    Unit("V", "voltage", spellings=("vac", "volt", "volts")),
    Unit("mV", "voltage", 1e-3),
    Unit("kV", "voltage", 1e3),
    Unit("dB", "level", spellings=("dba", "db/a", "dbspl", "db/spl")),
    Unit("Pa", "pressure"),
    Unit(
        "rpm",
        "speed",
        spellings=(
            "1/min",
            "1min",
            "min/1",
            "min1",
            "r/min",
            "rmin",
            "rev/min",
            "u/min",
            "tr/min",
            "giri/min",
            "obr/min",
        ),
    ),
    Unit("rps", "speed", 60),
    Unit("rad/s", "speed", 30 / math.pi, spellings=("rads",)),
    Unit("%RH", "humidity", spellings=("rh", "pct", "pct/rh", "rhpct", "rh/pct", "percent")),
    Unit("Hz", "frequency", spellings=("s/s", "sps", "1/s")),
    Unit("kHz", "frequency", 1e3, spellings=("ks/s",)),
    Unit("kW", "power"),
    Unit("W", "power", 1e-3),
    Unit("MW", "power", 1e3),
    Unit("hp", "power", 0.7457),
)
# Levels are RMS. A vibration meter shows them as a sine's peak, or from peak to peak, by these ratios.
_PEAKS = {"pk": math.sqrt(2), "pk-pk": 2 * math.sqrt(2)}
_PEAK = re.compile(
    r"(?<=[a-z2])/?(?:(?P<both>(?:pk|peak|p)/?(?:to/)?(?:pk|peak|p))|(?:0/(?:to/)?)?(?:pk|peak)|0/p)$"
)
UNITS = _PLAIN_UNITS + tuple(
    replace(
        unit,
        symbol=f"{unit.symbol} {peak}",
        factor=unit.factor / ratio,
        spellings=tuple(f"{spelling}/{peak}" for spelling in unit.spellings),
        of_samples=unit.symbol,
    )
    for unit in _PLAIN_UNITS
    if unit.dimension in ("velocity", "acceleration")
    for peak, ratio in _PEAKS.items()
)


@lru_cache(maxsize=1024)
def find_unit(text: str) -> Unit | None:
    """Return the unit that a text spells, such as mm/s for `mm/sec RMS` or `mm_s`."""
    plain = _plain(text)
    return next((unit for unit in UNITS if plain in (_plain(unit.symbol), *unit.spellings)), None)


def base_unit(unit: Unit) -> Unit:
    """Return the first unit of its dimension, which for anything that a waveform measures is the SI unit."""
    return next(other for other in UNITS if other.dimension == unit.dimension)


def spell_unit(text: str) -> str:
    """Return the table's symbol for a unit. Any other text stays as it is."""
    return unit.symbol if (unit := find_unit(text)) else text.strip()


@lru_cache(maxsize=1024)
def conversion(given: str, wanted: str) -> Conversion | None:
    """Return what turns the given unit into the wanted one, or None if nothing can.

    A unit that is not given is taken to be the wanted one.
    """
    if _plain(given) in ("", _plain(wanted)):
        return SAME
    source, target = find_unit(given), find_unit(wanted)
    if not source or not target or source.dimension != target.dimension:
        return None
    return source.factor / target.factor, (source.offset - target.offset) / target.factor


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.replace("º", "")).lower().replace("%", "pct").replace("^", "")
    text = re.sub(r"^g['-]s\b", "g", text)  # Analysers write G's or G-s.
    words = [word for word in re.findall(r"[^\W_]+", text) if word not in ("per", "rms", "deg", "degrees")]
    plain = "/".join(re.sub(r"^sec(?:ond)?(?=2?$)", "s", word) for word in words)
    plain = _PEAK.sub(lambda peak: "/pk-pk" if peak["both"] else "/pk", plain)
    return plain.removesuffix("rms").removeprefix("degrees").removeprefix("deg")
