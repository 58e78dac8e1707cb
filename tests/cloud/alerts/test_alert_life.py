"""Any order of findings and of people's acts keeps the promises that docs/api.md makes of alerts."""

from collections import Counter
from dataclasses import replace

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from motorwatch_cloud.alerts import alerts, episodes, handling
from motorwatch_cloud.alerts.alerts import OPEN
from motorwatch_cloud.notifications import targets
from motorwatch_cloud.plant import motors
from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.store.database import ConflictError
from motorwatch_core.faults import SEVERITY_RANK
from motorwatch_core.finding import Evidence, Finding

TABLES = alerts.alerts, alerts.events, episodes.episodes, targets.queue
FAULTS = st.sampled_from(["bearing", "bearing_ball", "overheating"])
SEVERITIES = st.sampled_from(["warning", "critical"])
PAUSES_S = st.sampled_from([1, 3600, episodes.REPAIR_S])
POINTS = st.sampled_from([None, "drive_end", "non_drive_end"])
PICKS = st.integers(0, 5)
CALLS = {"raised", "escalated", "unshelved", "in_service"}


class AlertLife(RuleBasedStateMachine):
    def __init__(self, database):
        super().__init__()
        self.database, self.now, self.in_service = database, 1.0, True
        self.going_on, self.sent, self.alerts, self.events, self.queued = {}, [], {}, 0, 0
        with database.write() as db:
            for table in (*TABLES, motors.motors, targets.targets):
                db.execute(table.delete())
            motors.ensure(db, ["m"])
            db.execute(targets.targets.insert().values(name="t", url="", severity="warning", pages_url=""))

    def stored(self):
        with self.database.read() as db:
            return [db.execute(table.select().order_by(*table.primary_key)).all() for table in TABLES]

    def send(self, finding):
        self.sent.append(finding)
        with self.database.write() as db:
            episodes.apply(db, "m", finding, self.now)

    def act(self, pick, allowed, action, *arguments):
        alert = list(self.alerts.values())[-1 - pick % len(self.alerts)]
        try:
            with self.database.write() as db:
                action(db, alert.id, *arguments, Act(self.now, "fitter"))
        except ConflictError:
            assert alert.state not in allowed
        else:
            assert alert.state in allowed

    @rule(slot=st.integers(0, 2), fault=FAULTS, severity=SEVERITIES, point=POINTS, pause_s=PAUSES_S)
    def fault_is_found(self, slot, fault, severity, point, pause_s):
        self.now = now = self.now + pause_s
        new = Finding(f"e{now}", fault, severity, 1.0, Evidence("Bad."), now, now, now)
        before = self.going_on.get(slot, new)
        self.going_on[slot] = replace(before, fault=fault, severity=severity, point=point, seen_at=now)
        self.send(self.going_on[slot])
        if before is new:
            points = {row.point for row in self.stored()[0] if row.fault == fault and row.state in OPEN}
            assert point in points if point else points

    @precondition(lambda self: self.going_on)
    @rule(pick=PICKS)
    def fault_ends(self, pick):
        self.now += 1
        self.send(
            replace(self.going_on.pop(list(self.going_on)[pick % len(self.going_on)]), ended_at=self.now)
        )

    @precondition(lambda self: self.sent)
    @rule(pick=PICKS)
    def finding_comes_again(self, pick):
        before = self.stored()
        self.send(self.sent[pick % len(self.sent)])
        assert self.stored() == before

    @precondition(lambda self: self.alerts)
    @rule(pick=PICKS)
    def acknowledged(self, pick):
        self.act(pick, OPEN, handling.acknowledge)

    @precondition(lambda self: self.alerts)
    @rule(pick=PICKS, span_s=PAUSES_S)
    def shelved(self, pick, span_s):
        self.act(pick, OPEN, handling.shelve, self.now + span_s)

    @precondition(lambda self: self.alerts)
    @rule(pick=PICKS, verdict=st.sampled_from(["confirmed", "false_alarm"]))
    def closed(self, pick, verdict):
        self.act(pick, (*OPEN, "cleared"), handling.close, verdict)

    @rule(in_service=st.booleans())
    def service_changes(self, in_service):
        self.in_service = in_service
        with self.database.write() as db:
            handling.set_service(db, "m", in_service, Act(self.now, "fitter"))

    @rule(pause_s=PAUSES_S)
    def time_passes(self, pause_s):
        self.now += pause_s
        handling.expire_shelves(self.database, self.now)
        assert all(row.shelved_until is None or row.shelved_until > self.now for row in self.stored()[0])

    @invariant()
    def promises_hold(self):
        rows, events, episodes, queue = self.stored()
        news, by_id = events[self.events :], {row.id: row for row in rows}
        assert set(Counter((row.fault, row.point) for row in rows if row.state in OPEN).values()) <= {1}
        for row in rows:
            before, kinds = self.alerts.get(row.id), [event.kind for event in news if event.alert == row.id]
            own = [one for one in episodes if one.alert == row.id and one.ended_at is None]
            if row.state in OPEN:
                assert {one.fault for one in own} == {row.fault}
                assert row.severity == max((one.severity for one in own), key=SEVERITY_RANK.get)
            if row.state == "cleared":
                assert not own
                assert row.ended_at is not None
            if self.in_service:
                assert (row.state == "shelved") == (row.shelved_until is not None)
            else:
                assert row.state != "active"
            if before is None or before.state != row.state:
                assert kinds, "a change of state is in the history"
            if before and before.state == "closed":
                assert row == before
            if before and before.state == "cleared":
                assert row.state in ("cleared", "closed")
            if before and row.state in OPEN and SEVERITY_RANK[row.severity] > SEVERITY_RANK[before.severity]:
                assert row.state == ("active" if self.in_service else "shelved")
        for one in episodes:  # Only a person can leave a fault that goes on without an open alert.
            assert one.ended_at is not None or by_id[one.alert].state != "cleared"
        calls = [event.id for event in news if event.kind in CALLS and self.in_service]
        assert [row.event for row in queue[self.queued :]] == calls
        self.alerts, self.events, self.queued = by_id, len(events), len(queue)


def test_alerts_keep_their_promises_whatever_happens_in_whatever_order(database):
    quick = settings(
        max_examples=15,
        stateful_step_count=25,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # Shrinking takes minutes on a database.
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: AlertLife(database), settings=quick)
