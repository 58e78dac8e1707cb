"""One thread moves all of a server's posts, so that many share a query and a commit."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from typing import TypeVar

from motorwatch_cloud.relay import late_refusals, relayed, routing
from motorwatch_cloud.relay.asking_edges import AskingEdges
from motorwatch_cloud.store.database import Database
from motorwatch_core.protocol import packing
from motorwatch_core.protocol.posts import Outcome, Pending
from motorwatch_core.quiet import QuietLog

Item = TypeVar("Item")

# What other servers have written is looked for after this share of the time since the last post, within
# these bounds. So a run of posts is followed closely, and a server at rest does next to nothing.
_LOOK_SHARE, _SOONEST_LOOK_S, _LATEST_LOOK_S = 0.1, 0.02, 0.5
_TIDY_S = 0.5  # Answered posts leave the store with the next new one, or else after this long.
_log = QuietLog(__name__)


class Relay:
    """Any thread may call it, and none waits for the store. Its own thread lives while anything waits."""

    def __init__(
        self,
        database: Database,
        pipeline: Callable[[Pending], None] | None,
        clock: Callable[[], float],
        stopping: Callable[[], bool],
    ) -> None:
        self._database, self._pipeline, self._clock, self._stopping = database, pipeline, clock, stopping
        self._new: SimpleQueue[Pending] = SimpleQueue()
        self._committed: SimpleQueue[tuple[Pending, Outcome]] = SimpleQueue()
        self._edges = AskingEdges()
        self._woken, self._starting, self._runs = threading.Event(), threading.Lock(), False
        self._at_edges: dict[str, Pending] = {}
        self._finished: set[str] = set()
        self._busy_at = self._written_at = 0.0

    def take(self, pending: Pending) -> None:
        self._new.put(pending)
        self.wake()

    def next_for(self, site: str, held: Collection[str]) -> Future[list[str]]:
        """Give the ids of a site's posts, once there are others than those it holds, or none at a stop."""
        ids = self._edges.add(site, held)
        self.wake()
        return ids

    def wake(self) -> None:
        with self._starting:
            self._woken.set()
            if not self._runs:
                self._runs = True
                threading.Thread(target=self._work, name="relay", daemon=True).start()

    def _work(self) -> None:
        while self._has_work():
            self._at_edges = {id: one for id, one in self._at_edges.items() if one.left_s > 0}
            self._keep_for_edges(self._route(_all_of(self._new)))
            self._exchange_with_edges()
            self._answer(_all_of(self._committed))

    def _has_work(self) -> bool:
        quiet_s = time.monotonic() - self._busy_at
        self._woken.wait(min(max(_SOONEST_LOOK_S, _LOOK_SHARE * quiet_s), _LATEST_LOOK_S))
        with self._starting:
            self._runs = bool(self._woken.is_set() or self._edges or self._at_edges or self._finished)
            self._woken.clear()
            return self._runs

    def _route(self, new: Sequence[Pending]) -> list[tuple[str, Pending]]:
        """Hand our own pipeline its posts, and return the others with their sites."""
        for_edges: list[tuple[str, Pending]] = []
        if new:
            with _or_unavailable(new):
                with self._database.read() as db:
                    sites = routing.sites_of(db, [one.post for one in new], bool(self._pipeline))
                for pending, site in zip(new, sites, strict=True):
                    if isinstance(site, Exception):
                        pending.future.set_exception(site)
                    elif site:
                        for_edges.append((site, pending))
                    else:
                        self._give_to_pipeline(pending)
        return for_edges

    def _give_to_pipeline(self, pending: Pending) -> None:
        def committed(done: Future[Outcome]) -> None:
            self._committed.put((pending, done.result()))
            self.wake()

        assert self._pipeline
        own = Pending(pending.post, pending.due)
        own.future.add_done_callback(committed)
        self._pipeline(own)

    def _keep_for_edges(self, new: Sequence[tuple[str, Pending]]) -> None:
        if new or (self._finished and time.monotonic() - self._written_at > _TIDY_S):
            finished, self._finished, self._written_at = self._finished, set(), time.monotonic()
            with _or_unavailable([pending for _, pending in new]):
                with self._database.write() as db:
                    relayed.remove(db, finished)
                    added = relayed.add(db, new, self._clock())
                self._at_edges |= added

    def _exchange_with_edges(self) -> None:
        """Offer the edges their posts, and pick up the outcomes of ours."""
        if not (self._edges or self._at_edges):
            return
        waiting, now = [], self._clock()
        with _or_unavailable([]), self._database.read() as db:
            for row in relayed.outlines(db):
                if row.outcome is not None and row.id in self._at_edges:
                    self._committed.put((self._at_edges.pop(row.id), packing.decode(row.outcome, Outcome)))
                    self._finished.add(row.id)
                elif relayed.is_stale(row, now):
                    self._finished.add(row.id)
                elif row.outcome is None and row.due > now:
                    waiting.append(row)
                    self._busy_at = time.monotonic()
        self._edges.offer(waiting, even_none=self._stopping())

    def _answer(self, committed: Sequence[tuple[Pending, Outcome]]) -> None:
        if committed:
            with _or_unavailable([pending for pending, _ in committed]):
                with self._database.read() as db:
                    late_refusals.add_to(db, [outcome for _, outcome in committed])
                for pending, outcome in committed:
                    pending.settle(outcome)


@contextmanager
def _or_unavailable(waiting: Sequence[Pending]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The thread must go on, since all later posts need it.
        cause = str(error).partition("\n")[0]
        _log.warn("store", f"Cannot pass posts on ({cause}).")
        for pending in waiting:
            if not pending.future.done():
                pending.settle(Outcome(trouble="The database is unreachable or full."))


def _all_of(queue: SimpleQueue[Item]) -> list[Item]:
    return [queue.get() for _ in range(queue.qsize())]
