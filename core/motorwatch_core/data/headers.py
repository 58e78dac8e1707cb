"""What the name of a column, or of a message's field, says: a key, a unit, and perhaps a channel."""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Self

from motorwatch_core.data.channels import CHANNELS

_LONGEST = 200  # Characters that are looked at.
_UNIT = re.compile(r"\s*[(\[{]([^()\[\]{}]*)[)\]}]\s*$|(?:,| /| in| (?=%)) *+(?<= )(\S+)$")
_SAME = (1.0, 0.0)
# By a channel's own unit: its other spellings and other units, as `_plain` gives them, each with the factor
# and then the offset that convert it.
_UNITS: dict[str, dict[str, tuple[float, float]]] = {
    "mm/s": {"mmsec": _SAME, **dict.fromkeys(("ins", "insec", "ips"), (25.4, 0)), "ms": (1e3, 0)},
    "°C": {"celsius": _SAME, **dict.fromkeys(("f", "fahrenheit"), (5 / 9, -160 / 9)), "k": (1, -273.15)},
    "A": {**dict.fromkeys(("amp", "amps"), _SAME), "ma": (1e-3, 0), "ka": (1e3, 0)},
    "dB": dict.fromkeys(("dba", "dbspl"), _SAME),
    "rpm": {
        **dict.fromkeys(("1min", "min1", "rmin", "revmin"), _SAME),
        "rps": (60, 0),
        "rads": (30 / math.pi, 0),
    },
    "V": {**dict.fromkeys(("vac", "volts"), _SAME), "mv": (1e-3, 0), "kv": (1e3, 0)},
    "%RH": dict.fromkeys(("rh", "pct", "rhpct", "percent"), _SAME),
}


def key_of(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower()))


@dataclass(frozen=True)
class Header:
    text: str
    key: str  # Lower case, words joined by underscores, without the unit.
    unit: str

    @classmethod
    def parse(cls, text: str) -> Self:
        text = text.lstrip("#% ")[:_LONGEST]
        unit = _UNIT.search(text)
        if unit is None or not key_of(text[: unit.start()]):
            return cls(text, key_of(text), "")
        return cls(text, key_of(text[: unit.start()]), (unit[1] or unit[2] or "").strip())


def conversion(channel: str, unit: str) -> tuple[float, float] | None:
    """The factor and then the offset that give the channel's own unit; None for another kind of unit."""
    own, plain = CHANNELS[channel].unit, _plain(unit)
    return _SAME if plain in ("", _plain(own)) else _UNITS.get(own, {}).get(plain)


def _plain(unit: str) -> str:
    plain = key_of(unit.replace("%", "pct").replace("º", "")).replace("_", "").removesuffix("rms")
    return plain.removeprefix("degrees").removeprefix("deg")
