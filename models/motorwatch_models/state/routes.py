"""Says where a handheld's recording stands in time. Its date is a person's word, and never a wrong clock."""

from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.times import LONGEST_BACKLOG_S
from motorwatch_core.plant.handheld import ROUTE_S, is_handheld
from motorwatch_models.state.clock import BACKLOG_S, Order
from motorwatch_models.state.saved import CaptureState, Memory, Station
from motorwatch_models.state.stations import find


def order_on_route(memory: Memory, waveform: Waveform, point: str) -> Order:
    """A recording is judged unless something later has looked at the same, or the motor has moved on.

    A thermometer that reports today does not make last week's vibration history, nor does a slow sensor.
    """
    time = waveform.time
    for fixed in (one for one in memory.stations if not is_handheld(one.node)):
        later = fixed.point == point and fixed.waveform_clock.time - time > BACKLOG_S
        has_captured = later and any(_sees_as_much(one, waveform) for one in fixed.waveforms.captures)
        if has_captured or fixed.time - time > LONGEST_BACKLOG_S:
            return "history"
    own = find(memory, point, waveform.node)
    if not own or time >= own.waveform_clock.time:
        return "next"
    alike = (one for one in own.last_seen if (one.channel, one.axis) == (waveform.channel, waveform.axis))
    is_overtaken = any(one.time > time for one in alike) or own.waveform_clock.time - time > LONGEST_BACKLOG_S
    return "history" if is_overtaken else "backlog"


def _sees_as_much(capture: CaptureState, waveform: Waveform) -> bool:
    """A handheld is often fetched because early damage shows only above a fixed sensor's band."""
    return capture.channel == waveform.channel and 2 * capture.rate_hz >= waveform.rate_hz


def keep_pace(station: Station) -> float:
    """Return a route's pace, which the minutes between the axes of one visit must not set."""
    clock = station.waveform_clock
    clock.woke_at, clock.pace_s = clock.time, ROUTE_S
    return ROUTE_S
