"""Works off one target's queue. An event leaves it when the target has taken it, and is never just dropped.

A message that fails is split until the event at fault stands alone, so that it holds up no other.
"""

import logging
from collections import deque

import sqlalchemy as sa

from motorwatch_cloud.notifications import targets
from motorwatch_cloud.notifications.addresses import sender_for, units_of
from motorwatch_cloud.notifications.messages import Message, SendError
from motorwatch_cloud.notifications.turns import LONGEST_RETRY_S, Turns, retry_s
from motorwatch_cloud.notifications.waiting import waiting_for
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import NotFoundError, StoredRow, cause_of
from motorwatch_core.data import display

log = logging.getLogger(__name__)

# With nothing taken, splitting ends after a message, one of its events and the rest: the target is at fault.
_FAILURES_WITHOUT_SUCCESS = 3
_FAILURES_IN_A_TURN = 24  # This is enough to find two bad events among 200.


def deliver(services: Services, name: str, turns: Turns | None = None) -> None:
    """Send what waits for a target, if it is due. A server keeps its `turns` from one call to the next."""
    turns = turns or Turns()
    try:
        with services.database.write() as db:
            target = targets.get(db, name)
            claimed = turns.claim(db, target) if turns.is_due(target) else None
        if claimed:
            with display.using(units_of(claimed, services)):
                _Turn(services, turns, claimed).run()
    except NotFoundError:
        pass  # The target has been removed.
    except sa.exc.SQLAlchemyError as error:
        log.warning("Cannot work off the notifications: %s", cause_of(error))


def unexpected(error: Exception) -> SendError:
    """Whatever a target's library raises must not end the server. Its words might hold a password."""
    if isinstance(error, SendError):
        return error
    return SendError(f"Sending failed ({type(error).__name__}).", "unknown")


class _Turn:
    def __init__(self, services: Services, turns: Turns, target: StoredRow) -> None:
        self._services, self._turns, self._target = services, turns, target
        with services.database.read() as db:
            self._waiting = waiting_for(db, target, targets.pages_url(target, services.public_url))
        self._messages: deque[Message] = deque()
        self._most_events = len(self._waiting.failures)  # In one message. Each 413 lowers it.
        self._sent = 0
        self._errors: list[SendError] = []

    def run(self) -> None:
        try:
            sender = sender_for(self._target, self._services)
            self._messages += [
                *sender.messages(self._waiting.events),
                *sender.messages(self._waiting.suspects),
            ]
        except Exception as error:
            self._errors.append(SendError(str(unexpected(error)), "unavailable"))
        while self._messages and len(self._errors) < _FAILURES_IN_A_TURN and not self._services.stopping():
            message = self._messages.popleft()
            if len(message.events) > self._most_events:
                self._halve(message)
            elif not self._send(message):
                return
        self._release()

    def _send(self, message: Message) -> bool:
        """The result is stored at once, so that nothing is sent twice. Say whether the claim still holds."""
        error = None
        try:
            message.send()
        except Exception as raised:
            error = unexpected(raised)
        with self._services.database.write() as db:
            if error:
                self._failed(db, message, error)
            else:
                self._sent += 1
                targets.taken(db, self._target.name, [event.id for event in message.events])
            renewed = self._turns.claim(db, self._target)
        self._target = renewed or self._target
        return renewed is not None

    def _failed(self, db: sa.Connection, message: Message, error: SendError) -> None:
        name, ids = self._target.name, [event.id for event in message.events]
        self._errors.append(error)
        if error.failure == "unavailable":
            self._messages.clear()
        elif error.failure == "partly":
            self._sent += 1
            targets.refused_by_some(db, name, ids, str(error))
        elif len(ids) == 1:
            targets.failed_alone(db, name, ids[0], str(error), refused=error.failure != "unknown")
        else:
            targets.failed_together(db, name, ids)
            if error.failure == "too_large":
                self._most_events = len(ids) - 1
            if self._sent or error.failure == "too_large":
                self._halve(message)
            elif len(self._errors) < _FAILURES_WITHOUT_SUCCESS:
                self._single_out(message)

    def _halve(self, message: Message) -> None:
        middle = len(message.events) // 2
        self._messages.extendleft([message.of(message.events[middle:]), message.of(message.events[:middle])])

    def _single_out(self, message: Message) -> None:
        """The event that has failed least goes first and alone, to show whether the target takes anything."""
        first = min(message.events, key=lambda event: self._waiting.failures[event.id])
        rest = [event for event in message.events if event is not first]
        self._messages.extendleft([message.of(rest), message.of([first])])

    def _release(self) -> None:
        error = self._errors[-1] if self._errors else None
        with self._services.database.write() as db:
            left = targets.get(db, self._target.name)
            if not targets.is_in_doubt(db, left.name):
                error = None
            failures = (0 if self._sent else left.failures) + 1 if error else 0
            pause_s = max(retry_s(failures), min(error.retry_after_s, LONGEST_RETRY_S)) if error else 0.0
            self._turns.release(
                db,
                self._target,
                min(self._sent, 1) if left.secret else self._sent,  # Parts do not bury a program.
                pause_s if error and error.failure == "unavailable" else 0.0,
                retry_s=pause_s,
                failures=failures,
                error=error and str(error),
                sent_at=self._services.clock() if self._sent else left.sent_at,
            )
        if self._errors and not self._target.failures:
            log.warning("A notification to %s failed. %s", left.name, self._errors[-1])
