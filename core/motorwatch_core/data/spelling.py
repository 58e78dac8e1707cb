"""Numbers and times as people, loggers and spreadsheets spell them. A ValueError says what to do."""

import re
import unicodedata
from datetime import UTC, datetime
from functools import lru_cache

from motorwatch_core.data.times import HOUR_S

MISSING = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
UNIT = re.compile(
    r"(?:°|deg ?)?[cf]|[mµu]?s|sec|m?g|[mk]?[avw]|hp|pa|dba?|rpm|k?hz|m?bar|psi|%\w*"
    r"|[km]?(?:wh|varh?|vah?)|[km]pa|n[·.]?m|[mµ\N{GREEK SMALL LETTER MU}u]m|mils?|gpm|cfm|m3/h"
    r"|(?:mm?|in|[l1ru]|k?s)/\w{1,3}\W?\d?"
    r"|(?:m?g|ips|(?:mm?|in)/s(?:ec)?\^?2?) ?(?:rms|(?:0-)?(?:pk|peak)|pk-pk|p-?p)?",
    re.I,
)
CLOCK = re.compile(
    r"(?<![\d:+])(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?![\d:])(?:\s*([ap])\.?m\.?)?", re.I
)

_LONGEST = 64  # Characters of a number or a time. The patterns and dateutil are slow on long texts.
_NUMBER = re.compile(
    r"[-+−]?(?:[.,]?\d[\d.,'\u2019\u00a0\u202f]*+(?: \d{3}[\d.,]*)*(?:e[-+]?\d+)?|inf(?:inity)?|∞)", re.I
)
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # A fraction, or a thousand times that.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{2,3})*[.,]\d{3}")
_PLAIN = str.maketrans({"−": "-", "∞": "inf"} | dict.fromkeys(" '\u2019\u00a0\u202f", ""))
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)(?!\d)")


class AmbiguousError(ValueError):
    """A text that can be read in two ways."""


def is_missing(text: str) -> bool:
    return text.lower() in MISSING


def split_unit(text: str) -> tuple[str, str]:
    """The digits of a number, and any unit behind them. Both are empty for a text that is no number."""
    plain = text if text.isascii() else unicodedata.normalize("NFKC", text)
    if len(text) > _LONGEST or not (found := _NUMBER.match(plain)):
        return "", ""
    unit = plain[found.end() :].strip()
    return (found[0].translate(_PLAIN), unit) if not unit or UNIT.fullmatch(unit) else ("", "")


def is_number(text: str) -> bool:
    return bool(split_unit(text)[0])


def decimal_mark(text: str) -> str | None:
    """The mark of a number that can be read in only one way."""
    digits = split_unit(text)[0]
    mark = max(".,", key=digits.rfind)
    return mark if digits.count(mark) == 1 and not _EITHER_WAY.fullmatch(digits) else None


def number(digits: str, mark: str | None = None, doubted: str = ",") -> float:
    """Of what `split_unit` gives. Where the decimal `mark` is unknown, a `doubted` one may part thousands."""
    if not _EITHER_WAY.fullmatch(digits):
        mark = decimal_mark(digits) or ("," if digits.count(".") > 1 else ".")
    elif not mark and digits[-4] in doubted:
        whole, fraction = digits[:-4], digits[-3:]
        raise AmbiguousError(
            f"could be {whole}.{fraction}0 or {whole}{fraction}; write the one that you mean"
        )
    whole, point, fraction = digits.partition(mark or ".")
    if _GROUPED.fullmatch(whole):
        whole = whole.replace(",", "").replace(".", "")
    try:
        return float(f"{whole}.{fraction}" if point else whole)
    except ValueError:
        raise ValueError("is not a number; mend it or leave the cell empty") from None


def is_day_first(text: str) -> bool | None:
    """None unless the text has a date that only one order can explain."""
    date = _YEAR_LAST.search(text)
    return int(date[1]) > 12 if date and max(int(date[1]), int(date[3])) > 12 else None


def moment(text: str, day_first: bool | None = None) -> float:
    """Epoch seconds; UTC unless the text gives an offset."""
    try:
        if len(text) > _LONGEST:
            raise ValueError("too long")
        if not (clock := CLOCK.search(text)):
            return _moment(text, day_first)
        # A log has few days and many times, so only its days take the slow way.
        return _moment(f"{text[: clock.start()]}00:00:00{text[clock.end() :]}", day_first) + time_of_day(
            clock
        )
    except AmbiguousError:
        raise
    except (ValueError, ArithmeticError):
        raise ValueError("is not a date and time; write it as 2024-02-01 13:30:00+01:00") from None


def time_of_day(clock: re.Match[str]) -> float:
    hour, minute, second, half = clock.groups("0")
    hours = int(hour)
    if hours > (24 if half == "0" else 12):
        raise ValueError("is not a time of day")
    if half != "0":
        hours = hours % 12 + 12 * (half in "pP")
    return hours * HOUR_S + int(minute) * 60 + float(second.replace(",", "."))


@lru_cache(maxsize=1024)
def _moment(text: str, day_first: bool | None) -> float:
    if date := _YEAR_LAST.search(text):
        text = f"{_iso_date(date, day_first)} {text.replace(date[0], '').strip(' ,T')}".strip()
    try:
        found = datetime.fromisoformat(text)
    except ValueError:
        from dateutil import parser

        # To dateutil, UTC+1 is the POSIX zone west of Greenwich; to people it is east.
        text = re.sub(r"(UTC|GMT)(?=[-+])", "", text)
        found = parser.parse(text, default=datetime.min, tzinfos=_offset)  # noqa: DTZ901
    if found.year == 1:
        raise ValueError("no year")
    return found.replace(tzinfo=found.tzinfo or UTC).timestamp()


def _iso_date(date: re.Match[str], day_first: bool | None) -> str:
    first, mark, second, year = date.groups()
    if mark == "-" and len(year) == 2:
        raise AmbiguousError("could start or end with its year; write dates as 2024-02-01")
    day_first = is_day_first(date[0]) if day_first is None else day_first
    if day_first is None and mark != "." and int(first) != int(second):  # Nobody writes month.day.year.
        raise AmbiguousError("could be day/month or month/day; write dates as year-month-day")
    day, month = (second, first) if day_first is False else (first, second)
    return f"{year if len(year) == 4 else 2000 + int(year)}-{month:0>2}-{day:0>2}"


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if zone and seconds is None:  # CST alone is three zones.
        raise AmbiguousError(f"has the zone {zone}; write its offset, as in 2024-02-01 13:30:00+01:00")
    return seconds
