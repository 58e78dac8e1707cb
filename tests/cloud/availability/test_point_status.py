"""A point is healthy only if its own measurements earn that, and each series says what checks it."""

import numpy as np
import pytest
from tests.cloud.availability.hearing import on_sqlite
from tests.cloud.plant import BELTED_FAN, HOUR, NOW, alarm, burst, report, store
from tests.cloud.plant.watching import WatchedMotor

from motorwatch_cloud.store.believed_date import server_date
from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_core.plant import handheld

pytestmark = on_sqlite

DE, NDE, FAN = "drive_end", "non_drive_end", "fan_inboard"
LEARNING_MINUTES = 40


@pytest.fixture
def motor(api, sink, clock):
    """Its drive end and its fan are healthy."""
    watched = WatchedMotor(api, sink, clock, **BELTED_FAN, rated_rpm=1470)
    watched.run(LEARNING_MINUTES, drive_end={}, fan_inboard={})
    assert watched.states() == {NDE: "no_sensor", DE: "healthy", FAN: "healthy"}
    return watched


def series(api):
    return {(one["point"], one["field"]): one for one in api.get("/motors/m/series").json()["items"]}


def test_a_fault_marks_its_point_also_once_its_alert_is_shelved_or_closed(api, motor):
    motor.run(5, drive_end={}, fan_inboard={"vibration": 9})
    assert motor.states() == {NDE: "no_sensor", DE: "healthy", FAN: "critical"}
    (alert,) = motor.points()[FAN]["alerts"]
    api.post(f"/alerts/{alert}/shelve", json={"hours": 1}).raise_for_status()
    assert motor.states()[FAN] == "fault"
    api.post(f"/alerts/{alert}/close", json={"verdict": "false_alarm"}).raise_for_status()
    assert motor.states()[FAN] == "fault"
    motor.run(5, drive_end={"speed": 0, "vibration": 0.03}, fan_inboard={"speed": 0, "vibration": 0.03})
    assert motor.states() == {NDE: "no_sensor", DE: "stopped", FAN: "fault"}


def test_one_alert_marks_every_point_at_which_its_fault_shows_and_hides_no_silence(api, sink, hearing, clock):
    motor = WatchedMotor(api, sink, clock, rated_rpm=1500, bearings={DE: "6205"})
    for _ in range(3):
        motor.run(1, drive_end={})
        near = burst(clock.now, impacts_hz=89.6)
        motor.capture(DE, near)
        motor.capture(
            NDE,
            Waveform.from_values(
                "m", clock.now, "vibration", "m/s2", near.rate_hz, near.values() / 3, near.rpm
            ),
        )
    assert [one["alerts"] for one in motor.points().values()] == [[1], [1]]
    hearing.hear([DE])
    clock.now += 2 * HOUR
    hearing.hear([DE], mute=[DE], failed=())
    assert motor.states()[DE] == "warning"
    assert series(api)[DE, "temperature"]["not_checked"]


def test_a_sound_point_does_not_speak_for_a_new_a_silent_or_an_unchecked_one(api, motor):
    only_duty = {"vibration": None, "temperature": None}
    api.post("/nodes", json={"id": "unheard", "motor": "m", "point": "fan_outboard"}).raise_for_status()
    motor.run(40, drive_end={}, gearbox=only_duty)
    motor.run(2, drive_end={}, non_drive_end={})
    assert motor.states() == {
        NDE: "learning",
        DE: "healthy",
        **dict.fromkeys((FAN, "fan_outboard", "gearbox"), "cannot_assess"),
    }
    assert series(api)[FAN, "vibration"]["not_checked"] == "No value of it has been judged lately."
    api.delete(f"/nodes/{FAN}").raise_for_status()
    assert motor.states()[FAN] == "no_sensor"
    assert series(api)[FAN, "vibration"]["not_checked"] == "Its node no longer measures here."


def test_the_monitors_last_word_does_not_hold_once_a_node_is_offline(api, hearing, motor):
    hearing.kill(FAN)
    assert motor.states() == {NDE: "no_sensor", DE: "healthy", FAN: "offline"}
    assert series(api)[FAN, "vibration"]["baseline"] is None
    assert motor.points()[DE]["reason"] == "Checked by vibration, temperature."


def test_an_alert_marks_the_points_of_its_bearing_and_with_no_point_all_sensors(api, sink, clock):
    motor = WatchedMotor(api, sink, clock, **BELTED_FAN)
    motor.run(1, drive_end={}, non_drive_end={}, fan_inboard={}, fan_outboard={})
    for place, marked in (
        ({"point": DE, "component": "fan_inboard_bearing"}, {DE, FAN}),
        ({"point": DE, "component": "fan_bearing"}, {DE, FAN, "fan_outboard"}),
        ({}, {DE, NDE, FAN, "fan_outboard"}),
    ):
        alarm(sink, "m", "bearing", **place)
        assert {point for point, state in motor.states().items() if state == "warning"} == marked


def test_a_monitor_of_an_earlier_version_makes_no_point_healthy_and_is_named_as_the_cause(api, sink):
    store(sink, Reading("m", NOW, {"vibration": 1}))
    report(sink, "m", [])
    point = api.get("/motors/m/points").json()["items"][1]
    assert point["state"] == "cannot_assess"
    assert "upgrade the edge" in point["reason"]
    assert series(api)[DE, "vibration"]["not_checked"] == point["reason"]


def test_a_nodes_waveforms_are_not_checked_by_those_of_another(api, sink, clock):
    motor = WatchedMotor(api, sink, clock, rated_rpm=1500)
    motor.capture(DE, burst(clock.now), "silent")
    clock.now += 30 * HOUR
    motor.capture(DE, burst(clock.now), handheld.node_of("m"))
    listed = api.get("/motors/m/series").json()["items"]
    assert {one["node"] for one in listed if not one["not_checked"]} == {handheld.node_of("m")}


def test_a_handhelds_recording_speaks_for_its_point_until_two_routes_are_missed(api, sink, database, clock):
    motor = WatchedMotor(api, sink, clock, rated_rpm=1500)
    motor.capture(NDE, burst(clock.now), handheld.node_of("m"))
    for age_s, state in ((handheld.ROUTE_S, "learning"), (handheld.HOLDS_S + 1, "cannot_assess")):
        with database.write() as db:
            db.execute(server_date.delete())
            db.execute(server_date.insert().values(id=1, noted=clock.now + age_s, unseen_s=0, probation_s=0))
        assert motor.states() == {NDE: state, DE: "no_sensor"}


def test_each_series_says_what_checks_it(api, sink, clock):
    motor = WatchedMotor(api, sink, clock, rated_rpm=1500)
    phases = {f"voltage_l{phase}": 230 for phase in (1, 2, 3)}
    motor.run(LEARNING_MINUTES, drive_end={"battery": 3.1, **phases})
    motor.run(2, drive_end={"battery": 3.1, "wobble": 4, **phases})
    motor.capture(NDE, burst(clock.now))
    own = series(api)
    assert own[DE, "vibration"]["baseline"] == "learned"
    assert own[DE, "vibration"]["not_checked"] is None
    assert own[DE, "wobble"]["baseline"] == "learning"
    assert own[DE, "voltage_l2"]["detectors"] == ["voltage unbalance"]
    assert own[DE, "battery"]["not_checked"] == "It is only recorded."
    assert "how the motor is run" in own[DE, "speed"]["not_checked"]
    assert "bearings" in own[NDE, "crest_factor"]["detectors"]
    assert motor.states()[NDE] == "learning"
    motor.capture(DE, Waveform.from_values("m", clock.now, "vibration", "g", 8000, np.zeros(8000)))
    assert "One of its waveforms was not judged." in motor.points()[DE]["reason"]
    page = api.get(api.base_url.join("/motors/m/series?point=DE")).text
    assert "Compared with its baseline." in page
    assert "It is only recorded." in page
    assert "Checked for: voltage unbalance." in page
    assert "Crest factor" not in page
