"""Finds alerts and their events."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import OPEN, alerts, events
from motorwatch_cloud.alerts.views import AlertView, StreamEvent, alert_view
from motorwatch_cloud.plant import motors
from motorwatch_cloud.store.database import StoredRow
from motorwatch_cloud.store.queries import RowQuery


def matching(
    state: str | None = None,
    start: float | None = None,
    to: float | None = None,
    *,
    motor: str | None = None,
    fault: str | None = None,
    severity: str | None = None,
    point: str | None = None,
    scan: bool = False,
) -> RowQuery:
    """Return a query in which only the narrowest filter can use its index. SQLite would take any of them.

    With `scan`, many alerts may have to be tested. Unless they are open or of one motor, no filter then uses
    its index, which leaves the database to read through `ix_alerts_filtered`.
    """
    column, is_open = alerts.c, state in ("open", *OPEN)
    span = -math.inf if start is None else start, math.inf if to is None else to
    narrowest_first: list[tuple[object, sa.ColumnElement[Any], Callable[[Any], Any]]] = [
        (motor, column.motor, lambda own: own == motor),
        (is_open, column.state, lambda own: own.in_(OPEN) if state == "open" else own == state),
        (fault, column.fault, lambda own: own == fault),
        ((start, to) != (None, None), column.raised_at, lambda own: own.between(*span)),
        (point, column.point, lambda own: own == point),
        (state and not is_open, column.state, lambda own: own == state),
        (severity, column.severity, lambda own: own == severity),
    ]
    given = [(own, test) for value, own, test in narrowest_first if value]
    ranked = enumerate(given, start=int(scan and not (motor or is_open)))
    tests = (test(sa.func.coalesce(own, own) if rank else own) for rank, (own, test) in ranked)
    return alerts.select().where(*tests)


def by_id(db: sa.Connection, ids: Sequence[int]) -> list[StoredRow]:
    """Return these alerts whole, in the same order."""
    found = {row.id: row for row in db.execute(alerts.select().where(alerts.c.id.in_(ids)))}
    return [found[id] for id in ids]


def find_alerts(db: sa.Connection, query: RowQuery) -> list[AlertView]:
    """Return a query's alerts, the newest first."""
    return [alert_view(row) for row in db.execute(query.order_by(alerts.c.id.desc()))]


def find_events(db: sa.Connection, chosen: sa.ColumnElement[bool], limit: int) -> list[StreamEvent]:
    """Return the oldest of the chosen events, each with its alert."""
    rows = db.execute(events.select().where(chosen).order_by(events.c.id).limit(limit)).all()
    if not rows:
        return []
    own = alerts.select().where(alerts.c.id.in_({row.alert for row in rows}))
    found = {alert.id: alert for alert in find_alerts(db, own)}
    named = motors.names(db, motors.motors.c.id.in_({alert.motor for alert in found.values()}))
    names = {id: named.get(one.motor or "") or one.motor or one.subject for id, one in found.items()}
    return [
        StreamEvent(**row._asdict() | {"alert": found[row.alert]}, motor_name=names[row.alert])
        for row in rows
    ]
