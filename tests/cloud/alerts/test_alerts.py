import pytest

from motorwatch_cloud.alerts import alerts, handling
from motorwatch_cloud.plant.acts import Act
from motorwatch_core.data.columns import in_columns
from motorwatch_core.data.measurement import Reading
from motorwatch_core.finding import Condition, Evidence, Figure, Finding
from motorwatch_core.protocol.batch import Batch, MotorReport, NodeReport

DAY = 24 * 3600


def finding(seen_at, fault="bearing", severity="warning", episode="a", ended=False):
    evidence = Evidence(f"as of {seen_at}", (Figure("peak", 9.0, "dB", limit=6.0),))
    return Finding(episode, fault, severity, 0.9, evidence, 5, 10, seen_at, seen_at if ended else None)


@pytest.fixture
def report(sink, database):
    """Commits findings, and returns each alert's fault, severity and state."""

    def commit(*findings):
        sink.commit(Batch(motors=[MotorReport("m", Condition("fault"), list(findings))]))
        with database.read() as db:
            rows = db.execute(alerts.alerts.select().order_by("id"))
            return [(row.fault, row.severity, row.state) for row in rows]

    return commit


def close(database, verdict):
    with database.write() as db:
        handling.close(db, 1, verdict, Act(0))


def test_an_alert_is_renamed_in_place_and_then_clears(report):
    assert report(finding(10)) == [("bearing", "warning", "active")]
    assert report(finding(10, "bearing_ball")) == [("bearing_ball", "warning", "active")]
    assert report(finding(30, "bearing_ball", ended=True)) == [("bearing_ball", "warning", "cleared")]


def test_repeated_and_older_findings_change_nothing(report, database):
    course = [finding(10), finding(20, severity="critical"), finding(30, severity="critical", ended=True)]
    assert report(*course) == report(*course, *reversed(course)) == [("bearing", "critical", "cleared")]
    with database.read() as db:
        kinds = [event.kind for event in db.execute(alerts.events.select().order_by("id"))]
    assert kinds == ["raised", "escalated", "cleared"]


def test_episodes_with_one_fault_share_an_alert_until_the_last_ends(report):
    assert report(finding(10), finding(11, episode="b")) == [("bearing", "warning", "active")]
    assert report(finding(20, ended=True)) == [("bearing", "warning", "active")]
    assert report(finding(21, episode="b", ended=True)) == [("bearing", "warning", "cleared")]


def test_a_rename_to_an_open_fault_joins_its_alert(report):
    report(finding(10, "bearing_ball"), finding(10, episode="b"))
    after = report(finding(20, "bearing_ball", "critical", episode="b"))
    assert after == [("bearing_ball", "critical", "active"), ("bearing", "warning", "cleared")]


def test_a_fault_that_returns_after_closing_is_a_second_alert(report, database):
    report(finding(10))
    close(database, "confirmed")
    after = report(finding(20, ended=True), finding(30, episode="b"))
    assert [state for *_, state in after] == ["closed", "active"]


def test_a_false_alarm_stays_closed_unless_it_gets_worse(report, database):
    report(finding(10))
    close(database, "false_alarm")
    assert len(report(finding(9 * DAY))) == 1
    assert report(finding(10 * DAY, severity="critical"))[1] == ("bearing", "critical", "active")


def test_a_confirmed_fault_alerts_again_a_day_of_measurements_after_closing(report, database, sink):
    report(finding(10))
    sink.commit(
        Batch([NodeReport("m", "m", "drive_end", in_columns([Reading("m", 5 * DAY, {"vibration": 9})]))])
    )
    close(database, "confirmed")
    assert len(report(finding(5.9 * DAY))) == 1
    assert len(report(finding(6 * DAY), finding(7 * DAY))) == 2


def test_an_engineer_acknowledges_shelves_and_closes(report, api, database, clock):
    report(finding(10))
    (alert,) = api.get("/alerts?motor=m&state=active&fault=bearing").json()["items"]
    assert alert["raised_at"] == "1970-01-01T00:00:10Z"
    assert alert["evidence"]["figures"][0]["limit"] == 6.0
    assert alert["advice"]
    assert api.get("/alerts?from=1970-01-01T00:00:11Z").json() == {"items": [], "next": None}

    assert api.post("/alerts/1/acknowledge").json()["state"] == "acknowledged"
    assert report(finding(15))[0][2] == "acknowledged"
    assert report(finding(20, severity="critical"))[0][2] == "active"
    assert api.post("/alerts/1/shelve", json={"hours": 1, "reason": "Part ordered"}).json()["shelved_until"]
    handling.expire_shelves(database, clock.now + 3599)
    assert report()[0][2] == "shelved"
    handling.expire_shelves(database, clock.now + 3600)
    assert report()[0][2] == "active"

    closed = api.post("/alerts/1/close", json={"verdict": "confirmed", "comment": "Pitted"}).json()
    assert closed["state"] == "closed"
    assert closed["verdict"] == "confirmed"
    assert closed["comment"] == "Pitted"
    assert api.post("/alerts/1/acknowledge").status_code == 409
    assert api.get("/alerts/1/events").json()["items"][-1]["actor"] == "admin"


def test_who_assigned_and_commented_is_kept(report, api):
    report(finding(10))
    api.patch("/alerts/1", json={"assignee": "Night shift", "work_order": 4711})
    api.post("/alerts/1/comments", json={"comment": "Greased"})
    alert = api.patch("/alerts/1", json={"assignee": None, "work_order": "4711"}).json()
    assert alert["assignee"] is None
    assert alert["work_order"] == "4711"
    assert alert["state"] == "active"
    assert [
        (e["kind"], e["actor"], e["comment"]) for e in api.get("/alerts/1/events").json()["items"][1:]
    ] == [
        ("assignee", "admin", "Night shift"),
        ("work_order", "admin", "4711"),
        ("commented", "admin", "Greased"),
        ("assignee", "admin", None),
    ]
