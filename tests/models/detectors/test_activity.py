"""All of a motor's sensors together say whether it runs."""

from itertools import groupby

import numpy as np
import pytest
from msgspec.structs import replace
from tests.models.motors import Logger, episodes, faults, monitor, waveform

DRIVE = {"vibration": 1.5, "speed": 1470, "current": 19}
AT_REST = {"vibration": 0.03, "speed": 0, "current": 0}
FAR = {"vibration": 1.2, "bearing_temperature": 60}


def together(drive, far):
    far = [replace(one, point="non_drive_end") for one in far]
    return sorted([*drive, *far], key=lambda one: one.time)


def shaking(mm_s, time):
    seconds = np.arange(8000) / 8000
    noise = np.random.default_rng(int(time)).normal(0, 0.3, 8000)
    swing = mm_s / 1000 * 2 * np.pi * 24.5 * np.sqrt(2) * np.sin(2 * np.pi * 24.5 * seconds)
    return waveform(swing + noise, 8000, time)


@pytest.mark.parametrize("node", ["m", "other"])
@pytest.mark.parametrize("interval_s", [10, 600])
def test_a_dead_sensor_does_not_hide_the_heat_at_its_point(node, interval_s):
    watched, drive, far = monitor(), Logger(interval_s, DRIVE), Logger(interval_s, FAR, node=node)
    far.time += 1
    found = watched.feed(together(drive(400), far(300) + far(100, vibration=0.02, bearing_temperature=130)))
    assert {(one.fault, one.point) for one in episodes(found)} == {
        ("overheating", "non_drive_end"),
        ("sensor_fault", "non_drive_end"),
    }


def test_a_point_that_is_shaken_at_a_standstill_does_not_learn_it():
    watched, drive, far = monitor(), Logger(base=DRIVE), Logger(base=FAR, node="other")
    watched.feed(together(drive(600, **AT_REST), far(600, vibration=0.15, bearing_temperature=22)))
    assert watched.condition.state == "stopped"
    assert watched.feed(together(drive(400), far(400))) == []


@pytest.mark.parametrize("interval_s", [10, 60, 120, 300])
def test_a_stop_that_a_slower_node_has_not_yet_reported_is_no_sensor_fault(interval_s):
    watched, drive, far = monitor(), Logger(interval_s, DRIVE), Logger(base=FAR, node="other")
    for _ in range(5):
        running = together(drive(3000 // interval_s), far(300))
        stopped = together(drive(1200 // interval_s, **AT_REST), far(120, vibration=0.03))
        assert watched.feed(running + stopped) == []
    assert watched.condition.state == "stopped"


@pytest.mark.parametrize("interval_s", [1, 5, 20])
@pytest.mark.parametrize("running_count", range(33, 41))
def test_a_stop_and_a_start_each_show_once_wherever_they_fall_in_a_step(interval_s, running_count):
    watched, log, states = monitor(), Logger(interval_s, DRIVE), []
    for reading in log(running_count) + log(32, **AT_REST) + log(40):
        watched.feed([reading])
        states.append(watched.condition.state)
    assert [state for state, _ in groupby(states)] == ["learning", "stopped", "starting", "learning"]


@pytest.mark.parametrize("rough_count", [1, 300])
def test_a_motor_that_was_rough_is_not_stopped_once_it_runs_smoothly(rough_count):
    watched, log = monitor(), Logger(base={"vibration": 1.2, "temperature": 60})
    watched.feed(log(rough_count, vibration=20) + log(400))
    assert watched.condition.state == "healthy"
    assert faults(watched.feed(log(50, temperature=140))) == ["overheating"]


def test_one_dead_sensor_does_not_stop_a_motor_that_shakes_violently():
    watched, log = monitor(), Logger(base={"vibration": 1.2, "current": 19})
    found = watched.feed(log(300) + log(50, vibration=14, current=0))
    assert set(faults(found)) == {"high_vibration", "sensor_fault"}


def test_two_sensors_that_show_a_stop_are_believed_however_the_motor_is_shaken():
    watched, log = monitor(), Logger(base=DRIVE)
    assert watched.feed(log(300) + log(50, **AT_REST | {"vibration": 14})) == []


def test_a_quiet_axis_is_no_sensor_fault():
    log = Logger(base={"vibration_x": 1.2, "vibration_y": 1.0, "vibration_z": 0.08})
    assert monitor().feed(log(400)) == []


def test_an_axis_that_a_neighbour_shakes_does_not_accuse_the_others():
    log = Logger(base={"vibration_x": 1.2, "vibration_y": 1.0})
    assert monitor().feed(log(300) + log(200, vibration_x=0.25, vibration_y=0.05)) == []


def test_quiet_readings_do_not_silence_a_violent_waveform():
    watched, log = monitor(), Logger(base={"vibration": 0.05})
    for _ in range(6):
        watched.feed([*log(30), shaking(9, log.time)])
    assert "high_vibration" in [finding.fault for finding in watched.findings]
    assert watched.condition.state == "fault"


def test_a_point_that_a_node_no_longer_reports_is_a_sensor_fault_until_it_is_back():
    watched, drive, far = monitor(), Logger(60, DRIVE), Logger(60, FAR)
    watched.feed(together(drive(200), far(200)))
    (finding,) = episodes(watched.feed(drive(200)))
    assert (finding.fault, finding.point) == ("sensor_fault", "non_drive_end")
    far.time = drive.time
    watched.feed(together(drive(10), far(10)))
    assert watched.findings == []


def test_a_point_that_a_node_was_moved_from_is_not_missed():
    watched, log = monitor(), Logger(60)
    assert watched.feed(log(200), "drive_end") + watched.feed(log(400), "non_drive_end") == []


@pytest.mark.parametrize("dead", ["current", "speed"])
@pytest.mark.parametrize("far", [FAR, {"bearing_temperature": 60}])
def test_one_dead_sensor_does_not_stop_another_node(dead, far):
    drive, far = Logger(base={dead: 0}), Logger(base=far, node="other")
    found = faults(monitor().feed(together(drive(100), far(100, bearing_temperature=130))))
    assert found == ["overheating"] + ["sensor_fault"] * ("vibration" in far.base)


def test_one_dead_sensor_does_not_silence_another_node_s_waveforms():
    watched, log = monitor(rated_power_kw=11), Logger(base={"current": 0}, node="panel")
    for _ in range(6):
        watched.feed([*log(30), shaking(3, log.time)])
    assert "high_vibration" in [finding.fault for finding in watched.findings]
    assert watched.condition.state == "fault"
