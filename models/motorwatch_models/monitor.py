"""One motor's measurements in, its findings out. It has no I/O and no clock: time is their own."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence

import msgspec

from motorwatch_core.data.columns import Measurement, Readings
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.finding import Condition, Finding
from motorwatch_core.plant.motor import Motor
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_core.plant.series import Meaning, SeriesKey
from motorwatch_models.detectors import activity, anomaly, classes, readings
from motorwatch_models.detectors.anomaly import Learning
from motorwatch_models.detectors.lost_points import lost_points
from motorwatch_models.detectors.reading_queue import Arrived, enqueue
from motorwatch_models.detectors.readings import Step
from motorwatch_models.detectors.series_fit import OwnMeanings, fit
from motorwatch_models.detectors.waveforms import Surroundings, indicator_readings, judge_waveform
from motorwatch_models.detectors.window import WindowInput, WindowScore, infer
from motorwatch_models.findings import tracker
from motorwatch_models.findings.condition import condition_of, note_capture, why_unchecked
from motorwatch_models.findings.symptom import Observation, Outcome
from motorwatch_models.kinematics.running import shows_running
from motorwatch_models.networks import Networks
from motorwatch_models.state import clock
from motorwatch_models.state.confirming import confirm_axis
from motorwatch_models.state.memory import recall, save
from motorwatch_models.state.saved import LastCapture, Memory, ReadingQueue, ReadingsState, Station, Track
from motorwatch_models.state.stations import station_of, succeed


class MonitorResult(msgspec.Struct):
    changed: list[Finding] = []  # Those that were raised, changed or ended.
    indicators: list[Readings] = []
    observations: list[Observation] = []  # What was seen, before persistence.
    outcomes: list[Outcome] = []  # Of the waveforms.


class Progress(msgspec.Struct):
    """This is how far a monitor has got with some measurements."""

    left: deque[Measurement]
    result: MonitorResult = msgspec.field(default_factory=MonitorResult)
    current: tuple[Station, Readings, Arrived] | None = None  # These readings are being queued,
    row: int = 0  # and this is the next of them.
    waiting: tuple[Station, Step] | None = None  # This step waits for the network.


class Monitor:
    def __init__(self, motor: Motor, networks: Networks, memory: bytes | None = None) -> None:
        self.motor, self.networks = motor, networks
        self.meanings: Mapping[SeriesKey, Meaning] = {}  # Those that a field's name does not give.
        self.trusted = False  # While it is set, readings are known to be healthy and make the baseline.
        self._learning = True
        self._memory = recall(motor, memory)
        self._condition: Condition | None = None

    def observe(self, measurements: Sequence[Measurement]) -> MonitorResult:
        """Judge measurements. The findings are the same, however they are cut into calls."""
        progress = Progress(deque(measurements))
        while window := self.prepare(progress):
            self.apply(progress, infer([window])[0])
        return progress.result

    def conclude(self) -> MonitorResult:
        """Judge what is queued at the end of a file, and take a short recording's word for it."""
        progress = Progress(deque())
        for station in self._memory.stations:
            for queue in (station.readings.late, station.readings.live):
                if queue and queue.times and (window := self._begin_step(station, queue, progress)):
                    self.apply(progress, infer([window])[0])
            self._classify_readings(station, progress.result)
        self._note(tracker.confirm_bursts(self._memory), progress.result)
        return progress.result

    def keep_baselines(self) -> None:
        """Compare with what has been learned, however short, and learn no more."""
        self.trusted, self._learning, self._condition = False, False, None
        for station in self._memory.stations:
            anomaly.accept(station.readings)

    @property
    def findings(self) -> list[Finding]:
        """The open ones, most specific first."""
        return list(self._memory.open)

    @property
    def condition(self) -> Condition:
        self._condition = self._condition or condition_of(self._memory, self.motor)
        return self._condition

    @property
    def why_unchecked(self) -> str:
        """It names the fields if none of them can show the motor's condition, even while it is stopped."""
        return why_unchecked(self._memory, self.motor)

    def checkpoint(self) -> bytes:
        """Return the memory to start from after a restart."""
        return save(self._memory)

    def restore(self, memory: bytes) -> None:
        """Go on from this `checkpoint`."""
        self._memory, self._condition = recall(self.motor, memory), None

    def prepare(self, progress: Progress) -> WindowInput | None:
        """Go on until a window needs the network, and return it. None means that nothing is left."""
        while progress.current or progress.left:
            if not progress.current:
                self._take_up(progress.left.popleft(), progress)
            elif window := self._queue_readings(*progress.current, progress):
                return window
        return None

    def apply(self, progress: Progress, score: WindowScore | None) -> None:
        """Finish the step that waits, with the score of its window."""
        if progress.waiting:
            (station, step), progress.waiting = progress.waiting, None
            self._weigh(station, readings.apply(step, score), progress.result)

    def _take_up(self, measurement: Measurement, progress: Progress) -> None:
        result = progress.result
        times = [measurement.time] if isinstance(measurement, Waveform) else measurement.times.tolist()
        if not times:
            return
        if self._memory.generation != self.motor.baseline_generation:
            self._note(tracker.forget(self._memory, times[0], lambda _: True), result)
            self._memory = Memory(generation=self.motor.baseline_generation, episodes=self._memory.episodes)
        memory = self._memory
        station = station_of(memory, measurement.point or DRIVE_END, measurement.node, times)
        if station.classes.spoken and (sources := classes.retracted(station.classes, self.networks)):
            self._forget(station, times[0], lambda track: track.source in sources, result)
        if isinstance(measurement, Waveform):
            confirm_axis(memory, station, measurement)
            self._succeed(station, measurement.time, result)
            self._judge_waveform(station, measurement, result)
            return
        own = self._meanings_at(station) if self.meanings else ()
        before = station.readings.fields, station.readings.refused, len(station.readings.recorded)
        values, forgotten = fit(station.readings, measurement, own, station.unconfirmed)
        station.unconfirmed = False
        if forgotten:
            self._forget(
                station,
                times[0],
                lambda track: track.symptom.field in forgotten and not track.from_bursts,
                result,
            )
        if before != (station.readings.fields, station.readings.refused, len(station.readings.recorded)):
            self._condition = None
        progress.current, progress.row = (station, measurement, Arrived.of(measurement, times, values)), 0

    def _queue_readings(
        self, station: Station, measured: Readings, arrived: Arrived, progress: Progress
    ) -> WindowInput | None:
        state, start, own = station.readings, progress.row, self.networks.reading_classes
        count = len(arrived.stamps)
        self._succeed(station, arrived.stamps[start][0], progress.result)
        # A user's model must know after each reading whether the motor runs.
        progress.row, due = enqueue(state, arrived, start, start + 1 if own else count)
        if progress.row == count:
            progress.current = None
        window = self._begin_step(station, due, progress) if due else None
        is_last = not due and (own or not progress.current)
        if is_last and activity.follow_queue(state, self.motor, self._others(station)):
            self._condition = None
        if own and classes.queue_reading(station.classes, measured[start : start + 1].records()[0], own):
            self._classify_readings(station, progress.result)
        return window

    def _begin_step(self, station: Station, queue: ReadingQueue, progress: Progress) -> WindowInput | None:
        """Return the step's window if it needs the network, and else finish the step."""
        time = queue.clock.time
        if queue is station.readings.live:
            self._memory.time = time
            if queue.jumped:
                self._note(tracker.redate(self._memory, station, time), progress.result)
        learning: Learning = "trusted" if self.trusted else "if_healthy" if self._may_learn() else "never"
        others = self._others(station)
        step = readings.prepare(station.readings, queue, self.motor, self.networks.readings, learning, others)
        if others and queue is station.readings.live:
            for other, observation in lost_points(self._memory, station):
                self._weigh(other, [observation], progress.result)
        progress.waiting = station, step
        if not step.window:
            self.apply(progress, None)
        return step.window

    def _classify_readings(self, station: Station, result: MonitorResult) -> None:
        if network := self.networks.reading_classes:
            running, failed = station.readings.activity == "running", station.readings.failed
            self._weigh(station, classes.classify_readings(station.classes, network, running, failed), result)

    def _judge_waveform(self, station: Station, waveform: Waveform, result: MonitorResult) -> None:
        memory, stamp = self._memory, (waveform.time, waveform.boot, waveform.seq)
        late = clock.is_late(station.waveform_clock, stamp)
        if not late and clock.follow(station.waveform_clock, stamp):
            memory.time = waveform.time
            self._note(tracker.redate(memory, station, waveform.time), result)
        others = self._others(station)
        levels = readings.duty_around(others, waveform.time)
        levels |= readings.levels_around(station.readings, waveform.time)
        signs = activity.signs_around(station.readings, waveform.time, others)
        around = Surroundings(self.motor, station.point, levels, signs, self._may_learn())
        judged = list(judge_waveform(station.waveforms, waveform, around, self.networks.bearings))
        if self.networks.waveform_classes:
            judged = classes.beside(station.classes, judged, waveform, self.networks.waveform_classes)
        for stretch in judged:
            outcome = stretch.outcome
            result.outcomes.append(outcome)
            if outcome.indicators:
                result.indicators.append(indicator_readings(stretch, waveform, station.point))
            self._weigh(station, stretch.observations, result)
            if not late and (shows_running(signs) or outcome.state != "stopped"):
                memory.time = max(memory.time, waveform.time)
                note_capture(
                    memory,
                    LastCapture(
                        station.point,
                        waveform.channel,
                        waveform.axis,
                        waveform.time,
                        outcome.state,
                        outcome.reason,
                    ),
                )

    def _meanings_at(self, station: Station) -> OwnMeanings:
        place = station.node, station.point
        return tuple((key.field, meaning) for key, meaning in self.meanings.items() if key[:2] == place)

    def _others(self, station: Station) -> list[ReadingsState]:
        stations = self._memory.stations
        return [other.readings for other in stations if other is not station] if len(stations) > 1 else []

    def _may_learn(self) -> bool:
        return self._learning and not tracker.suspects(self._memory)

    def _succeed(self, station: Station, time: float, result: MonitorResult) -> None:
        if station.follows and succeed(self._memory, station, station.follows, time):
            self._note(tracker.redate(self._memory, station, time), result)

    def _forget(
        self, station: Station, time: float, chosen: Callable[[Track], bool], result: MonitorResult
    ) -> None:
        own = station.point, station.node
        self._note(
            tracker.forget(self._memory, time, lambda t: (t.point, t.node) == own and chosen(t)), result
        )

    def _weigh(self, station: Station, observations: list[Observation], result: MonitorResult) -> None:
        result.observations += observations
        self._note([new for one in observations for new in tracker.weigh(self._memory, one, station)], result)

    def _note(self, changed: list[Finding], result: MonitorResult) -> None:
        result.changed += changed
        self._condition = None
