"""A server's loops that send the queued alerts, and its notices, which need no store."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from motorwatch_cloud.notices import Notice
from motorwatch_cloud.notifications import targets
from motorwatch_cloud.notifications.addresses import sender_for
from motorwatch_cloud.notifications.delivery import deliver, unexpected
from motorwatch_cloud.notifications.turns import Turns, retry_s
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import StoredRow

log = logging.getLogger(__name__)

PERIOD_S = 1.0
_STUCK_S = 30  # A loop that has not read the queue for this long is not working.
_LAST_SENDS_S = 5  # At a stop, the time that each running send gets.
_REFUSALS_OF_A_NOTICE = 10  # This takes a quarter of an hour. Some webhooks take nothing but alerts.


@dataclass
class _Untold:
    notice: Notice
    due: float  # On the monotonic clock.
    failures: int = 0


class Notifier:
    """Each send has a thread of its own, so a slow target holds up no other."""

    def __init__(self, services: Services, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._services, self._monotonic, self._turns = services, monotonic, Turns(monotonic)
        self._targets: Sequence[StoredRow] = ()  # As they were when the store last answered.
        self._read_at = monotonic()
        self._untold: dict[str, _Untold] = {}  # By target. A later notice says all that an earlier one did.
        self._alert_sends: dict[str, threading.Thread] = {}
        self._notice_sends: dict[str, threading.Thread] = {}

    def keep_sending_alerts(self, stop: threading.Event) -> None:
        _repeat(self.send_alerts, stop)

    def keep_sending_notices(self, stop: threading.Event) -> None:
        """This is a loop of its own, since a store that hangs stops the other."""
        _repeat(self.send_notices, stop)

    def all_is_well(self) -> bool:
        """Say whether a fault would now be stored and told. This waits for a store that is locked."""
        try:
            with self._services.database.write():
                pass
        except sa.exc.SQLAlchemyError:
            return False
        return self._services.trouble() is None and self._monotonic() - self._read_at < _STUCK_S

    def send_alerts(self) -> list[threading.Thread]:
        """Start the sends that are due, and return all that are running."""
        try:
            with self._services.database.read() as db:
                self._targets = db.execute(targets.WITH_COUNTS).all()
        except sa.exc.SQLAlchemyError:
            return list(self._alert_sends.values())  # The upkeep says that the database is away.
        self._read_at = self._monotonic()
        running = self._alert_sends = _running(self._alert_sends)
        for target in self._targets:
            if target.name not in running and self._turns.is_due(target):
                running[target.name] = _start(deliver, self._services, target.name, self._turns)
        return list(running.values())

    def send_notices(self) -> list[threading.Thread]:
        """Start the sends that are due, and return all that are running."""
        known, now = [one for one in self._targets if one.severity != "none"], self._monotonic()
        for notice in self._services.notices.take():
            self._untold = {target.name: _Untold(notice, now) for target in known}
        running = self._notice_sends = _running(self._notice_sends)
        for target in known:
            untold = self._untold.get(target.name)
            if untold and untold.due <= now and target.name not in running:
                running[target.name] = _start(self._tell, target, untold)
        return list(running.values())

    def _tell(self, target: StoredRow, untold: _Untold) -> None:
        untold.due = float("inf")
        try:
            sender_for(target, self._services).send_notice(untold.notice)
        except Exception as raised:
            error = unexpected(raised)
            if not untold.failures:
                log.warning("Cannot tell %s whether this server is watching. %s", target.name, error)
            untold.failures += 1
            refused = error.failure in ("refused", "too_large") and untold.failures >= _REFUSALS_OF_A_NOTICE
            if not refused and error.failure != "partly":
                untold.due = self._monotonic() + retry_s(untold.failures)


def _repeat(send: Callable[[], list[threading.Thread]], stop: threading.Event) -> None:
    running = send()
    while not stop.wait(PERIOD_S):
        running = send()
    for thread in running:
        thread.join(_LAST_SENDS_S)


def _running(sends: dict[str, threading.Thread]) -> dict[str, threading.Thread]:
    return {name: thread for name, thread in sends.items() if thread.is_alive()}


def _start(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
