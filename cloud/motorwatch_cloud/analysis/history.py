"""What a motor's readings say over a longer time."""

import statistics
from functools import cache

import numpy as np
import sqlalchemy as sa

from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import meanings, measured_hours, rollups, trends
from motorwatch_cloud.series.meanings import Series
from motorwatch_cloud.series.trends import TrendPoint
from motorwatch_cloud.store.database import Database
from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.plant.motor import Nameplate
from motorwatch_models.kinematics.running import is_running, witnesses_among

Trends = dict[str, list[TrendPoint]]

_LEAST_SHARED_POINTS = 10  # Fewer correlate by chance.
_USUAL_SHARE = 0.9  # The level that this share of a span stays below is the one in service.
_MOST_CORRELATED = 40  # Channels. Their table grows with the square.


def in_order(found: Trends) -> Trends:
    return {name: found[name] for name in (*QUANTITIES, *sorted(found)) if name in found}


def running(found: Trends, motor: Nameplate) -> Trends:
    """Return the trends without the points during which the motor stood at some moment."""
    witnesses = {name: found[name] for name in witnesses_among([one for one in found if found[one]])}
    usual = {
        name: float(np.quantile([one.mean for one in own], _USUAL_SHARE)) for name, own in witnesses.items()
    }
    levels: dict[float, dict[str, float]] = {}
    for name, own in witnesses.items():
        for one in own:
            levels.setdefault(one.time, {})[name] = one.min
    stood = {time for time, own in levels.items() if not is_running(motor, own, usual)}
    return {name: [one for one in own if one.time not in stood] for name, own in in_order(found).items()}


def correlation(found: Trends, motor: Nameplate) -> dict[str, dict[str, float | None]]:
    """Return Pearson's, while the motor ran: at a stop, everything falls together."""
    ran = dict(list(running(found, motor).items())[:_MOST_CORRELATED])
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
    database: Database, motor: str, start: float, end: float, point: str | None, axis: str | None
) -> tuple[float | None, dict[str, float]]:
    """Return the time of its last point, and each channel's median in it, nearest to a place."""
    with database.read() as db:
        nameplate = motors.get(db, motor)
        chosen = _nearest(meanings.series_of(db, motor), point, axis)
    points = max(1, int((end - start) / rollups.FINE_S))
    found = trends.of_channels(database, motor, start, end, points, among=chosen)
    ran = running(found, nameplate)
    last = max((own[-1].time for own in ran.values() if own and own[-1].time > start), default=None)
    if last is None:
        return None, {}
    hour = {name: [p.mean for p in own if p.time > max(start, last - HOUR_S)] for name, own in ran.items()}
    return last, {name: statistics.median(means) for name, means in hour.items() if means}


def _nearest(series: list[Series], point: str | None, axis: str | None) -> list[Series]:
    """Return of each channel the series at the point and on the axis, else those at the point, else all."""
    nearness = {one: one.is_at(point, None, None) + one.is_at(point, axis, None) for one in series}
    best = {one.meaning.channel: nearness[one] for one in sorted(series, key=nearness.__getitem__)}
    return [one for one in series if nearness[one] == best[one.meaning.channel]]


def coverage(db: sa.Connection, motor: str, start: float, end: float) -> float | None:
    """Return the share of clock hours with a measurement, from the motor's first, unless that is to come."""
    first, last = int(start // HOUR_S), int(end // HOUR_S)
    since = measured_hours.first_time(db, motor)
    if since is None:
        return None
    hours, begun = measured_hours.between(db, motor, first * HOUR_S, end), max(first, int(since // HOUR_S))
    if last not in hours:
        last -= 1  # It is not over yet.
    return min(1.0, len(hours) / (last - begun + 1)) if begun <= last else None
