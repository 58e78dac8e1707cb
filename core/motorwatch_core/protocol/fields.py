"""The fields of a message, however its publisher spells their keys, numbers and time."""

import math
import reprlib
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from motorwatch_core import limits
from motorwatch_core.data import spelling
from motorwatch_core.data.channels import CHANNELS
from motorwatch_core.data.headers import Header, conversion
from motorwatch_core.data.times import DAY_S
from motorwatch_core.errors import InputError

_MILLISECONDS_FROM = 1e11  # As seconds, this is the year 5138; as milliseconds, 1973.
_CONVERTED_DECIMALS = 9  # Finer than any sensor, and 140 °F is 60, not 60.00000000000001.
_OTHER_TIME_KEYS = ("timestamp", "ts", "datetime")


class WireError(InputError):
    """A refused record. Its `boot` and `seq`, where readable, let its node be told not to send it again."""

    def __init__(self, reason: str, detail: str, record: object = None) -> None:
        super().__init__(detail)
        self.reason = reason  # Such as "malformed", "oversized" or "wrong_type".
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


def take_stamp(fields: dict[str, Any], arrived: float) -> tuple[float, int | None, int | None]:
    """Removes the time, `boot` and `seq` from the fields."""
    given = fields.pop("time", None)
    time = None if given is None or given == "" else _time(given, arrived)
    for key in _OTHER_TIME_KEYS:
        if key in fields:  # It may as well be a count since the start, or a user's own channel.
            with suppress(WireError):
                if (other := _time(fields[key], arrived)) >= spelling.FIRST_EPOCH_S:
                    time = other if time is None else time
                    del fields[key]
    boot, seq = _take_counters(fields)
    return arrived if time is None else time, boot, seq


def channel_values(fields: dict[str, Any]) -> dict[str, float]:
    """The standard channels in their own units, and every other number. Labels may ride along."""
    values: dict[str, float] = {}
    commas = [value for value in fields.values() if type(value) is str and "," in value]
    mark = next(filter(None, map(spelling.decimal_mark, commas)), None) if commas else None
    for key, value in fields.items():
        if key in CHANNELS and type(value) in (int, float) and abs(value) <= limits.MAX_VALUE:
            values[key] = float(value)
            continue
        name, unit = (key, "") if key in CHANNELS or len(key) > limits.MAX_NAME_LENGTH else _channel(key)
        if name in CHANNELS and (name == key or (name not in fields and name not in values)):
            found = number(name, value, mark, unit)
        else:
            name, found = key, number(key, value, mark) if _is_number(value) else None
        if found is not None:
            values[name] = found
    return values


def number(name: str, value: Any, mark: str | None = None, unit: str = "") -> float | None:
    """None stands for null, NaN, infinity and the like. Only a channel may have a unit."""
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
        if name not in CHANNELS or not (converts := conversion(name, unit)):
            raise wrong(name, value, f"cannot be converted from {unit}")
        found = round(found * converts[0] + converts[1], _CONVERTED_DECIMALS)
    if limits.MAX_VALUE < abs(found) < math.inf:
        raise wrong(name, value, f"must be a number up to {limits.MAX_VALUE:g}")
    return found if math.isfinite(found) else None


def is_channel_name(key: str) -> bool:
    return 0 < len(key) <= limits.MAX_NAME_LENGTH and key.isprintable()


def needs_no_mending(key: str) -> bool:
    """Whether a number under this key is stored just as it is."""
    plain = is_channel_name(key) and key == key.strip().lower() and key not in _OTHER_TIME_KEYS
    return plain and _channel(key)[0] == key


def _is_number(value: Any) -> bool:
    """Of a field that may be a label, such as 2A, 10.0.0.100 or a serial number."""
    if type(value) is str:
        digits, unit = spelling.split_unit(value.strip())
        if unit or digits.count(".") > 1 or digits.count(",") > 1:
            return False
        with suppress(ValueError):
            return abs(spelling.number(digits, doubted="")) <= limits.MAX_VALUE
    return type(value) in (int, float) and abs(value) <= limits.MAX_VALUE


@lru_cache(maxsize=1024)
def _channel(key: str) -> tuple[str, str]:
    """The channel and the unit in a key such as `temperature (°f)` or `current_ma`; else the key."""
    header = Header.parse(key)
    for channel in CHANNELS:
        suffix = header.key.removeprefix(channel)
        if suffix != header.key and conversion(channel, suffix) and conversion(channel, header.unit):
            return channel, header.unit or suffix
    return key, ""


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
    """Of seconds, or of milli-, micro- or nanoseconds."""
    for per_second in (1e9, 1e6):
        if count >= spelling.FIRST_EPOCH_S * per_second:
            return count / per_second
    return count / 1000 if count >= _MILLISECONDS_FROM else float(count)


def _spelled_time(text: str, arrived: float) -> float:
    with suppress(ValueError):
        return _epoch(float(text.replace(",", ".")))
    with suppress(ValueError):
        found = datetime.fromisoformat(text)
        return found.replace(tzinfo=found.tzinfo or UTC).timestamp()
    try:
        return spelling.moment(text)
    except spelling.AmbiguousError:  # A live publisher's 01/02 is the day on which it arrives.
        either = [spelling.moment(text, day_first) for day_first in (True, False)]
        if today := [time for time in either if abs(time - arrived) < DAY_S]:
            return today[0]
        raise
