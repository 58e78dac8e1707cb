"""Reads the events that wait for a target, each with its link and with what has become of its alert."""

from typing import NamedTuple

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import events
from motorwatch_cloud.alerts.search import find_events
from motorwatch_cloud.notifications import wording
from motorwatch_cloud.notifications.messages import SentEvent
from motorwatch_cloud.notifications.targets import WAITS, queue
from motorwatch_cloud.store.database import StoredRow

_EVENTS_IN_A_TURN = 1_000  # This bounds the memory that a turn takes. Any more wait for the next.
_QUIETING = ("acknowledged", "shelved", "out_of_service", "cleared", "retired", "closed")


class Waiting(NamedTuple):
    events: list[SentEvent]
    suspects: list[SentEvent]  # These have failed while others got through, so they are sent apart.
    failures: dict[int, int]  # By event.


def waiting_for(db: sa.Connection, target: StoredRow, pages_url: str) -> Waiting:
    own = queue.select().where(queue.c.target == target.name, WAITS).order_by(queue.c.failures, queue.c.event)
    rows = {row.event: row for row in db.execute(own.limit(_EVENTS_IN_A_TURN))}
    found = find_events(db, events.c.id.in_(rows), _EVENTS_IN_A_TURN)
    quiet = {event.alert.id for event in found if event.alert.state != "active"}
    quieting = events.select().where(events.c.alert.in_(quiet), events.c.kind.in_(_QUIETING))
    last_of = {row.alert: row for row in db.execute(quieting.order_by(events.c.id))}
    waiting = Waiting([], [], {id: row.failures for id, row in rows.items()})
    for event in found:
        alert, last = event.alert, last_of.get(event.alert.id)
        # One report has raised and cleared it, or has brought more of it after its end.
        past = bool(
            last
            and last.kind == "cleared"
            and not last.comment
            and (last.time == event.time or last.id < event.id)
        )
        url, outcome = f"{pages_url}/alerts/{alert.id}", wording.outcome(alert, last, past)
        sent = SentEvent.model_construct(**dict(event), url=url, outcome=outcome, past=past)
        (waiting.suspects if rows[event.id].overtaken else waiting.events).append(sent)
    return waiting
