"""Shows numbers in their reader's units. What is stored, judged and sent by the API stays metric.

Whoever writes for a reader does so inside `using`. The functions take the unit that a value is kept in.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple, overload

from motorwatch_core.data.units import CONVERTED_DECIMALS, SAME, conversion

System = Literal["metric", "imperial"]
SYSTEMS: tuple[System, ...] = ("metric", "imperial")


class Shown(NamedTuple):
    """A kept value is shown in this unit as `value * scale + offset`."""

    unit: str
    scale: float = 1.0
    offset: float = 0.0


def _converted(kept: str, unit: str) -> Shown:
    return Shown(unit, *conversion(kept, unit) or SAME)


_PSI_KPA, _GALLON_L = 6.894757, 3.785411784
# Each row has the spellings of a metric unit. Pa is missing, since sound pressure is in Pa everywhere.
_IMPERIAL_ROWS = {
    ("mm/s",): _converted("mm/s", "in/s"),
    ("m/s",): _converted("m/s", "in/s"),
    ("m/s2", "m/s²"): _converted("m/s2", "g"),
    ("mm/s2", "mm/s²"): _converted("mm/s2", "g"),
    ("°C",): _converted("°C", "°F"),
    ("kW",): _converted("kW", "hp"),
    ("µm", "μm", "um"): Shown("mils", 1 / 25.4),
    ("mm",): Shown("in", 1 / 25.4),
    ("cm",): Shown("in", 1 / 2.54),
    ("bar",): Shown("psi", 100 / _PSI_KPA),
    ("barg",): Shown("psig", 100 / _PSI_KPA),
    ("mbar", "hPa"): Shown("psi", 0.1 / _PSI_KPA),
    ("kPa",): Shown("psi", 1 / _PSI_KPA),
    ("MPa",): Shown("psi", 1000 / _PSI_KPA),
    ("l/s",): Shown("gpm", 60 / _GALLON_L),
    ("l/min", "lpm"): Shown("gpm", 1 / _GALLON_L),
    ("l/h",): Shown("gpm", 1 / 60 / _GALLON_L),
    ("m3/h", "m³/h"): Shown("gpm", 1000 / 60 / _GALLON_L),
    ("N·m", "Nm", "N m", "N.m"): Shown("lb·ft", 1 / 1.355818),
    ("kg",): Shown("lb", 1 / 0.45359237),
}
# Fields are named in lower case, so a unit is known in any case.
_IMPERIAL = {spelling.lower(): row for spellings, row in _IMPERIAL_ROWS.items() for spelling in spellings}
_MEASURE = re.compile(r"(.*?)( (?:rms|pk|pk-pk|peak))?", re.I | re.S)

# In a sentence, a figure is a number and its unit. A number that is compared with it often has no unit of its
# own, and is known by the words before it. The units of our own quantities count wherever they stand. Any
# other counts only after a word such as `is`, since a motor or a point may be named `200 mm fan`.
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
_OWN_UNITS = "mm/s|m/s2|°C"
_ALL_UNITS = "|".join(map(re.escape, sorted(_IMPERIAL, key=len, reverse=True)))
_COMPARED = (
    r"(?: against(?: a (?:low )?(?:critical )?limit of| a baseline of)?| is within its limit of"
    r"|, and (?:from|was never under)|(?<=\)) and)"
)
_FIGURE = re.compile(
    rf"(?<!\w)'[^']*'(?!\w)|(?<![\w.])(?P<lead>(?:is|of|reads|now|to|over) )?(?P<by>by )?"
    rf"(?P<numbers>{_NUMBER}(?: (?:to|and) {_NUMBER})?) "
    rf"(?P<unit>(?(lead)(?i:{_ALL_UNITS})|(?:{_OWN_UNITS}))|(?(by)K|(?!)))(?![\w/²³])"
    r"(?P<measure> (?:RMS|pk-pk|pk|peak)\b)?"
    rf"(?P<compared>(?:{_COMPARED} {_NUMBER}(?=[.,;](?!\d)| \(| that | in its |$)(?: \([^()]*\))?)*)"
)
_BARE = re.compile(rf"(?P<words>{_COMPARED} |usually reaches )(?P<number>{_NUMBER})")
_RELATIVE = re.compile(
    r" (?:(?:above|over|below|under) (?:its|the) (?:baseline|ambient)|a day|an hour|\w+er than)"
)
_system: ContextVar[System] = ContextVar("system", default="metric")


@contextmanager
def using(system: System) -> Iterator[None]:
    token = _system.set(system)
    try:
        yield
    finally:
        _system.reset(token)


def system() -> System:
    return _system.get()


def shown(kept: str, difference: bool = False) -> Shown:
    """Return how values in a unit are shown. A difference, a rise or a rate takes no offset."""
    if system() == "metric" or not (parts := _MEASURE.fullmatch(kept)):
        return Shown(kept)
    row = _IMPERIAL.get("°c" if difference and kept == "K" else parts[1].lower())
    return (
        Shown(row.unit + (parts[2] or ""), row.scale, 0 if difference else row.offset) if row else Shown(kept)
    )


def unit(kept: str) -> str:
    return shown(kept).unit


def level_unit(kept: str) -> str:
    """Return the unit for a caption or a label. It says that a velocity is RMS, which in/s often is not."""
    return unit(kept) + " RMS" * (kept == "mm/s")


@overload
def value(number: float, kept: str, difference: bool = False) -> float: ...
@overload
def value(number: None, kept: str, difference: bool = False) -> None: ...
def value(number: float | None, kept: str, difference: bool = False) -> float | None:
    _, scale, offset = shown(kept, difference)
    if number is None or (scale, offset) == SAME:
        return number
    return round(number * scale + offset, CONVERTED_DECIMALS)


def from_imperial(number: float, kept: str) -> float:
    """Return what is kept for a number that was typed in imperial display."""
    with using("imperial"):
        _, scale, offset = shown(kept)
    return number if (scale, offset) == SAME else round((number - offset) / scale, CONVERTED_DECIMALS)


def text(sentences: str) -> str:
    """Convert the figures in Motorwatch's own sentences. A person's words must never be given to this."""
    return sentences if system() == "metric" else _FIGURE.sub(_figure, sentences)


def _figure(found: re.Match[str]) -> str:
    if not (kept := found["unit"]):  # It is a name in quotes.
        return found[0]
    difference = bool(found["by"] or _RELATIVE.match(found.string, found.end()))
    imperial = shown(kept, difference).unit

    def number(digits: str) -> str:
        """It keeps its significant digits, and has at least three."""
        places = max(3, len(re.sub(r"e.*|\D", "", digits).lstrip("0")))
        converted = value(float(digits), kept, difference)
        return f"{float(f'{converted:.{places}g}'):g}"

    numbers = re.sub(_NUMBER, lambda one: number(one[0]), found["numbers"])
    measure = found["measure"] or " RMS" * (kept == "mm/s")
    compared = _BARE.sub(lambda one: f"{one['words']}{number(one['number'])} {imperial}", found["compared"])
    # The source of a limit may have figures of its own.
    return f"{found['lead'] or ''}{found['by'] or ''}{numbers} {imperial}{measure}{text(compared)}"
