"""Judges one node's readings, a few at a time: the sensors, then the limits, then the baseline."""

import math
import sys
from collections.abc import Generator
from typing import Literal

import msgspec

from motorwatch_core.data.measurement import Reading
from motorwatch_core.plant.motor import Nameplate
from motorwatch_models.detectors.anomaly import Anomalies, Learning
from motorwatch_models.detectors.limits import UPPER_LIMITS, limit_symptoms
from motorwatch_models.detectors.reading_block import DUTY, Row
from motorwatch_models.detectors.sensors import Sensors
from motorwatch_models.detectors.stream import CALM_STEP_ROWS, STEP_ROWS, Stream
from motorwatch_models.detectors.window import Question, settings_of
from motorwatch_models.findings.symptom import Observation, Persistence, Symptom
from motorwatch_models.networks import Scorer

_START_S = 30  # Run-up, with its inrush and its passage through resonances.
# A minute outlasts a start or a passing truck. The network's window smears such things, so it waits longer.
_LIMITS = Persistence(raise_count=4, raise_s=60, clear_count=12, clear_s=600)
_BASELINE = Persistence(raise_count=4, raise_s=90, clear_count=12, clear_s=300)

Activity = Literal["running", "starting", "stopped"]


class ReadingsJudge(msgspec.Struct, array_like=True):
    live: Stream = msgspec.field(default_factory=Stream)
    late: Stream | None = None  # A backlog that arrives behind newer readings.
    sensors: Sensors = msgspec.field(default_factory=Sensors)
    anomalies: Anomalies = msgspec.field(default_factory=Anomalies)
    channels: list[str] = []  # Every one that the node has sent, up to a limit.
    latest: Row = {}  # The last trusted level of each channel.
    failed: tuple[str, ...] = ()
    reported: tuple[str, ...] = ()  # The channels that have ever been a sensor fault.
    activity: Activity = "running"  # As of the newest reading, judged or not.
    witness: tuple[str, float] = ("", -math.inf)  # A start or a stop takes it across this level.

    def __post_init__(self) -> None:
        self.channels = list(map(sys.intern, self.channels))  # Each reading is compared with them.

    def add(self, reading: Reading, motor: Nameplate) -> Stream | None:
        """Queue a reading, and return its stream if that is now due to be judged."""
        stream = self.live
        if reading.time < stream.clock.time and stream.clock.is_late(reading):
            if not self.late or reading.time < self.late.clock.time:
                self.late = Stream()
            return self.late if self.late.add(reading, self.channels) else None
        due, (witness, floor) = stream.add(reading, self.channels), self.witness
        if (level := reading.values.get(witness)) is not None and (level <= floor) != (
            self.activity == "stopped"
        ):
            self._note_activity(self.sensors.running(motor, self.levels()))
        return stream if due else None

    def around(self, time: float, within_s: float) -> Row:
        """The newest levels, if they are from about that time."""
        return self.levels() if abs(time - self.live.clock.time) <= within_s else {}

    def levels(self) -> Row:
        """As of the newest reading, judged or not."""
        newest = self.live.newest(self.channels)
        return self.latest | {name: value for name, value in newest.items() if name not in self.failed}

    def step(
        self, stream: Stream, motor: Nameplate, network: Scorer, learning: Learning, duty: Row
    ) -> Generator[Question, None, list[Observation]]:
        """Yields its window, if it has one, and goes on once that is answered.

        `duty` is the speed and current that the motor's other nodes measure.
        """
        stretch, seconds = stream.take(self.channels)
        times, time = stretch.times, stream.judged_until
        ordered = {name: sorted(column[-STEP_ROWS:]) for name, column in stretch.columns.items()}
        levels = {name: column[len(column) // 2] for name, column in ordered.items()}
        failed = self.sensors.check(motor, stretch.columns, levels, len(times))
        if failed:
            levels = {name: level for name, level in levels.items() if name not in failed}
            stretch = stretch.without(failed)
        running = self._note_levels(stream, motor, levels, failed)
        observations = self._sensor_observations(failed, levels if running else {}, time, len(times))
        if motor.inverter:  # A drive sets its own voltage.
            stretch = stretch.without(("voltage",))
        if times[0] - stream.stopped_at < _START_S:
            stretch = stretch.only(moment - stream.stopped_at >= _START_S for moment in times)
        if not stretch.columns:
            return observations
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
        if not over and not failed and settings_of(network).length >= CALM_STEP_ROWS:
            stream.calm = look.calm
        observations.append(Observation("limits", levels, time, count, _LIMITS, over))
        observations.append(Observation("baseline", look.channels, time, count, _BASELINE, look.symptoms))
        return observations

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

    def _sensor_observations(
        self, failed: dict[str, Symptom], sound: Row, time: float, count: int
    ) -> list[Observation]:
        self.reported += tuple(name for name in failed if failed[name].severity and name not in self.reported)
        return [
            Observation(
                f"sensor {name}", [name], time, count, _LIMITS, [failed[name]] if name in failed else []
            )
            for name in self.reported
            if name in failed or name in sound
        ]
