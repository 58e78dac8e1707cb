"""What a motor did through one day, as a list of changes, and the totals that follow from it.

A change is its second of the day times eight, plus the state that holds from then on. The first is at 0.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.run_span import RunSpan
from motorwatch_core.data.times import DAY_S, HOUR_S

Counts = NDArray[np.int64]
_STATES = 8
NEVER = 2**31 - 1  # This is the first hour of a motor that has not been measured.


class RunState(IntEnum):
    """Where two reports differ, the higher state holds, so neither a repeat nor their order matters."""

    UNKNOWN = 0
    ESTIMATED_STOPPED = 1
    ESTIMATED_RUNNING = 2
    STOPPED = 3
    RUNNING = 4

    @classmethod
    def of(cls, span: RunSpan) -> "RunState":
        return cls((cls.ESTIMATED_STOPPED if span.estimated else cls.STOPPED) + span.running)


class Totals(NamedTuple):
    """These count from each motor's first measurement. Every array has a value for each motor."""

    first_hour: Counts  # Of those with a measurement, counted from 1970.
    hours: Counts  # Clock hours that are over and have a measurement.
    running_s: Counts
    stopped_s: Counts
    estimated_s: Counts  # This much of the two above lies between a slow sensor's measurements.
    starts: Counts
    was_stopped: Counts  # It is 1 if the motor stood when that was last known.


NO_TOTALS = (NEVER, 0, 0, 0, 0, 0, 0)


def overlay(changes: list[int], start: int, end: int, state: RunState) -> None:
    """Raise the state between two seconds of the day."""
    first, stop = bisect_left(changes, (start + 1) * _STATES) - 1, bisect_left(changes, end * _STATES)
    around = slice(max(first - 1, 0), bisect_right(changes, end * _STATES + _STATES - 1))
    old = dict(divmod(change, _STATES) for change in changes[around])
    new = {start: changes[first] % _STATES, end: changes[stop - 1] % _STATES} | old
    kept: list[int] = []
    for second, own in sorted(new.items()):
        raised = max(own, state) if start <= second < end else own
        if second < DAY_S and (not kept or kept[-1] % _STATES != raised):
            kept.append(second * _STATES + raised)
    changes[around] = kept


def totals_at(days: Iterable[Sequence[Any]], times: Counts | int) -> tuple[Totals, NDArray[np.bool_]]:
    """Return the totals up to a time for each of these days, and whether that time's hour has a measurement.

    The days come as columns: number, measured hours as bits, changes as JSON, and the totals before.
    """
    numbers, bits, texts, *earlier = days
    before, hours = Totals(*np.array(earlier, np.int64)), np.array(bits, np.int64)
    until = np.minimum(times - np.array(numbers, np.int64) * DAY_S, DAY_S)
    changes = msgspec.json.decode("".join(texts).replace("][", ","))
    seconds, states = np.divmod(np.array(changes, np.int64), _STATES)
    owners = np.cumsum(seconds == 0) - 1
    ends = np.append(seconds[1:], 0)
    lengths = np.minimum(np.where(ends, ends, DAY_S), until[owners]) - seconds
    known = (states != RunState.UNKNOWN) & (lengths > 0)
    owners, states, lengths = owners[known], states[known], lengths[known]
    running = states % 2 == 0
    is_first = np.diff(owners, prepend=-1) != 0
    after_stop = np.where(is_first, before.was_stopped[owners] == 1, ~np.roll(running, 1))
    was_stopped, is_last = before.was_stopped.copy(), np.roll(is_first, -1)
    was_stopped[owners[is_last]] = ~running[is_last]

    def summed(values: NDArray[Any]) -> Counts:
        return np.bincount(owners, values, len(texts)).astype(np.int64)

    first_of_day = np.array(numbers, np.int64) * (DAY_S // HOUR_S) + np.bitwise_count((hours & -hours) - 1)
    this_hour = 1 << until // HOUR_S
    totals = Totals(
        np.minimum(before.first_hour, np.where(hours, first_of_day, NEVER)),
        before.hours + np.bitwise_count(hours & (this_hour - 1)),
        before.running_s + summed(lengths * running),
        before.stopped_s + summed(lengths * ~running),
        before.estimated_s + summed(lengths * (states < RunState.STOPPED)),
        before.starts + summed(running & after_stop),
        was_stopped,
    )
    return totals, hours & this_hour != 0
