"""A handheld's recordings, through a running server. Each upload starts a process, so tests share them."""

import json
import re
import time

import pytest
from playwright.sync_api import expect
from tests.browsing import press, sign_in, tab
from tests.cli.test_browser import file
from tests.cloud.handheld import DAMAGE, NAMEPLATE, day, route, wav
from tests.running import Served, bearer, eventually

from motorwatch_cloud.series import retention, sealing
from motorwatch_cloud.store.database import Database
from motorwatch_core.data.times import DAY_S


def monthly(motor, *agos, fault=None, axis="H"):
    return [(motor, "DE", axis, day(ago), wav(fault, ago, 0.3)) for ago in agos]


YEARS = [
    ("old", point, axis, day(1 + 90 * ago), wav(seed=ago, gain=gain))
    for ago in range(6)
    for point, axis, gain in (("DE", "H", 0.4 - 0.05 * ago), ("DE", "V", 0.1), ("NDE", "H", 0.05))
]
BAD = [*monthly("bad", 1, fault=DAMAGE), *monthly("bad", 1, axis="V")]
FIRST = [
    *YEARS,
    *BAD,
    *monthly("stale", 400),
    *monthly("late", 1, fault=DAMAGE),
    ("mended", "DE", "H", day(1), wav(seed=1, gain=30)),
    *monthly("misfiled", 121, 91, 61, 31),
    *monthly("misfiled", 1, fault=DAMAGE),
    *monthly("hidden", 31, fault=DAMAGE),
    *monthly("hidden", 2, 1),
    *monthly("known", 61, 31),
    *monthly("known", 1, fault=DAMAGE),
    *monthly("repaired", 61),
    *monthly("repaired", 31, fault=DAMAGE),
    *monthly("lone", 1, fault=DAMAGE),
]
SECOND = [*BAD, *monthly("late", 3, 31, 61, 91), *monthly("mended", 1), *monthly("repaired", 1)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("routes")


@pytest.fixture(scope="module")
def served(folder):
    with Served(folder) as served:
        yield served


@pytest.fixture(scope="module")
def second(served):
    """Keep both zips, with a repair between them, and give the second one's statuses by motor."""
    add(served, *{row[0] for row in FIRST})
    upload(served, *FIRST)
    act_on_alert(served, "repaired", "close", verdict="confirmed")
    return {one["motor"]: one["status"] for one in upload(served, *SECOND)["recordings"]}


def add(served, *motors):
    for motor in motors:
        served.api.put(f"/motors/{motor}", json=NAMEPLATE).raise_for_status()


def upload(served, *rows):
    answer = served.api.post("/imports/routes", content=route(*rows))
    assert answer.is_success, answer.text
    return answer.json()


def delete(served, motor, **query):
    answer = served.api.delete(f"/motors/{motor}/recordings", params=query)
    assert answer.is_success, answer.text
    return answer.json()["motor"]["state"]


def act_on_alert(served, motor, act, **body):
    (alert,) = served.items("/alerts", motor=motor)
    served.api.post(f"/alerts/{alert['id']}/{act}", json=body).raise_for_status()


def levels(served, motor, **query):
    trend = served.api.get(f"/motors/{motor}/trend", params={"from": day(500)} | query).json()
    return [point["mean"] for point in trend.get("vibration", [])]


def alert_states(served, motor):
    return [alert["state"] for alert in served.items("/alerts", motor=motor)]


def motor_of(served, motor):
    return served.api.get(f"/motors/{motor}").json()


def test_the_route_after_a_repair_is_set_beside_the_one_that_found_the_fault(served, second):
    (alert,) = served.items("/alerts", motor="repaired")
    repair = served.api.get(f"/alerts/{alert['id']}/repair").json()
    assert [repair[side]["time"][:10] for side in ("before", "after")] == [day(31), day(1)]


def test_the_routes_page_opens_on_all_routes_of_the_chosen_place(served, second):
    page = served.api.get(f"{served.url}/motors/old/routes/trends?point=non_drive_end").text
    (line,) = json.loads(re.search("data-figure='(.*?)'", page)[1])["data"]
    assert len(line["y"]) == 6


def test_years_of_routes_are_trended_by_point_and_axis_and_outlive_retention(served, second, folder):
    rising, steady = (levels(served, "old", point="DE", axis=axis) for axis in "HV")
    assert len(rising) == 6
    assert rising == sorted(rising)
    assert steady == pytest.approx([rising[-1] / 4] * 6, rel=0.1)
    assert served.items("/nodes") == []

    database = Database(f"sqlite:///{folder / 'motorwatch.db'}")
    list(retention.prune(database, time.time()))
    assert len(served.items("/motors/old/waveforms")) == 18
    assert levels(served, "old", point="DE", axis="H") == pytest.approx(rising)

    for _ in range(3):  # An hour is rolled up once its source has been silent for two.
        list(sealing.seal_all(database, time.time() + DAY_S))
    database.close()
    delete(served, "old", time=day(91), point="DE", axis="H")
    assert levels(served, "old", point="DE", axis="H") == pytest.approx([*rising[:4], rising[5]])
    assert levels(served, "old", point="DE", axis="V") == pytest.approx(steady)


def test_damage_on_one_axis_alerts_at_once_and_a_second_upload_changes_nothing(served, second):
    (alert,) = served.items("/alerts", motor="bad")
    assert alert["fault"] == DAMAGE
    assert alert["axis"] == "horizontal"
    assert second["bad"] == "repeat"
    assert len(served.items("/motors/bad/waveforms")) == 2


def test_older_routes_that_come_later_make_the_baseline_and_end_no_alert(served, second):
    assert motor_of(served, "late")["learned"] == 1
    assert alert_states(served, "late") == ["active"]
    assert len(levels(served, "late")) == 5


def test_a_route_of_long_ago_leaves_its_motor_unassessed_and_not_offline(served, second):
    assert motor_of(served, "stale")["state"] == "cannot_assess"
    assert day(400) in motor_of(served, "stale")["reason"]


def test_a_recording_that_comes_again_with_its_scale_mended_replaces_the_first(served, second):
    assert second["mended"] == "corrected"
    assert set(alert_states(served, "mended")) == {"cleared"}
    assert levels(served, "mended") == pytest.approx(levels(served, "bad", axis="V"))


def test_a_deleted_recording_leaves_the_trend_and_takes_its_alert_along(served, second):
    before = levels(served, "misfiled")
    assert delete(served, "misfiled", time=day(1)) == "healthy"
    assert alert_states(served, "misfiled") == ["cleared"]
    assert levels(served, "misfiled") == before[:-1]
    assert motor_of(served, "misfiled")["latest"]["time"].startswith(day(31))


def test_a_fault_that_deleted_recordings_had_ended_is_back(served, second):
    assert motor_of(served, "hidden")["state"] != "fault"
    assert delete(served, "hidden", **{"from": day(2), "to": day(1)}) == "fault"
    assert alert_states(served, "hidden")[0] == "active"


def test_an_acknowledged_alert_stays_so_when_another_recording_is_deleted(served, second):
    act_on_alert(served, "known", "acknowledge")
    delete(served, "known", time=day(31))
    assert alert_states(served, "known") == ["acknowledged"]


def test_a_repaired_fault_does_not_come_back_and_its_recording_shows_no_health(served, second):
    assert delete(served, "repaired", time=day(61)) == "learning"
    assert delete(served, "repaired", time=day(1)) == "cannot_assess"
    assert alert_states(served, "repaired") == ["closed"]


def test_a_motor_whose_only_recording_is_deleted_has_no_measurement(served, second):
    delete(served, "lone", time=day(1))
    assert motor_of(served, "lone")["latest"] is None
    assert served.items("/motors/lone/series") == []
    assert alert_states(served, "lone") == ["cleared"]


def test_nothing_changes_by_a_clash_a_vague_deletion_or_a_viewer(served, second):
    clash = route(*monthly("stale", 300), ("stale", "DE", "H", day(400), wav(seed=7)))
    assert "has another recording" in served.api.post("/imports/routes", content=clash).text
    assert served.api.delete("/motors/stale/recordings").status_code == 422
    assert served.api.delete("/motors/stale/recordings", params={"time": day(9)}).status_code == 404
    viewer = bearer(served.api.post("/tokens", json={"name": "v", "role": "viewer"}).json()["token"])
    assert served.api.post("/imports/routes", content=clash, headers=viewer).status_code == 403
    assert served.api.delete(f"/motors/stale/recordings?time={day(400)}", headers=viewer).status_code == 403
    assert len(served.items("/motors/stale/waveforms")) == 1


def test_a_route_is_previewed_and_a_recording_kept_and_deleted_on_the_pages(served, chromium):
    add(served, "paged")
    with tab(chromium, served) as page:
        sign_in(page, served, "/upload/route")
        page.get_by_label("Zip file").set_input_files(file("route.zip", route(*monthly("paged", 31, 61))))
        expect(page.get_by_role("button", name="Keep 2 recordings")).to_be_visible()

        page.goto(f"{served.url}/motors/paged/routes")
        page.get_by_label("File", exact=True).set_input_files(file(f"{day(1)}.wav", wav(DAMAGE, gain=0.3)))
        page.get_by_label("Axes, in order").fill("horizontal")
        page.get_by_label("Unit").fill("m/s2")
        press(page, "Preview")
        press(page, "Keep 1 recording")
        expect(page.locator("#result")).to_contain_text("Impacts repeat")

        page.get_by_role("link", name="paged").click()
        expect(page.locator(".js-plotly-plot").first).to_be_visible()
        page.evaluate("() => { window.confirm = () => true; }")
        press(page, "Delete")
        expect(page.get_by_text("No handheld's recording is kept")).to_be_visible()


def test_a_cloud_has_a_route_judged_at_its_edge_also_after_its_deletion(started, tmp_path, postgres):
    cloud = started(Served(None, "--database", postgres, command="cloud"))
    add(cloud, "far")
    started(Served(tmp_path / "edge", "--cloud", cloud.url, command="edge"))
    eventually(lambda: cloud.items("/sites"))
    rows = monthly("far", 1, fault=DAMAGE)
    assert upload(cloud, *rows)["motors"][0]["state"] == "fault"
    assert delete(cloud, "far", time=day(1)) != "fault"
    assert upload(cloud, *rows)["motors"][0]["state"] == "fault"
    assert len(levels(cloud, "far")) == 1
