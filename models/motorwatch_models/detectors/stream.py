"""Queues readings that follow one another in time, and says when they are due to be judged."""

import math
import struct
from array import array

import msgspec

from motorwatch_core.data.measurement import Reading
from motorwatch_core.data.quantities import CHANNELS
from motorwatch_core.limits import MAX_EXTRA_CHANNELS
from motorwatch_models.detectors.reading_block import Course, ReadingBlock, Row
from motorwatch_models.detectors.window import Window
from motorwatch_models.state.baseline import Pair
from motorwatch_models.state.clock import Clock, redated

STEP_ROWS, _STEP_S = 8, 75  # Readings are judged when there are this many, or after this long.
CALM_STEP_ROWS = 32  # While nothing stirs, a step waits for up to so many, if they fit in one window.
LONGEST_INTERVAL_S = 900  # A longer pause is an outage, and is not counted as running time.
_MAX_CHANNELS = len(CHANNELS) + MAX_EXTRA_CHANNELS
_ROWS_OF = [struct.Struct(f"{count}d") for count in range(_MAX_CHANNELS + 1)]


class Stream(msgspec.Struct, array_like=True):
    clock: Clock = msgspec.field(default_factory=Clock)
    jumped_to: float = -math.inf  # Where the clock last jumped to,
    jumped: bool = False  # and whether that was since the last step.
    judged_until: float = -math.inf
    stopped_at: float = -math.inf
    calm: dict[str, Pair] = {}  # After a calm step, the range in which each channel is still calm.
    times: list[float] = []
    rows: list[bytes] = []  # A double for each channel, in a fifth of the room that the readings take.
    course: Course = msgspec.field(default_factory=Course)
    window: Window = msgspec.field(default_factory=Window)

    def add(self, reading: Reading, channels: list[str]) -> bool:
        """Queue a reading that is not late, and say whether a step is due. New channels join `channels`."""
        time, values, rows, before = reading.time, reading.values, self.rows, self.clock.time
        if list(values) == channels:
            rows.append(_ROWS_OF[len(channels)].pack(*values.values()))
        else:
            values = self._fit(values, channels)
            rows.append(_ROWS_OF[len(channels)].pack(*[values.get(name, math.nan) for name in channels]))
        self.times.append(time)
        if self.clock.follow(reading):
            usual = before == self.jumped_to
            self.jumped, self.jumped_to = True, time
            if not usual:  # It may be one stray time stamp, which must date nothing. The next one will tell.
                return False
        if len(rows) >= STEP_ROWS and not (self.calm and (len(rows) % STEP_ROWS or self._still_calm(values))):
            return True
        return abs(time - self.judged_until) >= _STEP_S

    def take(self, channels: list[str]) -> tuple[ReadingBlock, float]:
        """The queue, and the running time that it stands for."""
        times, now = self.times, self.clock.time
        if self.jumped:
            times = [redated(time, now) for time in times]
            self.window.redate(now)
            if self.stopped_at > now:
                self.stopped_at = now if self.stopped_at == self.judged_until else -math.inf
        seconds = min(max(now - self.judged_until, 0.0), LONGEST_INTERVAL_S) if self.judged_until > 0 else 0.0
        width = _ROWS_OF[len(channels)].size
        # Rows from before a channel joined are short of it. A double with every bit set is NaN.
        values = array("d", b"".join([row.ljust(width, b"\xff") for row in self.rows]))
        courses = {name: values[at :: len(channels)].tolist() for at, name in enumerate(channels)}
        self.times, self.rows, self.calm, self.judged_until, self.jumped = [], [], {}, now, False
        return ReadingBlock.of(times, courses), seconds

    def newest(self, channels: list[str]) -> Row:
        """The last row in the queue, if there is any."""
        values = array("d", self.rows[-1] if self.rows else b"")
        return {name: value for name, value in zip(channels, values, strict=False) if not math.isnan(value)}

    def _fit(self, values: Row, channels: list[str]) -> Row:
        """The row for a reading whose channels are not the usual ones."""
        if new := [name for name in values if name not in channels]:
            room = MAX_EXTRA_CHANNELS - sum(name not in CHANNELS for name in channels)
            refused = [name for name in new if name not in CHANNELS][room:]
            channels += [name for name in new if name not in refused]
            values = {name: value for name, value in values.items() if name not in refused}
        if (
            values and (newest := self.newest(channels)) and newest.keys().isdisjoint(values)
        ):  # One channel to a message.
            del self.times[-1], self.rows[-1]
            return newest | values
        return values

    def _still_calm(self, newest: Row) -> bool:
        for name, (low, high) in self.calm.items():
            if not low <= newest.get(name, math.nan) <= high:
                return False
        return len(self.rows) < CALM_STEP_ROWS
