"""Takes out of the store what a person has brought in by mistake."""

from collections.abc import Sequence

import sqlalchemy as sa

from motorwatch_cloud.series import (
    latest,
    layout,
    measured_hours,
    motor_days,
    recording,
    rollups,
    sources,
    tallies,
)
from motorwatch_cloud.series.high_water import HighWater
from motorwatch_cloud.series.newest import Newest
from motorwatch_cloud.series.sources import Source
from motorwatch_cloud.series.waveforms import waveforms
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.protocol.batch import NodeReport


def delete(db: sa.Connection, source: Source) -> None:
    layout.delete(db, source)
    rollups.delete(db, source)
    db.execute(tallies.tallies.delete().filter_by(source=source.id))
    db.execute(sources.series.delete().filter_by(source=source.id))
    db.execute(sources.sources.delete().filter_by(id=source.id))


def replace(db: sa.Connection, captures: Sequence[StoredRow], report: NodeReport, now: float) -> None:
    """Delete these waveforms, and store the report. Its indicators replace all of its node at its point."""
    motor, kinds = report.motor, {(one.capture, one.axis) for one in report.indicators}
    for one in captures:
        db.execute(waveforms.delete().filter_by(motor=motor, time=one.time, mark=one.mark))
    for source in sources.of_motor(db, motor):
        if (source.key.node, source.key.point) == (report.node, report.point):
            (_empty if (source.key.capture, source.key.axis) in kinds else delete)(db, source)
    recording.record(db, [report], now)
    for hour in {int(one.time // HOUR_S) for one in captures}:
        if not measured_hours.between(db, motor, hour * HOUR_S, (hour + 1) * HOUR_S - 1):
            motor_days.note(db, [(motor, hour)], measured=False)
    last_waveform = db.scalar(sa.select(sa.func.max(waveforms.c.time)).filter_by(motor=motor))
    latest.rewind(db, motor, tallies.of_motor(db, motor), last_waveform)


def _empty(db: sa.Connection, source: Source) -> None:
    """Its series keep their ids, and sealing drops what it has prepared of them."""
    tally = tallies.get(db, source.id)
    layout.delete(db, source)
    rollups.delete(db, source)
    sources.claim(db, source, sealed=tally.written, rolled_until=0)
    tally.high_water, tally.newest = HighWater(), Newest()
    tallies.save(db, [tally])
