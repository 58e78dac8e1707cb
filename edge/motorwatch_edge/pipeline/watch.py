"""One monitor for each motor, kept apart so that one that fails harms no other."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from motorwatch_core.data.measurement import Waveform
from motorwatch_core.finding import Condition, Finding
from motorwatch_core.plant.motor import Motor
from motorwatch_core.protocol.batch import Batch, MotorReport, NodeReport, Sink
from motorwatch_core.quiet import QuietLog
from motorwatch_edge.pipeline.journal import Journal, unsaved_reports
from motorwatch_edge.pipeline.second_core import SecondCore
from motorwatch_models.monitor import Monitor

NewMonitor = Callable[[Motor, bytes | None], Monitor]

_FAILED = Condition(
    "cannot_assess", "The diagnosis failed, and the log says why. Measurements are still stored."
)


@dataclass(slots=True)
class Watched:
    motor: Motor
    # None if its stored memory is unreadable. That is left as it is until the user relearns the baseline.
    monitor: Monitor | None
    condition: Condition
    findings: list[Finding] = field(default_factory=list)  # The open ones.
    reported: bool = False  # Whether the sink has this condition.


class Watch:
    def __init__(self, sink: Sink, new_monitor: NewMonitor) -> None:
        self.motors: dict[str, Watched] = {}
        self._sink, self._new_monitor = sink, new_monitor
        self._journal, self._cores = Journal(), SecondCore()
        self._log = QuietLog(__name__)

    def recover(self) -> None:
        """Show the monitors again what they had seen but not saved. May be tried again if the sink fails."""
        self.motors.clear()
        entries, batch = self._sink.journal(), Batch()
        for reports in unsaved_reports(entries.values()):
            placed = self._sink.placements({report.node for report in reports})
            reports = [report for report in reports if placed[report.node].motor.id == report.motor]
            self.load(placed[report.node].motor for report in reports)
            batch.motors += self._observe(reports).values()
        self._journal = Journal(max(entries, default=0), self.motors)
        if entries:
            self._sink.commit(self.save_all(batch))

    def load(self, motors: Iterable[Motor]) -> None:
        """All of the I/O, so that it can be retried before any monitor has seen a measurement."""
        for motor in motors:
            watched = self.motors.get(motor.id)
            if watched is None:
                self.motors[motor.id] = self._restore(motor, self._sink.memory(motor.id))
            elif watched.motor is motor:
                continue
            elif watched.monitor:
                watched.motor = watched.monitor.motor = motor
                watched.reported = False
            elif watched.motor.baseline_generation != motor.baseline_generation:
                self.motors[motor.id] = self._restore(motor, None)

    def judge(self, batch: Batch) -> None:
        """Adds what has changed of its motors, and for each either its memory or its part of the journal."""
        reports = [report for report in batch.nodes if report.measurements]
        if not reports:
            return
        judged = self._observe(reports)
        # A finding must not come twice, and a waveform is larger than a memory.
        due = {motor for motor, report in judged.items() if report.findings}
        due |= {report.motor for report in reports if Waveform in map(type, report.measurements)}
        due |= self._journal.overdue(len(self.motors))
        self._save(due, judged)
        batch.motors += judged.values()
        batch.journal = self._journal.write(reports, due)

    def save_all(self, batch: Batch) -> Batch:
        """Adds everything that the monitors have not yet saved."""
        due, judged = self._journal.unsaved(), dict[str, MotorReport]()
        self._save(due, judged)
        batch.motors += judged.values()
        batch.journal = self._journal.write([], due)
        return batch

    def close(self) -> None:
        self._cores.close()

    def _restore(self, motor: Motor, memory: bytes | None) -> Watched:
        try:
            monitor = self._new_monitor(motor, memory)
            return Watched(motor, monitor, monitor.condition, monitor.findings)
        except Exception as error:
            self._log.warn("memory", f"Cannot restore the baselines of motor {motor.id}", error)
            reason = f"Its baselines cannot be read ({error}). Upgrade Motorwatch, or relearn them."
            return Watched(motor, None, Condition("cannot_assess", reason))

    def _observe(self, reports: Sequence[NodeReport]) -> dict[str, MotorReport]:
        jobs = {
            at: (monitor, report.measurements, report.end)
            for at, report in enumerate(reports)
            if (monitor := self.motors[report.motor].monitor)
        }
        results = dict(zip(jobs, self._cores.observe(list(jobs.values())), strict=True))
        judged: dict[str, MotorReport] = {}
        for at, report in enumerate(reports):
            watched, result = self.motors[report.motor], results.get(at, [])
            condition, changed = watched.condition, []
            try:
                if isinstance(result, Exception):
                    raise result
                if watched.monitor:
                    condition, changed = watched.monitor.condition, result
                    watched.findings = watched.monitor.findings if changed else watched.findings
            except Exception as error:
                self._log.warn(type(error).__name__, f"Cannot judge motor {report.motor}", error)
                condition = _FAILED
            same = condition is watched.condition or condition == watched.condition
            if changed or not (same and watched.reported):
                before = judged[report.motor].findings if report.motor in judged else []
                judged[report.motor] = MotorReport(report.motor, condition, before + changed)
                watched.condition, watched.reported = condition, True
        return judged

    def _save(self, motors: Iterable[str], judged: dict[str, MotorReport]) -> None:
        for motor in motors:
            watched = self.motors[motor]
            try:
                memory = watched.monitor.checkpoint() if watched.monitor else None
            except Exception as error:
                self._log.warn("checkpoint", f"Cannot save the baselines of motor {motor}", error)
            else:
                judged.setdefault(motor, MotorReport(motor, watched.condition)).memory = memory
