"""The page of one alert, the guard on its actions, and its history."""

import pytest
from playwright.sync_api import expect
from tests.browsing import Questions, press, sign_in, tab
from tests.cloud.api.test_own_limits import too_high
from tests.cloud.plant import HOUR, NOW, SCRIPT, alarm, browser, report
from tests.running import TOKEN

from motorwatch_cloud.alerts import alerts
from motorwatch_cloud.plant.acts import Act
from motorwatch_core.finding import Evidence, Finding, Size


@pytest.fixture
def database_url(tmp_path):
    """Nothing here depends on the database."""
    return f"sqlite:///{tmp_path}/test.db"


def shakes(sink, seconds=0, size=3.0, severity="warning", fault="high_vibration", lasting=None):
    evidence, sizes = Evidence(f"Its size is {size}."), {"vibration": Size(size, lasting or size)}
    report(sink, "m", [Finding("a", fault, severity, 1, evidence, NOW, NOW, NOW + seconds, sizes=sizes)])


def page_of(api, link="/alerts/1"):
    with browser(api, TOKEN) as client:
        return client.get(link).raise_for_status().text


@pytest.mark.parametrize(
    ("change", "action", "words"),
    [
        ({"severity": "critical"}, "shelve", "has become critical"),
        ({"fault": "unbalance"}, "acknowledge", "has a new diagnosis"),
        ({"size": 6, "lasting": 3}, "close", "has become clearly worse"),
    ],
)
def test_an_action_on_a_changed_alert_is_refused_until_the_change_is_seen(api, sink, change, action, words):
    shakes(sink)
    seen, body = api.get("/alerts/1").json()["version"], {"verdict": "confirmed"} if action == "close" else {}
    shakes(sink, 600, **change)
    refusal = api.post(f"/alerts/1/{action}", params={"seen": seen}, json=body)
    assert refusal.status_code == 409
    assert words in refusal.json()["detail"]
    assert api.get("/alerts/1").json()["state"] == "active"
    assert api.post(f"/alerts/1/{action}", params=refusal.json()["confirm"], json=body).is_success


def test_newer_evidence_and_comments_are_no_change_but_another_persons_action_is(api, sink):
    shakes(sink)
    seen = {"seen": api.get("/alerts").json()["items"][0]["version"]}
    shakes(sink, 600, size=3.6)
    api.post("/alerts/1/comments", json={"comment": "Heard it too."})
    assert api.post("/alerts/1/acknowledge", params=seen).is_success
    assert "acknowledged by admin" in api.post("/alerts/1/shelve", params=seen).json()["detail"]
    assert api.post("/alerts/1/shelve", params={"seen": "7"}).status_code == 422


def test_an_open_page_follows_its_alert_and_asks_before_it_shelves_one_that_turned_critical(
    chromium, site, api, sink
):
    shakes(sink)
    api.patch("/alerts/1", json={"assignee": "Night shift"}).raise_for_status()
    questions = Questions(False)
    with tab(chromium, site, questions=questions) as page:
        page.clock.install()
        sign_in(page, site, "/alerts/1")
        page.get_by_label("Comment").fill("Half a thought")
        shakes(sink, 600, size=5, severity="critical")
        page.clock.run_for(5_000)
        expect(page.locator("#alert-head")).to_contain_text("Critical")
        expect(page.locator("#alert-facts")).to_contain_text("Its size is 5.")
        expect(page.get_by_label("Comment")).to_have_value("Half a thought")
        page.get_by_text("Shelve", exact=True).click()
        page.get_by_label("Reason").fill("Part ordered")
        with page.expect_event("dialog"):
            press(page, "Shelve alert")
        assert questions.asked == ["Since you saw it, alert 1 has become critical. Shelve it all the same?"]
        assert api.get("/alerts/1").json()["state"] == "active"
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        questions.answers.append(True)
        press(page, "Shelve alert")
        expect(page.locator(".history")).to_contain_text("Part ordered")
        press(page, "Unshelve and acknowledge")  # One's own action is no change to ask about.
        expect(page.locator(".history")).to_contain_text("Acknowledged by admin")

        page.get_by_text("Assign, or note a work order").click()
        expect(page.get_by_label("Assigned to")).to_have_value("Night shift")
        page.get_by_label("Assigned to").select_option("admin")
        press(page, "Save")
        expect(page.locator(".facts")).to_contain_text("admin")
        page.get_by_label("Assigned to").select_option("Nobody")
        press(page, "Save")
        expect(page.locator(".history")).to_contain_text("Unassigned by admin")

        page.get_by_text("Close with a verdict").click()
        page.get_by_label("Confirmed").check()
        page.get_by_label("Real cause").fill("Misalignment")
        page.get_by_label("What was found").fill(SCRIPT)
        press(page, "Close alert")
        expect(page.locator(".history")).to_contain_text(SCRIPT)
        expect(page.get_by_label("Comment")).to_have_value("Half a thought")

        shakes(sink, 1200, size=9, severity="critical")
        page.clock.run_for(5_000)
        page.get_by_role("link", name="High vibration (critical)").click()
        page.wait_for_url("/alerts/2")
        page.get_by_text("Close with a verdict").click()
        page.get_by_label("What was found").fill("A loose foot")
        api.post("/alerts/2/close", json={"verdict": "confirmed"})
        page.clock.run_for(5_000)
        expect(page.get_by_label("Comment")).to_have_value("A loose foot")
    assert api.get("/alerts/1").json()["cause"] == "misalignment"


def test_acknowledging_a_shelved_alert_says_that_it_ends_the_shelving(api, sink):
    alarm(sink, "m")
    api.post("/alerts/1/shelve")
    page = page_of(api)
    assert ">Acknowledge<" not in page
    assert ">Unshelve and acknowledge<" in page
    api.post("/alerts/1/acknowledge")
    assert "Back from the shelf</b> by admin" in page_of(api)


def test_an_alert_of_a_motor_that_is_out_of_service_cannot_be_acknowledged_on_its_page(api, sink):
    alarm(sink, "m")
    api.put("/motors/m/service", json={"in_service": False}).raise_for_status()
    assert "/acknowledge" not in page_of(api)


def test_accepting_a_level_asks_first_only_if_it_would_overwrite_an_own_limit(api, sink):
    too_high(sink)
    assert "data-confirm" not in page_of(api)
    api.patch("/motors/m", json={"limits": [{"channel": "vibration", "point": "DE", "warning": 5}]})
    assert "This replaces your own limits for vibration at the drive end with" in page_of(api)


def test_the_history_has_each_shelvings_span_and_words_and_the_verdict(api, sink):
    alarm(sink, "m")
    api.post("/alerts/1/shelve", json={"hours": 168, "reason": "Part ordered", "comment": "Due Monday"})
    api.post("/alerts/1/close", json={"verdict": "false_alarm"})
    _, shelved, closed = api.get("/alerts/1/events").json()["items"]
    assert shelved["shelved_until"] == "2027-01-22T08:00:00Z"
    assert shelved["comment"] == "Part ordered\nDue Monday"
    assert closed["verdict"] == "false_alarm"
    page = page_of(api)
    assert "For 7 days, until" in page
    assert "Verdict: False alarm" in page


def test_no_early_event_is_dropped(api, sink, database):
    alarm(sink, "m")
    with database.write() as db:
        for number in range(502):
            alerts.add_event(db, 1, "eased", Act(NOW + number * HOUR), notified=False)
    assert "Show 3 earlier events" in page_of(api)
    whole = page_of(api, "/alerts/1?history=whole")
    assert whole.count("Eased to a warning") == 502
    assert "<b>Raised</b>" in whole
