"""Deletes old readings and waveforms. Rollups stay, and so does the evidence of every alert."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import alerts
from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.series import layout, rollups, sealing, sources
from motorwatch_cloud.series.layout import Extent, Rewrite
from motorwatch_cloud.series.sources import Source
from motorwatch_cloud.series.waveforms import waveforms
from motorwatch_cloud.store import space
from motorwatch_cloud.store.database import Database
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.plant.handheld import is_handheld, node_of
from motorwatch_core.plant.historian import is_imported
from motorwatch_core.quiet import QuietLog

EVIDENCE_S = HOUR_S  # Kept on each side of a moment that matters: several captures, and a trend's onset.
_STEP_S = 6 * HOUR_S  # So much of the waveforms is deleted in one transaction,
_CHUNKS_AT_ONCE = 4  # and so many chunks.
_ROLLUP_BYTES = 120  # A row takes about this with its index on PostgreSQL, and less on SQLite.
_failures = QuietLog(__name__)

Span = tuple[float, float]  # Its ends are not part of it.


class _Deletion(NamedTuple):
    chunks: Rewrite
    rollups: list[rollups.RollupRow]
    newest: float  # The time of the last reading that goes, as far as the hourly rollups reach.


def prune(database: Database, before: float) -> Iterator[None]:
    """Delete what was measured before a time. This yields after each transaction."""
    with database.read() as db:
        known = db.execute(sa.select(motors.c.id, motors.c.relearned_at)).all()
    for motor, relearned_at in known:
        moments = _moments(database, motor, relearned_at, before)
        starts = [-math.inf, *(moment + EVIDENCE_S for moment in moments)]
        ends = [min(before, moment - EVIDENCE_S) for moment in [*moments, math.inf]]
        spans = [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]
        for span in spans:
            yield from _delete_waveforms(database, motor, *span)
        with database.read() as db:
            own = [one for one in sources.of_motor(db, motor) if not _is_kept(one.key.node)]
        for source in own:
            yield from _delete_readings(database, source, spans)
        space.release_spare(database)


def _is_kept(node: str) -> bool:
    """What a person has brought in was old when it came, and is deleted only by a person."""
    return is_handheld(node) or is_imported(node)


def _moments(database: Database, motor: str, relearned_at: float | None, before: float) -> list[float]:
    """Return those of its alerts, and of its first captures, which later ones are compared with."""
    place = waveforms.c.point, waveforms.c.axis
    firsts = sa.select(sa.func.min(waveforms.c.time)).filter_by(motor=motor).group_by(*place)
    shown = sa.select(alerts.c.started_at, alerts.c.raised_at, alerts.c.seen_at).filter_by(motor=motor)
    with database.read() as db:
        moments = {moment for row in db.execute(shown) for moment in row}
        for since in {0, relearned_at or 0}:
            moments.update(db.scalars(firsts.where(waveforms.c.time.between(since, before + EVIDENCE_S))))
    return sorted(moments)


def _delete_waveforms(database: Database, motor: str, after: float, before: float) -> Iterator[None]:
    own = (waveforms.c.motor == motor) & (waveforms.c.node != node_of(motor))
    chosen = own, waveforms.c.time > after, waveforms.c.time < before
    while True:
        with database.read() as db:
            oldest = db.scalar(sa.select(sa.func.min(waveforms.c.time)).where(*chosen))
        if oldest is None:
            return
        with database.write() as db:
            db.execute(waveforms.delete().where(*chosen, waveforms.c.time < oldest + _STEP_S))
        yield


def _delete_readings(database: Database, source: Source, spans: Sequence[Span]) -> Iterator[None]:
    yield from _roll_up(database, source, spans[-1][1])
    with database.read() as db:
        old = layout.extents(db, source, end=spans[-1][1])
    touched = [one for one in old if any(one.first < end and one.last > start for start, end in spans)]
    for at in range(0, len(touched), _CHUNKS_AT_ONCE):
        chosen = touched[at : at + _CHUNKS_AT_ONCE]
        with database.snapshot() as db:
            if not (now := _as_it_is_now(db, source)):
                return
            source = now
            present = set(layout.extents(db, source, chosen[0].first, chosen[-1].last))
            deletion = _without(db, source, [one for one in chosen if one in present], spans)
        if deletion:
            with database.write() as db:
                if sources.claim(db, source):  # If not, the next round deletes them.
                    layout.rewrite(db, deletion.chunks)
                    rollups.save(db, deletion.rollups)
                    rollups.note_deletion(db, source, deletion.newest)
            yield


def _roll_up(database: Database, source: Source, until: float) -> Iterator[None]:
    """Seal what is to be deleted, and bring the hourly rollups as near to that time as sealing will."""
    reached = None
    while True:
        with database.read() as db:
            now = _as_it_is_now(db, source)
            if not now or reached == (now.sealed, now.rolled_until):
                return
            unrolled = now.rolled_until < until and layout.extents(db, now, now.rolled_until, until)
            if not unrolled and not layout.read_head(db, now, end=until):
                return
        reached = now.sealed, now.rolled_until
        yield from sealing.seal_sources(database, [source.id], time.time())


def _as_it_is_now(db: sa.Connection, source: Source) -> Source | None:
    """After a backup has been restored, it may be gone, or its id may be another's."""
    return next((one for one in sources.get(db, [source.id]) if one.key == source.key), None)


def _without(
    db: sa.Connection, source: Source, chosen: Sequence[Extent], spans: Sequence[Span]
) -> _Deletion | None:
    """What goes gets five-minute rollups if they are smaller than it, or if the hourly ones lack it."""
    change, deleted, freed_bytes = Rewrite([], []), [], 0
    for extent in chosen:
        try:
            (own,) = layout.read_chunks(db, source, [extent])
        except MotorwatchError as error:
            _failures.warn("chunk", f"Retention keeps what it cannot read: {error}")
            continue
        goes = np.any([(own.times > start) & (own.times < end) for start, end in spans], axis=0)
        if goes.any():
            left = layout.as_chunks(source, own[~goes])
            freed_bytes += _size(layout.as_chunks(source, own)) - _size(left)
            deleted.append(own[goes])
            change.old.append(extent.id)
            change.new.extend(left)
    if not deleted:
        return None
    more = rollups.summarise(source, deleted, rollups.FINE_S)
    rows = rollups.added(db, source, sources.series_ids(db, source), rollups.FINE_S, more)
    if len(rows) * _ROLLUP_BYTES >= freed_bytes:
        rows = [row for row in rows if row[2] >= source.rolled_until]
    newest = max(float(one.times.max()) for one in deleted)
    return _Deletion(change, rows, min(newest, source.rolled_until - 1))


def _size(chunks: Sequence[dict[str, Any]]) -> int:
    return sum(len(chunk["body"]) for chunk in chunks)
