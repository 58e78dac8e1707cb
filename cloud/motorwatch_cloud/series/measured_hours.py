"""Says since when, and in which hours, a motor was measured. Nobody watched it in its imported history."""

from itertools import chain

import numpy as np
import sqlalchemy as sa

from motorwatch_cloud.series import blocks, layout, sources
from motorwatch_cloud.series.rollups import FINE_S, first_deleted, rollups
from motorwatch_cloud.series.sources import series
from motorwatch_cloud.series.waveforms import waveforms
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.plant.historian import is_imported

_MOTOR = sa.bindparam("motor", type_=sa.Text)
_START, _END = (sa.bindparam(name, type_=sa.BigInteger) for name in ("start", "end"))
_SENT = sa.select(sources.sources.c.id).where(
    sources.sources.c.motor == _MOTOR, sources.sources.c.capture == "", sources.IS_LIVE
)
_SERIES = sa.select(series.c.id).where(series.c.source.in_(_SENT))
_HOURS = sa.union(
    sa.select(rollups.c.time // HOUR_S).where(
        rollups.c.series.in_(_SERIES),
        rollups.c.period_s.in_([sa.literal(FINE_S), sa.literal(HOUR_S)]),
        rollups.c.time.between(_START, _END),
    ),
    sa.select(sa.cast(waveforms.c.time, sa.BigInteger) // HOUR_S).where(
        waveforms.c.motor == _MOTOR, waveforms.c.time >= _START, waveforms.c.time < _END + 1
    ),
)
_FIRST_WAVEFORM = sa.select(sa.func.min(waveforms.c.time)).where(waveforms.c.motor == _MOTOR)


def first_time(db: sa.Connection, motor: str, only_kept: bool = False) -> float | None:
    """Return the time of its first measurement, or with `only_kept` of the first that retention has left."""
    firsts = [db.scalar(_FIRST_WAVEFORM, {"motor": motor})]
    for source in sources.of_motor(db, motor):
        if not source.key.capture and not is_imported(source.key.node):
            firsts += [layout.first_time(db, source), None if only_kept else first_deleted(db, source)]
    return min((float(time) for time in firsts if time is not None), default=None)


def between(db: sa.Connection, motor: str, start: int, end: float) -> set[int]:
    """Return the hours, counted from 1970."""
    hours = set[int]()
    for source in sources.of_motor(db, motor):
        if not source.key.capture and not is_imported(source.key.node):
            found = layout.read_head(db, source, start, end)
            unrolled = layout.extents(db, source, max(start, source.rolled_until), end)
            for one in chain(found, layout.read_chunks(db, source, unrolled, names=())):
                hours.update(np.unique(blocks.between(one, start, end).times // HOUR_S).astype(int).tolist())
    return hours.union(db.scalars(_HOURS, {"motor": motor, "start": start, "end": int(end)}))
