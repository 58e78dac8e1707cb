"""Works off the queue. A notification leaves it only when its target has taken it."""

import logging
import threading

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import events
from motorwatch_cloud.alerts.search import find_events
from motorwatch_cloud.notifications import targets
from motorwatch_cloud.notifications.sending import SendError, send
from motorwatch_cloud.services import Services

log = logging.getLogger(__name__)

PERIOD_S = 1.0
EVENTS_IN_A_MESSAGE = 200
_LAST_SENDS_S = 5  # At a stop, the time that each running send gets.


def run(services: Services, stop: threading.Event) -> None:
    """Each target has a thread of its own while it is sent to, so a slow one holds up no other."""
    sending: list[threading.Thread] = []
    while not stop.wait(PERIOD_S):
        sending = [thread for thread in sending if thread.is_alive()]
        try:
            with services.database.read() as db:
                due = set(targets.due(db, services.clock())) - {thread.name for thread in sending}
        except sa.exc.SQLAlchemyError:
            continue  # The upkeep says that the database is away.
        for name in due:
            sending.append(threading.Thread(target=deliver, name=name, args=(services, name), daemon=True))
            sending[-1].start()
    for thread in sending:
        thread.join(_LAST_SENDS_S)


def deliver(services: Services, name: str) -> None:
    """Send all that waits for a target, as one message."""
    try:
        with services.database.write() as db:
            target = targets.claim(db, name, services.clock())
        if target is None:
            return
        waiting = events.c.id.in_(sa.select(targets.queue.c.event).filter_by(target=name))
        with services.database.read() as db:
            news = find_events(db, waiting, EVENTS_IN_A_MESSAGE)
        try:
            if news:
                send(target, news, services.clock())
        except Exception as error:  # Whatever a target's library raises must not end the server.
            why = str(error) if isinstance(error, SendError) else f"Sending failed ({type(error).__name__})."
            if not target.failures:
                log.warning("Cannot notify %s, and will keep trying. %s", name, why)
            with services.database.write() as db:
                targets.failed(db, target, why, services.clock())
        else:
            with services.database.write() as db:
                targets.sent(db, target, [event.id for event in news], services.clock())
    except sa.exc.SQLAlchemyError as error:
        log.warning("Cannot work off the notifications: %s", str(error).partition("\n")[0])
