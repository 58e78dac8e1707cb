"""Recognises a message that MQTT delivers again, which its payload cannot show unless it has a time."""

from collections import OrderedDict

from motorwatch_edge.inputs.message import Message

_REMEMBERED = 10_000  # Senders have fewer messages unacknowledged, and use a packet id again after 65,535.


class Redeliveries:
    def __init__(self) -> None:
        self._payloads: OrderedDict[int, int] = OrderedDict()  # These are hashes, by topic and packet id.

    def has_come_before(self, message: Message) -> bool:
        """The DUP flag alone does not say so, since the first try may never have arrived."""
        if not message.packet_id:
            return False
        key, payload = hash((message.topic, message.packet_id)), hash(message.payload)
        before = self._payloads.pop(key, None)
        self._payloads[key] = payload
        if len(self._payloads) > _REMEMBERED:
            self._payloads.popitem(last=False)
        return message.redelivered and before == payload
