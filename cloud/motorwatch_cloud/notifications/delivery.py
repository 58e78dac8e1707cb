"""Works off the queue. A notification leaves it only when its target has taken it."""

import logging
import threading

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import events
from motorwatch_cloud.api.context import Parts
from motorwatch_cloud.api.routes.events import find_events
from motorwatch_cloud.notifications import targets
from motorwatch_cloud.notifications.sending import SendError, send

log = logging.getLogger(__name__)

PERIOD_S = 1.0
EVENTS_IN_A_MESSAGE = 200
_LAST_SENDS_S = 5  # At a stop, the time that each running send gets.


def run(parts: Parts, stop: threading.Event) -> None:
    """Each target has a thread of its own while it is sent to, so a slow one holds up no other."""
    sending: list[threading.Thread] = []
    while not stop.wait(PERIOD_S):
        sending = [thread for thread in sending if thread.is_alive()]
        try:
            with parts.database.read() as db:
                due = set(targets.due(db, parts.clock())) - {thread.name for thread in sending}
        except sa.exc.SQLAlchemyError:
            continue  # The upkeep says that the database is away.
        for name in due:
            sending.append(threading.Thread(target=deliver, name=name, args=(parts, name), daemon=True))
            sending[-1].start()
    for thread in sending:
        thread.join(_LAST_SENDS_S)


def deliver(parts: Parts, name: str) -> None:
    """All that waits for a target, as one message."""
    try:
        with parts.database.write() as db:
            target = targets.claim(db, name, parts.clock())
        if target is None:
            return
        waiting = events.c.id.in_(sa.select(targets.queue.c.event).filter_by(target=name))
        news = find_events(parts, waiting, EVENTS_IN_A_MESSAGE)
        try:
            if news:
                send(target, news, parts.clock())
        except Exception as error:  # Whatever a target's library raises must not end the server.
            why = str(error) if isinstance(error, SendError) else f"Sending failed ({type(error).__name__})."
            if not target.failures:
                log.warning("Cannot notify %s, and will keep trying. %s", name, why)
            with parts.database.write() as db:
                targets.failed(db, target, why, parts.clock())
        else:
            with parts.database.write() as db:
                targets.sent(db, target, [event.id for event in news], parts.clock())
    except sa.exc.SQLAlchemyError as error:
        log.warning("Cannot work off the notifications: %s", str(error).partition("\n")[0])
