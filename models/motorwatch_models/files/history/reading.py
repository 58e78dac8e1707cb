"""Reads a whole file of history before anything is stored, so that a file which is refused leaves nothing."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.times import DAY_S, FIRST_EPOCH_S
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_HISTORY_QUALITIES, MAX_HISTORY_VALUES_AT_A_TIME
from motorwatch_models.files.cells import Values
from motorwatch_models.files.history import local_time, quality, stamps
from motorwatch_models.files.history.columns import (
    Columns,
    NoTimesError,
    ValueColumn,
    find_columns,
)
from motorwatch_models.files.history.numbers import NumberReader
from motorwatch_models.files.history.options import HistoryOptions
from motorwatch_models.files.history.sorted_values import VALUE, Records, SortedValues
from motorwatch_models.files.history.stamps import Flags
from motorwatch_models.files.history.tags import Tag, Tags, label_rows
from motorwatch_models.files.source import naming
from motorwatch_models.files.table import Table
from motorwatch_models.files.table_parts import TableParts
from motorwatch_models.files.workbook import SIGNATURES, is_workbook, save_sheets


@dataclass
class History:
    values: SortedValues
    tags: list[Tag]  # By number.
    rows: int = 0
    missing_cells: Counter[str] = field(default_factory=Counter)  # By what they say.
    ignored_columns: list[str] = field(default_factory=list)
    has_local_times: bool = False
    good: Flags = field(default_factory=lambda: np.ones(1, bool))  # By the number of a quality.

    def measured(self, values: Records) -> Records:
        return values.compress(self.good[values["quality"]])


def read_history(
    path: Path, options: HistoryOptions, now: float, report: Callable[[float], None] = lambda _: None
) -> History:
    """Sort its values into the file's own folder. `report` is told the share that has been read."""
    with path.open("rb") as file:
        in_sheets = is_workbook(file.read(max(map(len, SIGNATURES))))
    sheets = save_sheets(path, path.parent) if in_sheets else {"": path}
    reader = _Reader(path.parent / "values", options, now)
    size, done = sum(one.stat().st_size for one in sheets.values()), 0
    for name, sheet in sheets.items():
        with naming(f"sheet {name}") if name else nullcontext():
            try:
                parts = TableParts(sheet)
                columns = find_columns(parts.head)
            except InputError as error:
                is_cover = isinstance(error, NoTimesError) or "no rows under" in str(error)
                if len(sheets) > 1 and is_cover:
                    continue
                raise
            day_first = options.day_first
            if day_first is None:
                day_first = stamps.day_order(parts, columns.values[0].times[0])
            for part in parts:
                reader.read(part, columns, day_first)
                report((done + parts.bytes_read) / size)
            done += parts.bytes_read
    return reader.finish()


class _Reader:
    def __init__(self, path: Path, options: HistoryOptions, now: float) -> None:
        self._options, self._tags, self._numbers = options, Tags(), NumberReader(options.decimal)
        self._latest = now + DAY_S  # A local time that is taken for UTC may be 14 hours ahead.
        self._history = History(SortedValues(path), self._tags.found)
        self._qualities, self._quality_column = {"": 0}, ""
        self._repeated_hours: list[Records] = []  # These wait, in local time, until their order is known.
        self._steps_forward, self._earliest = 0.0, math.inf

    def read(self, part: Table, columns: Columns, day_first: bool | None) -> None:
        history, (label_sets, set_of_row) = self._history, label_rows(part, columns.labels)
        history.rows += len(part)
        ignored = (part.headers[at].text or f"column {at + 1}" for at in columns.ignored)
        history.ignored_columns += [name for name in ignored if name not in history.ignored_columns]
        clocks = {own: self._times(part, own, day_first) for own in {one.times for one in columns.values}}
        nameless = np.array([labels.get("tag") == "" for labels in label_sets])[set_of_row]
        for column in columns.values:
            records, (times, repeated) = np.zeros(len(part), VALUE), clocks[column.times]
            records["time"], records["value"] = times, self._values(part, column, ~np.isnan(times))
            filled = ~np.isnan(records["value"])
            for lacking, what in ((np.isnan(times), "time"), (nameless, "tag")):
                for row in np.flatnonzero(filled & lacking)[:1]:
                    raise InputError(f"line {part.line(row)} has a value but no {what}; fill it in")
            header, alone = part.headers[column.at], len(columns.values) == 1
            numbers = np.array([self._tags.number(header, labels, alone) for labels in label_sets])
            records["tag"], records["quality"] = numbers[set_of_row], self._quality_numbers(part, column)
            for number, count in enumerate(np.bincount(records["tag"][~filled & ~np.isnan(times)]).tolist()):
                history.tags[number].missing += count
            history.values.add(records[filled & ~repeated])
            if repeated.any():
                self._repeated_hours.append(records[repeated])
        if sum(map(len, self._repeated_hours)) > MAX_HISTORY_VALUES_AT_A_TIME:
            raise InputError(
                "too many values lie in the hour that is repeated in autumn; export the times in UTC"
            )

    def finish(self) -> History:
        history = self._history
        self._date_repeated_hours()
        history.values.flush()
        history.values.check()
        good = quality.good_ones(self._qualities, self._quality_column, self._options.good_quality)
        history.good = np.array([one in good for one in self._qualities])
        by_quality = _summarise(history)
        for word, count in zip(self._qualities, by_quality.tolist(), strict=True):
            if count and word not in good:
                self._numbers.count(f"quality {word}", count)
        history.missing_cells = self._numbers.words
        if not any(tag.values for tag in history.tags):
            listed = ", ".join(repr(word) for word, _ in history.missing_cells.most_common(3))
            advice = "; say with `good_quality` which is good" if history.values.count else ""
            raise InputError(
                f"the table holds no good values, only {listed}{advice}" if listed else "no sheet has times"
            )
        return history

    def _values(self, part: Table, column: ValueColumn, dated: Flags) -> Values:
        if column.whole is None:
            return self._numbers.read(part, column.at, dated)
        whole = self._numbers.read(part, column.whole, np.zeros_like(dated))
        return np.where(np.isnan(whole), self._numbers.read(part, column.at, dated & np.isnan(whole)), whole)

    def _times(self, part: Table, columns: tuple[int, ...], day_first: bool | None) -> tuple[Values, Flags]:
        """Return the rows' times in UTC, but for those that are flagged as lying in a repeated hour."""
        times, local = stamps.read_stamps(part, columns, day_first, self._options.zone)
        for row in np.flatnonzero((times < FIRST_EPOCH_S) | (times > self._latest))[:1]:
            problem = "is in the future" if times[row] > self._latest else "is no date since 1980"
            raise part.error(int(row), columns[0], problem)
        rows, repeated = np.flatnonzero(local & ~np.isnan(times)), np.zeros(len(part), bool)
        self._history.has_local_times |= bool(len(rows))
        if len(rows) and (zone := self._options.zone):
            self._steps_forward += np.sign(np.diff(times[rows])).sum()
            self._earliest = min(self._earliest, times[rows].min())
            before, after = local_time.offsets(zone, times[rows])
            for row in rows[before < after][:1]:
                problem = (
                    f"was skipped in {zone}; for a clock with no summer time, give an offset such as +01:00"
                )
                raise part.error(int(row), columns[-1], problem)
            repeated[rows] = before > after
            times[rows] -= np.where(before > after, 0, before)
        return times, repeated

    def _date_repeated_hours(self) -> None:
        if not self._repeated_hours or not self._options.zone:
            return
        records = np.concatenate(self._repeated_hours)
        before, after = local_time.offsets(self._options.zone, records["time"])
        for tag in np.unique(records["tag"]):
            own = np.flatnonzero(records["tag"] == tag)
            second = local_time.in_second_pass(records["time"][own], self._steps_forward < 0, self._earliest)
            records["time"][own] -= np.where(second, after[own], before[own])
        self._history.values.add(records[~np.isnan(records["value"])])

    def _quality_numbers(self, part: Table, column: ValueColumn) -> list[int] | int:
        if column.quality is None:
            return 0
        cells, self._quality_column = part.texts(column.quality), part.headers[column.quality].key
        for cell in dict.fromkeys(cells):
            self._qualities.setdefault(cell, len(self._qualities))
        if len(self._qualities) > MAX_HISTORY_QUALITIES:
            raise InputError(
                f"the column {self._quality_column} holds over {MAX_HISTORY_QUALITIES} different qualities; "
                "rename it if it holds something else"
            )
        return list(map(self._qualities.__getitem__, cells))


def _summarise(history: History) -> NDArray[np.int64]:
    """Fill in each tag's figures, and return the count of values by their quality."""
    size = len(history.tags)
    counts, by_quality = np.zeros((2, size), np.int64), np.zeros(len(history.good), np.int64)
    lows, highs = np.full((2, size), np.inf), np.full((2, size), -np.inf)
    for run in history.values.runs():
        good = history.measured(run)
        counts += [np.bincount(one["tag"], minlength=size) for one in (run, good)]
        by_quality += np.bincount(run["quality"], minlength=len(by_quality))
        for row, name in enumerate(("time", "value")):
            tags, figures = good["tag"].astype(np.intp), good[name].copy()
            np.minimum.at(lows[row], tags, figures)
            np.maximum.at(highs[row], tags, figures)
    columns = (table.T.tolist() for table in (counts, lows, highs))
    for tag, (read, kept), low, high in zip(history.tags, *columns, strict=True):
        tag.values, tag.missing = kept, tag.missing + read - kept
        (tag.first, tag.least), (tag.last, tag.most) = low, high
    return by_quality
