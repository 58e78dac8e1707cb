"""Deletes old readings and waveforms. Rollups stay, and so does the evidence of every alert."""

import math
import time
from collections.abc import Iterator, Sequence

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

EVIDENCE_S = HOUR_S  # Kept on each side of a moment that matters: several captures, and a trend's onset.
_STEP_S = 6 * HOUR_S  # So much of the waveforms is deleted in one transaction,
_CHUNKS_AT_ONCE = 4  # and so many chunks.

Span = tuple[float, float]  # Its ends are not part of it.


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
            own = sources.of_motor(db, motor)
        for source in own:
            yield from _delete_readings(database, source, spans)
        space.release_spare(database)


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
    chosen = waveforms.c.motor == motor, waveforms.c.time > after, waveforms.c.time < before
    while True:
        with database.read() as db:
            oldest = db.scalar(sa.select(sa.func.min(waveforms.c.time)).where(*chosen))
        if oldest is None:
            return
        with database.write() as db:
            db.execute(waveforms.delete().where(*chosen, waveforms.c.time < oldest + _STEP_S))
        yield


def _delete_readings(database: Database, source: Source, spans: Sequence[Span]) -> Iterator[None]:
    """What is deleted goes into five-minute rollups in the same transaction."""
    with database.read() as db:
        waiting = layout.read_head(db, source, end=spans[-1][1])
    if waiting:
        yield from sealing.seal_sources(database, [source.id], time.time())
    with database.read() as db:
        old = layout.extents(db, source, end=spans[-1][1])
    touched = [one for one in old if any(one.first < end and one.last > start for start, end in spans)]
    for at in range(0, len(touched), _CHUNKS_AT_ONCE):
        chosen = touched[at : at + _CHUNKS_AT_ONCE]
        with database.snapshot() as db:
            (source,) = sources.get(db, [source.id])
            present = set(layout.extents(db, source, chosen[0].first, chosen[-1].last))
            change, rows = _without(db, source, [one for one in chosen if one in present], spans)
        if change.old:
            with database.write() as db:
                if sources.claim(db, source):  # If not, the next round deletes them.
                    layout.rewrite(db, change)
                    rollups.save(db, rows)
            yield


def _without(
    db: sa.Connection, source: Source, chosen: Sequence[Extent], spans: Sequence[Span]
) -> tuple[Rewrite, list[rollups.RollupRow]]:
    change, deleted = Rewrite([], []), []
    for extent in chosen:
        (own,) = layout.read_chunks(db, source, [extent])
        goes = np.any([(own.times > start) & (own.times < end) for start, end in spans], axis=0)
        if goes.any():
            deleted.append(own[goes])
            change.old.append(extent.id)
            change.new.extend(layout.as_chunks(source, own[~goes]))
    more = rollups.summarise(source, deleted, rollups.FINE_S)
    return change, rollups.added(db, source, sources.series_ids(db, source), rollups.FINE_S, more)
