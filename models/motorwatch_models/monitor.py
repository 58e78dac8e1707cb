"""One motor's measurements in, its findings out. No I/O and no clock: time is the measurements' own."""

import math
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from motorwatch_core.errors import MotorwatchError
from motorwatch_core.finding import Condition, Finding
from motorwatch_core.measurement import Measurement, Reading, Waveform
from motorwatch_core.motor import End, Motor
from motorwatch_models.diagnosis.captures import Outcome
from motorwatch_models.diagnosis.classes import ClassJudge
from motorwatch_models.diagnosis.readings import ReadingsJudge, Stream
from motorwatch_models.diagnosis.symptom import WRONG_CLOCK_S, Verdict, rounded
from motorwatch_models.diagnosis.tracker import Tracker
from motorwatch_models.diagnosis.waveforms import WaveformJudge
from motorwatch_models.networks import Networks

MEMORY_FORMAT = 1
_SAME_MOMENT_S = 120  # Readings this close to a waveform give its speed and load.
_CHECKPOINT_S = 600  # Bounds what must be shown to the monitor again after a crash.


class Station(msgspec.Struct):
    """The judges of the sensors at one end of the motor."""

    readings: ReadingsJudge = msgspec.field(default_factory=ReadingsJudge)
    waveforms: WaveformJudge = msgspec.field(default_factory=WaveformJudge)
    classes: ClassJudge = msgspec.field(default_factory=ClassJudge)


class Memory(msgspec.Struct):
    format: int = MEMORY_FORMAT
    generation: int = 0
    stations: dict[End, Station] = {}
    tracker: Tracker = msgspec.field(default_factory=Tracker)
    time: float = -math.inf
    outcomes: dict[str, Outcome] = {}  # The last of each waveform channel.
    outcome_time: float = -math.inf


class _Format(msgspec.Struct):
    format: int


class Monitor:
    def __init__(self, motor: Motor, networks: Networks, memory: bytes | None = None) -> None:
        self.motor, self.networks = motor, networks
        self.trusted = False  # While set, readings are known to be healthy and make the baseline.
        self._learning = True
        self.verdicts: list[Verdict] = []  # Of the last call: what was seen, before any persistence.
        self.outcomes: list[Outcome] = []  # Of the last call's waveforms.
        if memory and msgspec.msgpack.decode(memory, type=_Format).format > MEMORY_FORMAT:
            raise MotorwatchError(f"the baselines of {motor.id} were saved by a newer Motorwatch; upgrade")
        self._memory = (
            msgspec.msgpack.decode(memory, type=Memory)
            if memory
            else Memory(generation=motor.baseline_generation)
        )
        self._saved_time = self._memory.time
        self._urgent = False

    def observe(self, measurements: Sequence[Measurement], end: End = "drive_end") -> list[Finding]:
        """The findings that were raised, changed or ended. The same, however the calls are cut."""
        memory, changed = self._memory, []
        self.verdicts, self.outcomes = [], []
        if measurements and memory.generation != self.motor.baseline_generation:
            changed += memory.tracker.forget(measurements[0].time)
            memory = self._memory = Memory(generation=self.motor.baseline_generation, tracker=memory.tracker)
            self._urgent = True
        station = memory.stations.get(end) or memory.stations.setdefault(end, Station())
        if measurements and station.classes.spoken:
            changed += self._weigh(station.classes.retractions(measurements[0].time, self.networks), end)
        own = self.networks.reading_classes
        for measurement in measurements:
            memory.time = measurement.time
            if isinstance(measurement, Reading):
                if due := station.readings.add(measurement):
                    changed += self._judge_readings(station, due, end)
                if own and station.classes.reading(measurement, own):
                    changed += self._classify_readings(station, end)
            else:
                changed += self._judge_waveform(station, measurement, end)
        return changed

    def conclude(self) -> list[Finding]:
        """For the end of a file: judge what is queued, and take a short recording's word for it."""
        changed = []
        for end, station in self._memory.stations.items():
            for stream in (station.readings.late, station.readings.live):
                if stream.rows:
                    changed += self._judge_readings(station, stream, end)
            changed += self._classify_readings(station, end)
        return changed + self._memory.tracker.confirm_bursts(self._memory.time)

    def keep_baselines(self) -> None:
        """Compare with what has been learned, however short, and learn no more."""
        self.trusted = self._learning = False
        for station in self._memory.stations.values():
            station.readings.anomalies.accept()

    @property
    def findings(self) -> list[Finding]:
        """The open ones, most specific first."""
        return list(self._memory.tracker.open.values())

    @property
    def condition(self) -> Condition:
        memory = self._memory
        readers = [station.readings for station in memory.stations.values() if station.readings.count]
        readers = [judge for judge in readers if judge.live.time >= memory.outcome_time - 10 * _SAME_MOMENT_S]
        baselines = [judge.anomalies.baseline for judge in readers] or [
            judge.baseline
            for station in memory.stations.values()
            for judge in station.waveforms.vibration.values()
        ]
        learned = round(
            max((baseline.progress for baseline in baselines), default=float(bool(memory.outcomes))), 3
        )
        normal = {
            name: (rounded(low), rounded(high))
            for judge in readers[::-1]
            for name, (low, high) in judge.anomalies.normal.items()
        }
        now = Condition("healthy", "", learned, normal)
        outcomes = list(memory.outcomes.values())
        if readers and not any(judge.running(self.motor) for judge in readers):
            return replace(now, state="stopped")
        if not readers and outcomes and outcomes[-1].state == "stopped":
            return replace(now, state="stopped", reason=outcomes[-1].reason)
        if findings := self.findings:
            return replace(
                now,
                state="fault" if memory.tracker.suspects() else "sensor_fault",
                reason=findings[0].evidence.summary,
            )
        if any(judge.starting for judge in readers):
            return replace(now, state="starting")
        reason = next(
            (outcome.reason for outcome in outcomes if outcome.reason and outcome.state != "stopped"), ""
        )
        if (
            not readers
            and outcomes
            and all(outcome.state not in ("judged", "levels_only") for outcome in outcomes)
        ):
            return replace(now, state="cannot_assess", reason=reason)
        return replace(now, state="healthy" if learned == 1 else "learning", reason=reason)

    def checkpoint(self, force: bool = False) -> bytes | None:
        """The memory to start from after a restart; none while too little has changed to be worth a write."""
        if not (force or self._urgent or abs(self._memory.time - self._saved_time) >= _CHECKPOINT_S):
            return None
        self._saved_time, self._urgent = self._memory.time, False
        return msgspec.msgpack.encode(self._memory)

    def _may_learn(self) -> bool:
        return self._learning and not self._memory.tracker.suspects()

    def _judge_readings(self, station: Station, stream: Stream, end: End) -> list[Finding]:
        verdicts = station.readings.step(
            stream, self.motor, self.networks.readings, self._may_learn(), self.trusted
        )
        return self._weigh(verdicts, end)

    def _classify_readings(self, station: Station, end: End) -> list[Finding]:
        judge, network = station.readings, self.networks.reading_classes
        if not network:
            return []
        running = judge.running(self.motor) and not judge.starting
        return self._weigh(station.classes.readings(network, running, judge.failed), end)

    def _judge_waveform(self, station: Station, waveform: Waveform, end: End) -> list[Finding]:
        memory, changed = self._memory, []
        readings = station.readings.around(waveform.time, _SAME_MOMENT_S)
        if readings and not station.readings.running(self.motor):
            return []
        judged = station.waveforms.judge(
            waveform, self.motor, end, readings, self.networks.bearings, self._may_learn()
        )
        if self.networks.waveform_classes:
            judged = station.classes.beside(judged, waveform, self.networks.waveform_classes)
        for outcome, verdicts in judged:
            self.outcomes.append(outcome)
            changed += self._weigh(verdicts, end)
            if not 0 < memory.outcome_time - waveform.time < WRONG_CLOCK_S:
                memory.outcome_time = waveform.time
                memory.outcomes.pop(waveform.channel, None)
                memory.outcomes[waveform.channel] = Outcome(outcome.state, outcome.reason)
        self._urgent = True
        return changed

    def _weigh(self, verdicts: list[Verdict], end: End) -> list[Finding]:
        self.verdicts += verdicts
        changed = [finding for verdict in verdicts for finding in self._memory.tracker.weigh(verdict, end)]
        self._urgent |= bool(changed)
        return changed
