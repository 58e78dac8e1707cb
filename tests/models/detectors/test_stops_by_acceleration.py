"""A motor that sends nothing surer goes by its acceleration to say whether it runs."""

import pytest
from tests.models.detectors.test_activity import shaking, together
from tests.models.motors import Logger, faults, monitor

from motorwatch_models.state.baseline import FREEZE_ALL_S

WIRELESS = {"accel_g": 0.4, "temperature": 60}
NOISE_G = 0.004


def wireless(interval_s=600, node="m"):
    return Logger(interval_s, WIRELESS, node=node)


@pytest.mark.parametrize("at_rest_g", [0, NOISE_G])
def test_a_stop_is_shown_and_raises_nothing(at_rest_g):
    watched, log = monitor(), wireless(10)
    assert watched.feed(log(60) + log(80, accel_g=at_rest_g)) == []
    assert watched.condition.state == "stopped"
    assert "Only its low acceleration" in watched.condition.reason


def test_a_sensor_that_is_fitted_at_rest_raises_nothing_at_the_first_start():
    log = wireless()
    assert monitor().feed(log(30, accel_g=0.008, temperature=20) + log(20)) == []


def test_stops_that_fall_within_a_step_do_not_widen_the_baseline():
    watched, log = monitor(), wireless(20)
    watched.feed([one for count in range(30, 37) for one in log(count) + log(10, accel_g=0)])
    assert faults(watched.feed(log(50, accel_g=0.72))) == ["anomaly"]


@pytest.mark.parametrize(("gravity_g", "found"), [(0, []), (1, ["anomaly"])])
def test_cooling_is_told_only_if_the_acceleration_has_shown_no_stop(gravity_g, found):
    watched, log = monitor(), wireless()
    watched.feed(log(30, accel_g=gravity_g + 0.1))
    watched._memory.stations[0].readings.baseline.seconds = FREEZE_ALL_S
    cold = log(4, accel_g=gravity_g + NOISE_G, temperature=22)
    assert faults(watched.feed(cold + log(4, accel_g=gravity_g + 0.1, temperature=30))) == found


@pytest.mark.parametrize(("level_g", "temperature"), [(0.02, 25), (0.008, 60)])
def test_a_quiet_machine_is_judged(level_g, temperature):
    log = Logger(600, {"accel_g": level_g, "temperature": temperature})
    assert faults(monitor().feed(log(30) + log(20, accel_g=3 * level_g))) == ["anomaly"]


@pytest.mark.parametrize("level_g", [0.4, 0.02])
def test_a_rough_motor_that_is_repaired_or_slowed_still_runs(level_g):
    watched, log = monitor(), wireless()
    watched.feed(log(30, accel_g=2) + log(3, accel_g=level_g))
    assert watched.condition.state == "healthy"


def test_an_axis_with_gravity_does_not_accuse_the_others_at_rest():
    log = Logger(base={"accel_x_g": 0.4, "accel_z_g": 1.08})
    assert monitor().feed(log(40) + log(40, accel_x_g=NOISE_G, accel_z_g=1)) == []


@pytest.mark.parametrize(
    ("interval_s", "other"),
    [(200, {"accel_g": 0.3}), (600, {"accel_g": 0.3}), (600, {"current": 19})],
)
def test_a_zero_is_a_sensor_fault_while_another_sensor_shows_the_motor_running(interval_s, other):
    dying, sound = Logger(interval_s, {"accel_g": 2}), Logger(interval_s, other, node="other")
    sound.time += interval_s / 4
    found = monitor().feed(together(dying(60) + dying(60, accel_g=0), sound(120)))
    assert faults(found) == ["sensor_fault"]


@pytest.mark.parametrize(("other_axis_g", "found"), [(0, ["sensor_fault"]), (0.2, [])])
def test_a_sensor_that_has_never_read_anything_on_a_running_motor_is_dead(other_axis_g, found):
    log = Logger(600, {"accel_x_g": 0, "accel_y_g": other_axis_g, "current": 19})
    assert faults(monitor().feed(log(6))) == found


def test_two_sensors_that_wake_in_turn_agree_on_a_stop():
    watched, one, other = monitor(), wireless(), wireless(node="other")
    other.time += 300
    assert watched.feed(together(one(25) + one(45, accel_g=0), other(25) + other(45, accel_g=0))) == []
    assert watched.condition.state == "stopped"


@pytest.mark.parametrize("witness", [{"current": 19}, {"speed": 1470}, {"vibration": 1.2}])
def test_acceleration_stops_no_motor_that_has_a_surer_witness(witness):
    watched = monitor()
    watched.feed(Logger(base={"accel_g": NOISE_G} | witness)(16))
    assert watched.condition.state == "learning"


def test_acceleration_stops_no_motor_that_sends_waveforms():
    watched, log = monitor(), wireless(10)
    watched.feed([*log(16, accel_g=NOISE_G), shaking(0.4, log.time)])
    assert watched.result.outcomes[0].state != "stopped"
    watched.feed(log(16, accel_g=NOISE_G))
    assert watched.condition.state != "stopped"


@pytest.mark.parametrize(
    ("wrong", "fault"), [({"accel_g": 1.2}, "anomaly"), ({"exactly": {"accel_g": 0.4}}, "sensor_fault")]
)
def test_a_stop_ends_no_finding(wrong, fault):
    watched, log = monitor(), wireless()
    watched.feed(log(60) + log(45, **wrong) + log(10, accel_g=NOISE_G))
    assert faults(watched.findings) == [fault]
