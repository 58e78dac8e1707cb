"""Sends each digest when it is due. Of several servers, the one that claims it sends it."""

import logging
import threading
import time
from collections.abc import Callable

import sqlalchemy as sa

from motorwatch_cloud.notifications import digest_schedule, targets
from motorwatch_cloud.notifications.addresses import sender_for
from motorwatch_cloud.notifications.delivery import unexpected
from motorwatch_cloud.notifications.digest_schedule import digests
from motorwatch_cloud.notifications.messages import SendError
from motorwatch_cloud.notifications.turns import CLAIM_S, Waits, retry_s
from motorwatch_cloud.reporting import digest
from motorwatch_cloud.reporting.digest import WEEK_S
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import StoredRow, cause_of
from motorwatch_core.data.times import DAY_S, is_set
from motorwatch_core.quiet import QuietLog

log = logging.getLogger(__name__)

_LOOK_S = 5.0
_FURTHEST_S = WEEK_S + DAY_S  # A digest that is due further ahead was planned by a date that was wrong.


class DigestSender:
    def __init__(self, services: Services, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._services, self._waits = services, Waits(digests, monotonic)

    def keep_sending(self, stop: threading.Event) -> None:
        """A stop does not wait for a mail server that hangs."""
        failures = QuietLog(__name__)

        def look() -> None:
            try:
                self.send_due()
            except sa.exc.SQLAlchemyError as error:
                failures.warn("store", f"Cannot send the weekly digests: {cause_of(error)}")

        looking: threading.Thread | None = None
        while not stop.wait(_LOOK_S):
            if not (looking and looking.is_alive()):
                looking = threading.Thread(target=look, daemon=True)
                looking.start()
        if looking:
            looking.join(_LOOK_S)

    def send_due(self) -> None:
        now = self._services.clock()
        if not is_set(now):
            return
        with self._services.database.read() as db:
            chosen = (digests.c.due_at <= now) | (digests.c.due_at > now + _FURTHEST_S)
            found = db.execute(digests.select().where(chosen)).all()
        for row in found:
            if self._waits.waited_s(row) >= row.wait_s and not self._services.stopping():
                self._send(row, now)

    def _send(self, row: StoredRow, now: float) -> None:
        with self._services.database.write() as db:
            if not (claimed := self._waits.change(db, row, wait_s=CLAIM_S)):
                return
            target = targets.get(db, row.name)
            if claimed.due_at > now:
                self._plan_next(db, claimed, now)
                return
        error = None
        try:
            send(self._services, target, now, row.sent_at if row.sent_at and row.sent_at < now else None)
        except Exception as raised:
            error = unexpected(raised)
            if not row.failures:
                log.warning("The weekly digest to %s failed. %s", row.name, error)
        self._note(claimed, now, error)

    def _note(self, claimed: StoredRow, now: float, error: SendError | None) -> None:
        why, failures = str(error) if error else None, claimed.failures + 1
        with self._services.database.write() as db:
            if error and error.failure != "partly":  # Another try would repeat it to those who have it.
                noted = self._waits.change(
                    db, claimed, failures=failures, wait_s=retry_s(failures), error=why
                )
            elif noted := self._waits.change(db, claimed, sent_at=now, failures=0, wait_s=0, error=why):
                self._plan_next(db, noted, now)
            if noted:
                targets.tried(db, noted.name, why)

    def _plan_next(self, db: sa.Connection, row: StoredRow, now: float) -> None:
        self._waits.change(
            db, row, wait_s=0, due_at=digest_schedule.next_time(targets.get(db, row.name), now)
        )


def send(services: Services, target: StoredRow, end: float, start: float | None = None) -> None:
    sender_for(target, services).send_digest(digest.versions(services, target, end, start))
