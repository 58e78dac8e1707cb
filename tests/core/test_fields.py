"""MQTT readings as other publishers spell them."""

import contextlib
from datetime import UTC, datetime
from unittest import mock

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motorwatch_core import limits
from motorwatch_core.data.quantities import NODE_CHANNELS
from motorwatch_core.protocol import wire
from motorwatch_core.protocol.wire import WireError

TIME = datetime(2027, 3, 4, 14, 30, tzinfo=UTC).timestamp()
ARRIVED = TIME + 90


def reading(text):
    readings, errors = wire.decode_readings("n", text.encode(), ARRIVED)
    if errors:
        raise errors[0]
    return readings[0]


@pytest.mark.parametrize(
    "text",
    [
        '{" Temperature ": "60", "CURRENT": "19.5", "speed": " 1468 "}',
        '{"Temperature (°F)": 140, "current_mA": 19500, "speed [1/min]": 1468}',
        '{"temperatureC": 60, "current": "19,5", "speed": "1.468"}',
        '{"temperature": "140 °F", "current": "19.5A", "speed": "1,468.0 rpm"}',
        '\ufeff{"temperature": 60, "current": 19.5, "speed": 1468}\r\n\0',
        '{"temperature": 60, "Temperature": 60, "current": 19.5, "speed": 1468, "voltage": "n/a"}',
        '{"temperature": 60, "current": 19.5, "speed": 1468, "ip": "10.100.100.200", "bay": "2A"}',
    ],
)
def test_keys_and_numbers_mean_the_same_in_any_spelling(text):
    assert reading(text).values == {"temperature": 60, "current": 19.5, "speed": 1468}


def test_a_field_that_cannot_be_the_channel_keeps_its_own_name():
    values = reading('{"current_a": 18, "current": 19, "Vibration (g)": "0,3"}').values
    assert values == {"current_a": 18, "current": 19, "vibration (g)": 0.3}


@pytest.mark.parametrize(
    "field",
    [
        f'"time": "{TIME:.0f},0"',
        f'"time": {TIME:.0f}000000',
        f'"time": {TIME:.0f}000000000',
        f'"Timestamp": {TIME:.0f}000',
        '"Time": "04.03.2027 14:30:00"',
        '"time": "04/03/2027 14:30"',
        '"time": "3/4/2027 2:30 PM"',
        '"time": "2027/03/04 15:30:00 +0100"',
        '"time": "Thu, 04 Mar 2027 14:30:00 GMT"',
    ],
)
def test_a_time_means_the_same_in_any_spelling(field):
    found = reading(f'{{{field}, "speed": 1}}')
    assert (found.time, found.values) == (TIME, {"speed": 1})


def test_a_count_since_the_start_is_no_date():
    assert reading('{"ts": 12345, "speed": 1}').time == ARRIVED


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('"speed": 1, "Speed": 2', "`Speed` is in the record already, as 1"),
        ('"speed": "1,468"', "could be 1.4680 or 1468"),
        ('"flow": "1,468"', "could be 1.4680 or 1468"),
        ('"current": "80 %"', "cannot be converted from %"),
        ('"time": "01/02/2027 10:00", "speed": 1', "could be day/month or month/day"),
        ('"time": "10:00", "speed": 1', "`time`"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause_and_its_sequence(fields, cause):
    with pytest.raises(WireError, match=cause) as caught:
        reading(f'{{"Boot": "7", "SEQ": 9, {fields}}}')
    assert (caught.value.boot, caught.value.seq) == (7, 9)


def test_a_waveform_and_a_status_get_the_same_care():
    header = '\ufeff{"Rate": "8000,5", "Scale": "0,001", "Channel": " Current", "rpm": 900000}\r\n'
    (waveform,) = wire.decode_waveforms("n", header.encode() + bytes(2), ARRIVED)
    assert (waveform.rate_hz, waveform.scale, waveform.channel, waveform.rpm) == (
        8000.5,
        0.001,
        "current",
        None,
    )
    assert not wire.decode_status(b'{"Online": "false"}').online


@pytest.mark.parametrize("key", ["speed", "time", "channel", "unit", "rate", "boot"])
def test_no_depth_of_nesting_gets_past_the_parser_to_fail_later(key):
    for depth in range(700, 1000):
        text = b'{"seq": 1, "%s": %s}' % (key.encode(), b"[" * depth + b"]" * depth)
        with pytest.raises(WireError):
            wire.decode_waveforms("n", text + b"\n00", ARRIVED)
        with contextlib.suppress(WireError):
            assert not any(found.values for found in wire.decode_readings("n", text, ARRIVED)[0])


_KEYS = [
    "time",
    "boot",
    "seq",
    *NODE_CHANNELS,
    "flow",
    "Flow",
    "current_ma",
    "point",
    "axis",
    "current_a",
    "current_b",
    "ts",
    "",
    "a\n",
    "x" * 65,
]
_NUMBERS = st.integers(-2, 2000) | st.floats(allow_nan=False, allow_infinity=False) | st.integers()
_EDGES = st.sampled_from([limits.MAX_TIME_S, limits.MAX_TIME_S + 1, limits.MAX_VALUE, 1e11, TIME, -0.0, 0.5])
_RECORDS = st.dictionaries(st.sampled_from(_KEYS), st.integers(0, 9) | _NUMBERS | _EDGES)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(_RECORDS | st.lists(_RECORDS, max_size=3))
def test_the_short_way_gives_what_the_careful_way_gives(document):
    def decoded():
        readings, errors = wire.decode_readings("n", msgspec.json.encode(document), ARRIVED)
        return msgspec.json.encode(readings), list(map(str, errors))

    short = decoded()
    with mock.patch.object(wire, "_plain_readings", return_value=None):
        assert short == decoded()


def test_an_ambiguous_suffix_is_no_unit():
    assert reading('{"vibration_ms": 12}').values == {"vibration_ms": 12}


def test_nested_numbers_are_kept_under_their_path():
    found = reading(
        '{"battery": 3.6, "Data": {"Vibration": 1.2, "name": "a", "more": {"t": "60"}}, "list": [1]}'
    )
    assert found.values == {"battery": 3.6, "data.vibration": 1.2, "data.more.t": 60}


def test_nested_numbers_never_cost_a_reading_its_other_fields():
    values = reading(
        msgspec.json.encode({"meta": dict.fromkeys(map(str, range(99)), 1), "speed": 9}).decode()
    ).values
    assert values["speed"] == 9
    assert len(values) == 1 + limits.MAX_EXTRA_CHANNELS


def test_a_reading_may_name_its_point_and_its_axis():
    found = reading('{"Point": "Fan inboard", "axis": "H", "vibration": 2, "temperature": 60}')
    assert found.point == "fan_inboard"
    assert found.values == {"vibration_horizontal": 2, "temperature": 60}


def test_a_suffix_is_a_phase_where_the_other_phases_stand_beside_it():
    assert reading('{"voltage_u": 1, "voltage_v": 2, "voltage_w": 3}').values.keys() == {
        f"voltage_{p}" for p in "uvw"
    }
    assert reading('{"voltage_v": 2}').values == {"voltage": 2}


def test_a_value_with_its_unit_is_converted_in_any_field_that_is_understood():
    assert reading('{"vibration_x": "0.5 in/s"}').values == {"vibration_x": 12.7}


@pytest.mark.parametrize(
    ("labels", "point"),
    [
        ('"location": "NDE"', "non_drive_end"),
        ('"Position": "Motor drive end"', "drive_end"),
        ('"sensorId": "Pump NDE bearing"', "pump_non_drive_end"),
        ('"location": "Hall 3", "end": "nde"', "non_drive_end"),
        ('"location": "DE", "point": "fan"', "fan"),
        ('"Measurement Point": "Gearbox"', "gearbox"),
        ('"data": {"Point": "NDE"}', "non_drive_end"),
        ('"point": 2', "2"),
        ('"point": "101"', "101"),
        ('"location": "Hall 3", "sensor": "DS18B20", "position": "pump"', ""),
        ('"point": true, "axis": "-"', ""),
        ('"point": ["a"], "axis": null', ""),
    ],
)
def test_a_label_names_the_point_only_if_it_can(labels, point):
    found = reading(f'{{{labels}, "vibration": 2}}')
    assert found.point == point
    assert found.values == {"vibration": 2}


@pytest.mark.parametrize("key", ["point", "axis", "position"])
@pytest.mark.parametrize("value", ["1.5", '"1.5"', "-1", "2000"])
def test_a_number_that_is_no_name_stays_a_field(key, value):
    found = reading(f'{{"{key}": {value}, "vibration": 2}}')
    assert found.point == ""
    assert found.values == {key: float(value.strip('"')), "vibration": 2}


@pytest.mark.parametrize(
    ("fields", "values"),
    [
        ('"axis": "x", "vib": 6, "kurtosis": 3, "rssi": 1', {"vib_x": 6, "kurtosis_x": 3, "rssi": 1}),
        ('"axis": 0, "vibration": 6', {"vibration_axis_0": 6}),
        ('"axis": "L2", "current": 19, "speed": 9', {"current_l2": 19, "speed": 9}),
        ('"data": {"axis": "y", "velocity": 6}', {"data.velocity_y": 6}),
        ('"axis": "x", "vibration": 6, "vibration_x": 1', {"vibration": 6, "vibration_x": 1}),
    ],
)
def test_an_axis_holds_for_all_that_has_a_direction(fields, values):
    assert reading(f"{{{fields}}}").values == values


def test_an_error_code_is_not_converted_into_a_measurement():
    found = reading('{"current_ma": 65535, "temperature_f": 327.67, "vibration_x": "9999 in/s"}')
    assert found.values == {"current": 65535, "temperature": 327.67, "vibration_x": 9999}
