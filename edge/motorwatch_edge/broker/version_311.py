"""The packets of MQTT 3.1.1, which has few ways to say why."""

from collections.abc import Sequence

import mqtt5

from motorwatch_edge.broker.dialect import Login, LoginRefusedError, Publication, Subscription
from motorwatch_edge.inputs.mqtt import packets
from motorwatch_edge.inputs.mqtt.packets import frame, read_field

_PROTOCOL = b"\0\4MQTT\4"  # Its CONNECT begins with this.
_CLEAN, _WILL, _WILL_RETAINED, _PASSWORD, _USER = 0x02, 0x04, 0x20, 0x40, 0x80
_RETURN_CODES = {"UNSUPPORTED_PROTOCOL_VERSION": 1, "NOT_AUTHORIZED": 5}
_UNAVAILABLE = 3
_FAILURE = 0x80


class Version311:
    def read_login(self, packet: bytes) -> Login:
        body = packets.body_of(packet)
        if not body.startswith(_PROTOCOL):
            code = mqtt5.ConnAckReasonCode.UNSUPPORTED_PROTOCOL_VERSION
            raise LoginRefusedError(code, "the embedded broker speaks MQTT 3.1.1 and 5 only")
        flags, keep_alive_s, at = body[7], int.from_bytes(body[8:10]), 10
        fields = []
        for present in (True, flags & _WILL, flags & _WILL, flags & _USER, flags & _PASSWORD):
            value, at = read_field(body, at) if present else (b"", at)
            fields.append(value)
        client_id, will_topic, will_payload, user, password = fields
        will = Publication(will_topic.decode(), will_payload, flags >> 3 & 3, bool(flags & _WILL_RETAINED))
        return Login(
            user.decode(),
            password.decode(errors="replace"),
            client_id.decode(),
            bool(flags & _CLEAN),
            keep_alive_s,
            will if flags & _WILL else None,
        )

    def read_publish(self, packet: bytes) -> tuple[Publication, bytes]:
        topic, payload, acknowledgement = packets.read_publish(packet)
        return Publication(topic, payload, packet[0] >> 1 & 3, packet[0] & 1 == 1), acknowledgement

    def read_subscribe(self, packet: bytes) -> list[tuple[str, Subscription]]:
        return [(name, Subscription(options[0])) for name, options in _filters(packet, option_bytes=1)]

    def read_unsubscribe(self, packet: bytes) -> list[str]:
        return [name for name, _ in _filters(packet, option_bytes=0)]

    def accept(self, assigned_client_id: str | None) -> bytes:
        return frame(packets.CONNACK << 4, b"\0\0")

    def refuse(self, code: mqtt5.ConnAckReasonCode) -> bytes:
        return frame(packets.CONNACK << 4, bytes([0, _RETURN_CODES.get(code.name, _UNAVAILABLE)]))

    def forbid(self, acknowledgement: bytes) -> bytes:
        return acknowledgement

    def publish(self, message: Publication, packet_id: int | None, retain: bool, ids: Sequence[int]) -> bytes:
        if packet_id is None:
            return packets.publish(message.topic, message.payload, retain)
        return packets.publish(message.topic, message.payload, 1 << 1 | retain, packet_id.to_bytes(2))

    def subscribed(self, packet_id: int, codes: list[mqtt5.SubAckReasonCode]) -> bytes:
        return frame(
            packets.SUBACK << 4, packet_id.to_bytes(2) + bytes(min(c.value, _FAILURE) for c in codes)
        )

    def unsubscribed(self, packet_id: int, codes: list[mqtt5.UnsubAckReasonCode]) -> bytes:
        return frame(packets.UNSUBACK << 4, packet_id.to_bytes(2))

    def disconnect(self, code: mqtt5.DisconnectReasonCode) -> bytes:
        return b""


def _filters(packet: bytes, option_bytes: int) -> list[tuple[str, bytes]]:
    """Return those of a SUBSCRIBE or an UNSUBSCRIBE, each with the options behind it."""
    body, found, at = packets.body_of(packet), [], 2
    while at < len(body):
        name, at = read_field(body, at)
        found.append((name.decode(), body[at : at + option_bytes]))
        at += option_bytes
    return found
