"""What a user says about a historian's table, where the table itself cannot tell."""

import re
from dataclasses import dataclass
from datetime import timedelta, timezone, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from motorwatch_core.errors import InputError

_OFFSET = re.compile(r"(?:UTC|GMT)?([-+ ])(1[0-4]|0?\d)(?::?([0-5]\d))?")  # In an address, + becomes a space.


@dataclass(frozen=True)
class HistoryOptions:
    zone: tzinfo | None = None  # Of times that name none.
    day_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    good_quality: str | None = None  # The one word or code that says so.


def zone_named(name: str) -> tzinfo:
    if offset := _OFFSET.fullmatch(name):
        east = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-east if offset[1] == "-" else east)
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"give a zone such as Europe/Berlin, or an offset such as +01:00, not {name!r}", field="timezone"
        ) from None
