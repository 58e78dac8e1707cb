"""What a motor's readings say over a longer time."""

from collections.abc import Mapping
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from motorwatch_cloud.series.trends import TrendPoint
from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_core.plant.motor import Nameplate
from motorwatch_models.kinematics.running import is_running, witnesses_among

Trends = dict[str, list[TrendPoint]]
T = TypeVar("T")

_LEAST_SHARED_POINTS = 10  # Fewer correlate by chance.
_USUAL_SHARE = 0.9  # The level that this share of a span stays below is the one in service.
_MOST_CORRELATED = 40  # Channels. Their table grows with the square.


def in_order(found: Mapping[str, T]) -> dict[str, T]:
    return {name: found[name] for name in (*QUANTITIES, *sorted(found)) if name in found}


def running(
    found: Trends, motor: Nameplate, usual: Mapping[str, float] = {}, by: Literal["min", "max"] = "min"
) -> Trends:
    """Return the trends without the points in which the motor stood at some moment, or by `max` throughout.

    `usual` has its levels in service, which the trends themselves do not show if it mostly stood.
    """
    stops = _stops(found, motor, usual, by)
    return {name: [one for one in own if one.time not in stops] for name, own in in_order(found).items()}


def correlation(found: Mapping[str, ArrayLike], motor: Nameplate) -> dict[str, dict[str, float | None]]:
    """Return Pearson's between channels, each of which has its trend's points as rows.

    Only the time in which the motor ran counts: at a stop, everything falls together.
    """
    tables = {name: np.asarray(own) for name, own in list(in_order(found).items())[:_MOST_CORRELATED]}
    times = np.unique(np.concatenate([np.empty(0), *(own[:, 0] for own in tables.values())]))
    means = np.full((len(tables), len(times)), np.nan)
    for row, own in zip(means, tables.values(), strict=True):
        row[times.searchsorted(own[:, 0])] = own[:, 1]
    means = means[:, ~np.isin(times, list(_stops(found, motor, {}, "min")))]
    rows = (dict(zip(tables, _with_each(own, means), strict=True)) for own in means)
    return dict(zip(tables, rows, strict=True))


def _with_each(one: NDArray[np.float64], others: NDArray[np.float64]) -> list[float | None]:
    """Correlate a row with each row of a table, over the places at which neither is NaN."""
    shared = ~np.isnan(one + others)
    pairs, count = np.where(shared, np.broadcast_arrays(one, others), 0), shared.sum(axis=1).clip(1)
    centred = (pairs - pairs.sum(axis=2, keepdims=True) / count[:, np.newaxis]) * shared
    spreads = np.sqrt((centred**2).sum(axis=2) / count)
    varies = (spreads > 1e-9 * np.abs(pairs).max(axis=2, initial=0)).all(axis=0)
    is_known = varies & (count >= _LEAST_SHARED_POINTS)
    found = centred.prod(axis=0).sum(axis=1) / count / np.where(is_known, spreads.prod(axis=0), 1)
    return [round(value, 2) if known else None for value, known in zip(found.tolist(), is_known, strict=True)]


def _stops(
    found: Mapping[str, ArrayLike], motor: Nameplate, usual: Mapping[str, float], by: str
) -> set[float]:
    """Return the times of the points at which it stood."""
    levels: dict[float, dict[str, float]] = {}
    in_service = {}
    for name in witnesses_among([name for name, own in found.items() if np.size(own)]):
        columns = dict(zip(TrendPoint._fields, np.asarray(found[name]).T, strict=True))
        in_service[name] = usual.get(name, float(np.quantile(columns["mean"], _USUAL_SHARE)))
        for time, level in zip(columns["time"].tolist(), columns[by].tolist(), strict=True):
            levels.setdefault(time, {})[name] = level
    return {time for time, own in levels.items() if not is_running(motor, own, in_service)}
