"""A table's time column."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.headers import Header, key_of
from motorwatch_core.data.spelling import CLOCK, is_number
from motorwatch_core.data.times import DAY_S, FIRST_EPOCH_S, HOUR_S, ticks_per_second
from motorwatch_core.limits import MAX_TIME_S
from motorwatch_models.files.cells import Cells
from motorwatch_models.files.layout import is_time
from motorwatch_models.files.signals import is_ramp
from motorwatch_models.files.table import Table

SECONDS_IN = {
    unit: seconds
    for units, seconds in {
        "s sec secs second seconds": 1,
        "ms msec millis milliseconds": 1e-3,
        "us \N{GREEK SMALL LETTER MU}s usec micros microseconds": 1e-6,
        "ns": 1e-9,
        "min mins minutes": 60,
        "h hr hrs hours": HOUR_S,
        "d days": DAY_S,
    }.items()
    for unit in units.split()
}
SPREADSHEET_DAYS = (30_000, 73_000)  # 1982 to 2099, as a spreadsheet counts dates.
SPREADSHEET_DAYS_AT_EPOCH = 25_569

_ROUNDED = re.compile(r"\d[.,]\d{1,5}E\+(09|1\d)")  # An epoch time as a spreadsheet shortens it.
_DIGITS_OF_A_DATE = re.compile(r"\d+\.\d\d?\.\d+|(19|20)\d\d[01]\d[0-3]\d(\d{6})?")
_DAY = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|(\d\d?[ -])?(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)"
    r"[a-z]*\.?[ -](?(1)|\d\d?,? )\d\d(\d\d)?",
    re.I,
)
_TIME = re.compile(
    r"(?:(?:elapsed|unix|epoch|local|utc|sample)_?)?(?:t|ts|time|date|date_?time|time_?stamp|elapsed|epoch|zeit|datum|x_value)"
    rf"(?:_utc|_({'|'.join(SECONDS_IN)}))?|(seconds|sec|ms|millis|micros)(?:_elapsed)?"
)


@dataclass(frozen=True)
class Timeline:
    columns: list[int]
    seconds: NDArray[np.float64]
    dated: bool  # Epoch seconds; otherwise seconds from some start.


def is_time_header(header: Header) -> bool:
    return _TIME.fullmatch(header.key) is not None


def find_timeline(table: Table) -> Timeline | None:
    columns = [c for c, header in enumerate(table.headers) if is_time_header(header) and table.first_cells(c)]
    firsts = {c: cells[0] for c in range(len(table.headers)) if (cells := table.first_cells(c))}
    # A spreadsheet writes midnight as a bare date.
    timed = [c for c, cell in firsts.items() if is_time(cell) or _DAY.fullmatch(cell)]
    clocked = [c for c in timed if ":" in "".join(table.first_cells(c))]
    if not columns and clocked:  # Under a name that is not known here; the date may be just before it.
        before = firsts.get(clocked[0] - 1, "")
        columns = [clocked[0] - 1, clocked[0]] if is_time(before) else clocked[:1]
    elif columns and columns[-1] + 1 in clocked and CLOCK.fullmatch(firsts[columns[-1] + 1]):
        columns.append(columns[-1] + 1)
    elif not columns and _starts_with_times(table):
        columns = [0]
    return timeline_of(table, columns) if columns else None


def _starts_with_times(table: Table) -> bool:
    """Say whether a first column holds times, though its name is missing or not known here."""
    header, cells = table.headers[0], table.first_cells(0)
    if len(cells) < 2 or not any(one.key for one in table.headers[1:]):
        return False
    if all(_DAY.fullmatch(cell) for cell in cells):
        return 2 * len(set(cells)) > len(cells)
    is_elapsed = 0 < SECONDS_IN.get(key_of(header.unit), 0) <= 1
    if (header.key and not is_elapsed) or not all(map(is_number, cells)):
        return False
    # With no name, whole numbers count the rows, unless they are as large as an epoch time.
    values = table.numbers(0)
    return is_ramp(values) and bool(is_elapsed or np.nansum(values % 1) or np.nanmin(values) > FIRST_EPOCH_S)


def timeline_of(table: Table, columns: list[int]) -> Timeline:
    """A date and a time of day may have a column each."""
    clocks = [c for c in columns if CLOCK.fullmatch(table.first_cells(c)[0])]
    others = [read_times(table, c) for c in columns if c not in clocks]
    dates = next((seconds for seconds in others if np.nanmax(seconds) > FIRST_EPOCH_S), None)
    if dates is None:
        return Timeline(columns, table.parse(clocks[0], Cells.times_of_day) if clocks else others[0], False)
    if clocks and not np.nansum(dates % DAY_S):
        dates += table.parse(clocks[0], Cells.times_of_day) % DAY_S
    return Timeline(columns, dates, True)


def counts_time(table: Table, column: int) -> bool:
    """Say whether a column's times are plain numbers. A date such as 1.2.2024 or 20240201 is none."""
    return table.is_numeric(column) and not _DIGITS_OF_A_DATE.fullmatch(table.first_cells(column)[0])


def read_times(table: Table, column: int) -> NDArray[np.float64]:
    """A column of dates, epoch times or elapsed times, in seconds. Missing cells are NaN."""
    header, first = table.headers[column], table.first_cells(column)
    if counts_time(table, column):
        seconds = table.numbers(column).copy()
        if _ROUNDED.fullmatch(first[0]) and first[1:2] == first[:1]:
            raise table.error(0, column, "has lost its digits; save the column as whole numbers or as dates")
        named = _TIME.fullmatch(header.key)
        unit = key_of(header.unit) or (named and (named[1] or named[2]))
        if unit in SECONDS_IN:
            seconds *= SECONDS_IN[unit]
        elif _are_spreadsheet_dates(header.key, seconds):
            seconds = np.round((seconds - SPREADSHEET_DAYS_AT_EPOCH) * DAY_S, 2)
        else:
            seconds /= ticks_per_second(float(np.nanmedian(seconds)))
    else:
        seconds = table.parse(column, Cells.times)
    for row in np.flatnonzero(np.abs(seconds) > MAX_TIME_S)[:1]:
        raise table.error(int(row), column, "is not a time before the year 2100")
    return seconds


def _are_spreadsheet_dates(key: str, values: NDArray[np.float64]) -> bool:
    low, high = SPREADSHEET_DAYS
    return bool(
        low < np.nanmin(values) and np.nanmax(values) < high and ("dat" in key or np.nansum(values % 1))
    )
