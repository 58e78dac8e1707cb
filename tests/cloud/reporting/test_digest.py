from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from tests.cloud.conftest import Clock
from tests.cloud.notifications.receivers import PAGES, choosy_webhook, on_sqlite
from tests.cloud.plant import HOUR, NOW, alarm, store
from tests.cloud.reporting.sample_plant import DAY, due_in, ran, three_areas

from motorwatch_cloud.reporting.digest_sending import DigestSender
from motorwatch_core.data.measurement import Reading

BERLIN = ZoneInfo("Europe/Berlin")
MONDAYS = {"digest_day": "monday", "digest_timezone": "Europe/Berlin"}


@pytest.fixture
def receiver(api):
    with choosy_webhook() as server:
        target = {"name": "boss", "url": server.url, "severity": "none", "pages_url": PAGES}
        api.post("/notifications", json=target | MONDAYS).raise_for_status()
        yield server


def target(api):
    return api.get("/notifications").json()["items"][0]


@on_sqlite
def test_a_digest_tells_of_its_own_motors(api, sink, database, receiver):
    three_areas(database)
    api.patch("/notifications/boss", json={"areas": ["Mill"]}).raise_for_status()
    ran(database, "pump", 10)
    for motor in ("pump", "kiln"):
        due_in(sink, motor, -1)
        alarm(sink, motor)
    api.patch("/alerts/1", json={"assignee": "admin", "work_order": "WO-7"})
    api.post("/alerts/2/close", json={"verdict": "false_alarm"})
    api.post("/notifications/boss/digest").raise_for_status()
    preview = api.get("/notifications/boss/digest").json()
    assert [message["digest"] for message in receiver.taken] == [preview]
    assert preview["title"] == "Motorwatch weekly digest: 1 overdue, 1 open, 2 new, 1 not watched"
    for part in (
        "Mill, from 2027-01-08 09:00 to 2027-01-15 09:00 (Europe/Berlin).",
        f"on Feed pump (warning, act by 2027-01-14, admin, work order WO-7) {PAGES}/alerts/1",
        "Closed alerts: 1\n- Overheating on Feed pump (warning, false alarm)",
        "not watched: 1\n- fan (Mill/Line 2): Waiting for measurements.",
        "nobody is notified: 4",
        "- Feed pump (Mill/Line 1): 10.0 h, 0 starts, 158.0 h unknown\nAnd 1 more",
    ):
        assert part in preview["text"]
    assert "on kiln" not in preview["text"]
    assert target(api)["waiting"] == 0
    api.patch("/notifications/boss", json={"severity": "critical"}).raise_for_status()
    assert "- spare: Waiting for measurements." in api.get("/notifications/boss/digest").json()["text"]


@on_sqlite
def test_a_motor_that_was_lost_comes_before_those_never_measured(api, sink, database, receiver):
    three_areas(database)
    store(sink, Reading("fan", NOW, {"vibration": 1}), motor="fan")
    api.delete("/nodes/fan").raise_for_status()
    assert "not watched: 4\n- fan " in api.get("/notifications/boss/digest").json()["text"]


@on_sqlite
@pytest.mark.parametrize(("month", "day", "hours"), [(3, 20, [2, 3, 2]), (10, 23, [2, 2, 2])])
def test_an_hour_that_the_clocks_skip_or_repeat_gives_one_digest(
    api, services, clock, receiver, month, day, hours
):
    clock.now, sent = datetime(2027, month, day, tzinfo=BERLIN).timestamp(), []
    api.patch("/notifications/boss", json={"digest_day": None, "severity": "warning"})
    api.patch("/notifications/boss", json={"digest_day": "sunday", "digest_hour": 2})
    for _ in range(16 * 24):
        clock.now += HOUR
        DigestSender(services).send_due()
        sent += [datetime.fromtimestamp(clock.now, BERLIN).hour] * (len(receiver.taken) - len(sent))
    assert sent == hours


def test_of_two_servers_one_sends_it_late_after_a_shutdown(api, services, clock, receiver):
    first, second = DigestSender(services), DigestSender(services)
    receiver.status = lambda _: second.send_due() or 200  # The second looks while the first is sending.
    clock.now += 19 * DAY
    for server in (first, second, DigestSender(services)):
        server.send_due()
    assert len(receiver.taken) == 1
    assert target(api)["digest_due_at"] == "2027-02-08T06:00:00Z"


@on_sqlite
def test_a_failed_digest_is_shown_and_tried_again(api, services, clock, receiver):
    sender = DigestSender(services, monotonic := Clock())
    clock.now, receiver.status = clock.now + 3 * DAY, lambda _: 503
    sender.send_due()
    sender.send_due()
    assert receiver.requests == 1
    assert target(api)["digest_error"] == "It answered 503 Service Unavailable."
    monotonic.now, receiver.status = monotonic.now + 2, lambda _: 200
    sender.send_due()
    assert len(receiver.taken) == 1
    assert target(api)["error"] is None


@on_sqlite
def test_each_digest_begins_where_the_last_ended_and_a_wrong_date_does_not_end_them(
    services, clock, receiver
):
    start = clock.now
    for days in (3, 12, 700, 13, 17):
        clock.now = start + days * DAY
        DigestSender(services).send_due()
    assert "from 2027-01-18 09:00 to 2027-01-27 09:00" in receiver.taken[1]["digest"]["text"]
    assert "from 2027-01-25 09:00 to 2027-02-01 09:00" in receiver.taken[3]["digest"]["text"]


@on_sqlite
@pytest.mark.parametrize(
    "change", [{"digest_day": None}, {"digest_timezone": "Mars/Olympus"}, {"areas": [" / "]}]
)
def test_a_bad_change_is_refused_and_changes_nothing(api, receiver, change):
    before = target(api)
    assert api.patch("/notifications/boss", json=change).status_code == 422
    assert target(api) == before
