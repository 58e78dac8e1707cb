"""The mappings for firmware and network servers that many plants have. docs/mappings.md names the sources."""

from typing import Any

# `ESP32` is not among these, since it is the board's own chip, nor `ANALOG`, which in a relay is the relay.
_TASMOTA_PROBES = ("DS18B20", "DS18S20", "MCP9808")
_TASMOTA_AIR_SENSORS = ("AM2301", "DHT11", "SI7021", "SHT3X", "BME280")
_TASMOTA_NUMBERED_PROBES = 8  # Tasmota reads so many on one wire, as DS18B20-1 or DS18B20_1 and so on.


def _tasmota_temperature(*sensors: str) -> dict[str, str]:
    """A message is in °F after `SetOption8 1`, and then says so."""
    path = " || ".join(f'"{sensor}".Temperature' for sensor in sensors)
    return {"path": path, "unit": "{TempUnit || 'C'}"}


_TASMOTA = {
    "topic": "tele/+/SENSOR",
    "node": "{1}",
    "time": "Time",
    "fields": {
        "current": "ENERGY.Current",
        "voltage": "ENERGY.Voltage",
        "temperature": _tasmota_temperature(*_TASMOTA_PROBES),
        **{
            f"temperature_{number}": _tasmota_temperature(f"DS18B20-{number}", f"DS18B20_{number}")
            for number in range(1, _TASMOTA_NUMBERED_PROBES + 1)
        },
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
