"""What a field's name, a unit's spelling and a value are taken to mean."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motorwatch_core.data.units import UNITS, conversion, find_unit
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.points import point_name


@pytest.mark.parametrize(
    ("field", "channel", "unit", "axis", "point"),
    [
        ("vibration", "vibration", "mm/s", None, None),
        ("vibration_horizontal", "vibration", "mm/s", "horizontal", None),
        ("vibrationx", "vibration", "mm/s", "x", None),
        ("z_axis_rms_velocity_in_sec", "vibration", "in/s", "z", None),
        ("vibration.y", "vibration", "mm/s", "y", None),
        ("fan_inboard_vibration", "vibration", "mm/s", None, "fan_inboard"),
        ("vibration (g)", "acceleration", "g", None, None),
        ("accel_x_m_s2", "acceleration", "m/s2", "x", None),
        ("temp1", "temperature", "°C", None, None),
        ("windingtemp", "winding_temperature", "°C", None, None),
        ("winding_temperature_v", "winding_temperature", "°C", "b", None),
        ("non_drive_end_bearing_temp_f", "bearing_temperature", "°F", None, "non_drive_end"),
        ("voltage_l1_l2", "voltage", "V", "ab", None),
        ("current_l1_a", "current", "A", "a", None),
        ("motor_rpm", "speed", "rpm", None, None),
        ("stator_temp_u1", "winding_temperature", "°C", "a", None),
        ("stator u1 (°f)", "winding_temperature", "°F", "a", None),
        ("stator_winding_rtd_temp_12", "winding_temperature", "°C", None, None),
        ("bearing1_temp", "bearing_temperature", "°C", None, None),
        ("bearingtempnde", "bearing_temperature", "°C", None, "non_drive_end"),
        ("x_vel", "vibration", "mm/s", "x", None),
        ("pump_ob_vib", "vibration", "mm/s", None, "pump_outboard"),
        ("vibration_axis_0", "vibration", "mm/s", "0", None),
        ("accel_g_axis_diagonal", "acceleration", "g", "diagonal", None),
    ],
)
def test_a_name_whose_every_word_is_known_is_understood(field, channel, unit, axis, point):
    meaning = meaning_of(field)
    assert meaning.understood
    assert (meaning.channel, meaning.unit, meaning.axis, meaning.point) == (channel, unit, axis, point)


@pytest.mark.parametrize(
    "field",
    [
        *(
            "vibration_ms",
            "vibration_raw",
            "vibration_peak",
            "accel_x",
            "voltage_dc",
            "fan_speed",
            "speed_hz",
        ),
        *(
            "oil_temp",
            "pump_temperature",
            "flow",
            "gateway.vibration",
            "temperature (bar)",
            "vibration_count",
        ),
        *("vel", "vibration_1x", "vibration_50", "vibration_x_axis_peak", "motor2_current"),
        *("data.flow", "data.vibration", "payload.values.temperature"),
        *("stator_u1", "ambient_bearing_temp", "solar_pump_vibration"),
    ],
)
def test_any_other_name_is_not_guessed_at(field):
    meaning = meaning_of(field)
    assert not meaning.understood
    assert (meaning.channel, meaning.role) == (field, "condition")


@pytest.mark.parametrize(
    "field",
    [
        "uptime",
        "energy_kwh",
        "fcnt",
        "frame_counter",
        "run_hours",
        "voltage_battery",
        "cpu_temp",
        "rssi",
        "meta.gain",
        "recorded_temperature (°C)",
        *("battery_voltage", "vbat", "vcc", "supply_mv", "solar_voltage", "data.battery_voltage"),
    ],
)
def test_counters_and_housekeeping_are_recorded(field):
    assert meaning_of(field).role == "recorded"


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=64))
def test_any_name_has_a_meaning(field):
    assert meaning_of(field).role in ("condition", "duty", "recorded")


def test_no_spelling_stands_for_two_units():
    for unit in UNITS:
        assert {find_unit(spelling) for spelling in (unit.symbol, *unit.spellings)} == {unit}


@pytest.mark.parametrize(
    ("value", "given", "wanted", "result"),
    [
        (140, "deg F", "°C", 60),
        (1, "in/sec", "mm/s", 25.4),
        (1, "m/s²", "mg", 101.97),
        (300, "K", "°F", 80.33),
    ],
)
def test_units_convert(value, given, wanted, result):
    factor, offset = conversion(given, wanted)
    assert value * factor + offset == pytest.approx(result, abs=0.01)


@pytest.mark.parametrize(("given", "wanted"), [("ms", "mm/s"), ("g", "mm/s"), ("furlong", "mm/s")])
def test_an_ambiguous_unit_or_one_of_another_kind_does_not(given, wanted):
    assert conversion(given, wanted) is None


@pytest.mark.parametrize(
    ("field", "value", "valid"),
    [
        ("current", 6553.5, False),
        ("current", 9999.9, False),
        ("current", float(np.float32(655.35)), False),
        ("current", 6553.4 - 1, True),
        ("temperature", -127, False),
        ("temperature_2_f", 400, True),
        ("vibration", 65.535, True),
        ("flow", -32768, False),
        ("uptime", 65535, True),
        ("flow", np.nan, False),
    ],
)
def test_error_codes_and_impossible_values_are_invalid(field, value, valid):
    assert meaning_of(field).valid(np.array([value], float)).tolist() == [valid]


@pytest.mark.parametrize("text", ["NDE", "Non-drive end", "non_drive_end", " ODE "])
def test_a_point_has_one_spelling(text):
    assert point_name(text) == "non_drive_end"
