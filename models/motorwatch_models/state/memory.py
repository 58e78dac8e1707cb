"""All that a monitor keeps over a restart, and the motor's condition as that shows it."""

import math

import msgspec

from motorwatch_core.data.measurement import Measurement
from motorwatch_core.data.times import SAME_MOMENT_S
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.finding import Condition, ConditionState
from motorwatch_core.plant.motor import End, Motor
from motorwatch_models.detectors.captures import Outcome
from motorwatch_models.detectors.classes import ClassJudge
from motorwatch_models.detectors.reading_block import DUTY, Row
from motorwatch_models.detectors.readings import ReadingsJudge
from motorwatch_models.detectors.stream import LONGEST_INTERVAL_S
from motorwatch_models.detectors.waveforms import WaveformJudge
from motorwatch_models.findings.tracker import Tracker
from motorwatch_models.state.clock import JUMP_S, Clock

MEMORY_FORMAT = 1
_RECENT_S = 1200  # Two of the longest intervals. Older readings say nothing of the motor's condition.
_PROGRESS_STEPS = 20


class Predecessor(msgspec.Struct, array_like=True):
    """A node that a new one may have replaced."""

    node: str
    last_time: float  # By its own clock,
    silent_since: float  # and by the new node's.


class Station(msgspec.Struct):
    """The judges of one node at one end of the motor."""

    end: End
    node: str
    time: float  # Of the last measurement to arrive.
    readings: ReadingsJudge = msgspec.field(default_factory=ReadingsJudge)
    waveforms: WaveformJudge = msgspec.field(default_factory=WaveformJudge)
    waveform_clock: Clock = msgspec.field(default_factory=Clock)
    classes: ClassJudge = msgspec.field(default_factory=ClassJudge)
    follows: Predecessor | None = None


class Memory(msgspec.Struct):
    format: int = MEMORY_FORMAT
    generation: int = 0
    stations: list[Station] = []
    tracker: Tracker = msgspec.field(default_factory=Tracker)
    time: float = -math.inf  # Of what was last judged, backlogs aside.
    outcomes: dict[str, Outcome] = {}  # The last of each waveform channel.

    def station(self, end: End, measurement: Measurement) -> Station:
        if known := self._find(end, measurement.node):
            return known
        station = Station(end, measurement.node, measurement.time)
        for other in self.stations:
            if other.end == end and not 0 < other.time - measurement.time <= JUMP_S:
                station.follows = Predecessor(other.node, other.time, measurement.time)
        self.stations.append(station)
        return station

    def succeed(self, station: Station, predecessor: Predecessor) -> bool:
        """Whether a new node has now proved to be a replacement, and has taken over what the old one knew.

        If the old one speaks again first, the two work side by side, each with baselines of its own.
        """
        old = self._find(station.end, predecessor.node)
        if not old or old.time != predecessor.last_time:
            station.follows = None
            return False
        if abs(station.time - predecessor.silent_since) <= LONGEST_INTERVAL_S:
            return False
        new, past = station.readings, old.readings
        new.sensors, new.anomalies = past.sensors, past.anomalies
        new.reported += tuple(name for name in past.reported if name not in new.reported)
        station.waveforms, station.classes, station.follows = old.waveforms, old.classes, old.follows
        self.stations.remove(old)
        self.tracker.hand_over(station.end, old.node, station.node)
        return True

    def duty_beside(self, station: Station, time: float) -> Row:
        """The speed and current that the other nodes measured at about that time, on a running motor."""
        return {
            name: level
            for other in self.stations
            if other is not station and other.readings.activity == "running"
            for name, level in other.readings.around(time, SAME_MOMENT_S).items()
            if name in DUTY
        }

    def condition(self) -> Condition:
        readers = [
            station.readings
            for station in self.stations
            if abs(station.readings.live.judged_until - self.time) <= _RECENT_S
        ]
        progress, normal = 0.0, {}
        for judge in reversed(readers):
            progress = max(progress, judge.anomalies.baseline.progress)
            normal.update(judge.anomalies.normal)
        if not readers:
            judges = (judge for station in self.stations for judge in station.waveforms.vibration.values())
            progress = max((judge.baseline.progress for judge in judges), default=float(bool(self.outcomes)))
        state, reason = self._state({judge.activity for judge in readers}, progress == 1)
        return Condition(state, reason, int(progress * _PROGRESS_STEPS) / _PROGRESS_STEPS, normal)

    def _state(self, activities: set[str], learned: bool) -> tuple[ConditionState, str]:
        outcomes = list(self.outcomes.values())
        if activities == {"stopped"}:
            return "stopped", ""
        if not activities and outcomes and outcomes[-1].state == "stopped":
            return "stopped", outcomes[-1].reason
        for finding in self.tracker.open.values():
            return "fault" if self.tracker.suspects() else "sensor_fault", finding.evidence.summary
        if "starting" in activities:
            return "starting", ""
        reasons = [outcome.reason for outcome in outcomes if outcome.reason and outcome.state != "stopped"]
        reason = reasons[0] if reasons else ""
        if not activities and outcomes and all(o.state not in ("judged", "levels_only") for o in outcomes):
            return "cannot_assess", reason
        return "healthy" if learned else "learning", reason

    def _find(self, end: End, node: str) -> Station | None:
        for station in self.stations:
            if station.node == node and station.end == end:
                return station
        return None


class _Format(msgspec.Struct):
    format: int


def recall(motor: Motor, saved: bytes | None) -> Memory:
    if not saved:
        return Memory(generation=motor.baseline_generation)
    if msgspec.msgpack.decode(saved, type=_Format).format > MEMORY_FORMAT:
        raise MotorwatchError(f"the baselines of {motor.id} were saved by a newer Motorwatch; upgrade")
    return msgspec.msgpack.decode(saved, type=Memory)
