"""Notes when a motor runs and when it stands, as `activity` tells it. Time that nothing shows is left out."""

import math
from collections.abc import Sequence

from motorwatch_core.data.quantities import SHAKING
from motorwatch_core.data.run_span import RunSpan
from motorwatch_core.data.times import HOUR_S, is_set
from motorwatch_core.plant.motor import Nameplate
from motorwatch_models.detectors.activity import START_S, Others, signs_at
from motorwatch_models.detectors.reading_block import Columns, ReadingBlock
from motorwatch_models.findings.condition import last_captures_show_a_stop
from motorwatch_models.kinematics.running import shows_running
from motorwatch_models.state.clock import LONG_PAUSE_S, pace_s
from motorwatch_models.state.saved import Levels, Memory, ReadingQueue, ReadingsState, RunLog

_REPORT_AFTER_S = 180  # A span that goes on is reported in parts this long. Shorter ones would slow ingest.
_SLOWEST_PACE_S = HOUR_S  # A sensor that measures less often says too little of the time between.
_LATE_PACES = 1.5  # After a longer pause, a slow sensor has missed a measurement.
_PASSING_S = 60  # A passing truck shakes a motor for less than this.
_TELLING_CHANNELS = ("vibration", "current")  # A motor that stands may have a voltage, and loud neighbours.
_TELLING_OUTCOMES = ("judged", "levels_only", "stopped")


def note_readings(
    state: ReadingsState,
    queue: ReadingQueue,
    motor: Nameplate,
    block: ReadingBlock,
    columns: Columns,
    running: bool,
    others: Others,
) -> None:
    """`columns` holds the values of the block's sound fields, and `running` is the whole step's verdict."""
    if not state.witness or not columns:
        return
    log, times, (witness, floor) = queue.run_log, block.times.tolist(), state.witness
    least_s = _PASSING_S if all(channel in SHAKING for channel in state.signs) else 0

    def runs_at(levels: Levels, time: float) -> bool:
        return shows_running(signs_at(state, motor, state.latest | levels, time, others))

    if running:
        is_uniform = min(columns.get(witness, [floor])) > floor
    else:
        is_uniform = not runs_at({name: max(own) for name, own in columns.items()}, times[-1])
    if is_uniform:
        _follow(log, times if running != log.running else times[:1], running, pace_s(queue.clock), least_s)
        log.time = times[-1]
    else:
        for time, values in zip(times, block.values.T.tolist(), strict=True):
            pairs = zip(block.fields, values, strict=True)
            levels = {name: value for name, value in pairs if name in columns and not math.isnan(value)}
            _follow(log, [time], runs_at(levels, time), pace_s(queue.clock), least_s)
    if queue is not state.live or log.time - log.since >= _REPORT_AFTER_S:
        _end_span(log)


def note_captures(memory: Memory, next_time: float) -> None:
    """Where no present readings show its stops, a motor goes by its captures, once a moment has all axes."""
    if not memory.outcomes:
        return
    last, log = memory.outcomes[-1], memory.run_log
    if any(_shows_stops_at(one.readings, last.time) for one in memory.stations if not one.departed):
        return
    if last.time < next_time and last.channel in _TELLING_CHANNELS and last.state in _TELLING_OUTCOMES:
        usual_s = min(last.interval_s, next_time - log.time)
        _follow(log, [last.time], not last_captures_show_a_stop(memory), usual_s)
        _end_span(log)


def take(log: RunLog) -> list[RunSpan]:
    """Return the spans that have not been reported yet."""
    spans, log.spans = log.spans, []
    return spans


def _shows_stops_at(state: ReadingsState, time: float) -> bool:
    clock = state.live.clock
    return bool(state.witness) and time - clock.time <= _LATE_PACES * max(pace_s(clock), LONG_PAUSE_S)


def _follow(log: RunLog, times: Sequence[float], running: bool, usual_s: float, least_s: float = 0) -> None:
    """A start or a stop is put halfway between two measurements, and counts once it has lasted `least_s`."""
    for time in times:
        pause_s = time - log.time
        estimated = pause_s >= LONG_PAUSE_S
        if pause_s < 0 or (estimated and pause_s > _LATE_PACES * min(usual_s, _SLOWEST_PACE_S)):
            _end_span(log)
            log.since, log.running, log.turned_at = time, running, None
        else:
            if estimated != log.estimated:
                _end_span(log)
                log.estimated = estimated
            may_be_glitch = log.turned_at is None and pause_s < START_S
            log.turned_at = None if running == log.running else log.turned_at or time - pause_s / 2
            if log.turned_at and not may_be_glitch and time - log.turned_at >= least_s:
                _end_span(log)
                log.running, log.turned_at = running, None
        log.time = time


def _end_span(log: RunLog) -> None:
    end = log.turned_at or log.time
    if log.since < end and is_set(log.since):
        log.spans.append(RunSpan(log.since, end, log.running, log.estimated))
    log.since = end
