"""The few readings that are judged in one step, and the operating point that they are at."""

import math
from array import array
from collections.abc import Collection, Iterable
from itertools import compress
from operator import sub

import msgspec

from motorwatch_models.diagnosis.baseline import BAND, Pair, Point, Sample
from motorwatch_models.diagnosis.expectation import traits

DUTY = ("speed", "current")  # The axes of an operating point.
_SMOOTHING = 0.25  # Of an operating point that has moved by no more than its noise.
_JITTER_READINGS = 48  # Enough for the median change to pass over a change of duty.

Row = dict[str, float]
Columns = dict[str, list[float]]


class Stretch(msgspec.Struct, gc=False):
    times: list[float]
    rows: list[Row]
    columns: Columns  # The values that each channel has in the rows. Only these channels count.

    @classmethod
    def of(cls, times: list[float], rows: list[Row], names: Collection[str]) -> "Stretch":
        try:
            return cls(times, rows, {name: [row[name] for row in rows] for name in names if rows})
        except KeyError:
            ragged = {name: [row[name] for row in rows if name in row] for name in names}
            return cls(times, rows, {name: column for name, column in ragged.items() if column})

    @property
    def whole(self) -> bool:
        """Whether the columns hold every value of the rows."""
        return sum(map(len, self.rows)) == sum(map(len, self.columns.values()))

    def only(self, kept: Iterable[bool]) -> "Stretch":
        kept = list(kept)
        return Stretch.of(list(compress(self.times, kept)), list(compress(self.rows, kept)), self.columns)

    def without(self, names: Collection[str]) -> "Stretch":
        return Stretch(self.times, self.rows, {n: c for n, c in self.columns.items() if n not in names})

    def beside(self, levels: Row) -> "Stretch":
        return Stretch.of(self.times, [row | levels for row in self.rows], self.columns | levels)

    def scaled(self) -> Columns:
        return {name: traits(name).to_scale(column) for name, column in self.columns.items()}

    def aligned(self, name: str, column: list[float]) -> list[float]:
        """One value to a row, with NaN where the channel has none."""
        if len(column) == len(self.rows):
            return column
        values = iter(column)
        return [next(values) if name in row else math.nan for row in self.rows]


class Course(msgspec.Struct, array_like=True):
    """What one stretch of a stream hands on to the next."""

    last: dict[str, float] = {}  # Each channel's previous value, on its scale.
    jitter: dict[str, bytes] = {}  # The latest changes of speed and current, as packed doubles.
    at: Pair = (math.nan, math.nan)

    def steady(self, stretch: Stretch) -> tuple[Point, Stretch, Columns]:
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
            stretch = stretch.only(row not in strays for row in range(len(stretch.rows)))
            scaled = stretch.scaled()
        self.at = (at[0], at[1])
        return Point(self.at, (doubt[0], doubt[1])), stretch, scaled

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
