"""Says whether a delivery is its motor's present, a backlog or history, and moves the present on."""

import math

from motorwatch_core.data.columns import Measurement
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.times import LONGEST_BACKLOG_S, SAME_MOMENT_S, is_set
from motorwatch_core.plant.handheld import is_handheld
from motorwatch_models.state.clock import BACKLOG_S, Order, order_of
from motorwatch_models.state.routes import order_on_route
from motorwatch_models.state.saved import Clock, Memory
from motorwatch_models.state.stations import MISSED_INTERVALS, find


def order_in(
    memory: Memory, measurement: Measurement, point: str, times: list[float], arrival: float
) -> Order:
    """Return what the newest part of a measurement, with these times, is to all that has been judged."""
    if isinstance(measurement, Waveform) and is_handheld(measurement.node):
        return order_on_route(memory, measurement, point)
    time, stream = max(times), None
    if known := find(memory, point, measurement.node):
        stream = known.waveform_clock if isinstance(measurement, Waveform) else known.readings.live.clock
    if _is_history(memory, point, stream, time, arrival):
        return "history"
    if not stream or time >= stream.time:
        return "next"
    at = times.index(time)
    last = measurement if isinstance(measurement, Waveform) else measurement[at : at + 1].records()[0]
    return order_of(stream, (time, last.boot, last.seq), arrival)


def advance(memory: Memory, time: float, before: float, arrival: float) -> None:
    """A station that lags does not take the motor's present back, but one whose clock was wrong does."""
    was_wrong = time < before or memory.time > arrival + SAME_MOMENT_S
    memory.time = time if was_wrong else max(time, memory.time)


def _is_history(memory: Memory, point: str, stream: Clock | None, time: float, arrival: float) -> bool:
    """`stream` is the clock of the node's readings or waveforms at that point, if it has a station."""
    present = arrival if arrival < memory.time else memory.time
    if present - time <= BACKLOG_S or not is_set(time):
        return False
    if stream and stream.time > -math.inf:
        goes_on = time - stream.time <= max(BACKLOG_S, MISSED_INTERVALS * stream.pace_s)
        return present - time > LONGEST_BACKLOG_S and not goes_on
    here = max((one.time for one in memory.stations if one.point == point), default=time)
    return present - time > LONGEST_BACKLOG_S or min(here, present) - time > BACKLOG_S
