"""Turns replies into MQTT 5 packets, within the limits that the broker has announced."""

from collections import OrderedDict
from collections.abc import Iterable

import mqtt5

from motorwatch_core.quiet import QuietLog
from motorwatch_edge.inputs.mqtt.link import Reply

# Replies have the packet ids below these.
PROBE_ID, UNPROBE_ID, SUBSCRIBE_ID, UNSUBSCRIBE_ID = range(0xFFFC, 0x10000)


class ReplyQueue:
    """Findings and commands wait here, from one connection to the next, until the broker has confirmed them.

    It cannot grow without end, since a retained reply replaces the one before it on its topic.
    """

    def __init__(self) -> None:
        self._waiting: OrderedDict[object, Reply] = OrderedDict()
        self._in_flight: dict[int, Reply] = {}  # These are by packet id.
        self._last_id = 0
        self._log = QuietLog(__name__)

    def add(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            self._waiting[reply.topic if reply.retain else reply] = reply

    def confirm(self, packet_id: int) -> None:
        self._in_flight.pop(packet_id, None)

    def start_over(self) -> None:
        """Have what the last connection left unconfirmed go first on the next."""
        replies, self._in_flight = [*self._in_flight.values(), *self._waiting.values()], {}
        self._waiting.clear()
        self.add(replies)

    def packets(self, broker: mqtt5.ConnAckPacket, receipts: Iterable[Reply]) -> list[bytes]:
        """Return the receipts at QoS 0, and as many of the waiting replies as the broker takes now."""
        packets = [self._packet(receipt, broker, None) for receipt in receipts]
        while self._waiting and len(self._in_flight) < min(broker.receive_max, PROBE_ID - 1):
            reply, packet_id = (
                self._waiting.popitem(last=False)[1],
                self._free_id() if broker.max_qos.value else None,
            )
            packets.append(self._packet(reply, broker, packet_id))
            if packet_id and packets[-1]:
                self._in_flight[packet_id] = reply
        return packets

    def _free_id(self) -> int:
        while True:
            self._last_id = self._last_id % (PROBE_ID - 1) + 1
            if self._last_id not in self._in_flight:
                return self._last_id

    def _packet(self, reply: Reply, broker: mqtt5.ConnAckPacket, packet_id: int | None) -> bytes:
        """Return the reply's packet, or no bytes if the broker would hang up on it."""
        qos = mqtt5.QoS.AT_LEAST_ONCE if packet_id else mqtt5.QoS.AT_MOST_ONCE
        retain = reply.retain and broker.retain_available
        packet = mqtt5.PublishPacket(
            reply.topic, reply.payload, qos=qos, retain=retain, packet_id=packet_id
        ).write()
        if broker.max_packet_size and len(packet) > broker.max_packet_size:
            limit = f"the broker takes at most {broker.max_packet_size} bytes"
            self._log.warn("size", f"Cannot publish {len(packet)} bytes on {reply.topic!r}: {limit}.")
            return b""
        return packet
