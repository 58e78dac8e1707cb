"""Drains the outbox to the cloud in order, and brings back commands."""

import logging
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from motorwatch_core.protocol.posts import Outcome
from motorwatch_core.protocol.replies import Command
from motorwatch_core.protocol.uplink import Delivery, EdgeStatus
from motorwatch_core.quiet import QuietLog
from motorwatch_core.self_health import disk_warning
from motorwatch_edge.inputs.running import RunningInputs
from motorwatch_edge.pipeline import metrics
from motorwatch_edge.uplink import batch_parts
from motorwatch_edge.uplink.cloud_client import MAY_PASS, CloudClient, RefusedError
from motorwatch_edge.uplink.mirror import Mirror
from motorwatch_edge.uplink.relayed_posts import RelayedPosts

log = logging.getLogger(__name__)

PERIOD_S = 1.0  # Visits with nothing to deliver are this far apart, and so a command waits this long.
_GATHER_S = 0.1  # Batches that come within this go as one delivery.
_BEHIND_S = 30  # A busy edge catches up within this. One that has not is draining a backlog.
_MOST_BATCHES = 200  # With this and the next, a delivery holds the cloud's store for about a second.
_MOST_BYTES = 2 << 20


class Courier:
    def __init__(
        self,
        mirror: Mirror,
        cloud: CloudClient,
        folder: Path,
        trouble: Callable[[], str | None],
        warning: Callable[[], str | None],
        command: Callable[[str, Command], None],
        inputs: RunningInputs,
        posts: RelayedPosts,
    ) -> None:
        self._posts = posts
        self._mirror, self._cloud, self._folder, self._inputs = mirror, cloud, folder, inputs
        self._trouble, self._warning, self._command = trouble, warning, command
        self._caught_up_at = -math.inf  # On the monotonic clock.
        self._singly = 0  # So many batches go one by one, to find the one that was refused.
        self._cloud_revision = ""
        self._log = QuietLog(__name__)
        metrics.outbox.labels("waiting").set_function(lambda: mirror.waiting)
        metrics.outbox.labels("set_aside").set_function(lambda: mirror.set_aside)

    def run(self, stop: threading.Event) -> None:
        failing = False
        while not stop.is_set():
            self._mirror.filled.clear()
            try:
                if failing:  # The settings may have changed while the cloud was out of reach.
                    self._mirror.refresh()
                backlog = self._visit()
            except MAY_PASS as error:
                waiting = f"{self._mirror.waiting} batches wait in the outbox."
                self._log.warn("cloud", f"Cannot deliver to {self._cloud.url} ({error}). {waiting}")
                failing = True
                stop.wait(PERIOD_S)
                continue
            if failing:
                log.info("Delivering to %s again.", self._cloud.url)
                failing = False
            if not backlog and self._mirror.filled.wait(PERIOD_S) and not self._posts.are_awaited:
                stop.wait(_GATHER_S)

    def _visit(self) -> bool:
        """Deliver the oldest batches, and say whether more are waiting."""
        now, trouble = time.monotonic(), self._trouble()
        status = EdgeStatus(0, self._mirror.set_aside, trouble, disk_warning(self._folder) or self._warning())
        outcomes = self._posts.outcomes()  # These come first, so that all of their batches are due.
        due = self._mirror.waiting
        batches = self._mirror.oldest(1 if self._singly else _MOST_BATCHES, _MOST_BYTES)
        status.waiting = max(0, self._mirror.waiting - len(batches))
        status.behind = len(batches) < due and now - self._caught_up_at > _BEHIND_S
        # A sender that is answered can read what it has posted, but is not kept waiting for a backlog.
        outcomes = outcomes if len(batches) >= due or status.behind else {}
        try:
            refused = self._deliver(status, list(batches.values()), outcomes)
        except RefusedError as error:
            if len(batches) > 1:
                self._singly = len(batches)
                return True
            if not batches:
                raise
            self._deliver(status, [], {})  # If even this is refused, the fault is not in the batch.
            refused = self._deliver_in_halves(status, batches[min(batches)], error)
        if batches:
            self._mirror.settle(list(batches), batch_parts.joined(refused) if refused else None)
            self._singly = max(0, self._singly - 1)
        if self._cloud_revision != self._mirror.current.revision:  # The mirror's own request may be stuck.
            self._mirror.refresh()
        if len(batches) >= due:
            self._caught_up_at = now
        return len(batches) < due

    def _deliver(self, status: EdgeStatus, bodies: list[bytes], outcomes: dict[str, Outcome]) -> list[bytes]:
        """Make one delivery, and return what of it belongs to other sites."""
        with self._inputs.news() as of_inputs:
            answer = self._cloud.deliver(
                Delivery(status, list(map(msgspec.Raw, bodies)), of_inputs, outcomes)
            )
        self._posts.delivered(outcomes)
        for node, command in answer.commands:
            self._command(node, command)
        self._cloud_revision = answer.revision
        return self._set_aside(answer.refused, "it holds motors of another site") if answer.refused else []

    def _deliver_in_halves(self, status: EdgeStatus, body: bytes, why: RefusedError) -> list[bytes]:
        """Deliver all that the cloud takes of a batch that it has refused, and return the rest."""
        halves, refused = batch_parts.halves(body), []
        for half in halves:
            try:
                refused += self._deliver(status, [half], {})
            except RefusedError as error:
                refused += self._deliver_in_halves(status, half, error)
        return refused if halves else self._set_aside(body, str(why))

    def _set_aside(self, body: bytes, why: str) -> list[bytes]:
        self._log.warn(
            "refused", f"The cloud refused a report ({why}). It is set aside until the next start."
        )
        return [body]
