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
# People type a unit in any case. Only mPa and nm are other units than MPa and Nm.
_IMPERIAL = {spelling.lower(): row for spellings, row in _IMPERIAL_ROWS.items() for spelling in spellings}
_OTHER_UNITS = ("mPa", "nm")
_MEASURES = r"(?i: (?:rms|pk-pk|0-pk|pk|peak|p-p|pp))"
_MEASURE = re.compile(rf"(.*?)({_MEASURES})?", re.S)

# In a sentence, a figure is a number and its unit. It is known by the word before it or by the `against`
# after it, since a point may be named `200 mm fan`. A number that is compared with it often has no unit of
# its own, and is known by the words before it.
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
_UNITS = "|".join(map(re.escape, sorted(_IMPERIAL, key=len, reverse=True)))
_RELATIVE = re.compile(
    r" (?:(?:above|over|below|under) (?:its|the) (?:baseline|ambient)|a day|an hour|\w+er than)"
)
# Anything else after a unit may be more of it, as in `mPa s`, `mm Hg` or `bar (g)`.
_AFTER_A_UNIT = rf"[.,;:)]+(?: |$)|$| (?:\(\w+|against|is within|passes|in the) |{_RELATIVE.pattern}"
_COMPARED = (
    r"(?: against(?: a (?:low )?(?:critical )?limit of| a baseline of)?| is within its limit of"
    r"|, and (?:from|was never under)|(?<=\)) and)"
)
_FIGURE = re.compile(
    r"(?<!\w)'[^']*'(?!\w)|(?<![\w.])(?P<lead>(?:is|of|reads|counts|now|from|to|over|by) )?"
    rf"(?P<numbers>{_NUMBER}(?: (?:to|and) {_NUMBER})?) (?P<unit>(?i:{_UNITS})|K)(?P<measure>{_MEASURES})?"
    rf"(?=(?(lead)(?:{_AFTER_A_UNIT})| against ))"
    rf"(?P<compared>(?:{_COMPARED} {_NUMBER}(?=[.,;](?!\d)| \(| that | in its |$)(?: \([^()]*\))?)*)"
)
_BARE = re.compile(rf"(?P<words>{_COMPARED} |usually reaches )(?P<number>{_NUMBER})")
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
    if system() == "metric" or not (parts := _MEASURE.fullmatch(kept)) or parts[1] in _OTHER_UNITS:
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
    kept = found["unit"] or ""  # A name in quotes has none.
    difference = found["lead"] == "by " or bool(_RELATIVE.match(found.string, found.end()))
    imperial, _, offset = shown(kept, difference)
    if imperial == kept:
        return found[0]
    # All of its numbers get as many digits, or a value just past its limit might seem to be under it.
    every = re.findall(_NUMBER, found["numbers"]) + [
        one["number"] for one in _BARE.finditer(found["compared"])
    ]
    places = max(3, *(len(re.sub(r"e.*|\D", "", digits).lstrip("0")) for digits in every))

    def number(digits: str) -> str:
        """A temperature goes by tenths of a degree, since its zero is anywhere."""
        converted = value(float(digits), kept, difference)
        return f"{(round(converted, 1) if offset else float(f'{converted:.{places}g}')) or 0:.9g}"

    numbers = re.sub(_NUMBER, lambda one: number(one[0]), found["numbers"])
    measure = found["measure"] or " RMS" * (kept == "mm/s")
    compared = _BARE.sub(lambda one: f"{one['words']}{number(one['number'])} {imperial}", found["compared"])
    # The source of a limit may have figures of its own.
    return f"{found['lead'] or ''}{numbers} {imperial}{measure}{text(compared)}"
