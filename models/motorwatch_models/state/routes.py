"""Says where a handheld's recording stands in time. Its date is a person's word, and never a wrong clock."""

from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.times import LONGEST_BACKLOG_S
from motorwatch_core.plant.handheld import HOLDS_S, ROUTE_S, is_handheld
from motorwatch_models.state.clock import BACKLOG_S, Order
from motorwatch_models.state.saved import LastCapture, Memory, Station
from motorwatch_models.state.stations import MISSED_INTERVALS, find

CAPTURE_INTERVAL_S = HOLDS_S / MISSED_INTERVALS  # With this, a capture holds for as long as its route.


def order_on_route(memory: Memory, waveform: Waveform, point: str) -> Order:
    """A recording is judged unless something later has looked at the same, or the motor has moved on."""
    time = waveform.time
    if is_superseded(memory, point, time, waveform.channel, waveform.rate_hz):
        return "history"
    own = find(memory, point, waveform.node)
    if not own or time >= own.waveform_clock.time:
        return "next"
    alike = (one for one in own.last_seen if (one.channel, one.axis) == (waveform.channel, waveform.axis))
    is_overtaken = any(one.time > time for one in alike) or own.waveform_clock.time - time > LONGEST_BACKLOG_S
    return "history" if is_overtaken else "backlog"


def is_superseded(memory: Memory, point: str, time: float, channel: str, rate_hz: float) -> bool:
    """Say whether the fixed nodes know better than a recording of that time.

    A thermometer that reports today does not make last month's vibration history. Nor does a slow sensor,
    since a handheld is often fetched because early damage shows only above its band.
    """
    for fixed in (one for one in memory.stations if not is_handheld(one.node)):
        later = fixed.point == point and fixed.waveform_clock.time - time > BACKLOG_S
        as_fast = (one for one in fixed.waveforms.captures if 2 * one.rate_hz >= rate_hz)
        if (later and any(one.channel == channel for one in as_fast)) or fixed.time - time > HOLDS_S:
            return True
    return False


def is_on_route(capture: LastCapture) -> bool:
    return capture.interval_s == CAPTURE_INTERVAL_S


def keep_pace(station: Station) -> float:
    """Return a route's pace, which the minutes between the axes of one visit must not set."""
    clock = station.waveform_clock
    clock.woke_at, clock.pace_s = clock.time, ROUTE_S
    return ROUTE_S
