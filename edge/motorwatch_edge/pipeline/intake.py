"""The live path: decode, drop duplicates, judge, commit, and only then acknowledge and reply."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import TypeVar

import msgspec

from motorwatch_core.protocol.batch import Batch, NodeReport, Sink
from motorwatch_core.protocol.replies import Command
from motorwatch_core.protocol.wire import PREFIX
from motorwatch_core.quiet import QuietLog
from motorwatch_edge.inputs.arrivals import Arrivals
from motorwatch_edge.inputs.inbox import Inbox, Link, Parcel, Reply
from motorwatch_edge.pipeline import metrics
from motorwatch_edge.pipeline.announcer import Announcer, Discovery
from motorwatch_edge.pipeline.watch import NewMonitor, Watch

RETRY_S = 0.5
_OVERLAP_FROM = 100  # Records. The next batch is judged while one of this size is being written.
Result = TypeVar("Result")


class _AbandonedError(Exception):
    """The sink is still failing at a stop. What it did not take stays unacknowledged, to be sent again."""


class Intake(threading.Thread):
    def __init__(
        self,
        inbox: Inbox,
        link: Link,
        sink: Sink,
        new_monitor: NewMonitor,
        discovery: Discovery | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__(name="intake")
        self._storage_trouble: str | None = None
        self._inbox, self._link, self._sink, self._clock = inbox, link, sink, clock
        self._watch = Watch(sink, new_monitor)
        self._writer = ThreadPoolExecutor(1, "writer")
        self._committing: tuple[Future[None], list[NodeReport]] | None = None
        self._arrived_until = 0.0
        self._nodes: dict[str, list[int]] = {}
        self._announcer = Announcer(self._watch, discovery)
        self._log = QuietLog(__name__)

    @property
    def trouble(self) -> str | None:
        """Why measurements are not being accepted."""
        return self._storage_trouble or self._link.trouble

    def command(self, node: str, command: Command) -> None:
        self._link.settle([], [], [Reply(f"{PREFIX}/{node}/command", msgspec.json.encode(command))])

    def run(self) -> None:
        try:
            with self._writer, closing(self._watch):
                self._insist(self._watch.recover)
                while parcels := self._inbox.take():
                    self._process(parcels)
                self._finish_commit()
                self._insist(partial(self._sink.commit, self._watch.save_all(Batch())))
        except _AbandonedError:
            self._log.warn("stop", "Stopped while storage was failing. Nothing unstored was acknowledged.")

    def stop(self) -> None:
        """Finish what has arrived, and save the monitors' memory."""
        self._inbox.close()
        self.join()

    def _process(self, parcels: list[Parcel]) -> None:
        arrivals = Arrivals(parcels, self._arrived_until, self._nodes)
        self._arrived_until = arrivals.until
        reports = list(arrivals.reports.values())
        self._insist(partial(self._prepare, reports))
        batch = Batch(reports, rejections=arrivals.rejections)
        with metrics.inference.time():
            self._watch.judge(batch)
        news = list(self._announcer.news(reports))
        self._finish_commit()
        if arrivals.received < _OVERLAP_FROM:
            self._commit(arrivals, batch, news, lambda: None)
            return
        waiting = threading.Event()
        commit = self._writer.submit(self._commit, arrivals, batch, news, waiting.set)
        commit.add_done_callback(lambda _: waiting.set())
        self._committing = commit, reports
        waiting.wait()

    def _finish_commit(self) -> None:
        if self._committing:
            self._committing[0].result()
            self._committing = None

    def _commit(
        self, arrivals: Arrivals, batch: Batch, news: list[Reply], waiting: Callable[[], None]
    ) -> None:
        if batch.nodes or batch.rejections:
            self._insist(partial(self._sink.commit, batch, waiting))
        stored = sum(len(report.measurements) for report in batch.nodes)
        metrics.received.inc(arrivals.received)
        metrics.stored.inc(stored)
        metrics.duplicates.inc(arrivals.received - stored)
        metrics.lag.observe(self._clock() - arrivals.parcels[0].arrived)
        self._link.settle(arrivals.parcels, arrivals.receipts(self._clock()), news)
        for rejection in batch.rejections:
            metrics.rejected.labels(rejection.reason).inc()
            self._log.warn(rejection.reason, f"Rejected a record on {rejection.topic!r}: {rejection.detail}")

    def _prepare(self, reports: list[NodeReport]) -> None:
        """Place the nodes and drop their duplicates. Asked anew for each batch, so a change holds at once."""
        placements = self._sink.placements([report.node for report in reports])
        for report in reports:
            motor, report.end = placements[report.node]
            report.motor = motor.id
        self._watch.load(motor for motor, _ in placements.values())
        # The batch before may not be in the sink yet. Ahead of this one, it shows up its repeats.
        pending = self._committing[1] if self._committing and not self._committing[0].done() else []
        unseen = self._sink.unseen([*pending, *reports])[len(pending) :]
        for report, measurements in zip(reports, unseen, strict=True):
            report.measurements = measurements

    def _insist(self, action: Callable[[], Result]) -> Result:
        while True:
            try:
                result = action()
            except Exception as error:
                self._storage_trouble = "Storage is failing, so nothing is acknowledged. The log says why."
                cause = str(error).partition("\n")[0]
                self._log.warn("storage", f"Cannot store ({cause}). Nothing is acknowledged until it works.")
                if self._inbox.closed:
                    raise _AbandonedError from error
                time.sleep(RETRY_S)
            else:
                self._storage_trouble = None
                return result
