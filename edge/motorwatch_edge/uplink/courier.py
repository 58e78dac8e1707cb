"""Drains the outbox to the cloud in order, and brings back changes and commands."""

import logging
import sqlite3
import threading
import time
from pathlib import Path

import msgspec

from motorwatch_core.errors import MotorwatchError
from motorwatch_core.protocol.uplink import Answer, Delivery, EdgeStatus
from motorwatch_core.quiet import QuietLog
from motorwatch_core.self_health import Listening, disk_warning
from motorwatch_edge.pipeline import metrics
from motorwatch_edge.pipeline.intake import Intake
from motorwatch_edge.pipeline.monitors import Monitors
from motorwatch_edge.uplink.cloud_client import CloudClient, CloudError, RefusedError
from motorwatch_edge.uplink.mirror import Mirror

log = logging.getLogger(__name__)

PERIOD_S = 1.0  # Between visits with nothing to deliver: the wait for a command or a new password.
_GATHER_S = 0.1  # Batches that come within this go as one delivery.
_MOST_BATCHES = 200  # With the next, a delivery holds the cloud's store for about a second.
_MOST_BYTES = 2 << 20


class Uplink:
    def __init__(
        self, mirror: Mirror, cloud: CloudClient, intake: Intake, monitors: Monitors, folder: Path
    ) -> None:
        self._monitors = monitors
        self._mirror, self._cloud, self._intake, self._folder = mirror, cloud, intake, folder
        self._listening = Listening(time.time())
        self._singly = 0  # So many batches go one by one, to find the one that was refused.
        self._log = QuietLog(__name__)
        metrics.outbox.labels("waiting").set_function(lambda: mirror.waiting)
        metrics.outbox.labels("set_aside").set_function(lambda: mirror.set_aside)

    def run(self, stop: threading.Event) -> None:
        failing = False
        while not stop.is_set():
            self._mirror.filled.clear()
            try:
                backlog = self._visit()
            except (CloudError, MotorwatchError, OSError, sqlite3.Error) as error:
                waiting = f"{self._mirror.waiting} batches wait in the outbox."
                self._log.warn("cloud", f"Cannot deliver to {self._cloud.url} ({error}). {waiting}")
                failing = True
                stop.wait(PERIOD_S)
                continue
            if failing:
                log.info("Delivering to %s again.", self._cloud.url)
                failing = False
            if not backlog and self._mirror.filled.wait(PERIOD_S):
                stop.wait(_GATHER_S)

    def _visit(self) -> bool:
        """True if more is waiting."""
        now, trouble = time.time(), self._intake.trouble
        warning = disk_warning(self._folder) or self._monitors.warning
        status = EdgeStatus(0, self._mirror.set_aside, trouble, warning)
        listening_since = self._listening.look(now, bool(trouble))
        due = self._mirror.waiting
        self._mirror.refresh()
        batches = self._mirror.oldest(1 if self._singly else _MOST_BATCHES, _MOST_BYTES)
        status.waiting = max(0, self._mirror.waiting - len(batches))
        if len(batches) >= due:
            status.listening_since, status.delivered_until = listening_since, now
        try:
            answer = self._cloud.deliver(Delivery(status, [msgspec.Raw(body) for body in batches.values()]))
            why = "it holds motors of another site"
        except RefusedError as error:
            if len(batches) > 1:
                self._singly = len(batches)
                return True
            if not batches:
                raise
            answer, why = Answer(refused=batches[min(batches)]), str(error)
        if batches:
            self._mirror.settle(list(batches), answer.refused)
            self._singly = max(0, self._singly - 1)
        if answer.refused:
            self._log.warn(
                "refused", f"The cloud refused a batch ({why}). It is set aside until the next start."
            )
        for node, command in answer.commands:
            self._intake.command(node, command)
        return len(batches) < due
