"""How one alert follows its finding, from its raising to its end. Each change is noted in its history."""

from collections.abc import Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.alerts import imports, search_text
from motorwatch_cloud.alerts.alerts import OPEN, SubjectKind, add_event, alerts, change, get, keep_remarks
from motorwatch_cloud.alerts.cover import Details, covers, details_of, narrowed
from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.plant.motors import is_out_of_service
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.data.times import is_set
from motorwatch_core.faults import SEVERITY_RANK
from motorwatch_core.finding import Finding

Subject = tuple[SubjectKind, str, str]  # These are its kind, its id and its motor.


def raise_alert(
    db: sa.Connection, subject: Subject, finding: Finding, earlier: Sequence[StoredRow], now: float
) -> StoredRow:
    """`earlier` are the alerts to which the finding is news."""
    id = _insert(db, subject, finding, earlier, {"state": "active", "goes_on": True})
    after = f"It goes beyond alert {earlier[-1].id}." if earlier else ""
    imported = subject[0] == "motor" and imports.is_imported(db, finding, now)
    act = Act(now, comment=f"{finding.note} {after}".strip() or None)
    change(db, id, "raised", act, imported, state="active")
    if imported:
        imports.mark(db, id, now)
    return get(db, id)


def carry_on(
    db: sa.Connection, subject: Subject, finding: Finding, cleared: StoredRow, now: float
) -> StoredRow:
    """Give what is left of a cleared fault an alert, under the word that a person gave on that one."""
    word = {
        "state": cleared.state,
        "shelved_until": cleared.shelved_until,
        "covered": narrowed(cleared, finding),
    }
    id = _insert(db, subject, finding, [cleared], word | {"goes_on": True})
    add_event(
        db, id, "raised", Act(now, comment=f"It is what is left of alert {cleared.id}."), notified=False
    )
    return get(db, id)


def record_past(db: sa.Connection, subject: Subject, finding: Finding, now: float) -> None:
    """Tell of a fault that came and went before the store heard of it."""
    id = _insert(db, subject, finding, [], {"state": "cleared", "ended_at": finding.ended_at})
    add_event(db, id, "raised", Act(now), notified=not imports.is_imported(db, finding, now))
    add_event(db, id, "cleared", Act(now), notified=False)


def _insert(
    db: sa.Connection, subject: Subject, finding: Finding, earlier: Sequence[StoredRow], more: dict[str, Any]
) -> int:
    repairs = [alert.measured_at_close for alert in earlier if alert.verdict == "confirmed"]
    raised_at = finding.seen_at if earlier else finding.raised_at
    row = (
        dict(zip(("subject_kind", "subject", "motor"), subject, strict=True))
        | _shown(subject[0], subject[1], finding)
        | more
    )
    row |= {"started_at": min(max([finding.started_at, *repairs]), raised_at), "raised_at": raised_at}
    for alert in earlier:
        if alert.state in OPEN:
            row |= {"assignee": alert.assignee, "work_order": alert.work_order}
    id = int(db.scalars(alerts.insert().values(row).returning(alerts.c.id)).one())
    if "assignee" in row:
        keep_remarks(db, [id])
    return id


def is_news(alert: StoredRow, finding: Finding) -> bool:
    """Say whether people must be told of what has become of an open alert."""
    return not covers(alert, finding) if alert.covered else _rise(alert, finding) > 0


def needs_its_own(alert: StoredRow, finding: Finding) -> bool:
    """The fault that a person has shelved is not turned into another."""
    return bool(alert.state == "shelved" and alert.covered and finding.fault != alert.fault)


def update(db: sa.Connection, alert: StoredRow, finding: Finding, now: float) -> StoredRow:
    changes = _shown(alert.subject_kind, alert.subject, finding) | {"covered": narrowed(alert, finding)}
    redated = finding.seen_at < alert.raised_at or is_set(finding.started_at) != is_set(alert.started_at)
    if redated:  # A node's clock was corrected.
        changes |= {"started_at": finding.started_at, "raised_at": finding.raised_at}
    if not _write(db, alert, changes):
        return alert
    if rejudged := finding.note not in ("", details_of(alert).note):
        change(db, alert.id, "rejudged", Act(now, comment=finding.note))
    rise, news = _rise(alert, finding), is_news(alert, finding)
    happened = {"eased": rise < 0, "renamed": finding.fault != alert.fault, "escalated": rise > 0}
    happened["worsened"] = news and not (happened["renamed"] or happened["escalated"])
    kinds = [kind for kind, did in happened.items() if did]
    if news:  # Only the last of its changes is notified.
        *kinds, last = kinds
    for kind in kinds:
        change(db, alert.id, kind, Act(now))
    untold_since = imports.untold_since(db, alert)
    coming_since = None if rejudged else untold_since  # Other settings bring no further data.
    imported = untold_since is not None and imports.is_imported(db, finding, now, coming_since)
    if news:
        change(db, alert.id, last, Act(now), imported, state="active")
    if untold_since is not None and not imported and finding.seen_at > alert.seen_at:
        add_event(db, alert.id, "continued", Act(now), notified=alert.state == "active" and not news)
    return get(db, alert.id)


def move(db: sa.Connection, alert: StoredRow, motor: str, now: float) -> StoredRow:
    """A node's alert goes with it to another motor, and is held there if that is out of service."""
    was_held, held = alert.state == "shelved" and alert.shelved_until is None, is_out_of_service(db, motor)
    _write(db, alert, {"motor": motor})
    state = {} if held == was_held else {"state": "shelved" if held else "active"}
    change(db, alert.id, "moved", Act(now, comment=f"From motor {alert.motor} to {motor}."), **state)
    return get(db, alert.id)


def keep_closed(db: sa.Connection, closed: StoredRow, finding: Finding) -> StoredRow:
    """Note the finding that goes on. A closed alert keeps the evidence that it was closed on."""
    changed = _write(db, closed, {"episode": finding.episode, "covered": narrowed(closed, finding)})
    return get(db, closed.id) if changed else closed


def end(db: sa.Connection, alert: StoredRow, finding: Finding | None, why: str, now: float) -> None:
    """Without a finding, all that is known is that it no longer goes on."""
    ended_at = finding.ended_at if finding and finding.ended_at is not None else alert.seen_at
    changes: dict[str, Any] = {"goes_on": False, "ended_at": max(ended_at, alert.raised_at)}
    if alert.state not in OPEN:
        _write(db, alert, changes)
        return
    if finding and finding.fault == alert.fault and finding.seen_at >= alert.raised_at:
        changes |= _shown(alert.subject_kind, alert.subject, finding)
    change(db, alert.id, "cleared", Act(now, comment=why or None), state="cleared", **changes)


def extend(db: sa.Connection, cleared: StoredRow, finding: Finding, now: float) -> None:
    """A backlog may bring more of a fault that is over."""
    if cleared.state == "cleared" and not finding.note and (finding.ended_at or 0) > cleared.ended_at:
        shown = _shown(cleared.subject_kind, cleared.subject, finding)
        _write(db, cleared, shown | {"ended_at": finding.ended_at})
        if _rise(cleared, finding) > 0:
            add_event(
                db, cleared.id, "escalated", Act(now), notified=not imports.is_imported(db, finding, now)
            )


def _rise(alert: StoredRow, finding: Finding) -> int:
    return SEVERITY_RANK[finding.severity] - SEVERITY_RANK[alert.severity]


def _shown(kind: SubjectKind, subject: str, finding: Finding) -> dict[str, Any]:
    names = "episode", "fault", "place", "component", "severity", "confidence", "seen_at"
    trend = finding.evidence.trend
    shown = {name: getattr(finding, name) for name in names} | {
        "point": finding.point or None,
        "axis": finding.axis or None,
        "evidence": msgspec.json.encode(finding.evidence).decode(),
        "details": msgspec.json.encode(Details(finding.sizes, finding.passed, finding.note)).decode(),
        "act_by": trend.act_by if trend else None,
    }
    return shown | {"search_text": search_text.of(shown | {"subject_kind": kind, "subject": subject})}


def _write(db: sa.Connection, alert: StoredRow, values: dict[str, Any]) -> bool:
    """Say whether any of them was new."""
    changes = {name: value for name, value in values.items() if value != getattr(alert, name)}
    if changes:
        db.execute(alerts.update().where(alerts.c.id == alert.id).values(changes))
    return bool(changes)
