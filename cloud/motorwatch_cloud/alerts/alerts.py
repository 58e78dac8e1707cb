"""The tables of alerts and of their history. Findings change them in `episodes`, and people in `handling`."""

from typing import Literal

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.notifications import targets
from motorwatch_cloud.plant import motors
from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.store.database import NotFoundError, Serial, StoredRow, metadata

AlertState = Literal["active", "acknowledged", "shelved", "cleared", "closed"]
Verdict = Literal["confirmed", "false_alarm", "sensor_fault"]

OPEN = ("active", "acknowledged", "shelved")

alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("motor", sa.Text, nullable=False),
    sa.Column("fault", sa.Text, nullable=False),
    sa.Column("place", sa.Text, nullable=False, server_default=""),  # See `episodes.place_of`.
    sa.Column("point", sa.Text),
    sa.Column("axis", sa.Text),
    sa.Column("component", sa.Text),
    sa.Column("severity", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("confidence", sa.Double),
    sa.Column("evidence", sa.Text, nullable=False),
    # Measurement times.
    sa.Column("started_at", sa.Double, nullable=False),
    sa.Column("raised_at", sa.Double, nullable=False),
    sa.Column("seen_at", sa.Double, nullable=False),
    sa.Column("ended_at", sa.Double),
    sa.Column("measured_at_close", sa.Double),
    # Clock times.
    sa.Column("shelved_until", sa.Double),
    sa.Column("closed_at", sa.Double),
    sa.Column("verdict", sa.Text),
    sa.Column("comment", sa.Text),
    sa.Column("assignee", sa.Text),
    sa.Column("work_order", sa.Text),
    *(
        sa.Index(f"ix_alerts_{column}", column, "id")
        for column in ("motor", "state", "fault", "severity", "raised_at", "point")
    ),
)
IS_OPEN = sa.text(f"state IN {OPEN}")
sa.Index(
    "ix_alerts_open",
    alerts.c.motor,
    alerts.c.fault,
    alerts.c.place,
    unique=True,
    sqlite_where=IS_OPEN,
    postgresql_where=IS_OPEN,
)
# Each change of an alert is noted in its own transaction. Only one writes at a time, so ids are in
# the order of their commits, and a reader that goes by them misses none.
events = sa.Table(
    "alert_events",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("alert", sa.BigInteger, nullable=False, index=True),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("actor", sa.Text),
    sa.Column("comment", sa.Text),
)


def get(db: sa.Connection, alert_id: int, *, lock: bool = False) -> StoredRow:
    query = alerts.select().where(alerts.c.id == alert_id)
    row = db.execute(query.with_for_update() if lock else query).first()
    if row is None:
        raise NotFoundError(f"There is no alert {alert_id}.")
    return row


def change(db: sa.Connection, alert_id: int, kind: str, act: Act, **changes: object) -> None:
    """Whatever makes an alert active is notified, unless its motor is out of service."""
    calling = get(db, alert_id) if changes.get("state") == "active" else None
    if calling and motors.is_out_of_service(db, calling.motor):
        calling, changes["state"] = None, "shelved"
    if "state" in changes:
        changes.setdefault("shelved_until", None)
    if changes:
        db.execute(alerts.update().where(alerts.c.id == alert_id).values(changes))
    event = events.insert().values(alert=alert_id, kind=kind, **msgspec.structs.asdict(act))
    event_id = db.scalars(event.returning(events.c.id)).one()
    if calling:
        targets.enqueue(db, event_id, calling.severity)
