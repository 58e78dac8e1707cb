"""The packets of MQTT 5, through the `mqtt5` codec."""

import math
import time
from collections.abc import Sequence
from typing import Any, TypeVar

import mqtt5

from motorwatch_edge.broker.dialect import BreachError, Login, LoginRefusedError, Publication, Subscription
from motorwatch_edge.broker.strings import check_strings, is_text, is_topic
from motorwatch_edge.inputs.mqtt import packets

PROTOCOL = b"\0\4MQTT\5"  # Its CONNECT begins with this.
_NO_PROPERTIES = b"\0"

AnyPacket = TypeVar("AnyPacket")


class Version5:
    def read_login(self, packet: bytes) -> Login:
        try:
            connect = _read(packet, mqtt5.ConnectPacket)
        except packets.MALFORMED as error:
            code = mqtt5.ConnAckReasonCode.MALFORMED_PACKET
            raise LoginRefusedError(code, f"its CONNECT is malformed ({error!s:.200})") from None
        if connect.authentication_method is not None:
            code = mqtt5.ConnAckReasonCode.BAD_AUTHENTICATION_METHOD
            raise LoginRefusedError(code, "the embedded broker takes only a user name and a password")
        return Login(
            connect.username or "",
            (connect.password or b"").decode(errors="replace"),
            connect.client_id,
            connect.clean_start,
            connect.keep_alive,
            _publication(connect.will) if connect.will else None,
            connect.receive_max,
            connect.max_packet_size,
        )

    def read_publish(self, packet: bytes) -> tuple[Publication, bytes]:
        topic, rest, acknowledgement = packets.read_publish(packet)
        if rest.startswith(_NO_PROPERTIES):  # Readings come so by the thousand.
            return Publication(topic, rest[1:], packet[0] >> 1 & 3, packet[0] & 1 == 1), acknowledgement
        publish = _read(packet, mqtt5.PublishPacket)
        if publish.topic_alias is not None:
            raise BreachError(mqtt5.DisconnectReasonCode.TOPIC_ALIAS_INVALID)
        message = _publication(publish)
        if publish.message_expiry_interval is not None:
            message.expires_at = time.monotonic() + publish.message_expiry_interval
        return message, acknowledgement

    def read_subscribe(self, packet: bytes) -> list[tuple[str, Subscription]]:
        subscribe = _read(packet, mqtt5.SubscribePacket)
        ids = (subscribe.subscription_id,) if subscribe.subscription_id else ()
        return [
            (
                f.pattern,
                Subscription(f.max_qos.value, f.no_local, f.retain_as_published, f.retain_handling, ids),
            )
            for f in subscribe.topic_filters
        ]

    def read_unsubscribe(self, packet: bytes) -> list[str]:
        return _read(packet, mqtt5.UnsubscribePacket).patterns

    def accept(self, assigned_client_id: str | None) -> bytes:
        """What is left out has the standard's default: any QoS and window, but no topic aliases."""
        return mqtt5.ConnAckPacket(
            session_expiry_interval=0,
            assigned_client_id=assigned_client_id,
            max_packet_size=packets.MAX_PUBLISH_BYTES,
            shared_subscription_available=False,
        ).write()

    def refuse(self, code: mqtt5.ConnAckReasonCode) -> bytes:
        return mqtt5.ConnAckPacket(reason_code=code).write()

    def forbid(self, acknowledgement: bytes) -> bytes:
        if not acknowledgement:
            return b""
        packet_id = int.from_bytes(acknowledgement[2:])
        if acknowledgement[0] >> 4 == packets.PUBACK:
            return mqtt5.PubAckPacket(packet_id, reason_code=mqtt5.PubAckReasonCode.NOT_AUTHORIZED).write()
        return mqtt5.PubRecPacket(packet_id, reason_code=mqtt5.PubRecReasonCode.NOT_AUTHORIZED).write()

    def publish(self, message: Publication, packet_id: int | None, retain: bool, ids: Sequence[int]) -> bytes:
        return mqtt5.PublishPacket(
            message.topic,
            message.payload,
            qos=mqtt5.QoS.AT_MOST_ONCE if packet_id is None else mqtt5.QoS.AT_LEAST_ONCE,
            retain=retain,
            packet_id=packet_id,
            subscription_ids=list(ids),
            **_properties(message),
        ).write()

    def subscribed(self, packet_id: int, codes: list[mqtt5.SubAckReasonCode]) -> bytes:
        return mqtt5.SubAckPacket(packet_id, codes).write()

    def unsubscribed(self, packet_id: int, codes: list[mqtt5.UnsubAckReasonCode]) -> bytes:
        return mqtt5.UnsubAckPacket(packet_id, codes).write()

    def disconnect(self, code: mqtt5.DisconnectReasonCode) -> bytes:
        return mqtt5.DisconnectPacket(reason_code=code).write()


def _read(packet: bytes, kind: type[AnyPacket]) -> AnyPacket:
    check_strings(packet)
    decoded = mqtt5.read(memoryview(packet))[0]
    assert isinstance(decoded, kind)
    return decoded


def _publication(sent: mqtt5.PublishPacket | mqtt5.Will) -> Publication:
    """Properties on which a subscriber's library would fail are not passed on."""
    text = "".join([sent.content_type or "", *map("".join, sent.user_properties)])
    has_bad_topic = sent.response_topic is not None and not is_topic(sent.response_topic)
    is_sound = is_text(text) and sent.payload_format_indicator <= 1 and not has_bad_topic
    return Publication(
        sent.topic, sent.payload or b"", sent.qos.value, sent.retain, sent if is_sound else None
    )


def _properties(message: Publication) -> dict[str, Any]:
    if not (sent := message.properties):
        return {}
    left_s = message.expires_at and max(0, math.ceil(message.expires_at - time.monotonic()))
    return {
        "payload_format_indicator": sent.payload_format_indicator,
        "message_expiry_interval": left_s,
        "content_type": sent.content_type,
        "response_topic": sent.response_topic,
        "correlation_data": sent.correlation_data,
        "user_properties": sent.user_properties,
    }
