"""One thread moves all of a server's posts, so that many share a query and a commit."""

import math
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
from motorwatch_core.limits import MAX_WEBHOOK_WAIT_S
from motorwatch_core.protocol.posts import Outcome, Pending, kept_for
from motorwatch_core.quiet import QuietLog

Item = TypeVar("Item")

# What other servers have written is looked for after this share of the time since the last post, within
# these bounds. So a run of posts is followed closely, and a server at rest does next to nothing.
_LOOK_SHARE, _SOONEST_LOOK_S, _LATEST_LOOK_S = 0.1, 0.02, 0.5
_TIDY_S = 10  # This often, the posts that are done with leave the store.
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
        self._busy_at = self._tidied_at = -math.inf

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
            if for_edges := self._route(_all_of(self._new)):
                self._store_for_edges(for_edges)
            if for_edges or self._at_edges or self._edges.open():
                self._tidy()
                self._exchange_with_edges()
                self._stop_waiting()
            self._answer(_all_of(self._committed))

    def _has_work(self) -> bool:
        quiet_s = time.monotonic() - self._busy_at
        self._woken.wait(min(max(_SOONEST_LOOK_S, _LOOK_SHARE * quiet_s), _LATEST_LOOK_S))
        with self._starting:
            self._runs = bool(self._woken.is_set() or self._edges.open() or self._at_edges)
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

    def _store_for_edges(self, new: Sequence[tuple[str, Pending]]) -> None:
        with _or_unavailable([pending for _, pending in new]):
            with self._database.read() as db:
                keeping = {site for site, pending in new if kept_for(pending.post)}
                full = {site for site in keeping if not relayed.has_room(db, site)}
                away = keeping - routing.heard_since(db, self._clock() - MAX_WEBHOOK_WAIT_S)
            fitting = []
            for site, pending in new:
                if site in full and kept_for(pending.post):
                    _log.warn(site, trouble := f"No more webhooks can be kept for the edge of site {site!r}.")
                    pending.settle(Outcome(trouble=trouble))
                else:
                    fitting.append((site, pending))
            with self._database.write() as db:
                ids = relayed.add(db, fitting, self._clock())
            for id, (site, pending) in zip(ids, fitting, strict=True):
                if site in away and kept_for(pending.post):
                    pending.settle(Outcome(is_kept=True))
                else:
                    self._at_edges[id] = pending

    def _tidy(self) -> None:
        if time.monotonic() - self._tidied_at > _TIDY_S:
            self._tidied_at = time.monotonic()
            with _or_unavailable([]), self._database.write() as db:
                relayed.tidy(db, self._clock())

    def _exchange_with_edges(self) -> None:
        """Offer the edges their posts, and pick up the outcomes of ours."""
        with _or_unavailable([]), self._database.read() as db:
            for id, outcome in relayed.outcomes_of(db, self._at_edges).items():
                self._committed.put((self._at_edges.pop(id), outcome))
            with_posts = relayed.sites_with_posts(db) if self._edges.open() else set()
            for request in self._edges.open():
                if request.site in with_posts and (
                    ids := relayed.next_ids(db, request.site, request.held, self._clock())
                ):
                    request.answer(ids)
                    self._busy_at = time.monotonic()
        if self._at_edges:
            self._busy_at = time.monotonic()
        if self._stopping():
            for request in self._edges.open():
                request.answer([])

    def _stop_waiting(self) -> None:
        for id, pending in list(self._at_edges.items()):
            if kept_for(pending.post) and (pending.age_s > MAX_WEBHOOK_WAIT_S or self._stopping()):
                self._at_edges.pop(id).settle(Outcome(is_kept=True))
            elif pending.left_s <= 0:
                del self._at_edges[id]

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
