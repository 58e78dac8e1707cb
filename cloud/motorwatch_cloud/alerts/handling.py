"""What people do with alerts: acknowledge, shelve, close and comment, or take their motor out of service."""

from collections.abc import Sequence

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import IS_OPEN, OPEN, Verdict, alerts, change, get
from motorwatch_cloud.plant import motors
from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.series import latest
from motorwatch_cloud.store.database import ConflictError, Database, StoredRow

_UNSHELVED = sa.select(alerts.c.id).where(
    alerts.c.state == "shelved", alerts.c.shelved_until <= sa.bindparam("now")
)


def acknowledge(db: sa.Connection, alert_id: int, act: Act) -> None:
    if _in_state(db, alert_id, OPEN).state != "acknowledged":
        change(db, alert_id, "acknowledged", act, state="acknowledged")


def shelve(db: sa.Connection, alert_id: int, until: float, act: Act) -> None:
    _in_state(db, alert_id, OPEN)
    change(db, alert_id, "shelved", act, state="shelved", shelved_until=until)


def close(db: sa.Connection, alert_id: int, verdict: Verdict, act: Act) -> None:
    alert = _in_state(db, alert_id, (*OPEN, "cleared"))
    measured = max(alert.seen_at, latest.newest_time(db, alert.motor) or 0.0)
    closing = {"closed_at": act.time, "measured_at_close": measured, "comment": act.comment}
    change(db, alert_id, "closed", act, state="closed", verdict=verdict, **closing)


def note(db: sa.Connection, alert_id: int, kind: str, act: Act, **changes: str | None) -> None:
    """Note a comment, an assignee or a work order. A closed alert takes them too."""
    alert = get(db, alert_id, lock=True)
    if not changes or any(getattr(alert, name) != value for name, value in changes.items()):
        change(db, alert_id, kind, act, **changes)


def set_service(db: sa.Connection, motor: str, in_service: bool, act: Act) -> None:
    """Out of service, a motor's alerts are shelved. Those that are still open at its return are active."""
    why = f"Taken out of service by {act.actor}" + (f": {act.comment}" if act.comment else ".")
    motors.set_out_of_service(db, motor, None if in_service else why)
    for alert in _open_on(db, motor):
        held = alert.state == "shelved" and alert.shelved_until is None
        if in_service and held:
            change(db, alert.id, "in_service", act, state="active")
        elif not in_service and not held:
            change(db, alert.id, "out_of_service", act, state="shelved")


def clear_all(db: sa.Connection, motor: str, kind: str, act: Act) -> None:
    """Clear the alerts of a motor that will not be heard again. A fault that returns is a new alert."""
    for alert in _open_on(db, motor):
        change(db, alert.id, kind, act, state="cleared", ended_at=alert.seen_at)


def expire_shelves(database: Database, now: float) -> None:
    with database.read() as db:
        if db.scalar(_UNSHELVED, {"now": now}) is None:
            return
    with database.write() as db:
        for alert_id in db.scalars(_UNSHELVED, {"now": now}).all():
            change(db, alert_id, "unshelved", Act(now), state="active")


def _in_state(db: sa.Connection, alert_id: int, states: tuple[str, ...]) -> StoredRow:
    alert = get(db, alert_id, lock=True)
    if alert.state not in states:
        raise ConflictError(f"Alert {alert_id} is already {alert.state}.")
    return alert


def _open_on(db: sa.Connection, motor: str) -> Sequence[StoredRow]:
    return db.execute(alerts.select().where(alerts.c.motor == motor, IS_OPEN).with_for_update()).all()
