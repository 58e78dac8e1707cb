"""What people do with alerts: acknowledge, shelve, close and comment, or take their motor out of service."""

from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.alerts import causes
from motorwatch_cloud.alerts.alerts import IS_OPEN, OPEN, Verdict, alerts, change, get
from motorwatch_cloud.alerts.comments import NORMAL_HERE
from motorwatch_cloud.alerts.cover import cover_of, details_of
from motorwatch_cloud.plant import interventions, motors
from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.plant.wider_limits import widened
from motorwatch_cloud.series import latest, meanings
from motorwatch_cloud.store.database import ConflictError, Database, StoredRow
from motorwatch_core.errors import InputError
from motorwatch_core.plant.motor import Nameplate

_UNSHELVED = sa.select(alerts.c.id).where(
    alerts.c.state == "shelved", alerts.c.shelved_until <= sa.bindparam("now")
)


def acknowledge(db: sa.Connection, alert_id: int, act: Act) -> None:
    """This takes a shelved alert off the shelf."""
    alert = _in_state(db, alert_id, OPEN)
    if alert.state == "shelved":
        change(db, alert_id, "unshelved", Act(act.time, act.actor))
    if alert.state != "acknowledged":
        change(db, alert_id, "acknowledged", act, state="acknowledged", covered=cover_of(alert))
    elif act.comment:
        change(db, alert_id, "commented", act)


def shelve(db: sa.Connection, alert_id: int, until: float, act: Act) -> None:
    alert = _in_state(db, alert_id, OPEN)
    change(db, alert_id, "shelved", act, state="shelved", shelved_until=until, covered=cover_of(alert))


def close(db: sa.Connection, alert_id: int, verdict: Verdict, act: Act, cause: str | None = None) -> None:
    alert = _in_state(db, alert_id, (*OPEN, "cleared"))
    _close(db, alert, verdict, act)
    name_cause(db, alert_id, cause, act)
    if alert.goes_on and alert.subject_kind == "motor":
        mended = verdict != "false_alarm"
        interventions.record(db, alert.motor, "repair" if mended else "dismissal", episode=alert.episode)


def name_cause(db: sa.Connection, alert_id: int, cause: str | None, act: Act) -> None:
    """Say what a confirmed alert really was, which may be known only once the machine has been opened."""
    if cause and get(db, alert_id).verdict != "confirmed":
        raise InputError("cause: only an alert with the verdict `confirmed` has a real cause")
    note(db, alert_id, "cause", Act(act.time, act.actor, cause and causes.in_words(cause)), cause=cause)


def accept_as_normal(db: sa.Connection, alert_id: int, act: Act) -> None:
    """Close an alert as a false alarm, set limits beyond its levels, and have its series learned anew."""
    alert = _in_state(db, alert_id, OPEN)
    if not can_be_normal(alert):
        raise ConflictError(
            f"Alert {alert_id} is not about a level. Close it instead: it comes back if it grows."
        )
    motor = motors.get(db, alert.motor)
    units = {one.meaning.channel: one.meaning.channel_unit for one in meanings.series_of(db, motor.id)}
    limits, told = widened(motor.limits, details_of(alert).passed, units)
    motors.patch(db, {motor.id: Nameplate(limits=limits)})
    interventions.record(db, motor.id, "acceptance", episode=alert.episode)
    comment = " ".join(filter(None, (act.comment, NORMAL_HERE, *told)))
    _close(db, alert, "false_alarm", Act(act.time, act.actor, comment))


def can_be_normal(alert: StoredRow) -> bool:
    """Say whether an alert is about a level, which a limit or a baseline could allow."""
    has_moved = alert.fault == "anomaly" and not msgspec.json.decode(alert.evidence).get("title")
    return alert.state in OPEN and (has_moved or bool(details_of(alert).passed))


def note(db: sa.Connection, alert_id: int, kind: str, act: Act, **changes: str | None) -> None:
    """Note a comment, an assignee, a work order or a cause. A closed alert takes them too."""
    alert = get(db, alert_id, lock=True)
    if not changes or any(getattr(alert, name) != value for name, value in changes.items()):
        change(db, alert_id, kind, act, **changes)


def set_service(db: sa.Connection, motor: str, in_service: bool, act: Act) -> None:
    """Out of service, a motor's alerts are shelved. Those that are still open at its return are active."""
    why = f"Taken out of service by {act.actor}" + (f": {act.comment}" if act.comment else ".")
    if in_service and motors.is_out_of_service(db, motor):
        interventions.record(db, motor, "repair")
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
        change(db, alert.id, kind, act, state="cleared", ended_at=max(alert.seen_at, alert.raised_at))
    db.execute(alerts.update().filter_by(motor=motor).values(goes_on=False))
    interventions.record(db, motor, "retirement")


def expire_shelves(database: Database, now: float) -> None:
    with database.read() as db:
        if db.scalar(_UNSHELVED, {"now": now}) is None:
            return
    with database.write() as db:
        for alert_id in db.scalars(_UNSHELVED, {"now": now}).all():
            change(db, alert_id, "unshelved", Act(now), state="active")


def _close(db: sa.Connection, alert: StoredRow, verdict: Verdict, act: Act) -> None:
    measured = max(alert.seen_at, min(latest.newest_time(db, alert.motor) or 0.0, act.time))
    closing = {"closed_at": act.time, "measured_at_close": measured, "comment": act.comment}
    closing["covered"] = cover_of(alert) if alert.goes_on else None
    change(db, alert.id, "closed", act, state="closed", verdict=verdict, **closing)


def _in_state(db: sa.Connection, alert_id: int, states: tuple[str, ...]) -> StoredRow:
    alert = get(db, alert_id, lock=True)
    if alert.state not in states:
        raise ConflictError(f"Alert {alert_id} is already {alert.state}.")
    return alert


def _open_on(db: sa.Connection, motor: str) -> Sequence[StoredRow]:
    return db.execute(alerts.select().where(alerts.c.motor == motor, IS_OPEN).with_for_update()).all()
