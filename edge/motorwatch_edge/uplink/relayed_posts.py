"""Fetches the posts that the cloud has taken for this site, and keeps their outcomes for the courier."""

import threading
from collections.abc import Callable, Iterable

import msgspec

from motorwatch_core.protocol import packing
from motorwatch_core.protocol.posts import Outcome, Pending, Post
from motorwatch_core.protocol.uplink import RelayedPost
from motorwatch_edge.uplink.cloud_client import CloudClient, CloudError

_RETRY_S = 1.0  # After a failure, be it the cloud's or our own, posts are asked for again after this long.


class RelayedPosts:
    def __init__(
        self, cloud: CloudClient, take: Callable[[Pending], None], settled: Callable[[], None]
    ) -> None:
        self._cloud, self._take, self._settled = cloud, take, settled
        self._held: dict[str, Outcome | None] = {}  # These are ours until the cloud has their outcomes.
        self._turned_away = threading.Event()

    @property
    def are_awaited(self) -> bool:
        return bool(self._held)

    def start(self, stop: threading.Event) -> None:
        # Nothing joins this thread, since it is nearly always waiting for the cloud.
        threading.Thread(target=self._keep_fetching, args=[stop], name="posts", daemon=True).start()

    def outcomes(self) -> dict[str, Outcome]:
        return {id: outcome for id, outcome in self._held.copy().items() if outcome}

    def delivered(self, ids: Iterable[str]) -> None:
        for id in ids:
            del self._held[id]

    def _keep_fetching(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                for id, post in self._cloud.next_posts(list(self._held.copy())).items():
                    self._hand_on(id, post)
            except CloudError:  # The courier meets the same error, and reports it.
                stop.wait(_RETRY_S)
            if self._turned_away.is_set():  # The cloud would offer a kept post again at once.
                self._turned_away.clear()
                stop.wait(_RETRY_S)

    def _hand_on(self, id: str, post: RelayedPost) -> None:
        def keep(outcome: Outcome) -> None:
            if outcome.trouble:
                self._turned_away.set()
            self._held[id] = outcome
            self._settled()

        self._held[id] = None
        try:
            pending = Pending(packing.decode(post.body, Post), age_s=post.age_s)  # type: ignore[arg-type]
        except msgspec.DecodeError:
            keep(Outcome(trouble="The edge of its site cannot read it. Upgrade Motorwatch there."))
        else:
            pending.future.add_done_callback(lambda done: keep(done.result()))
            self._take(pending)
