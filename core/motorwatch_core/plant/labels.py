"""The labels beside a reading's values that say where it was measured, alike in messages and in tables."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from motorwatch_core.data.headers import key_of
from motorwatch_core.data.spelling import is_missing, split_unit
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_NAME_LENGTH
from motorwatch_core.plant.points import DRIVEN_PARTS, SIDES, axis_name, point_name, take_end


def _spellings(*keys: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key.replace("_", gap) for key in keys for gap in ("_", "", " ")))


AXIS_KEY = "axis"
POINT_KEYS = _spellings(
    *(f"{kind}point{tail}" for kind in ("", "measurement_", "measuring_") for tail in ("", "_name", "_id"))
)
# These as often hold a hall or a sensor's make, so they count only where they name a place on a machine.
PLACE_KEYS = _spellings(
    *("end", "side", "position", "pos", "location", "loc", "place", "bearing"),
    *("sensor", "sensor_id", "sensor_name", "sensor_position", "sensor_location"),
)
_WHOLE = re.compile(r"(\d+)(?:[.,]0)?")  # A table that went through pandas has 1.0 for 1.
# Analysts number a machine's points. A higher number is rather a count, and each would make a point.
_NUMBERS: dict[object, str] = {number: str(number) for number in range(33)}


def point_in(key: str, label: object) -> str:
    """Return the point that a label under one of the keys above names, or an empty text."""
    if key in POINT_KEYS:
        return _name_in(label, point_name)
    return _known_place(label) if type(label) is str and len(label) <= MAX_NAME_LENGTH else ""


def axis_in(label: object) -> str:
    """Return the axis or the phase that a label names, or an empty text. `V` may still be either."""
    return _name_in(label, _axis_or_phase)


def is_fraction(text: str) -> bool:
    """Say whether a text is a measured number, such as 1.5 or -3, and so no name."""
    digits, unit = split_unit(text)
    return bool(digits) and not unit and not _WHOLE.fullmatch(text)


def _axis_or_phase(text: str) -> str:
    axis_name(text)  # It refuses what is no name.
    return key_of(text)


def _name_in(label: object, spell: Callable[[str], str]) -> str:
    if type(label) is str:
        return _spelled(label, spell) if len(label) <= MAX_NAME_LENGTH else ""
    return _NUMBERS.get(label, "") if type(label) in (int, float) else ""


@lru_cache(maxsize=1024)
def _spelled(label: str, spell: Callable[[str], str]) -> str:
    with suppress(InputError):
        if not (is_missing(text := label.strip()) or is_fraction(text)):
            return spell(whole[1] if (whole := _WHOLE.fullmatch(text)) else text)
    return ""


@lru_cache(maxsize=1024)
def _known_place(text: str) -> str:
    """`Motor DE` is the drive end, and `Pump NDE bearing` is `pump_non_drive_end`, as in a field's name."""
    rest, end = take_end(key_of(text))
    words = [word for word in rest.split("_") if word not in ("", "motor", "bearing", "brg")]
    is_known = (end or not SIDES.isdisjoint(words)) and DRIVEN_PARTS.issuperset(words)
    return "_".join(filter(None, [*words, end])) if is_known else ""
