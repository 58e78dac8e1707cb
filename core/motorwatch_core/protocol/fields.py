"""The fields of a message, however its publisher spells their keys, numbers and time."""

import math
import re
import reprlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import Any

from motorwatch_core import limits
from motorwatch_core.data import spelling
from motorwatch_core.data.measurement import Stamp
from motorwatch_core.data.quantities import NODE_CHANNELS
from motorwatch_core.data.times import DAY_S, FIRST_EPOCH_S, ticks_per_second
from motorwatch_core.data.units import conversion
from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_names import ENVELOPES, meaning_of
from motorwatch_core.plant.field_naming import channel_of_key, is_one_of_several_phases, on_axis
from motorwatch_core.plant.labels import AXIS_KEY, PLACE_KEYS, POINT_KEYS, axis_in, point_in
from motorwatch_core.plant.series import converted_value

KEEP_TIME_KEY = "keep_time"
_ZONE = re.compile(r"[-+]\d|z$|utc|gmt", re.IGNORECASE)
_EPOCH = datetime.fromisoformat("1970-01-01")  # It has no zone, so a date without one is read as UTC.
_OTHER_TIME_KEYS = ("timestamp", "ts", "datetime")
_LABEL_ORDER = (AXIS_KEY, *POINT_KEYS, *PLACE_KEYS, *ENVELOPES)  # The first that names a point counts.
_LABEL_HOLDERS = frozenset(_LABEL_ORDER)
_NOT_PLAIN = {KEEP_TIME_KEY, *_OTHER_TIME_KEYS, AXIS_KEY, *POINT_KEYS}


class WireError(InputError):
    """A refused record. Its `boot` and `seq`, where readable, let its node be told not to send it again."""

    def __init__(self, reason: str, detail: str, record: object = None, index: int | None = None) -> None:
        super().__init__(detail)
        self.reason = reason  # Such as "malformed", "oversized" or "wrong_type".
        self.index = index  # This is the record's place in its message's array.
        self.boot, self.seq = None, None
        if isinstance(record, dict):
            fields = {key.strip().lower(): value for key, value in record.items()}
            with suppress(WireError):
                self.boot, self.seq = _take_counters(fields)


def wrong(name: str, value: object, problem: str) -> WireError:
    return WireError("wrong_type", f"`{name:.64}` {problem} (got {reprlib.repr(value)})")


def fields_of(record: object) -> dict[str, Any]:
    """By their keys in lower case."""
    if not isinstance(record, dict):
        raise WireError("wrong_type", f"expected a JSON object, got {reprlib.repr(record)}")
    fields: dict[str, Any] = {}
    for key, value in record.items():
        first = fields.setdefault(key.strip().lower(), value)
        if first is not value and (isinstance(value, list | dict) or first != value):
            raise wrong(key, value, f"is in the record already, as {reprlib.repr(first)}")
    return fields


def take_stamp(fields: dict[str, Any], arrived: float) -> tuple[float, Stamp, int | None, int | None]:
    """Remove the time, `boot` and `seq` from the fields, and return them. No time means that of arrival."""
    given, kept = fields.pop("time", None), fields.pop(KEEP_TIME_KEY, None) in (True, "true", "1")
    time = None if given is None or given == "" else _time(given, arrived)
    for key in _OTHER_TIME_KEYS:
        if key in fields:  # It may as well be a count since the start, or a user's own channel.
            with suppress(WireError):
                if (other := _time(fields[key], arrived)) >= FIRST_EPOCH_S:
                    time, given = (other, fields[key]) if time is None else (time, given)
                    del fields[key]
    boot, seq = _take_counters(fields)
    if time is None:
        return arrived, "none", boot, seq
    return time, "kept" if kept else "zoneless" if _is_zoneless(given) else "plain", boot, seq


def _is_zoneless(time: object) -> bool:
    clock = spelling.CLOCK.search(time) if type(time) is str else None
    return bool(clock and not _ZONE.search(clock.string, clock.end()))


def take_labels(fields: dict[str, Any], depth: int = 0) -> tuple[str, str]:
    """Remove the point and the axis from the fields and return them. What names neither stays a field."""
    point = axis = ""
    for key in sorted(_LABEL_HOLDERS.intersection(fields), key=_LABEL_ORDER.index):
        value = fields[key]
        if key == AXIS_KEY:
            if axis := axis_in(value):
                del fields[key]
        elif key not in ENVELOPES:
            if not point and (point := point_in(key, value)):
                del fields[key]
        elif type(value) is dict and depth < limits.MAX_FIELD_DEPTH:
            fields[key] = inner = {name.strip().lower(): one for name, one in value.items()}
            inner_point, inner_axis = take_labels(inner, depth + 1)
            point, axis = point or inner_point, axis or inner_axis
    return point, axis


def channel_values(fields: dict[str, Any]) -> dict[str, float]:
    """The standard channels in their own units, and every other number. Labels may ride along."""
    values: dict[str, float] = {}
    commas = [value for value in fields.values() if type(value) is str and "," in value]
    mark = next(filter(None, map(spelling.decimal_mark, commas)), None) if commas else None
    for key, value in fields.items():
        if key in NODE_CHANNELS and type(value) in (int, float) and abs(value) <= limits.MAX_VALUE:
            values[key] = float(value)
        elif type(value) is not dict:
            name, unit = channel_of_key(key) if len(key) <= limits.MAX_NAME_LENGTH else (key, "")
            if name == "voltage" != key and is_one_of_several_phases(key, fields):
                name, unit = key, ""
            if name in NODE_CHANNELS and (name == key or (name not in fields and name not in values)):
                found = number(name, value, mark, unit)
            else:
                name, found = key, number(key, value, mark) if _is_number(key, value) else None
            if found is not None:
                values[name] = found
    # Nested numbers get the room that is left, so that they never cost the reading its other fields.
    room = max(0, limits.MAX_EXTRA_CHANNELS - len(values.keys() - NODE_CHANNELS))
    for key, found in islice(_nested_numbers(fields), room):
        values.setdefault(key, found)
    return values


def values_on_axis(values: dict[str, float], axis: str) -> dict[str, float]:
    """A field keeps its name if the reading has one of the new name too."""
    names = (on_axis(field, axis) for field in values)
    renamed = {
        field if name in values else name: value
        for name, (field, value) in zip(names, values.items(), strict=True)
    }
    return renamed if len(renamed) == len(values) else values  # Two long names were cut to one.


def _nested_numbers(fields: dict[str, Any]) -> Iterator[tuple[str, float]]:
    """Yield the numbers in nested objects, the shallow ones first, under names such as `data.temp`."""
    objects = [(key, value) for key, value in fields.items() if type(value) is dict]
    for _ in range(limits.MAX_FIELD_DEPTH):
        inner = [
            (f"{outer}.{key.strip().lower()}", value) for outer, own in objects for key, value in own.items()
        ]
        inner = [(key, value) for key, value in inner if is_channel_name(key)]
        for key, value in inner:
            with suppress(WireError):
                if _is_number(key, value) and (found := number(key, value)) is not None:
                    yield key, found
        objects = [(key, value) for key, value in inner if type(value) is dict]


def number(name: str, value: Any, mark: str | None = None, unit: str = "") -> float | None:
    """None stands for null, NaN, infinity and the like. Only a field that is understood may have a unit."""
    try:
        if type(value) is str and not spelling.is_missing(text := value.strip()):
            digits, own_unit = spelling.split_unit(text)
            found, unit = spelling.number(digits, mark), own_unit or unit
        elif type(value) in (int, float):
            found = float(value)
        elif value is None or type(value) is str:
            return None
        else:
            raise ValueError
    except spelling.AmbiguousError as error:
        raise wrong(name, value, str(error)) from None
    except (ValueError, OverflowError):
        raise wrong(name, value, "must be a number") from None
    if unit:
        if not (converts := conversion(unit, meaning_of(name).unit)):
            raise wrong(name, value, f"cannot be converted from {unit}")
        found = converted_value(found, converts)
    if limits.MAX_VALUE < abs(found) < math.inf:
        raise wrong(name, value, f"must be a number up to {limits.MAX_VALUE:g}")
    return found if math.isfinite(found) else None


def is_channel_name(key: str) -> bool:
    return 0 < len(key) <= limits.MAX_NAME_LENGTH and key.isprintable()


def needs_no_mending(key: str) -> bool:
    """Whether a number under this key is stored just as it is."""
    return len(key) <= limits.MAX_NAME_LENGTH and _is_plain(key)


@lru_cache(maxsize=1024)
def _is_plain(key: str) -> bool:
    plain = is_channel_name(key) and key == key.strip().lower() and key not in _NOT_PLAIN
    return plain and channel_of_key(key)[0] == key


def _is_number(key: str, value: Any) -> bool:
    """Of a field that may be a label, such as 2A, 10.0.0.100 or a serial number."""
    if type(value) is str:
        digits, unit = spelling.split_unit(value.strip())
        if unit and not (is_channel_name(key) and meaning_of(key).quantity):
            return False
        if digits.count(".") > 1 or digits.count(",") > 1:
            return False
        with suppress(ValueError):
            return abs(spelling.number(digits, doubted="")) <= limits.MAX_VALUE
    return type(value) in (int, float) and abs(value) <= limits.MAX_VALUE


def _take_counters(fields: dict[str, Any]) -> tuple[int, int] | tuple[None, None]:
    boot, seq = fields.pop("boot", None), fields.pop("seq", None)
    if boot is None or seq is None:  # A sequence alone starts over at a restart, and would hide new data.
        return None, None
    return _counter("boot", boot), _counter("seq", seq)


def _counter(name: str, value: object) -> int:
    found = number(name, value)
    if found is None or found < 0 or not found.is_integer():
        raise wrong(name, value, "must be a whole number from 0")
    return int(found)


def _time(value: Any, arrived: float) -> float:
    try:
        seconds = _spelled_time(value.strip(), arrived) if type(value) is str else _epoch(value)
    except spelling.AmbiguousError as error:
        raise wrong("time", value, str(error)) from None
    except (ValueError, TypeError, OverflowError):
        seconds = math.nan
    if type(value) is bool or not 0 <= seconds <= limits.MAX_TIME_S:
        raise wrong("time", value, "must be epoch seconds, milliseconds or ISO 8601")
    return seconds


def _epoch(count: float) -> float:
    return count / ticks_per_second(count)


def _spelled_time(text: str, arrived: float) -> float:
    if ":" not in text:  # To try a date as a number takes longer than to read it.
        with suppress(ValueError):
            return _epoch(float(text.replace(",", ".")))
    with suppress(ValueError):
        found = datetime.fromisoformat(text)
        return found.timestamp() if found.tzinfo else (found - _EPOCH).total_seconds()
    try:
        return spelling.moment(text)
    except spelling.AmbiguousError:  # A live publisher's 01/02 is the day on which it arrives.
        either = [spelling.moment(text, day_first) for day_first in (True, False)]
        if today := [time for time in either if abs(time - arrived) < DAY_S]:
            return today[0]
        raise
