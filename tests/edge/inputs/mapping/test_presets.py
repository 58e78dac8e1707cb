"""The messages have the keys that each maker documents, with values of our own."""

from datetime import UTC, datetime

import pytest
from tests.edge.inputs.mapping.previewing import decoded, error, values

NOON = datetime(2025, 7, 1, 12, tzinfo=UTC).timestamp()
TASMOTA = {"preset": "tasmota", "on": "tele/pump-1/SENSOR"}
CHIRPSTACK = {"preset": "chirpstack", "on": "application/7f3a/device/a84041000181c0de/event/up"}
THE_THINGS_STACK = {"preset": "the_things_stack", "on": "v3/mill@ttn/devices/pump-1/up"}
EVENT = {"time": "2025-07-01T12:00:00.000000000+00:00", "deviceInfo": {"devEui": "a84041000181c0de"}}
DEVICE = {"end_device_ids": {"device_id": "pump-1"}, "received_at": "2025-07-01T12:00:05Z"}


def test_tasmota_gives_its_meter_and_probe_in_local_time():
    energy = {"Total": 812.4, "Power": 950, "Voltage": 229, "Current": 4.6}
    payload = {"Time": "2025-07-01T14:00:00", "ENERGY": energy, "DS18B20": {"Id": "01AB", "Temperature": 0}}
    (reading,) = decoded(payload, timezone="Europe/Berlin", **TASMOTA)
    assert reading.node == "pump-1"
    assert reading.time == NOON
    assert reading.values == {"current": 4.6, "voltage": 229, "temperature": 0}


def test_tasmota_gives_numbered_probes_in_its_unit_but_not_its_own_heat():
    sensors = {"DS18B20-1": 140, "DS18B20_2": 212, "AM2301": 68, "ESP32": 120, "ANALOG": 130}
    payload = {name: {"Temperature": degrees} for name, degrees in sensors.items()}
    found = values(payload | {"Time": NOON, "TempUnit": "F"}, **TASMOTA)
    assert found == {"temperature_1": 60, "temperature_2": 100, "ambient_temperature": 20}


def test_no_probe_of_tasmota_hides_another():
    sensors = {"DS18B20": 50, "MAX31865-0": 60, "MAX31865-1": 70, "MAX6675": 80, "MCP9808": 90}
    payload = {name: {"Temperature": degrees} for name, degrees in sensors.items()}
    assert sorted(values(payload | {"Time": NOON}, **TASMOTA).values()) == [50, 60, 70, 80, 90]


def test_tasmota_gives_three_phases():
    found = values({"Time": NOON, "ENERGY": {"Current": [4, 5, 6]}}, **TASMOTA)
    assert found == {"current_l1": 4, "current_l2": 5, "current_l3": 6}


@pytest.mark.parametrize(("state", "expected"), [(b"61.5", {"bearing_temperature": 61.5}), (b"nan", {})])
def test_esphome_names_a_field_for_its_sensor(state, expected):
    (reading,) = decoded(state, preset="esphome", on="pump-1/sensor/bearing_temperature/state")
    assert reading.node == "pump-1"
    assert reading.values == expected


@pytest.mark.parametrize("state", [b"10.0.0.12", b"2025.6.1 Jun 20 2025, 10:00:00", b"Hall 2", b"2A"])
def test_esphome_s_text_sensors_are_passed_over(state):
    assert "holds text" in error(state, preset="esphome", on="pump-1/sensor/address/state")


def test_chirpstack_gives_what_the_codec_decoded():
    uplink = {"fPort": 2, "fCnt": 9, "rxInfo": [{"rssi": -80}], "object": {"temperature": 61.5, "mode": "a"}}
    (reading,) = decoded(EVENT | uplink, **CHIRPSTACK)
    assert reading.node == "a84041000181c0de"
    assert reading.time == NOON
    assert reading.values == {"temperature": 61.5}


def test_the_things_stack_gives_what_the_formatter_decoded():
    uplink = {"f_port": 2, "received_at": "2025-07-01T12:00:00Z", "decoded_payload": {"temp": 61, "time": 0}}
    (reading,) = decoded(DEVICE | {"uplink_message": uplink}, **THE_THINGS_STACK)
    assert reading.node == "pump-1"
    assert reading.time == NOON
    assert reading.values == {"temp": 61}


@pytest.mark.parametrize(
    ("payload", "preset", "problem"),
    [
        (EVENT | {"fPort": 2, "data": "qg=="}, CHIRPSTACK, "no value at `object`"),
        (EVENT | {"fPort": 0}, CHIRPSTACK, "passed over"),
        (EVENT | {"eventType": "modem", "object": {"temp": 25}}, CHIRPSTACK, "passed over"),
        (DEVICE | {"uplink_message": {"f_port": 2}}, THE_THINGS_STACK, "no value at `uplink_message.dec"),
        (DEVICE | {"join_accept": {}}, THE_THINGS_STACK, "passed over"),
    ],
)
def test_an_uplink_needs_a_decoder_and_other_events_are_passed_over(payload, preset, problem):
    assert problem in error(payload, **preset)
