"""The protocols that users can set an input for."""

from motorwatch_edge.inputs.feed import Protocol
from motorwatch_edge.inputs.mapping.over_mqtt import MappedMqtt

KINDS: dict[str, type[Protocol]] = {
    "mqtt": MappedMqtt,
}
