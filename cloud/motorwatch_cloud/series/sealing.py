"""Moves readings from the head into chunks, and rolls up the hours that are over.

The work is prepared from a snapshot, so the writer is held only to swap rows. If another server has changed
the source in between, the prepared work is dropped.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from motorwatch_cloud.series import blocks, layout, rollups, sources, tallies
from motorwatch_cloud.series.layout import Extent, Rewrite
from motorwatch_cloud.series.recording import LONGEST_WAIT_S
from motorwatch_cloud.series.sources import Source
from motorwatch_cloud.store import space
from motorwatch_cloud.store.database import Database, cause_of
from motorwatch_core.data.columns import Readings
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.quiet import QuietLog

SEAL_READINGS = 1024  # Fewer would cost more to seal, and more would be slower to read from the head.
_SPREAD_READINGS = 512  # Each source waits for up to so many more, so that a plant is not due all at once.
_LOOK_S = 2.0
_STOP_S = 20.0  # A stop does not wait for longer. What is left stays safe in the head.
_MOST_READINGS = 50_000  # Of one source at a time, which bounds the memory.
_MOST_CHUNKS = 12  # So many chunks of one source are rolled up at a time,
_MOST_HOURS = 24 * 7  # and so many hours of its five-minute rollups.
_READINGS_A_TRANSACTION, _SOURCES_A_TRANSACTION = 1024, 16  # More would hold up a commit for over some ms.
_ROWS_A_SWEEP = 200  # Each lies on a page of its own where a plant sends single readings, so these take 3 ms.

_SOURCES, _TALLIES = sources.sources.c, tallies.tallies.c
_WAITING = _TALLIES.written - _SOURCES.sealed
_ALL = sa.select(_SOURCES.id).join_from(sources.sources, tallies.tallies, _TALLIES.source == _SOURCES.id)
_FULL = SEAL_READINGS + _SOURCES.id * 61 % _SPREAD_READINGS <= _WAITING
_DUE = _ALL.where(_FULL | (_TALLIES.due_at <= sa.bindparam("now"))).order_by(_WAITING.desc())
_UNSEALED = _ALL.where(layout.HAS_HEAD | (_TALLIES.due_at <= sa.bindparam("now"))).order_by(_SOURCES.id)
_COUNTS = _ALL.with_only_columns(_TALLIES.written, _SOURCES.sealed).where(_SOURCES.id == sa.bindparam("id"))
_SET_DUE = tallies.tallies.update().where(_TALLIES.source == sa.bindparam("id"))
_failures = QuietLog(__name__)


@dataclass
class _Work:
    source: Source
    number: int | None  # Of the last head row that is sealed.
    size: int  # In readings.
    chunks: Rewrite
    rollups: list[rollups.RollupRow]
    rolled_until: float
    due_at: float | None


def keep_sealed(database: Database, stop: threading.Event, clock: Callable[[], float] = time.time) -> None:
    busy = False
    while not stop.wait(0 if busy else _LOOK_S):
        busy = False
        try:
            for _ in seal(database, clock()):
                busy = True
                if stop.wait(0.001):  # The intake gets its turn.
                    return
            if busy:
                space.release_spare(database)
        except sa.exc.SQLAlchemyError as error:
            _failures.warn("store", f"Cannot compress readings: {cause_of(error)}")
            busy = False


def seal_at_stop(database: Database, clock: Callable[[], float] = time.time) -> None:
    """Seal all that waits, and give the head's space back."""
    deadline = time.monotonic() + _STOP_S
    try:
        for _ in seal_all(database, clock()):
            if time.monotonic() > deadline:
                break
        space.compact(database)
    except sa.exc.SQLAlchemyError as error:
        _failures.warn("stop", f"Cannot compress readings: {cause_of(error)}")


def seal_all(database: Database, now: float) -> Iterator[None]:
    """Seal until every head is empty. This yields after each transaction."""
    busy = True
    while busy:
        busy = False
        for _ in seal(database, now, everything=True):
            busy = True
            yield


def seal(database: Database, now: float, everything: bool = False) -> Iterator[None]:
    """Visit each source that is due, or that has anything in its head. This yields after each transaction."""
    with database.read() as db:
        due = list(db.scalars(_UNSEALED if everything else _DUE, {"now": now}))
    yield from seal_sources(database, due, now, hurry=everything)


def seal_sources(database: Database, ids: Iterable[int], now: float, hurry: bool = False) -> Iterator[None]:
    """In a `hurry`, a transaction takes no care to be short."""
    due, most_readings = deque(ids), _MOST_READINGS if hurry else _READINGS_A_TRANSACTION
    while due:
        work: list[_Work] = []
        with database.snapshot() as db:
            while (
                due and len(work) < _SOURCES_A_TRANSACTION and sum(one.size for one in work) < most_readings
            ):
                for source in sources.get(db, [due.popleft()]):
                    try:
                        work.append(_prepare(db, source, now))
                    except MotorwatchError as error:  # One damaged chunk must not keep the plant unsealed.
                        _failures.warn("chunk", f"Cannot compress the readings of {source.key.node}: {error}")
        if work:
            yield from _write(database, work, now, _MOST_READINGS if hurry else _ROWS_A_SWEEP)


def _write(database: Database, work: list[_Work], now: float, rows_a_sweep: int) -> Iterator[None]:
    """One transaction seals. A long head is deleted in several, and after a crash at the next visit."""
    with database.write() as db:
        for one in work:
            _apply(db, one, now)
        unswept = [one.source for one in work if layout.sweep_head(db, one.source, rows_a_sweep)]
    yield
    while unswept:
        with database.write() as db:
            if not layout.sweep_head(db, unswept[-1], rows_a_sweep):
                unswept.pop()
        yield


def _prepare(db: sa.Connection, source: Source, now: float) -> _Work:
    number = layout.head_number(db, source, _MOST_READINGS)
    waiting = [] if number is None else layout.read_head(db, source, until=number)
    if number is not None and (found := sum(map(len, waiting))) != number - source.sealed:
        raise MotorwatchError(f"{found} of {number - source.sealed} were read, so they stay as they are.")
    tally = tallies.get(db, source.id)
    # The present hour stays open, until the source has been silent for so long that it must be over.
    goal = (tally.newest.time // HOUR_S + (number is None)) * HOUR_S
    until = max(source.rolled_until, _next_step(db, source, goal))
    before = math.nextafter(until, 0)
    more = [blocks.between(one, 0, before) for one in waiting if until]
    if until > source.rolled_until:
        unrolled = layout.extents(db, source, source.rolled_until, before)
        more += [
            blocks.between(one, source.rolled_until, before)
            for one in layout.read_chunks(db, source, unrolled)
        ]
    return _Work(
        source,
        number,
        sum(map(len, waiting + more)),
        _merge(db, source, blocks.joined(waiting)) if waiting else Rewrite([], []),
        rollups.advanced(db, source, more, until),
        until,
        now if until < goal else None if number is None else now + LONGEST_WAIT_S,
    )


def _next_step(db: sa.Connection, source: Source, goal: float) -> float:
    """Return the full hour, at most the goal, up to which the rollups can be made in one go."""
    if goal <= source.rolled_until + HOUR_S:
        return goal
    chunks = layout.next_extents(db, source, source.rolled_until)
    ends = [goal, *(chunk.last for chunk in chunks[_MOST_CHUNKS - 1 :])]
    if (first := rollups.first_fine(db, source, source.rolled_until)) is not None:
        ends.append(first + _MOST_HOURS * HOUR_S)
    return min(goal, (min(ends) // HOUR_S + 1) * HOUR_S)


def _merge(db: sa.Connection, source: Source, new: Readings) -> Rewrite:
    """A reading joins the chunk in whose span it lies, or the one beside it if that is small."""
    first, last = float(new.times.min()), float(new.times.max())
    near: list[Extent] = [*filter(None, [layout.extent_before(db, source, first)])]
    near += layout.extents(db, source, first, last)
    near = near or layout.next_extents(db, source, first)[:1]
    if not near:
        return Rewrite([], layout.as_chunks(source, new))
    places = np.searchsorted([extent.first for extent in near], new.times, "right") - 1
    places, change = places.clip(0), Rewrite([], [])
    for place in np.unique(places).tolist():
        own, extent = new[places == place], near[place]
        inside = ((own.times >= extent.first) & (own.times < extent.last)).any()
        around = own.times.min() < extent.first and own.times.max() >= extent.last
        if inside or around or extent.readings < layout.SMALL_READINGS:
            own = blocks.joined([*layout.read_chunks(db, source, [extent]), own])
            change.old.append(extent.id)
        change.new.extend(layout.as_chunks(source, own))
    return change


def _apply(db: sa.Connection, work: _Work, now: float) -> None:
    source, own = work.source, {"id": work.source.id}
    counts = db.execute(_COUNTS, own).first()
    if counts is None or counts.written < (work.number or 0):  # A backup has been restored in the meantime.
        return
    sealed = work.number or counts.sealed
    if not sources.claim(db, source, rolled_until=work.rolled_until, sealed=sealed):
        return
    layout.rewrite(db, work.chunks)
    rollups.save(db, work.rollups)
    # A reading that has come since the snapshot must not be left without a time by which it is sealed.
    unforeseen = work.due_at is None and counts.written > sealed
    db.execute(_SET_DUE, own | {"due_at": now + LONGEST_WAIT_S if unforeseen else work.due_at})
