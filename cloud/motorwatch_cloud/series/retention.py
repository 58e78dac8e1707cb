"""Deletes old readings and waveforms. Rollups stay, and so does the evidence of every alert."""

import math
from collections.abc import Iterator

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import alerts
from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.series import rollups
from motorwatch_cloud.series.measurements import readings, waveforms
from motorwatch_cloud.store.database import Database
from motorwatch_core.data.times import HOUR_S

EVIDENCE_S = HOUR_S  # Kept on each side of a moment that matters: several captures, and a trend's onset.
_STEP_S = 6 * HOUR_S  # So much is deleted in one transaction.


def prune(database: Database, before: float) -> Iterator[None]:
    """Yields after each transaction."""
    with database.read() as db:
        known = db.execute(sa.select(motors.c.id, motors.c.relearned_at)).all()
    for motor, relearned_at in known:
        start = -math.inf
        for moment in [*_moments(database, motor, relearned_at), math.inf]:
            for table in (readings, waveforms):
                yield from _delete(database, table, motor, start, min(before, moment - EVIDENCE_S))
            start = moment + EVIDENCE_S


def _moments(database: Database, motor: str, relearned_at: float | None) -> list[float]:
    """Those of its alerts, and its first captures, which later ones are compared with."""
    first = sa.select(sa.func.min(waveforms.c.time)).filter_by(motor=motor)
    shown = sa.select(alerts.c.started_at, alerts.c.raised_at, alerts.c.seen_at).filter_by(motor=motor)
    with database.read() as db:
        moments = {db.scalar(first.where(waveforms.c.time >= since)) for since in (0, relearned_at or 0)}
        moments.update(moment for row in db.execute(shown) for moment in row)
    return sorted(moment for moment in moments if moment is not None)


def _delete(database: Database, table: sa.Table, motor: str, after: float, before: float) -> Iterator[None]:
    chosen = table.c.motor == motor, table.c.time > after, table.c.time < before
    while after < before:
        with database.read() as db:
            oldest = db.scalar(sa.select(sa.func.min(table.c.time)).where(*chosen))
        if oldest is None:
            return
        with database.write() as db:
            rollups.catch_up(db, motor, min(before, oldest + _STEP_S))
            db.execute(table.delete().where(*chosen, table.c.time < oldest + _STEP_S))
        yield
