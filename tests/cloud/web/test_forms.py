"""What every form and live page does, in Chromium."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from tests.browsing import press
from tests.cloud.plant import NOW, OWN_PAGE, alarm, store

from motorwatch_core.data.measurement import Reading
from motorwatch_edge.inputs.kinds import KINDS

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
POLL_MS = 4000
PROXY_PAGE = {"status": 200, "content_type": "text/html", "body": "<main id=main>Log in to the Wi-Fi</main>"}
# Browsers offer these on loopback, but not to a plant that is reached over plain HTTP by its name.
AS_ON_A_LAN = "delete Crypto.prototype.randomUUID; delete Crypto.prototype.subtle"


@contextmanager
def rough_tab(chromium, site, path):
    """Unlike `tab`, it expects refused and dropped requests. Its clock moves only when it is told to."""
    errors = []
    with chromium.new_context(base_url=site.url) as context:
        context.set_default_timeout(30_000)
        page = context.new_page()
        page.clock.install()
        page.add_init_script(AS_ON_A_LAN)
        page.on("pageerror", lambda error: errors.append(error))
        page.request.post("/sign-in", data={"token": site.token}, headers=OWN_PAGE)
        page.goto(path)
        yield page
    assert errors == []


def poll_until(page, condition):
    """Lets the page's next poll come, however long its last one takes."""
    for _ in range(300):
        if page.evaluate(condition):
            return
        page.clock.fast_forward(POLL_MS)
        page.request.get("/static/icon.svg")
    raise AssertionError(condition)


def lose_next_answer(page, pattern):
    page.route(pattern, lambda route: (route.fetch(), route.abort()), times=1)


def kept_in_browser(page):
    return page.evaluate("JSON.stringify([{...sessionStorage}, {...localStorage}])")


def comments(api):
    return [one["comment"] for one in api.get("/alerts/1/events").json()["items"] if one["comment"]]


def test_what_was_typed_stays_and_what_was_not_follows_the_server(chromium, site, api, sink):
    store(sink, Reading("m", NOW, {"vibration": 1}))
    api.patch("/motors/m", json={"rated_rpm": 1470, "bearings": {"drive_end": "6205"}}).raise_for_status()
    colleague = api.post("/tokens", json={"name": "next", "role": "admin"}).json()["token"]
    with rough_tab(chromium, site, "/motors/m/setup") as page:
        current, speed = page.locator("[name=rated_current_a]"), page.locator("[name=rated_rpm]")
        current.fill("21,5")
        page.locator("[name='bearings.non_drive_end']").fill("6206")
        page.get_by_text("Move to another motor or point").click()
        api.patch("/motors/m", json={"rated_rpm": 1480})
        page.get_by_label("Reason").fill("Overhaul")
        press(page, "Take out of service")
        expect(speed).to_have_value("1480")
        expect(current).to_have_value("21,5")
        expect(page.get_by_role("button", name="Move", exact=True)).to_be_visible()
        assert page.evaluate("document.activeElement.closest('main') !== null")
        second_click = {"detail": 2}  # A double click's, which comes after the button has changed.
        page.get_by_role("button", name="Return to service").dispatch_event("click", second_click)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert api.get("/motors/m").json()["state"] == "out_of_service"

        page.context.clear_cookies()
        current.press("Enter")
        page.get_by_label("Token").fill(colleague)
        press(page, "Sign in")
        page.wait_for_url("/motors/m/setup")
        expect(current).to_have_value("")
        page.request.post("/sign-in", data={"token": site.token}, headers=OWN_PAGE)
        page.reload()
        expect(current).to_have_value("21,5")
        expect(page.get_by_text("is not saved yet")).to_have_count(1)
        assert colleague not in kept_in_browser(page)

        api.patch("/motors/m", json={"rated_rpm": 1490, "bearings": {"drive_end": "6309"}})
        current.press("Enter")
        expect(current).to_have_value("21.5")
        expect(current).to_be_focused()
        assert "21,5" not in kept_in_browser(page)
    motor = api.get("/motors/m").json()
    assert motor["rated_current_a"] == 21.5
    assert motor["rated_rpm"] == 1490
    assert motor["bearings"] == {"drive_end": "6309", "non_drive_end": "6206"}


def test_a_save_is_made_once_and_told_truthfully_whatever_the_link_does(chromium, site, api, sink):
    alarm(sink, "m")
    with rough_tab(chromium, site, "/alerts/1") as page:
        box, error = page.get_by_label("Comment", exact=True), page.locator(".error")
        box.fill("Greased")
        page.route("**/comments*", lambda route: route.fulfill(**PROXY_PAGE), times=1)
        press(page, "Add comment")
        expect(error).to_contain_text("not known whether this was saved")
        to_own_answer = {"status": 302, "headers": {"Location": "/api/v1/alerts/1"}}
        page.route("**/comments*", lambda route: route.fulfill(**to_own_answer), times=1)
        press(page, "Add comment")
        expect(error).to_contain_text("has answered in its place")
        assert comments(api) == []

        lose_next_answer(page, "**/comments*")
        with page.expect_event("requestfailed"):
            press(page, "Add comment")
        page.reload()
        press(page, "Acknowledge")
        expect(page.locator("#toast")).to_contain_text("Acknowledged")
        expect(box).to_have_value("Greased")
        press(page, "Add comment")
        expect(page.locator("#toast")).to_contain_text("The first try had worked")
        expect(box).to_have_value("")
        assert comments(api) == ["Greased"]

        page.route("**/alerts/1", lambda route: route.abort())
        box.fill("Greased")
        press(page, "Add comment")
        expect(page.locator("#stale")).to_be_visible()
        expect(box).to_have_value("")
        expect(error).to_have_count(0)
        page.unroute("**/alerts/1")
        poll_until(page, "document.getElementById('stale').hidden")
        expect(page.locator(".history").get_by_text("Greased")).to_have_count(2)

        page.goto("/setup/people")
        page.get_by_label("Name").fill("ada")
        lose_next_answer(page, "**/api/v1/tokens*")
        with page.expect_event("requestfailed"):
            press(page, "Make token")
        page.reload()
        page.once("dialog", lambda dialog: dialog.accept())
        press(page, "Revoke")  # The first answer, with its dead token, must not be repeated after this.
        expect(page.locator("#toast")).to_have_text("Revoked.")
        lose_next_answer(page, "**/api/v1/tokens*")
        press(page, "Make token")
        expect(error).to_contain_text("it will not be done twice")
        page.route("**/setup/people", lambda route: route.fulfill(status=502, body="Bad Gateway"))
        press(page, "Make token")
        expect(page.locator("#stale")).to_be_visible()
        token = page.locator("#secret code").inner_text()
        assert token not in kept_in_browser(page)
    assert api.get("/motors", headers={"Authorization": f"Bearer {token}"}).status_code == 200


def test_a_proxys_own_page_raises_the_banner_and_the_plant_recovers(chromium, site, sink):
    alarm(sink, "first")
    with rough_tab(chromium, site, "/") as page:
        page.keyboard.press("Tab")
        expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
        row = page.locator("a[href='/motors/first']")
        row.focus()
        page.route(f"{site.url}/", lambda route: route.fulfill(**PROXY_PAGE))
        poll_until(page, "!document.getElementById('stale').hidden")
        expect(row).to_be_visible()

        alarm(sink, "second", severity="critical")
        page.unroute(f"{site.url}/")
        poll_until(page, "document.getElementById('stale').hidden")
        expect(page.locator("a[href^='/motors/']").first).to_have_attribute("href", "/motors/second")
        expect(row).to_be_focused()

        page.route("**/plotly.min.js", lambda route: route.fulfill(body="Plotly = {}"))
        page.route("**/plotly.min.js", lambda route: route.abort(), times=1)
        page.evaluate(
            "import('/static/charts.js').then(({ draw }) => void draw(document.body).catch(() => {}))"
        )
        poll_until(page, "'Plotly' in window")


def test_a_form_asks_before_it_destroys_and_answers_beside_the_field(chromium, site, api, quick_uploads):
    def limits():
        own = api.get("/motors/m").json()["limits"]
        return [{name: value for name, value in one.items() if value} for one in own]

    def answer(button, yes):
        page.once("dialog", lambda dialog: dialog.accept() if yes else dialog.dismiss())
        with page.expect_event("dialog") as asked:
            press(page, button)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        return asked.value.message

    own = {"channel": "vibration", "warning": 4, "critical": 7}
    api.put("/motors/m", json={"limits": [own]}).raise_for_status()
    with rough_tab(chromium, site, "/motors/m/limits") as page:
        warning, critical = page.locator("[name=warning]"), page.locator("[name=critical]")
        page.get_by_label("Channel").fill("vibration")
        press(page, "Add limit")
        expect(warning).to_have_accessible_description("Fill in at least one level.")
        critical.fill("1,500")
        press(page, "Add limit")
        expect(critical).to_have_accessible_description(re.compile("could be 1.5000 or 1500"))
        expect(critical).to_be_focused()

        critical.fill("8,5")
        page.route("**/numbers", lambda _: None, times=1)
        with page.expect_request("**/numbers"):
            press(page, "Add limit")
        page.clock.fast_forward("01:01")
        expect(page.locator(".error")).to_contain_text("cannot be reached")
        assert "m has a limit for vibration already" in answer("Add limit", yes=False)
        assert "warning 4" in answer("Remove", yes=False)
        assert limits() == [own]
        answer("Add limit", yes=True)
        assert limits() == [{"channel": "vibration", "critical": 8.5}]

        page.get_by_role("link", name="Change").click()
        warning.fill("5")
        page.request.post("/units", data={"units": "imperial"}, headers=OWN_PAGE)  # As in another tab.
        api.patch("/motors/m", json={"limits": [{"channel": "vibration", "critical": 9}]})
        press(page, "Save")
        expect(page.locator(".limit")).to_contain_text("in/s")
        assert limits() == [{"channel": "vibration", "warning": 5, "critical": 9}]

        page.goto("/report")
        page.locator("[name=from]").evaluate("(field) => (field.value = field.value.replace(/^\\d+/, 2099))")
        page.locator("[name=from]").evaluate("(field) => field.form.requestSubmit()")
        expect(page.locator("[name=from]")).to_have_accessible_description(re.compile("start before the end"))

        page.goto("/upload")
        file = page.locator("[name=file]")
        file.set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"0.1\n-0.1\n" * 2000})
        page.route("**/upload?*", lambda route: route.fulfill(status=413, body="<h1>nginx</h1>"), times=1)
        press(page, "Judge")
        expect(file).to_have_accessible_description(re.compile("too large for the proxy"))
        press(page, "Judge")
        said = "The file does not hold its sample rate. Fill in “Sample rate (Hz)”."
        expect(page.locator("[name=rate]")).to_have_accessible_description(said)

        page.goto("/setup/import")
        file.set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"id\nseen"})
        expect(page.locator("#result")).to_contain_text("seen")
        session = page.context.cookies()
        page.context.clear_cookies()
        page.locator("#result button").click()
        expect(page.locator(".error")).to_contain_text("session has ended")
        expect(page.locator("#result button")).to_be_visible()
        page.context.add_cookies(session)
        page.route("**/upload/motors?*", lambda _: None, times=1)
        with page.expect_request("**/upload/motors?*"):
            file.set_input_files({"name": "b.csv", "mimeType": "text/csv", "buffer": b"id\nunseen"})
        page.clock.fast_forward("05:01")
        expect(page.locator(".error")).to_contain_text("cannot be reached")
        expect(page.locator("#result")).to_be_empty()


@pytest.mark.parametrize("input_kinds", [KINDS])
def test_added_rows_outlast_a_reload_and_a_typed_password_is_neither_stored_nor_lost(chromium, site, api):
    with rough_tab(chromium, site, "/setup/inputs/form?kind=mqtt") as page:
        page.get_by_label("Name of the input").fill("plugs/")
        press(page, "Save")
        expect(page.locator("#name")).to_have_accessible_description(re.compile("cannot have a slash"))
        page.locator("#name").fill("plugs")
        page.locator("[data-setting=broker]").fill("mqtt://me:opensesame@broker")
        page.locator("[data-setting=topic]").fill("tele/+/SENSOR")
        page.locator("[data-setting=node]").fill("{1}")
        press(page, "Add to fields")
        row = page.locator("[data-table=fields] [data-row]").last
        row.locator("[data-name]").fill("current")
        row.locator("[data-setting=path]").fill("ENERGY.[")
        row.locator("[data-setting=scale]").fill("0,1")
        assert "opensesame" not in kept_in_browser(page)
        page.reload()
        press(page, "Save")
        expect(row.locator("[data-name]")).to_have_accessible_description(re.compile("The path .* is not"))
        row.locator("[data-setting=path]").fill("ENERGY.Current")

        password = page.locator("[data-setting=password]")
        password.fill("opensesame")
        session = page.context.cookies()
        page.context.clear_cookies()
        press(page, "Save")
        expect(page.get_by_role("link", name="Sign in in a new tab")).to_be_visible()
        expect(password).to_have_value("opensesame")
        assert "opensesame" not in kept_in_browser(page)
        password.clear()
        page.context.add_cookies(session)
        press(page, "Save")
        page.wait_for_url("/setup/inputs")
    assert api.get("/inputs/plugs").json()["fields"] == {"current": {"path": "ENERGY.Current", "scale": 0.1}}
