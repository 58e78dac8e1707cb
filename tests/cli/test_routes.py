"""A handheld's recordings, through a running server."""

import time

import pytest
from playwright.sync_api import expect
from tests.cli.test_browser import file, press, sign_in, tab
from tests.cloud.handheld import DAMAGE, NAMEPLATE, day, route, wav
from tests.models.signals import RPM
from tests.running import Served, bearer, eventually

from motorwatch_cloud.series import retention
from motorwatch_cloud.store.database import Database


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("routes")


@pytest.fixture(scope="module")
def served(folder):
    with Served(folder) as served:
        yield served


def add(served, *motors):
    for motor in motors:
        served.api.put(f"/motors/{motor}", json=NAMEPLATE).raise_for_status()


def upload(served, *rows, **query):
    answer = served.api.post("/imports/routes", content=route(*rows), params=query)
    assert answer.is_success, answer.text
    return answer.json()


def upload_one(served, motor, content, **query):
    answer = served.api.post(f"/motors/{motor}/recordings", content=content, params={"unit": "m/s2"} | query)
    assert answer.is_success, answer.text
    return answer.json()


def levels(served, motor, **query):
    trend = served.api.get(f"/motors/{motor}/trend", params={"from": day(500)} | query).json()
    return [point["mean"] for point in trend["vibration"]]


def all_about(served, motor):
    lists = (served.items(f"/motors/{motor}/{name}") for name in ("waveforms", "series"))
    return *lists, levels(served, motor), served.items("/alerts", motor=motor)


def test_years_of_routes_are_trended_by_point_and_axis_and_outlive_retention(served, folder):
    add(served, "old")
    rows = [
        ("old", point, axis, day(1 + 90 * ago), wav(seed=ago, gain=gain))
        for ago in range(6)
        for point, axis, gain in (("DE", "H", 0.4 - 0.05 * ago), ("DE", "V", 0.1), ("NDE", "H", 0.05))
    ]
    assert upload(served, *rows)["motors"][0]["state"] in ("learning", "healthy")
    rising, steady = (levels(served, "old", point="DE", axis=axis) for axis in "HV")
    assert len(rising) == 6
    assert rising == sorted(rising)
    assert steady == pytest.approx([rising[-1] / 4] * 6, rel=0.1)
    assert served.items("/nodes") == []

    database = Database(f"sqlite:///{folder / 'motorwatch.db'}")
    list(retention.prune(database, time.time()))
    database.close()
    assert len(served.items("/motors/old/waveforms")) == 18
    assert levels(served, "old", point="DE", axis="H") == pytest.approx(rising)


def test_damage_on_one_axis_alerts_at_once_and_a_second_upload_changes_nothing(served):
    add(served, "bad", "good")
    rows = [
        (motor, "DE", axis, day(1), wav(DAMAGE if (motor, axis) == ("bad", "H") else None, seed, 0.3))
        for motor in ("bad", "good")
        for seed, axis in enumerate("HVA")
    ]
    upload(served, *rows)
    (alert,) = served.items("/alerts", motor="bad")
    assert alert["fault"] == DAMAGE
    assert alert["axis"] == "horizontal"
    assert served.items("/alerts", motor="good") == []

    before = all_about(served, "bad")
    assert {one["status"] for one in upload(served, *rows)["recordings"]} == {"repeat"}
    assert all_about(served, "bad") == before


def test_routes_are_judged_by_their_dates_and_an_older_one_ends_no_alert(served):
    add(served, "late")
    upload(
        served, *(("late", "DE", "H", day(ago), wav(DAMAGE * (ago == 1), ago, 0.3)) for ago in (1, 31, 61))
    )
    found = upload(served, *(("late", "DE", "H", day(ago), wav(None, ago, 0.3)) for ago in (3, 91, 121)))
    assert found["motors"][0]["state"] == "fault"
    assert [alert["state"] for alert in served.items("/alerts", motor="late")] == ["active"]
    assert len(levels(served, "late")) == 6


def test_a_route_of_long_ago_leaves_its_motor_unassessed_and_not_offline(served):
    add(served, "stale")
    (motor,) = upload_one(served, "stale", wav(gain=0.3), time=day(400), rpm=RPM)["motors"]
    assert motor["state"] == "cannot_assess"
    assert day(400) in motor["reason"]
    assert served.items("/alerts", motor="stale") == []


def test_a_recording_that_comes_again_with_its_speed_mended_is_judged_anew_once(served):
    add(served, "mended")
    statuses = [
        upload_one(served, "mended", wav(DAMAGE, gain=0.3), time=day(1), rpm=rpm)["recordings"][0]["status"]
        for rpm in (2 * RPM, RPM, RPM)
    ]
    assert statuses == ["new", "corrected", "repeat"]
    assert DAMAGE in [alert["fault"] for alert in served.items("/alerts", motor="mended")]


def test_nothing_is_kept_from_a_preview_a_wrong_route_or_a_viewer(served):
    add(served, "none")
    good, typo = (("none", "DE", "H", day(1), wav()), ("nnoe", "DE", "H", day(1), wav()))
    assert upload(served, good, preview=True)["recordings"][0]["status"] == "new"
    assert "'nnoe' is not known" in served.api.post("/imports/routes", content=route(good, typo)).text
    viewer = bearer(served.api.post("/tokens", json={"name": "v", "role": "viewer"}).json()["token"])
    assert served.api.post("/imports/routes", content=route(good), headers=viewer).status_code == 403
    assert served.api.post("/motors/nnoe/recordings", content=wav()).status_code == 404
    assert served.items("/motors/none/waveforms") == []


def test_a_route_and_a_recording_are_kept_on_the_pages(served, chromium):
    add(served, "paged")
    with tab(chromium, served) as page:
        sign_in(page, served, "/upload/route")
        rows = [("paged", "DE", "H", day(ago), wav(seed=ago, gain=0.3)) for ago in (31, 61)]
        page.get_by_label("Zip file").set_input_files(file("route.zip", route(*rows)))
        press(page, "Keep 2 recordings")
        page.get_by_role("link", name="paged").click()
        expect(page.locator(".js-plotly-plot").first).to_be_visible()

        page.get_by_text("Keep a recording").click()
        page.get_by_label("File", exact=True).set_input_files(file(f"{day(1)}.wav", wav(DAMAGE, gain=0.3)))
        page.get_by_label("Axes, in order").fill("horizontal")
        page.get_by_label("Unit").fill("m/s2")
        press(page, "Preview")
        press(page, "Keep 1 recording")
        expect(page.locator("#result")).to_contain_text("Impacts repeat")
    assert len(served.items("/motors/paged/waveforms")) == 3


def test_a_cloud_has_a_route_judged_at_its_edge(started, tmp_path, postgres):
    cloud = started(Served(None, "--database", postgres, command="cloud"))
    add(cloud, "far")
    started(Served(tmp_path / "edge", "--cloud", cloud.url, command="edge"))
    eventually(lambda: cloud.items("/sites"))
    assert upload(cloud, ("far", "DE", "H", day(1), wav(DAMAGE, gain=0.3)))["motors"][0]["state"] == "fault"
    assert len(levels(cloud, "far")) == 1
