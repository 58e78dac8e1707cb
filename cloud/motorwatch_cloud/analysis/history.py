"""What a motor's readings say over a longer time."""

import statistics
from functools import cache
from typing import Any

import numpy as np
import sqlalchemy as sa

from motorwatch_cloud.series import rollups
from motorwatch_cloud.series.measurements import readings, waveforms
from motorwatch_cloud.series.rollups import Point
from motorwatch_core.data.quantities import CHANNELS
from motorwatch_core.data.times import HOUR_S
from motorwatch_models.detectors.sensors import STOPPED_RPM

Trends = dict[str, list[Point]]

_LEAST_SHARED_POINTS = 10  # Fewer correlate by chance.
_RESTING_CURRENT_SHARE = 0.1  # Of the highest. A motor with no load draws more.


def in_order(trends: Trends) -> Trends:
    return {name: trends[name] for name in (*CHANNELS, *sorted(trends)) if name in trends}


def running(trends: Trends) -> Trends:
    """Without the times at which the motor stood, by its speed or else its current."""
    speeds, currents = trends.get("speed"), trends.get("current", [])
    least = STOPPED_RPM if speeds else _RESTING_CURRENT_SHARE * max((one.mean for one in currents), default=0)
    stood = {point.time for point in speeds or currents if point.min < least}
    return {
        name: [point for point in own if point.time not in stood] for name, own in in_order(trends).items()
    }


def correlation(trends: Trends) -> dict[str, dict[str, float | None]]:
    """Pearson's, while the motor ran: at a stop, everything falls together."""
    ran = running(trends)
    times = sorted({point.time for own in ran.values() for point in own})
    by_time = {name: {point.time: point.mean for point in own} for name, own in ran.items()}
    means = {name: np.array([own.get(time, np.nan) for time in times]) for name, own in by_time.items()}

    @cache
    def between(*names: str) -> float | None:
        pairs = np.array([means[name] for name in names])
        pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
        few = pairs.shape[1] < _LEAST_SHARED_POINTS
        if few or (pairs.std(axis=1) <= 1e-9 * np.abs(pairs).max(axis=1)).any():
            return None
        return round(float(np.corrcoef(pairs)[0, 1]), 2)

    return {name: {other: between(*sorted((name, other))) for other in means} for name in means}


def last_running_hour(
    db: sa.Connection, motor: str, start: float, end: float
) -> tuple[float | None, dict[str, float]]:
    """The time of its last point, and each channel's median in it."""
    trends = running(rollups.trend(db, motor, start, end, max(1, int((end - start) / rollups.FINE_S))))
    last = max((own[-1].time for own in trends.values() if own and own[-1].time > start), default=None)
    if last is None:
        return None, {}
    hour = {name: [p.mean for p in own if p.time > max(start, last - HOUR_S)] for name, own in trends.items()}
    return last, {name: statistics.median(means) for name, means in hour.items() if means}


def coverage(db: sa.Connection, motor: str, start: float, end: float) -> float | None:
    """The share of clock hours with a measurement, from the motor's first. None if that is still to come."""
    first, last = int(start // HOUR_S), int(end // HOUR_S)
    span = {"motor": motor, "start": first * HOUR_S, "end": end}
    count, newest, *earliest = db.execute(_measured_hours(), span).one()
    since = min((time for time in earliest if time is not None), default=None)
    if since is None:
        return None
    begun = max(first, int(since // HOUR_S))
    if newest != last:
        last -= 1  # It is not over yet.
    return min(1.0, count / (last - begun + 1)) if begun <= last else None


@cache
def _measured_hours() -> sa.Select[*tuple[Any, ...]]:
    """Their count, the newest, and each table's earliest time.

    The readings that are not rolled up yet span minutes, so only the newest can add an hour.
    """
    hours, earliest = [], []
    for table in (rollups.rollups, waveforms, readings):
        own = [table.c.motor == sa.bindparam("motor")]
        own += [table.c.period_s == HOUR_S] if "period_s" in table.c else []
        within = table.c.time.between(sa.bindparam("start"), sa.bindparam("end"))
        time = sa.func.max(table.c.time) if table is readings else table.c.time
        hours.append(sa.select(sa.cast(time, sa.BigInteger) // HOUR_S).where(*own, within))
        earliest.append(sa.select(sa.func.min(table.c.time)).where(*own).scalar_subquery())
    (hour,) = sa.union(*hours).subquery().c
    return sa.select(sa.func.count(hour), sa.func.max(hour), *earliest)
