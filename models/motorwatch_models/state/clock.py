"""Tells a late measurement from a node's clock that was set back, with no clock of our own to ask."""

import math

import msgspec

from motorwatch_core.data.measurement import Measurement
from motorwatch_core.data.times import DAY_S

JUMP_S = DAY_S  # Time that steps back further than this was wrong before, rather than late now.
_SET_FROM = 978_307_200  # 2001. A clock that was never set counts from 1970, 1980 or 2000,
_UNSET_JUMP_S = 60  # and starts over whenever its node does.


class Clock(msgspec.Struct, array_like=True, gc=False):
    """The stamp of the newest measurement that came in order."""

    time: float = -math.inf
    boot: int | None = None
    seq: int | None = None

    def is_late(self, measurement: Measurement) -> bool:
        """Whether it was measured before that one, and is not only dated so."""
        back_s = self.time - measurement.time
        if back_s <= 0:
            return False
        if self.seq is not None and measurement.seq is not None and measurement.boot == self.boot:
            return measurement.seq < self.seq
        return back_s <= (JUMP_S if is_set(measurement.time) else _UNSET_JUMP_S)

    def follow(self, measurement: Measurement) -> bool:
        """Take a measurement that is not late, and say whether the time jumped to it."""
        jumped = not 0 <= measurement.time - self.time <= JUMP_S
        self.time, self.boot, self.seq = measurement.time, measurement.boot, measurement.seq
        return jumped


def is_set(time: float) -> bool:
    return time >= _SET_FROM


def possible(time: float, now: float) -> bool:
    """Whether a past moment can have had that time, if the clock is right now."""
    return time <= now and is_set(time) == is_set(now)


def redated(time: float, now: float) -> float:
    return time if possible(time, now) else now
