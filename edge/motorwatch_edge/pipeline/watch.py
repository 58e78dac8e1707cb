"""Keeps one monitor for each motor, apart from the others so that one that fails harms no other."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from motorwatch_core.data.measurement import Waveform
from motorwatch_core.finding import Condition
from motorwatch_core.plant.motor import Motor
from motorwatch_core.plant.settings import MotorSettings, Settings
from motorwatch_core.protocol.batch import Batch, MotorReport, NodeReport, Sink
from motorwatch_core.quiet import QuietLog
from motorwatch_edge.inputs.inbox import MotorSummary
from motorwatch_edge.pipeline.journal import Journal, unsaved_reports
from motorwatch_edge.pipeline.second_core import SecondCore
from motorwatch_models.monitor import Monitor, MonitorResult

NewMonitor = Callable[[Motor, bytes | None], Monitor]

_FAILED = Condition(
    "cannot_assess", "The diagnosis failed, and the log says why. Measurements are still stored."
)


@dataclass(slots=True)
class _Watched:
    settings: MotorSettings
    # There is none while its nameplate or its stored memory cannot be read. The memory is then left as it is.
    monitor: Monitor | None
    summary: MotorSummary
    reported: bool = False  # This says whether the sink has the summary's condition.


class Watch:
    def __init__(self, sink: Sink, new_monitor: NewMonitor) -> None:
        self._sink, self._new_monitor = sink, new_monitor
        self._settings = Settings()
        self._motors: dict[str, _Watched] = {}
        self._journal, self._cores = Journal(), SecondCore()
        self._log = QuietLog(__name__)

    def recover(self) -> None:
        """Show the monitors again what they had seen but not saved. It may be tried again if it fails."""
        self._motors.clear()
        self._follow_settings()
        entries, batch = self._sink.journal(), Batch()
        for reports in unsaved_reports(entries.values()):
            reports = [one for one in reports if self._settings.placement(one.node).motor == one.motor]
            for report in reports:
                self._load(report.motor)
            batch.motors += self._observe(reports).values()
        self._journal = Journal(max(entries, default=0), self._motors)
        if entries:
            self._sink.commit(self.save_all(batch))

    def place(self, reports: Sequence[NodeReport]) -> None:
        """Put the nodes on their motors by the present settings, and have those motors' monitors ready.

        This is all of the I/O, so that it can be tried again before any monitor has seen a measurement.
        """
        self._follow_settings()
        placements = [self._settings.placement(report.node) for report in reports]
        for placement in placements:
            self._load(placement.motor)
        for report, placement in zip(reports, placements, strict=True):
            report.place(placement.motor, placement.point)

    def judge(self, batch: Batch) -> None:
        """Add the indicators, what has changed of each motor, and its memory or its part of the journal."""
        reports = [report for report in batch.nodes if report.measurements]
        if not reports:
            return
        judged = self._observe(reports)
        # A finding must not come twice, and a waveform is larger than a memory.
        due = {motor for motor, report in judged.items() if report.findings}
        due |= {report.motor for report in reports if Waveform in map(type, report.measurements)}
        due |= self._journal.overdue(len(self._motors))
        self._save(due, judged)
        batch.motors += judged.values()
        batch.journal = self._journal.write(reports, due)

    def summaries(self, reports: Sequence[NodeReport]) -> dict[str, MotorSummary]:
        return {report.motor: self._motors[report.motor].summary for report in reports}

    def save_all(self, batch: Batch) -> Batch:
        """Add everything that the monitors have not yet saved."""
        due, judged = self._journal.unsaved(), dict[str, MotorReport]()
        self._save(due, judged)
        batch.motors += judged.values()
        batch.journal = self._journal.write([], due)
        return batch

    def close(self) -> None:
        self._cores.close()

    def _follow_settings(self) -> None:
        self._settings = self._sink.settings(self._settings.revision) or self._settings

    def _load(self, id: str) -> None:
        """Make a motor's monitor, or hand it its settings if they have changed."""
        settings, watched = self._settings.of_motor(id), self._motors.get(id)
        if watched and watched.settings == settings:
            return
        monitor = watched.monitor if watched else None
        relearned = watched and watched.settings.baseline_generation != settings.baseline_generation
        memory = None if monitor or relearned else self._sink.memory(id)
        unreadable = "Its nameplate cannot be read. Upgrade Motorwatch."
        try:
            motor = settings.motor(id)
            unreadable = "Its baselines cannot be read ({}). Upgrade Motorwatch, or relearn them."
            monitor = monitor or self._new_monitor(motor, memory)
            monitor.motor, monitor.meanings = motor, dict(settings.meanings)
            summary = MotorSummary(motor.name or id, monitor.condition, monitor.findings)
        except Exception as error:
            self._log.warn("monitor", f"Cannot set up the monitor of motor {id}", error)
            monitor, summary = (
                None,
                MotorSummary(id, Condition("cannot_assess", unreadable.format(error)), []),
            )
        self._motors[id] = _Watched(settings, monitor, summary)

    def _observe(self, reports: Sequence[NodeReport]) -> dict[str, MotorReport]:
        jobs = {
            at: (monitor, report.measurements)
            for at, report in enumerate(reports)
            if (monitor := self._motors[report.motor].monitor)
        }
        results = dict(zip(jobs, self._cores.observe(list(jobs.values())), strict=True))
        judged: dict[str, MotorReport] = {}
        for at, report in enumerate(reports):
            if changes := self._take_result(report, results.get(at)):
                if before := judged.get(report.motor):
                    changes.findings = before.findings + changes.findings
                judged[report.motor] = changes
        return judged

    def _take_result(
        self, report: NodeReport, result: MonitorResult | Exception | None
    ) -> MotorReport | None:
        """Give a node's report its indicators, and return what has changed of its motor, if anything has."""
        watched, changed = self._motors[report.motor], []
        name, condition, findings = watched.summary
        try:
            if isinstance(result, Exception):
                raise result
            if result is not None and watched.monitor:
                report.indicators, changed = result.indicators, result.changed
                condition = watched.monitor.condition
                findings = watched.monitor.findings if changed else findings
        except Exception as error:
            self._log.warn(type(error).__name__, f"Cannot judge motor {report.motor}", error)
            condition = _FAILED
        if not changed and watched.reported and condition == watched.summary.condition:
            return None
        watched.summary, watched.reported = MotorSummary(name, condition, findings), True
        return MotorReport(report.motor, condition, changed)

    def _save(self, motors: Iterable[str], judged: dict[str, MotorReport]) -> None:
        for motor in motors:
            watched = self._motors[motor]
            try:
                memory = watched.monitor.checkpoint() if watched.monitor else None
            except Exception as error:
                self._log.warn("checkpoint", f"Cannot save the baselines of motor {motor}", error)
            else:
                judged.setdefault(motor, MotorReport(motor, watched.summary.condition)).memory = memory
