"""Tells a late measurement from a node's clock that was set back, with no clock of our own to ask."""

from motorwatch_core.data.times import DAY_S
from motorwatch_models.state.saved import Clock

JUMP_S = DAY_S  # Time that steps back further than this was wrong before, rather than late now.
_SET_FROM = 978_307_200  # 2001. A clock that was never set counts from 1970, 1980 or 2000,
_UNSET_JUMP_S = 60  # and starts over whenever its node does.

Stamp = tuple[float, int | None, int | None]  # A measurement's time, `boot` and `seq`.


def is_late(clock: Clock, stamp: Stamp) -> bool:
    """Say whether it was measured before the clock's measurement, and is not only dated so."""
    time, boot, seq = stamp
    if time >= clock.time:
        return False
    if clock.seq is not None and seq is not None and boot == clock.boot:
        return seq < clock.seq
    return clock.time - time <= (JUMP_S if is_set(time) else _UNSET_JUMP_S)


def follow(clock: Clock, stamp: Stamp) -> bool:
    """Take a stamp that is not late, and say whether the time jumped to it."""
    jumped = not 0 <= stamp[0] - clock.time <= JUMP_S
    clock.time, clock.boot, clock.seq = stamp
    return jumped


def is_set(time: float) -> bool:
    return time >= _SET_FROM


def possible(time: float, now: float) -> bool:
    """Say whether a past moment can have had that time, if the clock is right now."""
    return time <= now and is_set(time) == is_set(now)


def redated(time: float, now: float) -> float:
    return time if possible(time, now) else now
