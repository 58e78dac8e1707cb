"""The morning meeting: the lists of motors and alerts, and the actions on the ticked alerts."""

import html
import re

import pytest
from playwright.sync_api import expect
from tests.browsing import PHONE_PX, Questions, press, sign_in, tab
from tests.cloud.alerts.test_selection import due_in, lose_site
from tests.cloud.plant import NOW, SCRIPT, alarm, browser

from motorwatch_cloud.web import list_address

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
POLL_MS = 4000


def linked(page, kind):
    return re.findall(rf'class="row" href="/{kind}/([^"]+)"', page)


def next_page(page):
    return html.unescape(re.search(r'rel="next" href="([^"]+)"', page)[1])


def test_pages_keep_the_order_and_the_filters_and_the_download_follows(api, sink, database, monkeypatch):
    monkeypatch.setattr(list_address, "ROWS", 2)
    for motor, area, criticality in [("a", "Mill", "low"), ("b", "Mill/2", "high"), ("c", "Miller", "high")]:
        api.put(f"/motors/{motor}", json={"area": area, "criticality": criticality})
        alarm(sink, motor, trend=due_in(3) if motor == "a" else None)
    for motor, criticality in [("quiet-1", "low"), ("quiet-2", "high")]:
        api.put(f"/motors/{motor}", json={"area": "Mill", "criticality": criticality})
    lose_site(database)
    alarm(sink, "a", "overload", ended=True)
    with browser(api, api.post("/tokens", json={"name": "eve", "role": "viewer"}).json()["token"]) as client:
        first = client.get("/alerts?area=Mill").text
        assert linked(first, "alerts") == ["1", "2"]
        assert "Act by 2027-01-18, within a week" in first
        assert "High criticality" in first
        assert "Open 3" in first
        assert "/api/v1/alerts/close" not in first
        assert linked(client.get("/alerts" + next_page(first)).text, "alerts") == ["4"]
        assert linked(client.get("/alerts?area=Mill&page=9").text, "alerts") == ["4"]
        sheet = client.get(html.unescape(re.search(r'href="(/api/v1/alerts\?[^"]+)"', first)[1])).text
        assert [line.partition(",")[0] for line in sheet.splitlines()[1:]] == ["1", "2", "4"]
        assert "Only open alerts are searched" in client.get("/alerts?q=overload").text
        assert linked(client.get("/alerts?q=mill&state=all&page=2").text, "alerts") == ["2", "1"]
        assert "1 that is cleared or closed also matches" in client.get("/alerts?since=2027-01-01").text
        assert 'href="/motors/a/alerts"' in client.get("/motors/a/setup").text
        assert linked(client.get("/motors/a/alerts").text, "alerts") == ["5", "1"]
        plant = client.get("/?area=Mill").text
        assert linked(plant, "motors") == ["a", "b"]
        assert '<option value="-">No area' in plant
        assert linked(plant, "alerts") == ["4"]
        assert linked(client.get("/" + next_page(plant)).text, "motors") == ["quiet-2", "quiet-1"]
        assert linked(client.get("/?q=MILL&criticality=high&standing=warning").text, "motors") == ["b", "c"]
        alarm(sink, "unplaced", severity="critical")
        assert "1 more is on a motor with no area" in client.get("/alerts?area=Mill").text
        assert linked(client.get("/alerts?area=-").text, "alerts") == ["6", "4"]
        api.put("/motors/unplaced/service", json={"in_service": False})
        assert "Its motor is out of service" in client.get("/alerts?state=shelved").text


def test_ticks_outlast_a_refresh_and_an_alert_that_turned_critical_is_left_alone(chromium, site, api, sink):
    for motor in "abcd":
        api.put(f"/motors/{motor}", json={"name": SCRIPT if motor == "c" else None, "area": "Mill"})
        alarm(sink, motor)
    questions = Questions(True)
    with tab(chromium, site, PHONE_PX, questions) as page:
        page.clock.install()
        sign_in(page, site, "/alerts")
        page.get_by_label("Area").select_option("Mill")
        page.wait_for_url("/alerts?area=Mill")
        boxes = {id: page.locator(f"#alert-{id} input") for id in range(1, 5)}
        boxes[1].click()
        boxes[3].click(modifiers=["Shift"])
        alarm(sink, "c", severity="critical", at=NOW + 1)
        page.clock.fast_forward(POLL_MS)
        expect(page.locator("a.row").first).to_contain_text("Critical")
        expect(boxes[3]).to_be_focused()
        expect(page.locator("#tick-count")).to_have_text("3 ticked (1 critical)")

        for key in ("Enter", "Tab", "Tab", "Tab", "Enter", "x", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#toast")).to_have_text("Shelved 2 alerts, and left 1 alone.")
        expect(page.locator("#not-done li")).to_have_text(
            f"{SCRIPT}: Overheating. Since you saw it, alert 3 has become critical."
        )
        expect(page.locator("#not-done")).to_be_in_viewport()
        expect(page.locator(".tag:not(.doubt)")).to_have_text(["New", "New", "Shelved", "Shelved"])
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE_PX

        boxes[3].check()
        press(page, "Assign")
        page.get_by_label("Person").select_option(label="admin")
        press(page, "Assign alerts")
        expect(page.locator("#alert-3")).to_contain_text("With admin")
        page.get_by_role("link", name="Unassigned").click()
        page.wait_for_url("/alerts?area=Mill&unassigned=true")
        page.get_by_label("Tick all").check()
        press(page, "Close")
        page.get_by_label("Verdict").select_option("false_alarm")
        press(page, "Close alerts")
        expect(page.locator("#alerts")).to_have_text("No alert matches.")
    assert questions.asked == ["Close 3 alerts with this verdict? That cannot be undone."]
    assert [one["state"] for one in api.get("/alerts").json()["items"]] == [
        "closed",
        "active",
        "closed",
        "closed",
    ]
