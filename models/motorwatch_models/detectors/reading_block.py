"""The few readings that are judged in one step, as columns, and the operating point that they are at."""

import math
from collections.abc import Collection
from functools import lru_cache
from operator import sub

import msgspec
import numpy as np
from numpy.typing import NDArray

from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.series import Meaning
from motorwatch_models.detectors.expectation import traits
from motorwatch_models.signal import Array
from motorwatch_models.state.baseline import BAND, OperatingPoint, Sample
from motorwatch_models.state.saved import Levels, ReadingQueue

DUTY = ("speed", "current")  # These channels are the two dimensions of an operating point.
_SMOOTHING = 0.25  # Of an operating point that has moved by no more than its noise.
_JITTER_READINGS = 48  # Enough for the median change to pass over a change of duty.

Columns = dict[str, list[float]]


class ReadingBlock(msgspec.Struct, eq=False, gc=False):
    fields: tuple[str, ...]
    meanings: tuple[Meaning, ...]
    times: Array
    values: Array  # It has a row for each field, in which NaN is no value.

    def columns(self) -> Columns:
        """Return the values of each field that has any."""
        rows = zip(self.fields, self.values.tolist(), strict=True)
        if len(self.times) and not math.isnan(self.values.sum()):
            return dict(rows)
        return {name: own for name, row in rows if (own := [value for value in row if not math.isnan(value)])}

    def at_times(self, kept: NDArray[np.bool_]) -> "ReadingBlock":
        return ReadingBlock(self.fields, self.meanings, self.times[kept], self.values[:, kept])

    def without(self, names: Collection[str]) -> "ReadingBlock":
        if not names:
            return self
        rows = [row for row, name in enumerate(self.fields) if name not in names]
        fields, meanings = tuple(self.fields[row] for row in rows), tuple(self.meanings[row] for row in rows)
        return ReadingBlock(fields, meanings, self.times, self.values[rows])

    def beside(self, duty: Levels) -> "ReadingBlock":
        """Return it with a speed or a current that another node measures."""
        own, steady = self.without(duty), np.repeat([list(duty.values())], len(self.times), axis=0).T
        meanings = (*own.meanings, *map(meaning_of, duty))
        return ReadingBlock((*own.fields, *duty), meanings, self.times, np.vstack([own.values, steady]))

    def scaled(self) -> "ReadingBlock":
        """Return it with each field on the scale on which it is compared."""
        logarithmic, offsets = _log_scales(self.meanings)
        values = np.log(np.abs(self.values) + offsets, out=self.values.copy(), where=logarithmic)
        return ReadingBlock(self.fields, self.meanings, self.times, values)


def is_duty(meaning: Meaning, channel: str) -> bool:
    return meaning.channel == channel and meaning.role == "duty" and meaning.understood


def steady_part(queue: ReadingQueue, scaled: ReadingBlock) -> tuple[OperatingPoint, ReadingBlock, Columns]:
    """Return the operating point, and the readings that are at it with their columns."""
    at, doubt, columns = list(queue.at), [0.0, 0.0], scaled.columns()
    steady = np.ones(len(scaled.times), bool)
    for dimension, channel in enumerate(DUTY):
        rows = (
            row
            for row, one in enumerate(scaled.meanings)
            if is_duty(one, channel) and scaled.fields[row] in columns
        )
        if (row := next(rows, None)) is None:
            continue
        values = columns[name := scaled.fields[row]]
        changes = map(abs, map(sub, values, [queue.last.get(name, values[0]), *values]))
        queue.jitter[channel] = [*queue.jitter.get(channel, ()), *changes][-_JITTER_READINGS:]
        queue.last[name] = values[-1]
        jitter, ordered = sorted(queue.jitter[channel]), sorted(values)
        noise = (jitter[len(jitter) // 2] + jitter[(len(jitter) - 1) // 2]) / 2
        level, doubt[dimension] = ordered[(len(values) - 1) // 2], 3 * noise / math.sqrt(len(values))
        calm = abs(level - at[dimension]) <= 2 * doubt[dimension]
        at[dimension] = at[dimension] + _SMOOTHING * (level - at[dimension]) if calm else level
        reach = BAND[dimension] + 4 * noise
        if level - ordered[0] > reach or ordered[-1] - level > reach:
            steady &= ~(np.abs(scaled.values[row] - level) > reach)
    queue.at = (at[0], at[1])
    point, last = OperatingPoint(queue.at, (doubt[0], doubt[1])), scaled
    if not steady.all():
        last = scaled.at_times(steady)
        columns = last.columns()
    return point, last, columns


def samples_of(queue: ReadingQueue, columns: Columns) -> dict[str, Sample]:
    samples = {}
    for name, values in columns.items():
        count = len(values)
        path = math.dist(values, [queue.last.get(name, values[0]), *values[:-1]])
        queue.last[name] = values[-1]
        ordered = sorted(values)
        trimmed = ordered[1:-1] if count >= 5 else values
        level = sum(trimmed) / len(trimmed)
        samples[name] = Sample(level, path * path / count / 2, count, ordered[3 * count // 4] - level)
    return samples


@lru_cache(maxsize=1024)
def _log_scales(meanings: tuple[Meaning, ...]) -> tuple[NDArray[np.bool_], Array]:
    offsets = np.array([traits(meaning).log_offset or 0.0 for meaning in meanings]).reshape(-1, 1)
    return offsets > 0, offsets
