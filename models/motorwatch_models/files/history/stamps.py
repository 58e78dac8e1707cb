"""Reads the times of a historian's rows, and says which of them are local ones."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data import spelling
from motorwatch_core.data.spelling import CLOCK
from motorwatch_core.data.times import DAY_S, FIRST_EPOCH_S
from motorwatch_models.files.cells import Values, iso_times
from motorwatch_models.files.table import Table
from motorwatch_models.files.timeline import counts_time, read_times

Flags = NDArray[np.bool_]

_ZONE = re.compile(r"\s*(?:Z\b|UTC|GMT|[-+]\d\d)", re.I)  # Just after the time of day.
_EITHER_ORDER = re.compile(r"(?<![\d:./-])\d\d?([./-])\d\d?\1\d{2,4}(?!\d)")
_ZONE_NAME = re.compile(r"(?<= )[A-Z]{3,4}\b")
_DAY = re.compile(r"\d{1,4}([./-])\w{1,9}\1\d{1,4}")
_ADVICE = {  # By what the error says. An option saves the user from editing the table.
    "month/day": "could be day/month or month/day; say which with `day_first`",
    "has the zone": "has a zone's short name; say which zone that is with `timezone`, such as Europe/Berlin",
}


def day_order(parts: Iterable[Table], column: int) -> bool | None:
    """Say whether the day comes before the month, by the first date that can be read in only one way."""
    for part in parts:
        if (first := part.first_cells(column)) and not _EITHER_ORDER.search(first[0]):
            return None
        for day in {cell.partition(" ")[0] for cell in part.texts(column)}:
            if (order := spelling.is_day_first(day)) is not None:
                return order
    return None


def read_stamps(
    part: Table, columns: tuple[int, ...], day_first: bool | None, zone: tzinfo | None
) -> tuple[Values, Flags]:
    """Return each row's time, as if it were UTC where it names no zone, and whether that is so."""
    column, header = columns[0], part.headers[columns[0]]
    if not part.first_cells(column):
        return np.full(len(part), np.nan), np.zeros(len(part), bool)
    if counts_time(part, column):
        seconds = read_times(part, column)
        local = part.numbers(column) < FIRST_EPOCH_S  # These are a spreadsheet's days.
    else:
        seconds, local = _each(
            part, column, lambda cell: _stamp(_with_offset(cell, zone), day_first), _iso_stamps
        )
    if len(columns) > 1 and not np.nansum(seconds % DAY_S):
        of_day, local = _each(part, columns[1], _time_of_day)
        seconds += of_day
    return seconds, local & (not re.search(r"\b(utc|gmt)|utc\b", header.text.replace("_", " "), re.I))


def _each(
    part: Table,
    column: int,
    read: Callable[[str], tuple[float, bool]],
    quick: Callable[[list[str]], tuple[Values, Flags]] | None = None,
) -> tuple[Values, Flags]:
    """A long table repeats each time for every tag, so only the different ones are read."""
    cells = part.texts(column)
    places = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
    rows = np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))
    if quick:
        with suppress(ValueError, TypeError):
            seconds, local = quick(list(places))
            return seconds[rows], local[rows]
    stamps = []
    for cell in places:
        try:
            stamps.append((np.nan, False) if spelling.is_missing(cell) else read(cell))
        except ValueError as error:
            problem = next((advice for sign, advice in _ADVICE.items() if sign in str(error)), str(error))
            raise part.error(cells.index(cell), column, problem) from None
    seconds, flags = np.array(stamps)[rows].T
    return seconds, flags > 0


def _iso_stamps(cells: list[str]) -> tuple[Values, Flags]:
    return iso_times(cells), np.full(len(cells), datetime.fromisoformat(cells[0]).tzinfo is None)


def _with_offset(cell: str, zone: tzinfo | None) -> str:
    """A short name such as CST stands for several zones, so only those of the user's zone are read."""
    return _ZONE_NAME.sub(lambda name: _offsets(zone).get(name[0], name[0]), cell) if zone else cell


@lru_cache(maxsize=16)
def _offsets(zone: tzinfo) -> dict[str, str]:
    seasons = (datetime.now(zone).replace(month=month, day=1) for month in (1, 7))
    return {f"{one:%Z}": f"{one:%z}" for one in seasons}


def _stamp(cell: str, day_first: bool | None) -> tuple[float, bool]:
    """A year has few days and a day few times, so each is read only once."""
    day, _, clock = cell.partition(" ")
    if (midnight := _midnight(day, day_first)) is not None and clock[1:3].count(":"):
        seconds, local = _time_of_day(clock)
        return midnight + seconds, local
    return spelling.moment(cell, day_first), _is_local(cell)


@lru_cache(maxsize=1024)
def _midnight(day: str, day_first: bool | None) -> float | None:
    return spelling.moment(day, day_first) if _DAY.fullmatch(day) else None


@lru_cache(maxsize=4096)
def _time_of_day(clock: str) -> tuple[float, bool]:
    if plain := CLOCK.fullmatch(clock):
        return spelling.time_of_day(plain), True
    return spelling.moment(f"1970-01-02 {clock}") - DAY_S, _is_local(clock)


def _is_local(cell: str) -> bool:
    clock = CLOCK.search(cell)
    return not (_ZONE.match(cell, clock.end()) if clock else cell.endswith("Z"))
