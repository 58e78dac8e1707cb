"""The order, filters, search and counts of the list of alerts, and the actions on many."""

import csv
import io

import pytest
from tests.cloud.plant import HOUR, NOW, alarm
from tests.running import bearer

from motorwatch_cloud.alerts.handling import expire_shelves
from motorwatch_cloud.alerts.reconciling import Statement, reconcile
from motorwatch_core.data.times import DAY_S, iso
from motorwatch_core.finding import Evidence, Finding, Trend
from motorwatch_core.limits import MAX_ALERTS_AT_ONCE

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def listed(api, **filters):
    """Return the subjects of all pages, which are short so that each test also tries the cursor."""
    found, cursor = [], ""
    while cursor is not None:
        page = api.get("/alerts", params={"limit": 3, "cursor": cursor, **filters}).raise_for_status().json()
        found, cursor = found + [alert["subject"] for alert in page["items"]], page["next"]
    return found


def due_in(days):
    return Trend("rising", 1, act_by=NOW + days * DAY_S)


def lose_site(database):
    lost = Finding("lost", "node_offline", "warning", None, Evidence("Nothing comes."), NOW, NOW, NOW)
    with database.write() as db:
        reconcile(db, [Statement("site", "north", "", [lost])], NOW)


def test_alerts_and_motors_are_ordered_by_urgency_and_consequence(api, sink):
    cases = {
        "critical-high": ("critical", None, "high"),
        "critical-this-week": ("critical", due_in(6), "low"),
        "critical-low": ("critical", None, "low"),
        "critical-next-month": ("critical", due_in(30), "high"),
        "overdue": ("warning", due_in(-1), "low"),
        "this-week": ("warning", due_in(6), "normal"),
        "high": ("warning", None, "high"),
        "next-month": ("warning", due_in(30), None),
        "next-year": ("warning", due_in(300), "normal"),
        "no-date": ("warning", None, None),
        "acknowledged": ("warning", due_in(20), None),
        "low": ("warning", None, "low"),
        "shelved": ("critical", due_in(0), "high"),
        "cleared": ("critical", None, "high"),
    }
    for motor, (severity, trend, criticality) in sorted(cases.items()):
        api.put(f"/motors/{motor}", json={"criticality": criticality})
        alarm(sink, motor, severity=severity, trend=trend, ended=motor == "cleared")
    api.post("/alerts/1/acknowledge")
    api.post(f"/alerts/{sorted(cases).index('shelved') + 1}/shelve")
    assert listed(api, order="urgency") == list(cases)[:-1]
    sheet = api.get("/alerts?order=urgency&format=csv").content.decode("utf-8-sig")
    assert [row["motor"] for row in csv.DictReader(io.StringIO(sheet))] == list(cases)[:-1]
    assert [one["motor"]["id"] for one in api.get("/plant").json()["motors"]] == list(cases)
    assert listed(api) == sorted(cases, reverse=True)


def test_filters_and_searches_combine_and_never_hide_a_lost_site(api, sink, database):
    for motor, name, area, criticality in [
        ("p-1", "Kühlpumpe 1", "Mill/Line 2", "high"),
        ("p-2", "Kühlpumpe 2", "mill ", None),
        ("f-1", "Вентилятор", "Miller", "high"),
    ]:
        api.put(f"/motors/{motor}", json={"name": name, "area": area, "criticality": criticality})
        alarm(sink, motor, *(("bearing_ball", "critical") if motor == "f-1" else ()))
    alarm(sink, "bare", ended=True)
    lose_site(database)
    ann = bearer(api.post("/tokens", json={"name": "ann", "role": "operator"}).json()["token"])
    api.patch("/alerts/1", json={"assignee": "Jürgen"})
    api.patch("/alerts/1", json={"assignee": "admin", "work_order": "WO_4711"})
    api.patch("/alerts/2", json={"assignee": "ann"})
    api.post(
        "/alerts/4/comments",
        json={"comment": "Straße gesperrt, 100% sicher. İki \u0131s\u0131, l\u2019été, पंप"},
    )
    for filters, wanted in [
        ({"area": "MILL"}, ["north", "p-2", "p-1"]),
        ({"area": "Mill / Line 2"}, ["north", "p-1"]),
        ({"area": "Mill", "criticality": "normal", "fault": "overheating"}, ["p-2"]),
        ({"criticality": "high", "severity": "critical"}, ["f-1"]),
        ({"mine": True}, ["p-1"]),
        ({"assignee": "ann"}, ["p-2"]),
        ({"unassigned": True, "state": "open"}, ["north", "f-1"]),
        ({"q": "KÜHLPUMPE"}, ["p-2", "p-1"]),
        ({"q": "вентилятор BEARING"}, ["f-1"]),
        ({"q": '"line hot" wo_47,'}, ["p-1"]),
        ({"q": "site OFFLINE"}, ["north"]),
        ({"q": "STRASSE"}, ["bare"]),
        ({"q": "%"}, ["bare"]),
        ({"q": "_"}, ["north", "f-1", "p-1"]),
        ({"q": "mill/line"}, ["p-1"]),
        ({"q": "kuhlpumpe 1"}, ["p-1"]),
        ({"q": "iki ISI l'ete पंप"}, ["bare"]),
        ({"q": "पप"}, []),
        ({"q": "Jürgen"}, []),
        ({"area": "-"}, ["north", "bare"]),
    ]:
        assert listed(api, **filters) == wanted, filters
    assert api.get("/alerts/counts?area=mill").json()["active"] == {"warning": 3, "critical": 0}
    assert [one["motor"] for one in api.get("/alerts?mine=true", headers=ann).json()["items"]] == ["p-2"]
    counts = api.get("/alerts/counts?q=hot&criticality=normal").json()
    assert counts["active"] == {"warning": 1, "critical": 0}
    assert counts["cleared"] == {"warning": 1, "critical": 0}
    plant = api.get("/plant?area=Mill&criticality=high").json()
    assert [one["motor"]["id"] for one in plant["motors"]] == ["p-1"]
    assert [alert["subject"] for alert in plant["alerts"]] == ["north"]
    assert [motor["id"] for motor in api.get("/motors?area=mill").json()["items"]] == ["p-1", "p-2"]
    api.patch("/motors/f-1", json={"area": "Mill\\Roof"})
    assert [motor["id"] for motor in api.get("/motors?area=mill&criticality=high").json()["items"]] == [
        "f-1",
        "p-1",
    ]


@on_sqlite
def test_a_number_in_a_search_is_not_found_in_any_measured_value(api, database):
    with database.write() as db:
        for motor in ("pump-1", "pump-2"):
            hot = Finding("hot", "overheating", "warning", 0.9, Evidence("It is 92 °C."), NOW, NOW, NOW)
            reconcile(db, [Statement("motor", motor, motor, [hot])], NOW)
    api.patch("/motors/pump-2", json={"name": "Pump 2"})
    assert listed(api, q="pump 2") == ["pump-2"]
    assert listed(api, q="is 92 °C") == ["pump-2", "pump-1"]


@on_sqlite
def test_since_shows_all_that_is_news_to_the_reader(api, sink, database, clock):
    for motor in ("same", "escalated", "unshelved"):
        alarm(sink, motor)
    api.post("/alerts/3/shelve", json={"hours": 2})
    clock.now += 3 * HOUR
    alarm(sink, "same", at=clock.now)
    api.post("/alerts/1/comments", json={"comment": "Seen."})
    alarm(sink, "escalated", severity="critical", at=clock.now)
    expire_shelves(database, clock.now)
    alarm(sink, "late-backlog")
    alarm(sink, "came-and-went", ended=True)
    assert listed(api, since=iso(NOW + HOUR)) == ["came-and-went", "late-backlog", "unshelved", "escalated"]


@on_sqlite
def test_an_action_on_many_says_which_were_done_and_why_the_others_were_not(api, sink):
    for motor in "abcd":
        alarm(sink, motor)
    seen = [{"id": one["id"], "seen": one["version"]} for one in api.get("/alerts").json()["items"]]
    alarm(sink, "d", severity="critical", at=NOW + 1)
    shelved = api.post("/alerts/shelve", json={"alerts": [*seen[:2], 99], "reason": "Trial run"}).json()
    assert shelved["done"] == [3]
    assert shelved["not_done"] == [
        {"id": 4, "reason": "Since you saw it, alert 4 has become critical."},
        {"id": 99, "reason": "There is no alert 99."},
    ]
    acknowledged = api.post("/alerts/acknowledge", json={"alerts": [2, 3, 2]}).json()
    assert acknowledged == {
        "done": [2],
        "not_done": [{"id": 3, "reason": "Alert 3 is shelved, and stays so."}],
    }
    assert api.post("/alerts/close", json={"alerts": [1, seen[0]], "verdict": "false_alarm"}).json()[
        "done"
    ] == [1]
    assert api.patch("/alerts", json={"alerts": [1, 2], "assignee": "admin", "work_order": 7}).json()[
        "done"
    ] == [1, 2]
    for refused in (
        api.patch("/alerts", json={"alerts": [2], "assignee": "nobody-known"}),
        api.patch("/alerts", json={"alerts": [2]}),
        api.post("/alerts/close", json={"alerts": [2, 4], "verdict": "false_alarm", "cause": "belt"}),
        api.post("/alerts/shelve", json={"alerts": [2, {"id": 4, "seen": "?"}]}),
        api.post("/alerts/shelve", json={"alerts": list(range(MAX_ALERTS_AT_ONCE + 1))}),
    ):
        assert refused.status_code == 422, refused.request.content
    assert [
        (one["state"], one["assignee"], one["work_order"]) for one in api.get("/alerts").json()["items"]
    ] == [
        ("active", None, None),
        ("shelved", None, None),
        ("acknowledged", "admin", "7"),
        ("closed", "admin", "7"),
    ]
    api.put("/motors/d/service", json={"in_service": False}).raise_for_status()
    assert api.post("/alerts/shelve", json={"alerts": [4], "hours": 720}).json()["not_done"] == [
        {"id": 4, "reason": "Alert 4 stays shelved until its motor is back in service."}
    ]
