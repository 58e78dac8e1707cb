"""What a motor's readings say over a longer time."""

from collections.abc import Mapping
from functools import cache
from typing import Literal

import numpy as np

from motorwatch_cloud.series.trends import TrendPoint
from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_core.plant.motor import Nameplate
from motorwatch_models.kinematics.running import is_running, witnesses_among

Trends = dict[str, list[TrendPoint]]

_LEAST_SHARED_POINTS = 10  # Fewer correlate by chance.
_USUAL_SHARE = 0.9  # The level that this share of a span stays below is the one in service.
_MOST_CORRELATED = 40  # Channels. Their table grows with the square.


def in_order(found: Trends) -> Trends:
    return {name: found[name] for name in (*QUANTITIES, *sorted(found)) if name in found}


def running(
    found: Trends, motor: Nameplate, usual: Mapping[str, float] = {}, by: Literal["min", "max"] = "min"
) -> Trends:
    """Return the trends without the points in which the motor stood at some moment, or by `max` throughout.

    `usual` has its levels in service, which the trends themselves do not show if it mostly stood.
    """
    witnesses = {name: found[name] for name in witnesses_among([one for one in found if found[one]])}
    usual = {
        name: float(np.quantile([one.mean for one in own], _USUAL_SHARE)) for name, own in witnesses.items()
    } | dict(usual)
    levels: dict[float, dict[str, float]] = {}
    for name, own in witnesses.items():
        for one in own:
            levels.setdefault(one.time, {})[name] = getattr(one, by)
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
