"""An alert's title, its candidates and the time that is left, wherever it is shown."""

import csv
import io
import json

import pytest
from tests.cloud.plant import NOW, SCRIPT, alarm, browser, store
from tests.running import TOKEN

from motorwatch_core.data.measurement import Reading
from motorwatch_core.data.times import DAY_S
from motorwatch_core.faults import FAULTS
from motorwatch_core.finding import Trend

PAGES = "/", "/alerts", "/alerts/1", "/motors/m", "/report"
WEAR = {
    "component": "fan_bearing",
    "candidates": ("fan_bearing", "drive_end_bearing"),
    "trend": Trend("rising", 2, stage="advanced", act_by=NOW + 5 * DAY_S, remaining_life_days=(9, 40)),
}


@pytest.fixture
def database_url(tmp_path):
    """Nothing here depends on the database."""
    return f"sqlite:///{tmp_path}/test.db"


def test_a_class_of_the_users_own_is_the_title_everywhere_and_stays_text(api, sink):
    store(sink, *(Reading("m", NOW - 600 * step, {"vibration": 1}) for step in range(12)))
    alarm(sink, "m", "anomaly", title=SCRIPT, channel="vibration")
    assert api.get("/alerts/1").json()["title"] == SCRIPT
    assert api.get("/alerts").json()["items"][0]["title"] == SCRIPT
    with browser(api, TOKEN) as client:
        pages = {link: client.get(link).text for link in PAGES}
    assert [link for link, page in pages.items() if "&lt;script&gt;alert(1)" not in page] == []
    pages["/alerts"] = pages["/alerts"].partition('id="alerts"')[2]  # Its filter names every fault.
    assert [link for link, page in pages.items() if SCRIPT in page or ">Unusual behaviour" in page] == []
    assert '"hovertext":"\\u0026lt;script' in pages["/motors/m"]


def test_a_class_of_the_users_own_cannot_be_called_a_normal_level(api, sink):
    alarm(sink, "m", "anomaly", title="rattle")
    assert api.post("/alerts/1/normal").status_code == 409


@pytest.mark.parametrize("link", ["/alerts/1", "/motors/m", "/report"])
def test_pages_show_the_candidates_the_stage_and_the_time_that_is_left(api, sink, link):
    alarm(sink, "m", "bearing_inner_race", **WEAR)
    with browser(api, TOKEN) as client:
        page = client.get(link).text.lower()
    for words in "fan bearing or drive end bearing", "advanced", "rising", "2027-01-20", "9 days to 40 days":
        assert words in page


def test_the_date_to_act_by_is_written_as_other_times_are(api, sink):
    alarm(sink, "m", "bearing_inner_race", **WEAR)
    listed = api.get("/alerts").json()["items"][0]
    assert listed == api.get("/alerts/1").json()
    assert listed["evidence"]["trend"]["act_by"] == "2027-01-20T08:00:00Z"
    assert listed["evidence"]["trend"]["remaining_life_days"] == [9, 40]


def test_the_csv_of_alerts_has_the_outlook_in_columns_of_its_own(api, sink):
    alarm(sink, "m", "bearing_inner_race", **WEAR)
    alarm(sink, "m", "overheating")
    text = api.get("/alerts", params={"format": "csv"}).content.decode("utf-8-sig")
    hot, worn = csv.DictReader(io.StringIO(text))
    assert worn["candidates"] == "fan_bearing or drive_end_bearing"
    assert worn["stage"] == "advanced"
    assert worn["act_by"] == json.loads(worn["evidence"])["trend"]["act_by"]
    assert worn["remaining_life_most_days"] == "40"
    assert hot["act_by"] == ""


def test_a_fault_with_a_name_is_shown_before_an_anomaly(api, sink):
    alarm(sink, "m", "vane_pass")
    alarm(sink, "m", "anomaly")
    (motor,) = api.get("/plant").json()["motors"]
    assert [alert["fault"] for alert in motor["alerts"]] == ["vane_pass", "anomaly"]


def test_a_closed_alert_has_no_time_left_to_tell(api, sink):
    alarm(sink, "m", "bearing_inner_race", **WEAR)
    api.post("/alerts/1/close", json={"verdict": "confirmed"})
    with browser(api, TOKEN) as client:
        assert "Act by" not in client.get("/alerts/1").text


def test_every_fault_can_be_filtered_for_and_has_its_title(api, sink):
    for fault in FAULTS:
        alarm(sink, "m", fault)
        (alert,) = api.get("/alerts", params={"fault": fault}).json()["items"]
        assert alert["title"] == FAULTS[fault].title
