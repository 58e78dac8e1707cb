"""The mappings for firmware and network servers that many plants have. docs/mappings.md names the sources."""

from collections.abc import Iterator
from typing import Any

# `ESP32` is not among these, since it is the board's own chip, nor `ANALOG`, which in a relay is the relay.
# A row has the probes that Tasmota numbers together, the field of a single one, and Tasmota's numbers. Each
# row has ten names of its own, so that no probe hides another or takes over its series.
_TASMOTA_PROBES = (
    (("DS18B20", "DS18S20", "DS1822"), "temperature", range(1, 9)),
    (("MAX31865",), "temperature_19", range(6)),
    (("MAX31855", "MAX6675"), "temperature_29", range(6)),
    (("MCP9808",), "temperature_39", ()),
)
_TASMOTA_AIR_SENSORS = ("AM2301", "DHT11", "SI7021", "SHT3X", "BME280")


def _tasmota_temperature(*sensors: str) -> dict[str, str]:
    """A message is in °F after `SetOption8 1`, and then says so."""
    path = " || ".join(f'"{sensor}".Temperature' for sensor in sensors)
    return {"path": path, "unit": "{TempUnit || 'C'}"}


def _tasmota_probes() -> Iterator[tuple[str, dict[str, str]]]:
    """One of several is `DS18B20-1`, or `DS18B20_1` after `SetOption64 1`."""
    for row, (probes, single, numbers) in enumerate(_TASMOTA_PROBES):
        yield single, _tasmota_temperature(*probes)
        for number in numbers:
            names = [f"{probe}{mark}{number}" for probe in probes for mark in "-_"]
            yield f"temperature_{10 * row + number}", _tasmota_temperature(*names)


_TASMOTA = {
    "topic": "tele/+/SENSOR",
    "node": "{1}",
    "time": "Time",
    "fields": {
        "current": "ENERGY.Current",
        "voltage": "ENERGY.Voltage",
        **dict(_tasmota_probes()),
        "ambient_temperature": _tasmota_temperature(*_TASMOTA_AIR_SENSORS),
        "humidity": " || ".join(f"{sensor}.Humidity" for sensor in _TASMOTA_AIR_SENSORS),
    },
}
_ESPHOME = {"topic": "+/sensor/+/state", "node": "{1}", "fields": {"{2}": "@"}}
# A device's name can be changed in ChirpStack, and need not be unique. Its EUI is.
# Only an uplink with data has a port above 0, and a webhook also gets joins and other events.
_CHIRPSTACK = {"node": "{deviceInfo.devEui}", "when": "fPort", "time": "time", "fields": {"*": "object"}}
_THE_THINGS_STACK = {
    "node": "{end_device_ids.device_id}",
    "when": "uplink_message.f_port",
    "time": "uplink_message.received_at || received_at",
    "fields": {"*": "uplink_message.decoded_payload"},
}

WEBHOOKS: dict[str, dict[str, Any]] = {"chirpstack": _CHIRPSTACK, "the_things_stack": _THE_THINGS_STACK}
OVER_MQTT: dict[str, dict[str, Any]] = {
    "tasmota": _TASMOTA,
    "esphome": _ESPHOME,
    "chirpstack": {"topic": "application/+/device/+/event/up", **_CHIRPSTACK},
    "the_things_stack": {"topic": "v3/+/devices/+/up", **_THE_THINGS_STACK},
}
