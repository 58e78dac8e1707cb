"""Follows the newest valid value of each of a source's series, and counts the invalid ones."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.columns import Readings
from motorwatch_core.limits import MAX_TIME_S
from motorwatch_core.plant.series import Meaning


class Newest(msgspec.Struct, array_like=True, gc=False):
    """The values are as they were sent."""

    time: float = -1.0  # This is the source's present, by `is_newer`.
    interval_s: float = 0.0  # Its readings were last this far apart.
    samples: dict[int, tuple[float, float]] = {}  # By slot, the time and the value of the newest valid one.
    invalid: dict[int, tuple[int, float, float]] = {}  # By slot, their count, and the last time and value.


def is_newer(time: float, than: float, horizon: float) -> bool:
    """The newest wins, but what is dated beyond the horizon gives way to anything that is not."""
    return time >= than or time <= horizon < than


def update(
    followed: Sequence[Newest],
    horizons: Sequence[float],
    readings: Readings,
    bounds: Sequence[int],
    slots: Sequence[int],
    meanings: Sequence[Meaning],
) -> None:
    """Take in the readings of several sources. Those of the nth lie between the nth bound and the next."""
    starts, counts = np.array(bounds[:-1]), np.diff(bounds)
    times, values = readings.times, readings.values
    valid = np.array([meanings[slot].valid(row) for slot, row in zip(slots, values, strict=True)])
    ranks = np.where(times > np.repeat(horizons, counts), times - 2 * MAX_TIME_S, times)
    rows = _last_best(np.vstack([np.where(valid, ranks, -np.inf), ranks]), starts, counts)
    best_values = np.take_along_axis(values, rows[:-1], axis=1).T.tolist()
    firsts = np.minimum.reduceat(times, starts).tolist()
    found = zip(followed, horizons, counts.tolist(), firsts, times[rows].T.tolist(), best_values, strict=True)
    complete = np.logical_or.reduceat(valid, starts, axis=1).T.tolist()
    for (newest, horizon, count, first, own_times, own_values), has in zip(found, complete, strict=True):
        time, before, samples = own_times.pop(), newest.time, newest.samples
        if is_newer(time, before, horizon):
            newest.time = time
            if time > before >= 0 or count > 1:
                newest.interval_s = (
                    (time - before) / count if time > before >= 0 else (time - first) / (count - 1)
                )
        for slot, sample, present in zip(slots, zip(own_times, own_values, strict=True), has, strict=True):
            last = samples.get(slot)
            if present and (
                not last or last[0] <= sample[0] <= horizon or is_newer(sample[0], last[0], horizon)
            ):
                samples[slot] = sample
    invalid = ~valid & ~np.isnan(values)
    if invalid.any():
        totals = np.add.reduceat(invalid, starts, axis=1, dtype=np.int64)
        lasts = _last_best(np.where(invalid, ranks, -np.inf), starts, counts)
        for row, at in zip(*np.nonzero(totals), strict=True):
            sample = float(times[lasts[row, at]]), float(values[row, lasts[row, at]])
            total, *last_one = followed[at].invalid.get(slots[row], (0, *sample))
            time, value = sample if is_newer(sample[0], last_one[0], horizons[at]) else last_one
            followed[at].invalid[slots[row]] = total + int(totals[row, at]), time, value


def _last_best(
    ranks: NDArray[np.float64], starts: NDArray[np.int64], counts: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Return for each row and each source the place of the last of its highest ranks."""
    best = np.repeat(np.maximum.reduceat(ranks, starts, axis=1), counts, axis=1)
    return np.maximum.reduceat(np.where(ranks == best, np.arange(ranks.shape[1]), 0), starts, axis=1)
