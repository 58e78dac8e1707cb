from dataclasses import replace

import pytest
from tests.cloud.notifications.receivers import (
    DISCORD,
    PAGES,
    SUMMARY,
    add,
    choosy_webhook,
    finding,
    mail_url,
    mailbox,
    overheat,
    pumps,
    state,
)
from tests.cloud.plant import NOW
from tests.running import free_port

from motorwatch_cloud.alerts.reconciling import Statement
from motorwatch_cloud.notifications.delivery import deliver
from motorwatch_core.faults import FAULTS
from motorwatch_core.finding import Evidence, Size, Trend

ADVICE = FAULTS["overheating"].advice


@pytest.fixture
def database_url(tmp_path):
    """Nothing here depends on the database."""
    return f"sqlite:///{tmp_path}/test.db"


@pytest.fixture
def told(api, chat, work):
    """`told()` sends what waits to a chat, and returns the last message."""
    add(api, DISCORD)

    def last_message():
        work("target")
        return chat.texts[-1]

    return last_message


@pytest.mark.parametrize("count", [1, 3, 45])
def test_each_alert_in_a_mail_has_its_evidence_advice_and_link(count, api, database, work):
    with mailbox(port := free_port()) as mails:
        add(api, mail_url(port))
        overheat(database, pumps(count))
        work("target")
    (mail,) = mails
    lines = mail.get_content().splitlines()
    assert lines.count(SUMMARY) == count
    assert lines.count(f"What to check: {ADVICE}") == count
    assert [line for line in lines if PAGES in line] == [f"{PAGES}/alerts/{n + 1}" for n in range(count)]


def test_each_event_of_a_webhook_has_its_evidence_advice_and_link(api, database, work):
    with choosy_webhook() as hook:
        add(api, hook.url)
        overheat(database, pumps(3))
        work("target")
    assert [event["url"] for event in hook.events()] == [f"{PAGES}/alerts/{id}" for id in (1, 2, 3)]
    event = hook.events()[0]
    assert event.keys() >= {"id", "time", "kind", "actor", "comment", "motor_name", "alert"}
    assert event["time"].endswith("Z")
    assert event["alert"]["evidence"]["summary"] == SUMMARY
    assert event["alert"]["advice"] == ADVICE


def test_an_imperial_plants_messages_are_imperial_but_for_comments_and_the_webhook(
    api, database, services, chat
):
    with choosy_webhook() as hook:
        add(api, DISCORD)
        api.post("/notifications", json={"name": "hook", "url": hook.url}).raise_for_status()
        overheat(database, ["m"])
        api.post("/alerts/1/acknowledge", json={"comment": "It is 90 °C now."}).raise_for_status()
        for name in ("target", "hook"):
            deliver(replace(services, units="imperial"), name)
    assert "is 267.8 °F, above the limit of 203 °F" in chat.texts[-1]
    assert "It is 90 °C now." in chat.texts[-1]
    assert hook.events()[0]["alert"]["evidence"]["summary"] == SUMMARY


def test_an_alert_that_was_closed_before_it_was_sent_says_so(told, api, database):
    overheat(database, ["m"])
    api.post("/alerts/1/close", json={"verdict": "false_alarm", "comment": "A test run."}).raise_for_status()
    text = told()
    assert text.startswith("Overheating on m (warning, since closed)")
    assert "It has since been closed by admin, with the verdict false alarm. A test run." in text


def test_an_alert_that_a_change_of_settings_ended_before_it_was_sent_says_so(told, database):
    overheat(database, ["m"])
    ended = finding(ended_at=NOW, note="Its limits were changed.")
    state(database, Statement("motor", "m", "m", [], [ended]), now=NOW + 1)
    text = told()
    assert text.startswith("Overheating on m (warning, since cleared)")
    assert "It has since cleared. Its limits were changed." in text


def test_a_message_tells_the_part_the_outlook_and_the_real_cause(told, api, database):
    trend = Trend("rising", 2, stage="advanced", act_by=NOW + 5 * 86_400, remaining_life_days=(9, 40))
    evidence = Evidence(SUMMARY, trend=trend, candidates=("motor_gear", "output_gear"))
    worn = replace(finding(fault="gear", component="motor_gear"), evidence=evidence)
    state(database, Statement("motor", "m", "m", [worn]))
    text = told()
    assert text.startswith("Gear damage on m, motor gear (warning)")
    assert "Could be: motor gear or output gear. Stage: advanced. Trend: rising." in text
    assert "Act by: 2027-01-20. Remaining life: 9 days to 40 days." in text
    state(database, Statement("motor", "m", "m", [replace(worn, severity="critical")]))
    api.post("/alerts/1/close", json={"verdict": "confirmed", "cause": "belt"}).raise_for_status()
    assert "the real cause Worn belt" in told()


def test_an_alert_from_a_backlog_is_told_as_past(told, database):
    state(database, Statement("motor", "m", "m", [], [finding("critical", ended_at=NOW)]))
    text = told()
    assert text.startswith("Overheating on m (critical, in the past)")
    assert "It lasted from 2027-01-15 07:00:00 UTC to 2027-01-15 08:00:00 UTC." in text


def test_an_acknowledged_alert_that_grows_is_told_as_worse(told, api, database):
    first = finding("critical", sizes={"temperature": Size(1, 1)})
    state(database, Statement("motor", "m", "m", [first]))
    api.post("/alerts/1/acknowledge").raise_for_status()
    state(database, Statement("motor", "m", "m", [replace(first, sizes={"temperature": Size(3, 3)})]))
    assert told().startswith("Overheating on m (clearly worse, critical)")


@pytest.mark.parametrize(
    ("kind", "subject", "headline"),
    [
        ("site", "north", "Site offline: north (warning)"),
        ("outage", "5f1c", "Nodes offline together (warning)"),
    ],
)
def test_an_alert_on_no_motor_is_headed_by_its_subject(kind, subject, headline, told, database):
    state(database, Statement(kind, subject, "", [finding(fault="node_offline")]))
    assert told().splitlines()[0] == headline
