"""What closed alerts teach."""

import io
import zipfile
from dataclasses import astuple, replace

import numpy as np
import pytest
from msgspec import structs
from tests.cloud.plant import BELTED_FAN, NOW, alarm, burst, report, store

from motorwatch_core.data.measurement import Reading
from motorwatch_core.data.times import DAY_S
from motorwatch_core.finding import Evidence, Figure, Finding
from motorwatch_core.plant.catalogue import look_up
from motorwatch_models.files import read_manifest


def alert(
    api, sink, motor, fault, first, last, verdict, ended=True, figures=(), channel="vibration", **place
):
    """From one day to another."""
    start, stop = NOW + first * DAY_S, NOW + last * DAY_S
    evidence = Evidence("", figures, channel)
    seen = Finding(
        f"{fault} {first}",
        fault,
        "warning",
        0.9,
        evidence,
        start,
        start,
        stop,
        **{"point": "drive_end"} | place,
    )
    report(sink, motor, [seen], partial=True)
    if ended:
        report(sink, motor, [replace(seen, ended_at=stop)], partial=True)
    if verdict:
        newest = api.get("/alerts").json()["items"][0]["id"]
        api.post(f"/alerts/{newest}/close", json={"verdict": verdict}).raise_for_status()


@pytest.fixture
def exported(api, tmp_path):
    def exported(manifest="manifest.csv", **query):
        answer = api.get("/training-set", params=query).raise_for_status()
        zipfile.ZipFile(io.BytesIO(answer.content)).extractall(tmp_path / "set")
        return read_manifest(tmp_path / "set" / manifest)

    return exported


def days(sources):
    found = {}
    for source in sources:
        found.setdefault((source.label, source.columns["basis"]), []).append((source.time - NOW) / DAY_S)
    return found


def daily(sink, first, last, motor="m"):
    store(sink, *(burst(NOW + day * DAY_S) for day in range(first, last + 1)), motor=motor)


def test_each_verdict_gives_its_own_label_and_doubtful_times_give_none(api, sink, exported):
    for fault, first, last, verdict in [
        ("bearing", 3, 4, "false_alarm"),
        ("unbalance", 6, 9, "sensor_fault"),
        ("high_vibration", 27, 28, "confirmed"),  # It names no cause.
        ("bearing", 40, 41, "false_alarm"),  # Days before the real thing.
        ("bearing_outer_race", 44, 46, "confirmed"),
        ("bearing_ball", 46, 46, "confirmed"),
        ("unbalance", 45, 50, "confirmed"),
        ("looseness", 50, 52, None),
    ]:
        daily(sink, 0, last)
        alert(api, sink, "m", fault, first, last, verdict, ended=bool(verdict))
    assert days(exported()) == {
        ("healthy", "no_alert"): [0, 1, 5, *range(10, 19), *range(30, 35), 42],
        ("healthy", "false_alarm"): [3, 4],
        ("bearing_outer_race", "confirmed"): [44, 45],
        ("unbalance", "confirmed"): [48, 49],
    }


def test_a_false_alarm_is_healthy_and_a_closed_fault_is_not_until_it_has_gone(api, sink, exported):
    daily(sink, 0, 3), daily(sink, 0, 3, "k")
    alert(api, sink, "m", "bearing_ball", 2, 3, "confirmed", ended=False)
    alert(api, sink, "k", "bearing_ball", 2, 3, "false_alarm", ended=False)
    daily(sink, 4, 40)
    assert days(exported(motor="m")) == {
        ("healthy", "no_alert"): [0, 1],
        ("bearing_ball", "confirmed"): [2, 3],
    }
    assert days(exported(motor="k"))["healthy", "false_alarm"] == [2, 3]


def test_a_recording_comes_back_with_its_values_and_the_orders_of_the_accused_bearing(api, sink, exported):
    motor, far = "Pumpe ü, 1", look_up("6309")
    api.put(f"/motors/{motor}", json={"bearings": {"drive_end": "6205", "non_drive_end": "6309"}})
    sent = burst(NOW, impacts_hz=76, rpm=None)
    store(sink, sent, Reading("m", NOW - 5, {"speed": 1480, "flow": 2.5}), motor=motor)
    store(sink, burst(NOW + 600, rpm=0.0), motor=motor)
    figure = Figure("impacts per turn", 3.04, "", baseline=round(far.bpfo, 3))
    alert(api, sink, motor, "bearing_outer_race", -1, 1, "confirmed", figures=(figure,))
    ((source,), (table,)) = exported(), exported("readings.csv")
    (got,) = source.measurements("m")
    assert source.unit_id == motor
    assert got.time == NOW
    assert got.rate_hz == sent.rate_hz
    assert got.rpm == 1480
    assert got.unit == "g"
    assert np.allclose(got.values(), sent.values(), atol=sent.scale)
    assert astuple(source.nameplate.orders("drive_end")) == astuple(far)
    assert table.unit_id == motor
    assert table.row_labels() == ["bearing_outer_race"]
    assert table.measurements("m")[0].records() == [Reading("m", NOW - 5, {"speed": 1480, "flow": 2.5})]


def test_estimated_orders_are_not_passed_off_as_exact(api, sink, exported):
    api.put("/motors/m", json={"bearings": {"drive_end": "6209"}}).raise_for_status()
    store(sink, burst(NOW, rpm=1500))
    alert(api, sink, "m", "bearing_outer_race", -1, 1, "confirmed")
    (source,) = exported()
    assert not source.nameplate.bearings


def test_a_bearing_beyond_a_belt_comes_back_with_its_own_orders_and_speed(api, sink, exported):
    belt, _, bearing = BELTED_FAN["train"]
    bearing = bearing | {"bearing": "SKF 22216"}
    api.put(
        "/motors/m", json={"train": [belt, bearing], "bearings": {"drive_end": "6309"}}
    ).raise_for_status()
    store(sink, burst(NOW, rpm=1500))
    alert(api, sink, "m", "bearing_outer_race", -1, 1, "confirmed", component="fan_bearing")
    (source,) = exported()
    assert astuple(source.nameplate.orders("drive_end")) == astuple(look_up(bearing["bearing"]))
    assert source.measurements("m")[0].rpm == pytest.approx(1500 * belt["ratio"])


def test_a_confirmed_own_limit_is_no_label(api, sink, exported):
    daily(sink, 0, 3)
    alert(api, sink, "m", "limit", 2, 3, "confirmed")
    assert days(exported()) == {("healthy", "no_alert"): [0, 1]}


def test_a_motor_that_was_heard_once_is_not_presumed_healthy(sink, exported):
    daily(sink, 0, 0, "once"), daily(sink, 0, 2)
    assert {source.unit_id for source in exported()} == {"m"}


def test_a_fault_labels_only_the_point_and_axis_at_which_it_was_measured(api, sink, exported):
    places = [("drive_end", "x"), ("drive_end", "y"), ("fan_inboard", "x"), ("fan_inboard", "y")]
    for day in range(4):
        store(sink, *(structs.replace(burst(NOW + day * DAY_S), point=p, axis=a) for p, a in places))
    alert(api, sink, "m", "bearing_ball", 3, 4, "confirmed", point="fan_inboard", axis="y")
    found = {
        (one.label, *((w.point or "drive_end", w.axis) for w in one.measurements("m"))) for one in exported()
    }
    assert found == {("bearing_ball", ("fan_inboard", "y")), *(("healthy", place) for place in places)}


@pytest.mark.parametrize(
    ("fault", "cause", "label"),
    [
        ("bearing_outer_race", "misalignment", "misalignment"),
        ("high_vibration", "Coupling worn", "coupling worn"),
    ],
)
def test_the_real_cause_is_the_label_and_the_alerts_own_fault_is_none(
    api, sink, exported, fault, cause, label
):
    for day in range(4):
        store(sink, burst(NOW + day * DAY_S), Reading("m", NOW + day * DAY_S, {"vibration": 1}))
    alert(api, sink, "m", fault, 2, 3, None)
    api.post("/alerts/1/close", json={"verdict": "confirmed", "cause": cause}).raise_for_status()
    assert days(exported()) == {("healthy", "no_alert"): [0, 1], (label, "confirmed"): [2, 3]}
    assert set(exported("readings.csv")[0].row_labels()) == {"healthy", label}


def test_a_confirmed_class_of_the_users_own_is_the_label(api, sink, exported):
    daily(sink, 0, 0)
    alarm(sink, "m", "anomaly", title="rattle", channel="vibration")
    api.post("/alerts/1/close", json={"verdict": "confirmed"}).raise_for_status()
    assert [source.label for source in exported()] == ["rattle"]
