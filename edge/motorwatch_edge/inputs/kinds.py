"""The protocols that users can set an input for."""

from motorwatch_edge.inputs.feed import Protocol
from motorwatch_edge.inputs.http.webhook import Webhook
from motorwatch_edge.inputs.mapping.over_mqtt import MappedMqtt
from motorwatch_edge.inputs.modbus import Modbus
from motorwatch_edge.inputs.opcua import OpcUa
from motorwatch_edge.inputs.sparkplug.input import Sparkplug

KINDS: dict[str, type[Protocol]] = {
    "mqtt": MappedMqtt,
    "http": Webhook,
    "sparkplug": Sparkplug,
    "modbus": Modbus,
    "opcua": OpcUa,
}
