"""Finds the columns of limits in a table of motors, such as `NDE vibration warning (in/s)`."""

import re
import unicodedata
from typing import NamedTuple

from motorwatch_cloud.plant.own_limits import Scope
from motorwatch_core.data.headers import Header, key_of
from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_core.data.spelling import is_number, split_unit
from motorwatch_core.data.units import find_unit
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_NAME_LENGTH
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.indicators import INDICATORS
from motorwatch_core.plant.points import axis_name
from motorwatch_core.plant.series import Meaning
from motorwatch_models.files.table import Table

# An alarm is the first level where the next is a trip, and the second where the first is a warning.
_LEVEL_WORDS = {
    **dict.fromkeys(("warning", "warn", "alert", "caution", "prealarm"), "warning"),
    **dict.fromkeys(("critical", "crit", "trip", "danger", "shutdown", "hihi", "lolo"), "critical"),
    "alarm": "alarm",
}
_SPELLED_APART = {
    "high_high": "hihi",
    "hi_hi": "hihi",
    "low_low": "lolo",
    "lo_lo": "lolo",
    "pre_alarm": "prealarm",
}
_LOW = {"low", "lo", "lower", "min", "minimum", "under", "lolo"}
_FILLER = {"high", "hi", "upper", "max", "maximum", "over", "limit", "level", "threshold", "setpoint", "at"}
_RUN_TOGETHER = re.compile(r"(?<![^_])(over|under)(?=current|voltage|speed|temp)")
_NO_LIMITS = {"critical_speed", "critical_rpm"}  # That is where a rotor resonates.
_FLAGS = {"yes", "no", "y", "n", "true", "false", "on", "off", "x"}


class LimitColumn(NamedTuple):
    scope: Scope
    level: str  # This is a field of `Limit`.
    unit: str  # The limit is in this unit,
    usual_unit: str  # and a cell that has none is in this one.


def limit_columns(sheet: Table) -> dict[int, LimitColumn]:
    read = {at: _column(header, sheet.first_cells(at)) for at, header in enumerate(sheet.headers)}
    found = {at: one for at, one in read.items() if one}
    named = {(one.scope, one.level) for one in found.values()}
    first: dict[tuple[Scope, str], int] = {}
    for at, one in found.items():
        is_second = (one.scope, one.level.replace("alarm", "warning")) in named
        one = found[at] = one._replace(
            level=one.level.replace("alarm", "critical" if is_second else "warning")
        )
        if (other := first.setdefault((one.scope, one.level), at)) != at:
            texts = sheet.headers[other].text, sheet.headers[at].text
            raise InputError("the columns {!r} and {!r} set the same limit; keep one".format(*texts))
    return found


def _column(header: Header, cells: list[str]) -> LimitColumn | None:
    """Brackets hold a unit, or else more words, as in `Vibration (alarm)` and `Vibration warning (NDE)`."""
    if not header.unit:  # Full-width brackets become plain ones.
        header = Header.parse(unicodedata.normalize("NFKC", header.text))
    plain = _read(header.key, header.unit, cells)
    if header.unit and not find_unit(header.unit):
        joined = _read(f"{header.key}_{key_of(header.unit)}".strip("_"), "", cells)
        if joined and (not plain or joined.scope[0] in QUANTITIES):
            return joined
    return plain


def _read(key: str, unit: str, cells: list[str]) -> LimitColumn | None:
    for apart, joined in _SPELLED_APART.items():
        key = f"_{key}_".replace(f"_{apart}_", f"_{joined}_").strip("_")
    words = _RUN_TOGETHER.sub(r"\1_", key).split("_")
    places = [at for at, word in enumerate(words) if word in _LEVEL_WORDS]
    if (
        not places
        or key.startswith(tuple(_NO_LIMITS))
        or (cells and _FLAGS.issuperset(map(str.lower, cells)))
    ):
        return None
    levels = {_LEVEL_WORDS[words[at]] for at in places}
    level = next(name for name in ("warning", "critical", "alarm") if name in levels)
    before, after = (
        [word for word in part if word not in (*_LEVEL_WORDS, *_LOW, *_FILLER)]
        for part in (words[: places[-1]], words[places[-1] :])
    )
    if before and not unit and find_unit("_".join(after)):  # In `current warning A`, that is no phase.
        unit, after = "_".join(after), []
    if not (meaning := _meaning("_".join(before + after), unit)):
        # A field of the user's own takes more proof: `Trip class` and `Safety critical` are no limits.
        are_levels = all(map(is_number, cells)) and not {"0", "1"}.issuperset(cells)
        if after or not are_levels or not 0 < len("_".join(before)) <= MAX_NAME_LENGTH:
            return None
        meaning = Meaning("_".join(before), unit, understood=False)
    scope = meaning.channel, meaning.point, meaning.axis and axis_name(meaning.axis)
    wanted = meaning.quantity.unit if meaning.quantity else meaning.unit
    units = map(find_unit, (unit, *(split_unit(cell)[1] for cell in cells)))
    if meaning.channel == "acceleration_peak" and any(one and one.of_samples for one in units):
        wanted, unit = f"{wanted} pk", unit or f"{wanted} pk"  # It is a peak already, and not an RMS.
    return LimitColumn(scope, "low_" * (not _LOW.isdisjoint(words)) + level, wanted, unit or meaning.unit)


def _meaning(name: str, unit: str) -> Meaning | None:
    """A unit that does not fit the quantity is left for the cells to be refused by."""
    if name in INDICATORS and name not in QUANTITIES:
        return Meaning(name, INDICATORS[name])
    readings = meaning_of(f"{name} ({unit})"), meaning_of(name), meaning_of(f"{name} (g)")
    return next((meaning for meaning in readings if meaning.quantity), None)
