"""Reads a span from the coarsest tier that will do: daily rollups, hourly ones, or the readings."""

import math
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from motorwatch_cloud.series import blocks, deleted, layout, rollups, sources
from motorwatch_cloud.series.rollups import FINE_S, Summaries
from motorwatch_cloud.series.sources import Source
from motorwatch_core.data.columns import Readings
from motorwatch_core.data.times import DAY_S, HOUR_S

_EXACT_S = 2 * DAY_S  # A span up to this is drawn from its readings.
_FEW_READINGS = 10_000  # So few are read as fast as their rollups, and keep their own times.
_HOURLY_S = 120 * DAY_S  # Over a longer span, the hourly rollups are slow to draw from.
_LEAST_DAYS = 40  # Fewer make no trend, however many series there are.

ByField = Iterator[tuple[str, Summaries]]  # These have a sixth row, with the times at which they end.
Span = tuple[float, float]  # Its end is not part of it.


class Grid(NamedTuple):
    """This is a span, cut into so many steps."""

    start: float
    end: float
    points: int

    @property
    def step_s(self) -> float:
        return (self.end - self.start) / self.points or 1.0

    def steps(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.floor((times - self.start) / self.step_s).clip(0, self.points - 1)


class Effort(NamedTuple):
    """Beyond this much, the next coarser tier is read."""

    readings: int  # This is of one source.
    hours: float  # This is of all series together.


THOROUGH = Effort(700_000, math.inf)  # That is over a week at one reading a second.
QUICK = Effort(120_000, 10_000)  # This is for pages, and takes in a day at one reading a second.


def coarsest_s(grid: Grid, series_count: int, effort: Effort) -> int:
    """Return the period of the rollups that will do for such steps, or 0 if none will."""
    span_s, step_s = grid.end - grid.start, grid.step_s
    is_much = span_s / HOUR_S * series_count > effort.hours and span_s >= _LEAST_DAYS * DAY_S
    if is_much or (span_s > _HOURLY_S and 2 * step_s >= DAY_S):
        return DAY_S
    return HOUR_S if span_s > _EXACT_S and 2 * step_s >= HOUR_S else 0


def summaries(
    db: sa.Connection, source: Source, grid: Grid, names: list[str], period_s: int, effort: Effort
) -> ByField:
    """Yield summaries that together hold each of the span's values once.

    An hour or a day that the span only touches is read from the finer tier, so that no value from beyond its
    ends counts. Only readings that retention has deleted cannot be told apart.
    """
    start, end, stop = grid.start, grid.end, math.nextafter(grid.end, math.inf)
    readings = sum(one.readings for one in layout.extents(db, source, start, end))
    is_close = not period_s and readings <= effort.readings
    is_sparse = not is_close and readings <= _FEW_READINGS and rollups.first_deleted(db, source) is None
    hours = _whole(HOUR_S, start, start if is_close or is_sparse else min(stop, source.rolled_until))
    days = _whole(DAY_S, hours[0], hours[1] if period_s == DAY_S else hours[0])
    yield from _rollups(db, source, DAY_S, days, names)
    for span in _around(days, hours):
        yield from _rollups(db, source, HOUR_S, span, names)
    for span in _around(hours, (start, stop)):
        yield from _sealed(db, source, span, names, grid)
    for block in layout.read_head(db, source, start, end):
        yield from _by_step(source, block, names, grid)


def first_time(db: sa.Connection, motor: str, among: Collection[int]) -> float | None:
    """Return the earliest time that any tier holds of these sources."""
    chosen = [one for one in sources.of_motor(db, motor) if one.id in among]
    firsts = (find(db, one) for one in chosen for find in (layout.first_time, rollups.first_deleted))
    return min((time for time in firsts if time is not None), default=None)


def _whole(period_s: int, start: float, stop: float) -> Span:
    """Return the part of a span that whole periods fill, which is empty and at its start if there is none."""
    first, last = math.ceil(start / period_s) * period_s, stop // period_s * period_s
    return (first, last) if first < last else (start, start)


def _around(inner: Span, outer: Span) -> list[Span]:
    return [(start, stop) for start, stop in ((outer[0], inner[0]), (inner[1], outer[1])) if start < stop]


def _rollups(db: sa.Connection, source: Source, period_s: int, span: Span, names: list[str]) -> ByField:
    found = rollups.stored(db, source, period_s, *span, exact=False, names=names)
    for slot, own in rollups.still_valid(source, found).items():
        yield source.fields.names[slot], np.vstack([own, own[0] + period_s])


def _sealed(db: sa.Connection, source: Source, span: Span, names: list[str], grid: Grid) -> ByField:
    """Yield the sealed readings, and what is known of those that retention has deleted."""
    start, end = span[0], math.nextafter(span[1], -math.inf)
    yield from _rollups(db, source, FINE_S, (start // FINE_S * FINE_S, span[1]), names)
    for slot, own in deleted.only_in_hours(db, source, start, end, names).items():
        yield source.fields.names[slot], np.vstack([own, own[0] + HOUR_S])
    for block in layout.read_chunks(db, source, layout.extents(db, source, start, end), names):
        yield from _by_step(source, blocks.between(block, start, end), names, grid)


def _by_step(source: Source, block: Readings, names: list[str], grid: Grid) -> ByField:
    """Yield the summaries of a block's valid values. Fields that have all of theirs share the steps."""
    if (block.times[1:] < block.times[:-1]).any():
        block = block[block.times.argsort()]
    shared = _runs(block.times, grid) if len(block) else None
    for name in set(block.fields).intersection(names):
        values = blocks.column(block, name)
        valid = source.fields.meanings[source.fields.slots[name]].valid(values)
        if shared and valid.any():
            is_whole = valid.all()
            starts, first, count, last = shared if is_whole else _runs(block.times[valid], grid)
            values = values if is_whole else values[valid]
            figures = (way.reduceat(values, starts) for way in (np.add, np.minimum, np.maximum))
            yield name, np.array([first, *figures, count, last])


def _runs(times: NDArray[np.float64], grid: Grid) -> tuple[NDArray[Any], ...]:
    """Return the first index, the first time, the count and the last time of each step that has any."""
    starts = rollups.run_starts(grid.steps(times))
    stops = np.append(starts[1:], len(times))
    return starts, times[starts], stops - starts, times[stops - 1]
