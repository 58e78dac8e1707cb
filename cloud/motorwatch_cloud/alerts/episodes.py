"""How findings open, change and clear alerts. A motor has one open alert for each fault and place."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import IS_OPEN, OPEN, alerts, change, get
from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.store.bulk import upsert
from motorwatch_cloud.store.database import StoredRow, metadata
from motorwatch_core.data.times import DAY_S
from motorwatch_core.faults import FAULTS, SEVERITY_RANK
from motorwatch_core.finding import Evidence, Finding

REPAIR_S = DAY_S  # A confirmed fault that is still there this long after its closing was not mended.

# It holds the last finding of each episode, and its alert. Episodes with one fault and place share an alert.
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

_GOING_ON = sa.select(episodes.c.episode, episodes.c.motor, episodes.c.seen_at).where(
    # Unlike LIKE, a range uses the index in any collation.
    episodes.c.episode.between(sa.bindparam("kind"), sa.bindparam("beyond")),
    episodes.c.episode.like(sa.bindparam("start")),
    episodes.c.ended_at.is_(None),
)


def place_of(finding: Finding) -> str:
    """Return the point of the bearing at fault, wherever it was heard, or else the point of measurement.

    An empty place is unknown. It may be any, so such a finding shares the alert of its fault at any place.
    """
    bearing_point = (finding.component or "").rpartition("_bearing")[0]
    return bearing_point or finding.point or ""


def going_on(db: sa.Connection, kind: str) -> Sequence[StoredRow]:
    """Return the name, motor and `seen_at` of each episode that is named `kind/...` and has not ended."""
    beyond = kind[:-1] + chr(ord(kind[-1]) + 1)
    return db.execute(_GOING_ON, {"kind": kind, "beyond": beyond, "start": f"{kind}/%"}).all()


def motor_of(db: sa.Connection, episode: str) -> str | None:
    """Return the motor of an episode that is unique in the plant, such as a node's silence."""
    return db.scalars(sa.select(episodes.c.motor).where(episodes.c.episode == episode)).first()


def apply(db: sa.Connection, motor: str, finding: Finding, now: float) -> None:
    """Bring the motor's alerts in line with a finding. One that is not news changes nothing."""
    before = db.execute(episodes.select().filter_by(episode=finding.episode, motor=motor)).first()
    if before is not None and _recency(finding) <= _recency(before):
        return
    own = None if before is None else get(db, before.alert, lock=True)
    alert = _alert_for(db, motor, finding, own, now)
    last = {name: getattr(finding, name) for name in ("episode", "fault", "severity", "seen_at", "ended_at")}
    upsert(db, episodes, [last | {"motor": motor, "alert": alert.id, "place": place_of(finding)}])
    if own is not None and own.id != alert.id and own.state in OPEN:  # There, the episode has ended.
        _follow(db, own, replace(finding, ended_at=finding.seen_at), now)
    if alert.state in OPEN:
        _follow(db, alert, finding, now)


def end(db: sa.Connection, episode: str, now: float) -> None:
    """End an episode that goes by the clock, even if the clock was set back since."""
    for last in db.execute(episodes.select().filter_by(episode=episode, ended_at=None)).all():
        at = max(now, last.seen_at)
        ended = Finding(episode, last.fault, last.severity, 1, Evidence(""), at, at, at, at)
        apply(db, last.motor, ended, now)


def _recency(finding: Finding | StoredRow) -> tuple[float, bool, int, int]:
    """This orders the findings of an episode, also those that one timestamp gave."""
    time, ended = max(finding.seen_at, finding.ended_at or 0.0), finding.ended_at is not None
    return time, ended, SEVERITY_RANK[finding.severity], -list(FAULTS).index(finding.fault)


def _alert_for(
    db: sa.Connection, motor: str, finding: Finding, own: StoredRow | None, now: float
) -> StoredRow:
    """Return the alert that a finding belongs to, given that of its episode so far."""
    if own is not None and _stays_with(db, own, finding):
        return own
    place = place_of(finding)
    twins = [one for one in _open_alerts(db, motor, finding.fault) if _may_be_same(one.place, place)]
    if twins:
        return min(twins, key=lambda twin: (twin.place != place, twin.id))
    if own is not None and own.state in OPEN and len(_episodes_of(db, own.id)) == 1:
        return own  # It is renamed.
    opened = alerts.insert().values(
        motor=motor,
        fault=finding.fault,
        severity=finding.severity,
        state="active",
        started_at=finding.started_at,
        raised_at=finding.raised_at if own is None else finding.seen_at,
        **_observed(finding),
        **_located(finding),
    )
    alert = db.execute(opened.returning(alerts)).one()
    change(db, alert.id, "raised", Act(now), state="active")
    return alert


def _stays_with(db: sa.Connection, own: StoredRow, finding: Finding) -> bool:
    """An episode that moves takes its alert along, unless another episode is still at the old place."""
    if finding.ended_at is not None:
        return True
    if own.state not in OPEN:
        return own.state == "closed" and not _outlasts_closing(finding, own)
    others = (one.place for one in _episodes_of(db, own.id) if one.episode != finding.episode)
    return own.fault == finding.fault and (_may_be_same(own.place, place_of(finding)) or not any(others))


def _may_be_same(place: str, other: str) -> bool:
    return place == other or not place or not other


def _outlasts_closing(finding: Finding, closed: StoredRow) -> bool:
    worse = SEVERITY_RANK[finding.severity] > SEVERITY_RANK[closed.severity]
    return worse or (closed.verdict == "confirmed" and finding.seen_at >= closed.measured_at_close + REPAIR_S)


def _follow(db: sa.Connection, alert: StoredRow, finding: Finding, now: float) -> None:
    """Update an open alert. When it clears, it keeps the evidence of the fault."""
    severities = [episode.severity for episode in _episodes_of(db, alert.id)]
    if not severities:
        change(db, alert.id, "cleared", Act(now), state="cleared", ended_at=finding.ended_at)
        return
    severity = max(severities, key=SEVERITY_RANK.__getitem__)
    changes: dict[str, Any] = {"severity": severity}
    if finding.ended_at is None:
        leads, place = finding.severity == severity, place_of(finding)
        changes |= {"fault": finding.fault} | (_observed(finding) if leads else {})
        if leads if place == alert.place else _is_free(db, alert.motor, finding):
            changes |= _located(finding)
    # The fault and the place change in one statement, since either alone may be another alert's.
    db.execute(alerts.update().where(alerts.c.id == alert.id).values(changes))
    if changes.get("fault", alert.fault) != alert.fault:
        change(db, alert.id, "renamed", Act(now))
    if SEVERITY_RANK[severity] > SEVERITY_RANK[alert.severity]:
        change(db, alert.id, "escalated", Act(now), state="active")


def _is_free(db: sa.Connection, motor: str, finding: Finding) -> bool:
    """Say whether the finding has a known place, at which no alert of its fault is open."""
    return place_of(finding) not in ("", *(one.place for one in _open_alerts(db, motor, finding.fault)))


def _observed(finding: Finding) -> dict[str, Any]:
    evidence = msgspec.json.encode(finding.evidence).decode()
    return {"confidence": finding.confidence, "evidence": evidence, "seen_at": finding.seen_at}


def _located(finding: Finding) -> dict[str, str | None]:
    measured = {"point": finding.point or None, "axis": finding.axis or None}
    return measured | {"place": place_of(finding), "component": finding.component}


def _open_alerts(db: sa.Connection, motor: str, fault: str) -> Sequence[StoredRow]:
    query = alerts.select().filter_by(motor=motor, fault=fault).where(IS_OPEN)
    return db.execute(query.with_for_update()).all()


def _episodes_of(db: sa.Connection, alert_id: int) -> Sequence[StoredRow]:
    """Return those of an alert's episodes that have not ended."""
    return db.execute(episodes.select().filter_by(alert=alert_id, ended_at=None)).all()
