"""The report, what is due and the notification targets, in Chromium."""

from playwright.sync_api import expect
from tests.browsing import PHONE_PX, press, sign_in, tab
from tests.cloud.notifications.receivers import mail_url, mailbox, on_sqlite
from tests.cloud.plant import HOUR, NOW, alarm
from tests.cloud.reporting.sample_plant import due_in, ran, three_areas
from tests.running import free_port

pytestmark = on_sqlite


def test_a_report_prints_with_true_shares_its_zone_and_its_date(chromium, site, api, sink, database):
    three_areas(database)
    ran(database, "pump", 249, until=NOW - HOUR)
    ran(database, "fan", 1, until=NOW - 99 * HOUR)
    api.post("/motors/fan/retire", json={})
    due_in(sink, "pump", -1)
    alarm(sink, "kiln")
    with tab(chromium, site, PHONE_PX, timezone_id="Asia/Tokyo", locale="en-GB") as page:
        sign_in(page, site, "/report")
        page.emulate_media(media="print")
        expect(page.get_by_text("As of 15 Jan 2027, 17:00. Times are in Asia/Tokyo.")).to_be_visible()
        expect(page.locator(".facts").first).to_contain_text("Coverage99.6%")
        expect(page.locator("#motors tbody a")).to_have_text(["kiln", "Feed pump", "spare"])
        page.emulate_media(media="screen")
        page.get_by_role("link", name="What is due").click()
        expect(page.get_by_role("heading", level=2)).to_have_text(["Overdue", "No forecast"])
        page.wait_for_load_state()  # Until its scripts have run, a choice sends nothing.
        page.get_by_label("Area").select_option("No area")
        expect(page.get_by_role("heading", level=1)).to_have_text("What is due: motors with no area")
        expect(page.get_by_role("heading", level=2)).to_have_count(0)


def test_a_target_is_changed_in_place_and_keeps_its_failed_test(chromium, site, api, database):
    three_areas(database)
    with mailbox(port := free_port()), tab(chromium, site, timezone_id="Asia/Tokyo") as page:
        url = mail_url(port).replace("team@", "nobody@")
        api.post("/notifications", json={"name": "team", "url": url, "areas": ["Kiln"]}).raise_for_status()
        assert api.post("/notifications/team/test").status_code == 502
        sign_in(page, site, "/setup/notifications")
        card = page.locator("#target-team")
        expect(card.locator(".facts")).to_contain_text("nobody@plant.invalid")
        expect(card.locator("p", has_text="Test failed")).to_contain_text("550 No such user")
        page.get_by_text("Nobody is notified of any alert on 2 motors.").click()
        expect(page.locator("#uncovered-all a")).to_have_text(["fan", "Feed pump"])
        card.get_by_text("Change", exact=True).click()
        card.get_by_label("Kiln").uncheck()
        card.get_by_label("Weekly digest").select_option("friday")
        card.get_by_label("New address").fill(mail_url(port))
        press(page, "Save")
        expect(card.locator(".facts")).to_contain_text("Friday at 07:00, Asia/Tokyo")
        expect(page.locator("#uncovered-all")).to_have_count(0)
        press(page, "Send a test")
        expect(card.locator(".facts")).to_contain_text("Test passed")
        page.get_by_role("link", name="Preview the digest").click()
        expect(page.locator("pre")).to_contain_text("The whole plant, from 2027-01-08 17:00")
