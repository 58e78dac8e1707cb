"""Alerts, and how findings open, change and clear them. What people do with them is in `handling`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.notifications import targets
from motorwatch_cloud.plant import motors
from motorwatch_cloud.store.bulk import upsert
from motorwatch_cloud.store.database import NotFoundError, Serial, metadata
from motorwatch_core.data.times import DAY_S
from motorwatch_core.faults import FAULTS, SEVERITY_RANK
from motorwatch_core.finding import Evidence, Finding

AlertState = Literal["active", "acknowledged", "shelved", "cleared", "closed"]
Verdict = Literal["confirmed", "false_alarm", "sensor_fault"]
Row = sa.Row[*tuple[Any, ...]]

OPEN = ("active", "acknowledged", "shelved")
REPAIR_S = DAY_S  # A confirmed fault that is still there this long after its closing was not mended.

alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("motor", sa.Text, nullable=False),
    sa.Column("fault", sa.Text, nullable=False),
    sa.Column("place", sa.Text, nullable=False, server_default=""),  # See `place_of`.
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
# The last finding of each episode, and its alert. Episodes with the same fault share an alert.
episodes = sa.Table(
    "episodes",
    metadata,
    sa.Column("episode", sa.Text, primary_key=True),
    sa.Column("motor", sa.Text, primary_key=True),
    sa.Column("alert", sa.BigInteger, nullable=False, index=True),
    sa.Column("fault", sa.Text, nullable=False),
    sa.Column("place", sa.Text, nullable=False, server_default=""),
    sa.Column("severity", sa.Text, nullable=False),
    sa.Column("seen_at", sa.Double, nullable=False),
    sa.Column("ended_at", sa.Double),
)
# Every change of an alert, written in the change's own transaction. Writers take turns, so ids are in the
# order of their commits, and a reader that goes by them misses none.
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

_GOING_ON = sa.select(episodes.c.episode, episodes.c.motor, episodes.c.seen_at).where(
    # Unlike LIKE, a range uses the index in any collation.
    episodes.c.episode.between(sa.bindparam("kind"), sa.bindparam("beyond")),
    episodes.c.episode.like(sa.bindparam("start")),
    episodes.c.ended_at.is_(None),
)


class Act(msgspec.Struct):
    """When something was done to an alert and, where a person did it, who and why."""

    time: float
    actor: str | None = None
    comment: str | None = None


def get(db: sa.Connection, alert_id: int, *, lock: bool = False) -> Row:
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


def going_on(db: sa.Connection, kind: str) -> Sequence[Row]:
    """The episodes named `kind/...` that have not ended: each one's name, motor and `seen_at`."""
    beyond = kind[:-1] + chr(ord(kind[-1]) + 1)
    return db.execute(_GOING_ON, {"kind": kind, "beyond": beyond, "start": f"{kind}/%"}).all()


def motor_of(db: sa.Connection, episode: str) -> str | None:
    """For an episode that is unique in the plant, such as a node's silence."""
    return db.scalars(sa.select(episodes.c.motor).where(episodes.c.episode == episode)).first()


def apply(db: sa.Connection, motor: str, finding: Finding, now: float) -> None:
    """Bring the motor's alerts in line with a finding. One that is not news changes nothing."""
    key = (episodes.c.episode == finding.episode) & (episodes.c.motor == motor)
    before = db.execute(episodes.select().where(key)).first()
    if before is not None and _recency(finding) <= _recency(before):
        return
    own = None if before is None else get(db, before.alert, lock=True)
    alert = _alert_for(db, motor, finding, own, now)
    last = {name: getattr(finding, name) for name in ("episode", "fault", "severity", "seen_at", "ended_at")}
    upsert(db, episodes, [last | {"motor": motor, "alert": alert.id}])
    if own is not None and own.id != alert.id and own.state in OPEN:  # There, the episode has ended.
        _follow(db, own, replace(finding, ended_at=finding.seen_at), now)
    if alert.state in OPEN:
        _follow(db, alert, finding, now)


def end(db: sa.Connection, episode: str, now: float) -> None:
    """End an episode that goes by the clock, even if the clock was set back since."""
    for last in db.execute(episodes.select().filter_by(episode=episode, ended_at=None)).all():
        at = max(now, last.seen_at)
        apply(
            db, last.motor, Finding(episode, last.fault, last.severity, 1, Evidence(""), at, at, at, at), now
        )


def _recency(finding: Finding | Row) -> tuple[float, bool, int, int]:
    """Orders the findings of an episode, also those that one timestamp gave."""
    time, ended = max(finding.seen_at, finding.ended_at or 0.0), finding.ended_at is not None
    return time, ended, SEVERITY_RANK[finding.severity], -list(FAULTS).index(finding.fault)


def _alert_for(db: sa.Connection, motor: str, finding: Finding, own: Row | None, now: float) -> Row:
    """The alert that a finding belongs to, given that of its episode so far."""
    if own is not None:
        unchanged = own.state in OPEN and own.fault == finding.fault
        stays_closed = own.state == "closed" and not _outlasts_closing(finding, own)
        if unchanged or stays_closed or finding.ended_at is not None:
            return own
    same_fault = alerts.select().where(alerts.c.motor == motor, alerts.c.fault == finding.fault, IS_OPEN)
    if twin := db.execute(same_fault.with_for_update()).first():
        return twin
    if own is not None and own.state in OPEN and len(_severities(db, own.id)) == 1:
        return own
    opened = alerts.insert().values(
        motor=motor,
        fault=finding.fault,
        severity=finding.severity,
        state="active",
        started_at=finding.started_at,
        raised_at=finding.raised_at if own is None else finding.seen_at,
        **_observed(finding),
    )
    alert = db.execute(opened.returning(alerts)).one()
    change(db, alert.id, "raised", Act(now), state="active")
    return alert


def _outlasts_closing(finding: Finding, closed: Row) -> bool:
    worse = SEVERITY_RANK[finding.severity] > SEVERITY_RANK[closed.severity]
    return worse or (closed.verdict == "confirmed" and finding.seen_at >= closed.measured_at_close + REPAIR_S)


def _follow(db: sa.Connection, alert: Row, finding: Finding, now: float) -> None:
    """Update an open alert. When it clears, it keeps the evidence of the fault."""
    severities = _severities(db, alert.id)
    if not severities:
        change(db, alert.id, "cleared", Act(now), state="cleared", ended_at=finding.ended_at)
        return
    severity = max(severities, key=SEVERITY_RANK.__getitem__)
    changes: dict[str, Any] = {"severity": severity}
    if finding.ended_at is None:
        if finding.fault != alert.fault:
            change(db, alert.id, "renamed", Act(now), fault=finding.fault)
        if finding.severity == severity:
            changes |= _observed(finding)
    db.execute(alerts.update().where(alerts.c.id == alert.id).values(changes))
    if SEVERITY_RANK[severity] > SEVERITY_RANK[alert.severity]:
        change(db, alert.id, "escalated", Act(now), state="active")


def _observed(finding: Finding) -> dict[str, Any]:
    evidence = msgspec.json.encode(finding.evidence).decode()
    return {"confidence": finding.confidence, "evidence": evidence, "seen_at": finding.seen_at}


def _severities(db: sa.Connection, alert_id: int) -> list[Any]:
    """One for each episode of the alert that has not ended."""
    going_on = (episodes.c.alert == alert_id) & episodes.c.ended_at.is_(None)
    return list(db.scalars(sa.select(episodes.c.severity).where(going_on)))
