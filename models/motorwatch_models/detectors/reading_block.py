"""The few readings that are judged in one step, and the operating point that they are at."""

import math
from array import array
from collections.abc import Collection, Iterable
from itertools import compress
from operator import sub

import msgspec

from motorwatch_models.detectors.expectation import traits
from motorwatch_models.state.baseline import BAND, OperatingPoint, Pair, Sample

DUTY = ("speed", "current")  # The axes of an operating point.
_SMOOTHING = 0.25  # Of an operating point that has moved by no more than its noise.
_JITTER_READINGS = 48  # Enough for the median change to pass over a change of duty.

Row = dict[str, float]
Columns = dict[str, list[float]]


class ReadingBlock(msgspec.Struct, gc=False):
    times: list[float]
    courses: Columns  # Each channel's value at each of the times; NaN where it has none.
    columns: Columns  # The values alone, of the channels that have any.

    @classmethod
    def of(cls, times: list[float], courses: Columns) -> "ReadingBlock":
        columns = {}
        for name, course in courses.items():
            ragged = math.isnan(sum(course))
            if column := [value for value in course if not math.isnan(value)] if ragged else course:
                columns[name] = column
        return cls(times, courses, columns)

    def only(self, kept: Iterable[bool]) -> "ReadingBlock":
        kept = list(kept)
        courses = {name: list(compress(self.courses[name], kept)) for name in self.columns}
        return ReadingBlock.of(list(compress(self.times, kept)), courses)

    def without(self, names: Collection[str]) -> "ReadingBlock":
        return ReadingBlock(
            self.times, self.courses, {n: c for n, c in self.columns.items() if n not in names}
        )

    def beside(self, levels: Row) -> "ReadingBlock":
        level = {name: [value] * len(self.times) for name, value in levels.items()}
        return ReadingBlock(self.times, self.courses | level, self.columns | level)

    def scaled(self) -> Columns:
        return {name: traits(name).to_scale(column) for name, column in self.columns.items()}

    def aligned(self, name: str, column: list[float]) -> list[float]:
        """What was made of a channel's column, with the gaps of its course."""
        if len(column) == len(self.times):
            return column
        values = iter(column)
        return [value if math.isnan(value) else next(values) for value in self.courses[name]]


class Course(msgspec.Struct, array_like=True):
    """What one stretch of a stream hands on to the next."""

    last: dict[str, float] = {}  # Each channel's previous value, on its scale.
    jitter: dict[str, bytes] = {}  # The latest changes of speed and current, as packed doubles.
    at: Pair = (math.nan, math.nan)

    def steady(self, stretch: ReadingBlock) -> tuple[OperatingPoint, ReadingBlock, Columns]:
        """The operating point, the readings that are at it, and their columns on each channel's scale."""
        at, doubt, scaled = list(self.at), [0.0, 0.0], stretch.scaled()
        strays: set[int] = set()
        for axis, name in enumerate(DUTY):
            if (values := scaled.get(name)) is None:
                continue
            changes = map(abs, map(sub, values, [self.last.get(name, values[0]), *values]))
            latest = (array("d", self.jitter.get(name, b"")) + array("d", list(changes)))[-_JITTER_READINGS:]
            self.last[name], self.jitter[name] = values[-1], latest.tobytes()
            jitter, ordered = sorted(latest), sorted(values)
            noise = (jitter[len(jitter) // 2] + jitter[(len(jitter) - 1) // 2]) / 2
            level, doubt[axis] = ordered[(len(values) - 1) // 2], 3 * noise / math.sqrt(len(values))
            calm = abs(level - at[axis]) <= 2 * doubt[axis]
            at[axis] = at[axis] + _SMOOTHING * (level - at[axis]) if calm else level
            reach = BAND[axis] + 4 * noise
            if level - ordered[0] > reach or ordered[-1] - level > reach:
                by_row = enumerate(stretch.aligned(name, values))
                strays.update(row for row, value in by_row if abs(value - level) > reach)
        if strays:
            stretch = stretch.only(row not in strays for row in range(len(stretch.times)))
            scaled = stretch.scaled()
        self.at = (at[0], at[1])
        return OperatingPoint(self.at, (doubt[0], doubt[1])), stretch, scaled

    def samples(self, scaled: Columns) -> dict[str, Sample]:
        samples = {}
        for name, values in scaled.items():
            count = len(values)
            path = math.dist(values, [self.last.get(name, values[0]), *values[:-1]])
            if name not in DUTY:
                self.last[name] = values[-1]
            trimmed = sorted(values)[1:-1] if count >= 5 else values
            samples[name] = Sample(sum(trimmed) / len(trimmed), path * path / count / 2, count)
        return samples
