"""Judges one node's readings, a few at a time: the sensors, then the limits, then the baseline."""

import math
from collections.abc import Generator
from typing import Literal

import msgspec

from motorwatch_core.channels import CHANNELS
from motorwatch_core.limits import MAX_EXTRA_CHANNELS
from motorwatch_core.measurement import Reading
from motorwatch_core.motor import Nameplate
from motorwatch_models.diagnosis.anomaly import Anomalies, Learning
from motorwatch_models.diagnosis.baseline import Pair
from motorwatch_models.diagnosis.clock import Clock, redated
from motorwatch_models.diagnosis.limits import UPPER_LIMITS, limit_symptoms
from motorwatch_models.diagnosis.sensors import Sensors
from motorwatch_models.diagnosis.stretch import DUTY, Course, Row, Stretch
from motorwatch_models.diagnosis.symptom import Persistence, Symptom, Verdict
from motorwatch_models.diagnosis.window import Question, Window, settings_of
from motorwatch_models.networks import Scorer

_STEP_ROWS, _STEP_S = 8, 75  # Readings are judged when there are this many, or after this long.
_CALM_STEP_ROWS = 32  # While nothing stirs, a step waits for up to so many, if they fit in one window.
_START_S = 30  # Run-up, with its inrush and its passage through resonances.
LONGEST_INTERVAL_S = 900  # A longer pause is an outage, and is not counted as running time.
_MAX_CHANNELS = len(CHANNELS) + MAX_EXTRA_CHANNELS
# A minute outlasts a start or a passing truck. The network's window smears such things, so it waits longer.
_LIMITS = Persistence(raise_count=4, raise_s=60, clear_count=12, clear_s=600)
_BASELINE = Persistence(raise_count=4, raise_s=90, clear_count=12, clear_s=300)


class Stream(msgspec.Struct, array_like=True):
    """Readings that follow one another in time."""

    clock: Clock = msgspec.field(default_factory=Clock)
    jumped_to: float = -math.inf  # Where the clock last jumped to,
    jumped: bool = False  # and whether that was since the last step.
    judged_until: float = -math.inf
    stopped_at: float = -math.inf
    calm: dict[str, Pair] = {}  # That of the last step, unless something stirred.
    times: list[float] = []
    rows: list[Row] = []
    course: Course = msgspec.field(default_factory=Course)
    window: Window = msgspec.field(default_factory=Window)

    def add(self, reading: Reading) -> bool:
        """Queue a reading that is not late, and say whether a step is due."""
        time, values, rows, before = reading.time, reading.values, self.rows, self.clock.time
        # Some publishers send one channel to a message.
        if rows and rows[-1].keys().isdisjoint(values) and values and 0 < len(rows[-1]) < _MAX_CHANNELS:
            self.times[-1], rows[-1] = time, rows[-1] | values
        else:
            self.times.append(time)
            rows.append(values)
        if self.clock.follow(reading):
            usual = before == self.jumped_to
            self.jumped, self.jumped_to = True, time
            if not usual:  # It may be one stray time stamp, which must date nothing. The next one will tell.
                return False
        if len(rows) >= _STEP_ROWS and not (self.calm and (len(rows) % _STEP_ROWS or self._still_calm())):
            return True
        return abs(time - self.judged_until) >= _STEP_S

    def take(self) -> tuple[list[float], list[Row], float]:
        """The queue, and the running time that it stands for."""
        times, rows, now = self.times, self.rows, self.clock.time
        if self.jumped:
            times = [redated(time, now) for time in times]
            self.window.redate(now)
            if self.stopped_at > now:
                self.stopped_at = now if self.stopped_at == self.judged_until else -math.inf
        seconds = min(max(now - self.judged_until, 0.0), LONGEST_INTERVAL_S) if self.judged_until > 0 else 0.0
        self.times, self.rows, self.judged_until, self.jumped, self.calm = [], [], now, False, {}
        return times, rows, seconds

    def _still_calm(self) -> bool:
        newest = self.rows[-1]
        for name, (low, high) in self.calm.items():
            if not low <= newest.get(name, math.nan) <= high:
                return False
        return len(self.rows) < _CALM_STEP_ROWS


class ReadingsJudge(msgspec.Struct, array_like=True):
    live: Stream = msgspec.field(default_factory=Stream)
    late: Stream | None = None  # A backlog that arrives behind newer readings.
    sensors: Sensors = msgspec.field(default_factory=Sensors)
    anomalies: Anomalies = msgspec.field(default_factory=Anomalies)
    channels: tuple[str, ...] = ()  # Every one that the node has sent, up to a limit.
    latest: Row = {}  # The last trusted level of each channel.
    failed: tuple[str, ...] = ()
    reported: tuple[str, ...] = ()  # The channels that have ever been a sensor fault.
    activity: Literal["running", "starting", "stopped"] = (
        "running"  # As of the newest reading, judged or not.
    )
    witness: tuple[str, float] = ("", -math.inf)  # While it stays above its level, the motor still runs.

    def add(self, reading: Reading, motor: Nameplate) -> Stream | None:
        """Queue a reading, and return its stream if that is now due to be judged."""
        stream = self.live
        if reading.time < stream.clock.time and stream.clock.is_late(reading):
            if not self.late or reading.time < self.late.clock.time:
                self.late = Stream()
            return self.late if self.late.add(reading) else None
        due, (witness, floor) = stream.add(reading), self.witness
        if self.activity != "running" or reading.values.get(witness, math.inf) <= floor:
            self._note_activity(self.sensors.running(motor, self.levels()))
        return stream if due else None

    def around(self, time: float, within_s: float) -> Row:
        """The newest levels, if they are from about that time."""
        return self.levels() if abs(time - self.live.clock.time) <= within_s else {}

    def levels(self) -> Row:
        """As of the newest reading, judged or not."""
        newest = self.live.rows[-1] if self.live.rows else {}
        return self.latest | {name: value for name, value in newest.items() if name not in self.failed}

    def step(
        self, stream: Stream, motor: Nameplate, network: Scorer, learning: Learning, duty: Row
    ) -> Generator[Question, None, list[Verdict]]:
        """Yields its window, if it has one, and goes on once that is answered.

        `duty` is the speed and current that the motor's other nodes measure.
        """
        times, rows, seconds = stream.take()
        time, stretch = times[-1], self._stretch(times, rows)
        ordered = {name: sorted(column[-_STEP_ROWS:]) for name, column in stretch.columns.items()}
        levels = {name: column[len(column) // 2] for name, column in ordered.items()}
        failed = self.sensors.check(motor, stretch.columns, levels, len(rows))
        if failed:
            levels = {name: level for name, level in levels.items() if name not in failed}
            stretch = stretch.without(failed)
        running = self._note_levels(stream, motor, levels, failed)
        verdicts = self._sensor_verdicts(failed, levels if running else {}, time, len(rows))
        if motor.inverter:  # A drive sets its own voltage.
            stretch = stretch.without(("voltage",))
        if times[0] - stream.stopped_at < _START_S:
            stretch = stretch.only(moment - stream.stopped_at >= _START_S for moment in times)
        if not stretch.columns:
            return verdicts
        # A limit is passed when most readings pass it, so that a noisy sensor alone cannot.
        for name in UPPER_LIMITS:
            if name in levels:
                levels[name] = ordered[name][len(ordered[name]) // 4]
        count, over = len(stretch.times), list(limit_symptoms(motor, levels))
        unknown = [
            name
            for name in DUTY
            if name not in levels and (failed[name].severity if name in failed else name not in self.latest)
        ]
        if borrowed := {name: duty[name] for name in unknown if name in duty}:
            stretch, unknown = stretch.beside(borrowed), [name for name in unknown if name not in duty]
        look = yield from self.anomalies.judge(
            stream.course, stream.window, stretch, seconds, unknown, network, learning
        )
        if not over and not failed and settings_of(network).length >= _CALM_STEP_ROWS:
            stream.calm = look.calm
        verdicts.append(Verdict("limits", levels, time, count, _LIMITS, over))
        verdicts.append(Verdict("baseline", look.channels, time, count, _BASELINE, look.symptoms))
        return verdicts

    def _stretch(self, times: list[float], rows: list[Row]) -> Stretch:
        if (stretch := Stretch.of(times, rows, self.channels)).whole:
            return stretch
        new = set().union(*rows).difference(self.channels)
        room = MAX_EXTRA_CHANNELS - len(set(self.channels).difference(CHANNELS))
        own = sorted(new.difference(CHANNELS))[:room]
        self.channels = tuple(sorted({*self.channels, *new.intersection(CHANNELS), *own}))
        return Stretch.of(times, rows, self.channels)

    def _note_levels(self, stream: Stream, motor: Nameplate, levels: Row, failed: dict[str, Symptom]) -> bool:
        """Whether the motor ran."""
        if stream is self.live:
            self.latest |= levels
            for name in failed:
                self.latest.pop(name, None)
            levels, self.failed = self.latest, tuple(failed)
        if not (running := self.sensors.running(motor, levels)):
            stream.stopped_at = stream.judged_until
        if stream is self.live:
            self.witness = self.sensors.witness(motor, levels)
            self._note_activity(running)
        return running

    def _note_activity(self, running: bool) -> None:
        starting = self.live.clock.time - self.live.stopped_at < _START_S
        self.activity = "stopped" if not running else "starting" if starting else "running"

    def _sensor_verdicts(
        self, failed: dict[str, Symptom], sound: Row, time: float, count: int
    ) -> list[Verdict]:
        self.reported += tuple(name for name in failed if failed[name].severity and name not in self.reported)
        return [
            Verdict(f"sensor {name}", [name], time, count, _LIMITS, [failed[name]] if name in failed else [])
            for name in self.reported
            if name in failed or name in sound
        ]
