"""Makes a subject's alerts match all that is wrong with it now, so any disagreement heals at the next word.

A subject has one open alert for each fault and place. A finding has none only while a closed alert covers it.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self

import sqlalchemy as sa

from motorwatch_cloud.alerts import following
from motorwatch_cloud.alerts.alerts import GOES_ON, OPEN, SubjectKind, alerts, get
from motorwatch_cloud.alerts.cover import covers, details_of, is_larger, is_no_other_fault
from motorwatch_cloud.plant import interventions, settings
from motorwatch_cloud.store.bulk import among, select_among
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.faults import SEVERITY_RANK
from motorwatch_core.finding import Finding
from motorwatch_core.protocol.batch import MotorReport

_GOING_ON = sa.select(alerts.c.id, alerts.c.subject_kind, alerts.c.subject).where(
    GOES_ON, among(alerts.c.subject)
)


class Statement(NamedTuple):
    """This is all that is wrong with one subject. `MotorReport` explains the fields from `findings` on."""

    kind: SubjectKind
    subject: str
    motor: str  # It is empty if the subject is on no one motor.
    findings: Sequence[Finding]
    ended: Sequence[Finding] = ()
    partial: bool = False
    revision: str | None = None

    @classmethod
    def of_motor(cls, report: MotorReport) -> Self:
        motor = report.motor
        return cls("motor", motor, motor, report.findings, report.ended, report.partial, report.revision)


def reconcile(db: sa.Connection, statements: Sequence[Statement], now: float) -> None:
    """Saying the same again changes nothing."""
    going_on = defaultdict(list)
    for alert, kind, subject in select_among(db, _GOING_ON, {one.subject for one in statements}):
        going_on[kind, subject].append(alert)
    for statement in statements:
        own = going_on[statement.kind, statement.subject]
        if own or statement.findings or statement.ended:
            own[:] = _Reconciliation(db, statement, own, now).run()


class _Reconciliation:
    def __init__(self, db: sa.Connection, statement: Statement, going_on: Sequence[int], now: float) -> None:
        self._db, self._statement, self._now = db, statement, now
        self._alerts = {id: get(db, id, lock=True) for id in sorted(going_on)}  # Those whose finding goes on.
        self._cleared: list[StoredRow] = []  # These were open, and are kept as they were then.
        self._relapsed: list[str] = []  # These episodes were closed as mended, and have a new alert.
        self._subject = statement.kind, statement.subject, statement.motor

    def run(self) -> list[int]:
        """Return the alerts that go on afterwards."""
        for alert in list(self._alerts.values()):
            if alert.state in OPEN and alert.motor != self._statement.motor:
                self._keep(following.move(self._db, alert, self._statement.motor, self._now))
        for at, finding in enumerate(self._statement.ended):
            self._take_ended(finding, [*self._statement.ended[at + 1 :], *self._statement.findings])
        findings = list({(one.fault, one.place): one for one in self._statement.findings}.values())
        matched = self._match(findings)
        for alert in list(self._alerts.values()):
            if alert.state not in OPEN:
                self._follow_closed(alert, findings, may_end=not self._statement.partial)
            elif alert.id not in matched.values() and not self._statement.partial:
                self._end(alert, None)
        for at, finding in enumerate(findings):
            self._show(finding, self._alerts[matched[at]] if at in matched else None)
        for episode in self._relapsed:  # Any earlier, the new revision would hold back the rest of the news.
            interventions.record(self._db, self._statement.motor, "relapse", episode)
        return list(self._alerts)

    def _match(self, findings: Sequence[Finding]) -> dict[int, int]:
        """Return the open alert of each finding that has one, by its index. Fault and place count first."""
        free, matched = [alert for alert in self._alerts.values() if alert.state in OPEN], {}
        for by in (("fault", "place"), ("episode",)):
            for at, finding in enumerate(findings):
                alike = (
                    one for one in free if all(getattr(one, name) == getattr(finding, name) for name in by)
                )
                if at not in matched and (alert := next(alike, None)):
                    matched[at] = alert.id
                    free.remove(alert)
        return matched

    def _show(self, finding: Finding, alert: StoredRow | None) -> None:
        """Update a finding's open alert, or raise one unless it is no news."""
        if alert and not following.is_news(alert, finding):
            self._keep(following.update(self._db, alert, finding, self._now))
        elif (not alert and self._is_known(finding)) or self._is_outdated():
            return
        elif alert and not following.needs_its_own(alert, finding):
            self._keep(following.update(self._db, alert, finding, self._now))
        elif not alert and (cleared := self._left_by(finding)):
            self._keep(following.carry_on(self._db, self._subject, finding, cleared, self._now))
        else:
            earlier = self._closed_on(finding)
            if self._statement.kind == "motor" and any(one.verdict != "false_alarm" for one in earlier):
                self._relapsed.append(finding.episode)
            if alert:
                self._end(alert, None, "Another fault has taken its place, with an alert of its own.")
                earlier.append(alert)
            self._keep(following.raise_alert(self._db, self._subject, finding, earlier, self._now))

    def _take_ended(self, finding: Finding, later: Sequence[Finding]) -> None:
        """What it came to since it was last reported is told first, unless the settings ended it."""
        own = [alert for alert in self._alerts.values() if alert.episode == finding.episode]
        if not own and (past := self._last_alert_of(finding)):
            following.extend(self._db, past, finding, self._now)
            return
        if not finding.note and all(finding.seen_at > alert.seen_at for alert in own):
            self._show_ended(finding, next((alert for alert in own if alert.state in OPEN), None))
        left = [one for one in later if one.started_at <= (finding.ended_at or 0)]
        for alert in [self._alerts[one.id] for one in own]:
            if alert.state in OPEN:
                self._cleared.append(alert)
            if alert.state in OPEN or not self._follow_closed(alert, left, may_end=False):
                self._end(alert, finding, finding.note)

    def _show_ended(self, finding: Finding, alert: StoredRow | None) -> None:
        alike = (
            one for one in self._alerts.values() if (one.fault, one.place) == (finding.fault, finding.place)
        )
        twin = next((one for one in alike if one.state in OPEN and one is not alert), None)
        if alert and not twin:
            self._keep(following.update(self._db, alert, finding, self._now))
        elif not alert and not self._is_known(finding) and not (twin and _shows_as_much(twin, finding)):
            following.record_past(self._db, self._subject, finding, self._now)

    def _follow_closed(self, alert: StoredRow, findings: Sequence[Finding], may_end: bool) -> bool:
        """Say whether the trouble that an alert was closed on goes on, so that the word on it still holds."""
        same = [one for one in findings if _is_same_trouble(one, alert)]
        if same:
            finding = max(same, key=lambda one: one.episode == alert.episode)
            self._keep(following.keep_closed(self._db, alert, finding))
        elif may_end:
            self._end(alert, None)
        return bool(same)

    def _closed_on(self, finding: Finding) -> list[StoredRow]:
        return [
            one for one in self._alerts.values() if one.state == "closed" and _is_same_trouble(finding, one)
        ]

    def _is_known(self, finding: Finding) -> bool:
        """Say whether a closed alert covers it, or its report has come again after one that ended it."""
        if any(covers(closed, finding) for closed in self._closed_on(finding)):
            return True
        last = self._last_alert_of(finding) if finding.ended_at is None else None
        return bool(last and not last.goes_on and (last.ended_at or 0) > finding.seen_at)

    def _left_by(self, finding: Finding) -> StoredRow | None:
        """Return an alert that has just cleared, and whose word covers this vaguer finding."""
        vaguer = (
            one for one in self._cleared if one.fault != finding.fault and _is_same_trouble(finding, one)
        )
        return next(
            (one for one in vaguer if covers(one, finding) and finding.started_at <= one.seen_at), None
        )

    def _end(self, alert: StoredRow, finding: Finding | None, why: str = "") -> None:
        following.end(self._db, self._alerts.pop(alert.id), finding, why, self._now)

    def _keep(self, alert: StoredRow) -> None:
        self._alerts[alert.id] = alert

    def _is_outdated(self) -> bool:
        """News that was judged by earlier settings waits for the report that their change brings."""
        revision = self._statement.revision
        return revision is not None and revision != settings.revision_of(self._db, self._statement.motor)

    def _last_alert_of(self, finding: Finding) -> StoredRow | None:
        own = alerts.select().filter_by(episode=finding.episode, subject=self._statement.subject)
        found = [one for one in self._db.execute(own) if one.subject_kind == self._statement.kind]
        return max(found, key=lambda alert: alert.id, default=None)


def _is_same_trouble(finding: Finding, alert: StoredRow) -> bool:
    """Say whether a finding is what an alert shows, perhaps under another name."""
    if finding.episode == alert.episode or (finding.fault, finding.place) == (alert.fault, alert.place):
        return True
    if sizes := details_of(alert).sizes:
        return not sizes.keys().isdisjoint(finding.sizes)
    vaguer = finding.fault != alert.fault and is_no_other_fault(finding.fault, alert.fault)
    return vaguer and alert.point in (None, finding.point)


def _shows_as_much(alert: StoredRow, finding: Finding) -> bool:
    sizes = {name: size.now for name, size in details_of(alert).sizes.items()}
    is_graver = SEVERITY_RANK[finding.severity] > SEVERITY_RANK[alert.severity]
    return not is_graver and not is_larger(finding.sizes, sizes)
