"""Describes a node's topics to Home Assistant, by its MQTT discovery."""

from hashlib import blake2b
from typing import Any

import msgspec

from motorwatch_core.data.quantities import NODE_CHANNELS, unit_of
from motorwatch_core.protocol.wire import PREFIX
from motorwatch_edge.inputs.mqtt.link import Reply

_DEVICE_CLASSES = {
    "temperature": "temperature",
    "current": "current",
    "acoustic": "sound_pressure",
    "voltage": "voltage",
    "humidity": "humidity",
}
_NEWEST = "(value_json if value_json is mapping else value_json[-1])"


def discovery(node: str, motor_name: str) -> list[Reply]:
    """Return one retained message for each entity: the state, the fault, and each standard channel."""
    topic = f"{PREFIX}/{node}"
    device = (
        f"motorwatch_{blake2b(node.encode(), digest_size=8).hexdigest()}"  # Only [a-zA-Z0-9_-] may be used.
    )
    online = "{{ 'online' if value_json.online | default(true) else 'offline' }}"
    shared = {
        "device": {"identifiers": [device], "name": motor_name, "manufacturer": "Motorwatch"},
        "availability": [
            {"topic": f"{topic}/status", "value_template": online},
            {"topic": f"{topic}/readings", "value_template": "online"},  # Not every node sends a status.
        ],
    }

    def entity(platform: str, key: str, source: str, value: str, **more: Any) -> Reply:
        own = {"name": key.capitalize(), "unique_id": f"{device}_{key}", "state_topic": f"{topic}/{source}"}
        own |= {name: given for name, given in more.items() if given} | {
            "value_template": f"{{{{ {value} }}}}"
        }
        return Reply(
            f"homeassistant/{platform}/{device}/{key}/config", msgspec.json.encode(shared | own), True
        )

    return [
        entity("sensor", "state", "findings", "value_json.state"),
        entity(
            "sensor",
            "fault",
            "findings",
            "value_json.findings[0].fault if value_json.findings else 'no fault'",
        ),
        entity(
            "binary_sensor",
            "problem",
            "findings",
            "'ON' if value_json.findings else 'OFF'",
            device_class="problem",
        ),
        *(
            entity(
                "sensor",
                name,
                "readings",
                f"{_NEWEST}.get('{name}')",  # Home Assistant shows None as unknown.
                unit_of_measurement=unit_of(name).removesuffix("RH"),
                device_class=_DEVICE_CLASSES.get(name),
                state_class="measurement",
            )
            for name in NODE_CHANNELS
        ),
    ]
