import pytest

from motorwatch_edge.inputs.frozen_values import FrozenValues
from motorwatch_edge.inputs.modbus import Modbus

HOUR_S = 3600


def first_frozen(values_at, interval_s=60, **fields):
    """Return after how many hours each field is first found frozen, within two days."""
    registers = {name: {"address": 0} | fields.get(name, {}) for name in values_at(0)}
    settings = Modbus(kind="modbus", host="plc", node="m", fields=registers)
    watched = {key: target.watched for key, target in settings.targets(settings.fields).items()}
    frozen, found = FrozenValues(), {}
    for second in range(0, 48 * HOUR_S, interval_s):
        for key in frozen.find(watched, values_at(second), interval_s):
            found.setdefault(key, second / HOUR_S)
    return found


def test_each_quantity_may_stand_for_as_long_as_it_can_on_a_running_motor():
    steady = {"vibration": 2.8, "temperature": 61, "current": 19, "speed": 1468, "voltage": 400, "flow": 7}
    assert first_frozen(lambda _: steady) == {"vibration": 1, "temperature": 24, "current": 24}


def test_a_value_that_moves_seldom_is_not_frozen():
    assert first_frozen(lambda second: {"vibration": 2.8 + second // 3000 % 2 / 10}) == {}


@pytest.mark.parametrize(
    "rest",
    [
        *({"speed": 0, "vibration": 0.6}, {"current": 0}, {"vibration": 0.2}),
        *({"current": 0.1, "vibration": 0}, {"accel_g": 0}),
    ],
)
def test_nothing_is_frozen_while_the_motor_rests(rest):
    assert first_frozen(lambda _: {"temperature": 21} | rest) == {}


def test_a_quiet_axis_is_no_rest():
    assert first_frozen(lambda second: {"vibration_x": 0.2, "vibration_y": 2 + second}) == {"vibration_x": 1}


@pytest.mark.parametrize("values", [{"accel_g": 0.004}, {"accel_g": 0, "speed": 1468}])
def test_an_acceleration_is_rest_only_at_zero_and_with_nothing_surer(values):
    assert first_frozen(lambda _: values) == {"accel_g": 1}


def test_stops_do_not_excuse_a_frozen_value():
    found = first_frozen(lambda second: {"vibration": 2.8, "speed": 1468 * (second // 1800 % 2)})
    assert found == {"vibration": pytest.approx(2, abs=0.05)}


def test_a_few_slow_polls_that_are_alike_are_no_freeze():
    assert first_frozen(lambda second: {"vibration": 2 + second // (10 * HOUR_S)}, HOUR_S) == {}


def test_the_time_can_be_set_or_switched_off():
    own = {"vibration": {"frozen_after_s": 0}, "flow": {"frozen_after_s": 2 * HOUR_S}}
    assert first_frozen(lambda _: {"vibration": 2.8, "flow": 7}, **own) == {"flow": 2}


def test_a_heartbeat_without_a_value_vouches_for_nothing_of_its_own_node():
    fields = {"life": {"address": 0, "heartbeat": True}, "speed": 1, "current": {"address": 2, "node": "fan"}}
    settings = Modbus(kind="modbus", host="plc", node="m", fields=fields)
    watched = {key: target.watched for key, target in settings.targets(settings.fields).items()}
    found = FrozenValues().find(watched, {"speed": 1468, "current": 19}, 5)
    assert found == {"speed": "the heartbeat life has no value"}
