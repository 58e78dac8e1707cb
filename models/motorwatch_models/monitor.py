"""One motor's measurements in, its findings out. No I/O and no clock: time is the measurements' own.

Judging is written as generators, which pause at each window of readings. So the windows of many motors can
be conditioned and scored together, at a fraction of the cost of one at a time.
"""

from collections import deque
from collections.abc import Iterator, Sequence

import msgspec

from motorwatch_core.data.measurement import Measurement, Reading, Waveform
from motorwatch_core.data.times import SAME_MOMENT_S
from motorwatch_core.finding import Condition, Finding
from motorwatch_core.plant.motor import End, Motor
from motorwatch_models.detectors.anomaly import Learning
from motorwatch_models.detectors.captures import Outcome
from motorwatch_models.detectors.stream import Stream
from motorwatch_models.detectors.window import Question, answer
from motorwatch_models.findings.symptom import Observation
from motorwatch_models.networks import Networks
from motorwatch_models.state.memory import Memory, Station, recall

_WINDOWS_AT_ONCE = 48  # The network gains no more from more, and their monitors still fit the CPU's cache.
_encode = msgspec.msgpack.Encoder().encode


class _Seen(msgspec.Struct):
    """What one run of measurements gave."""

    changed: list[Finding] = []
    observations: list[Observation] = []
    outcomes: list[Outcome] = []


class Monitor:
    def __init__(self, motor: Motor, networks: Networks, memory: bytes | None = None) -> None:
        self.motor, self.networks = motor, networks
        self.trusted = False  # While set, readings are known to be healthy and make the baseline.
        self.observations: list[
            Observation
        ] = []  # Of the last `observe` or `conclude`: what was seen, before persistence.
        self.outcomes: list[Outcome] = []  # Of its waveforms.
        self._learning = True
        self._memory = recall(motor, memory)
        self._condition, self._condition_stale = Condition("learning"), True

    def observe(self, measurements: Sequence[Measurement], end: End = "drive_end") -> list[Finding]:
        """The findings that were raised, changed or ended. The same, however the calls are cut."""
        seen = _Seen()
        return self._alone(self._observe(measurements, end, seen), seen)

    def conclude(self) -> list[Finding]:
        """For the end of a file: judge what is queued, and take a short recording's word for it."""
        seen = _Seen()
        return self._alone(self._conclude(seen), seen)

    def keep_baselines(self) -> None:
        """Compare with what has been learned, however short, and learn no more."""
        self.trusted = self._learning = False
        self._condition_stale = True
        for station in self._memory.stations:
            station.readings.anomalies.accept()

    @property
    def findings(self) -> list[Finding]:
        """The open ones, most specific first."""
        return list(self._memory.tracker.open.values())

    @property
    def condition(self) -> Condition:
        """The very same object, until it changes."""
        if self._condition_stale:
            now, self._condition_stale = self._memory.condition(), False
            if now != self._condition:
                self._condition = now
        return self._condition

    def checkpoint(self) -> bytes:
        """The memory to start from after a restart."""
        return _encode(self._memory)

    def restore(self, memory: bytes) -> None:
        """Go on from this `checkpoint`."""
        self._memory, self._condition_stale = recall(self.motor, memory), True

    def _alone(self, steps: Iterator[Question], seen: _Seen) -> list[Finding]:
        for question in steps:
            answer([question])
        self.observations, self.outcomes = seen.observations, seen.outcomes
        return seen.changed

    def _observe(self, measurements: Sequence[Measurement], end: End, seen: _Seen) -> Iterator[Question]:
        memory, motor, own = self._memory, self.motor, self.networks.reading_classes
        if measurements and memory.generation != motor.baseline_generation:
            self._note(memory.tracker.forget(measurements[0].time), seen)
            memory = self._memory = Memory(generation=motor.baseline_generation, tracker=memory.tracker)
        station = None
        for measurement in measurements:
            if station is None or station.node != measurement.node:
                station = memory.station(end, measurement)
                if station.classes.spoken:
                    self._weigh(station, station.classes.retractions(measurement.time, self.networks), seen)
            station.time = measurement.time
            if station.follows and memory.succeed(station, station.follows):
                self._redate(station, measurement.time, seen)
            if not isinstance(measurement, Reading):
                self._judge_waveform(station, measurement, seen)
                continue
            activity = station.readings.activity
            if due := station.readings.add(measurement, motor):
                yield from self._judge_readings(station, due, seen)
            elif station.readings.activity != activity:
                self._condition_stale = True
            if own and station.classes.reading(measurement, own):
                self._classify_readings(station, seen)

    def _conclude(self, seen: _Seen) -> Iterator[Question]:
        for station in self._memory.stations:
            for stream in (station.readings.late, station.readings.live):
                if stream and stream.rows:
                    yield from self._judge_readings(station, stream, seen)
            self._classify_readings(station, seen)
        self._note(self._memory.tracker.confirm_bursts(self._memory.time), seen)

    def _may_learn(self) -> bool:
        return self._learning and not self._memory.tracker.suspects()

    def _judge_readings(self, station: Station, stream: Stream, seen: _Seen) -> Iterator[Question]:
        memory, time, network = self._memory, stream.clock.time, self.networks.readings
        if stream is station.readings.live:
            memory.time = time
            if stream.jumped:
                self._redate(station, time, seen)
        learning: Learning = "trusted" if self.trusted else "if_healthy" if self._may_learn() else "never"
        duty = memory.duty_beside(station, time) if len(memory.stations) > 1 else {}
        observations = yield from station.readings.step(stream, self.motor, network, learning, duty)
        self._weigh(station, observations, seen)

    def _classify_readings(self, station: Station, seen: _Seen) -> None:
        if network := self.networks.reading_classes:
            running = station.readings.activity == "running"
            self._weigh(station, station.classes.readings(network, running, station.readings.failed), seen)

    def _judge_waveform(self, station: Station, waveform: Waveform, seen: _Seen) -> None:
        memory, late = self._memory, station.waveform_clock.is_late(waveform)
        if not late and station.waveform_clock.follow(waveform):
            memory.time = waveform.time
            self._redate(station, waveform.time, seen)
        readings = station.readings.around(waveform.time, SAME_MOMENT_S)
        if readings and station.readings.activity == "stopped":
            return
        readings = memory.duty_beside(station, waveform.time) | readings
        judged = station.waveforms.judge(
            waveform, self.motor, station.end, readings, self.networks.bearings, self._may_learn()
        )
        if self.networks.waveform_classes:
            judged = station.classes.beside(judged, waveform, self.networks.waveform_classes)
        for outcome, observations in judged:
            seen.outcomes.append(outcome)
            self._weigh(station, observations, seen)
            if not late:
                memory.time = max(memory.time, waveform.time)
                memory.outcomes.pop(waveform.channel, None)
                memory.outcomes[waveform.channel] = Outcome(outcome.state, outcome.reason)

    def _redate(self, station: Station, now: float, seen: _Seen) -> None:
        self._note(self._memory.tracker.redate(station.end, station.node, now), seen)

    def _weigh(self, station: Station, observations: list[Observation], seen: _Seen) -> None:
        seen.observations += observations
        weigh = self._memory.tracker.weigh
        self._note(
            [new for verdict in observations for new in weigh(verdict, station.end, station.node)], seen
        )

    def _note(self, changed: list[Finding], seen: _Seen) -> None:
        seen.changed += changed
        self._condition_stale = True


_Job = tuple[int, Monitor, Iterator[Question]]


def observe_together(
    jobs: Sequence[tuple[Monitor, Sequence[Measurement], End]],
) -> list[list[Finding] | Exception]:
    """What `observe` would return or raise for each job, if they ran one after another."""
    results: list[list[Finding] | Exception] = []

    def start() -> Iterator[_Job]:
        for index, (monitor, measurements, end) in enumerate(jobs):
            seen = _Seen()
            results.append(seen.changed)
            yield index, monitor, monitor._observe(measurements, end, seen)

    fresh, queue = start(), deque[_Job]()
    while queue or len(results) < len(jobs):
        asked: dict[Monitor, Question] = {}
        paused = []  # The jobs that asked, and their monitors' later jobs.
        while len(asked) < _WINDOWS_AT_ONCE and (job := queue.popleft() if queue else next(fresh, None)):
            index, monitor, steps = job
            try:
                if monitor not in asked and (question := next(steps, None)):
                    asked[monitor] = question
            except Exception as error:
                results[index] = error
            if monitor in asked:
                paused.append(job)
        for monitor, failure in _answer_all(asked).items():
            failed = next(job for job in paused if job[1] is monitor)
            paused.remove(failed)
            results[failed[0]] = failure
        queue.extendleft(reversed(paused))
    return results


def _answer_all(asked: dict[Monitor, Question]) -> dict[Monitor, Exception]:
    """The errors of those that cannot be answered."""
    try:
        answer(list(asked.values()))
    except Exception as error:
        if len(asked) == 1:
            return dict.fromkeys(asked, error)
        return {m: failure for one in asked.items() for m, failure in _answer_all(dict([one])).items()}
    return {}
