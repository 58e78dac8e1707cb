"""One connection to an MQTT 5 broker, read and written in bulk through the `mqtt5` codec."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import mqtt5

from motorwatch_edge.inputs.inbox import FULL_WAIT_S
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt import packets, timing
from motorwatch_edge.inputs.mqtt.address import BrokerAddress, refused
from motorwatch_edge.inputs.mqtt.gaps import Gaps
from motorwatch_edge.inputs.mqtt.link import Receiver, Reply, Subscription, less_replays
from motorwatch_edge.inputs.mqtt.mqtt5_replies import (
    PROBE_ID,
    SUBSCRIBE_ID,
    UNPROBE_ID,
    UNSUBSCRIBE_ID,
    ReplyQueue,
)

log = logging.getLogger(__name__)

# A broker may send this many messages ahead of our acknowledgements, which makes it the largest batch.
WINDOW = 10_000
_FOR_EVER_S = 0xFFFF_FFFF
# The codec's enums are no numbers, whatever its stubs say, so `value` is compared.
_FIRST_FAILURE_CODE = 0x80
_RETAIN, _DUP = 1, 8  # These are flags in the first byte of a PUBLISH.
_PROBE_TOPIC = "$SYS/broker/version"  # Mosquitto retains it.


class Mqtt5Connection:
    def __init__(
        self,
        address: BrokerAddress,
        streams: tuple[asyncio.StreamReader, asyncio.StreamWriter],
        receiver: Receiver,
        replies: ReplyQueue,
    ) -> None:
        self._address, self._receiver, self._replies = address, receiver, replies
        self._reader, self._writer = streams
        self._splitter = packets.Splitter()
        self._welcome: mqtt5.ConnAckPacket | None = None  # It holds the broker's limits.
        self._acknowledgements: list[bytes] = []
        self._pinging: asyncio.TimerHandle | None = None
        self._leaving = False
        self._gaps, self._unacknowledged, self._has_probed = Gaps(), 0, False
        self._continues = False

    @classmethod
    async def to(
        cls, address: BrokerAddress, member: tuple[str, int], receiver: Receiver, replies: ReplyQueue
    ) -> Self:
        tls = address.tls_context()
        async with asyncio.timeout(timing.CONNECT_S):
            streams = await asyncio.open_connection(*member, ssl=tls, limit=packets.READ_BYTES)
        return cls(address, streams, receiver, replies)

    async def run(self, client_id: str, subscription: Subscription, listening: Callable[[], None]) -> None:
        """Log in, subscribe and read. It returns after `say_goodbye`, and raises at any other end."""
        self._subscription, self._keep_alive_s = subscription, subscription.keep_alive_s
        user, password = self._address.username, self._address.password
        login = mqtt5.ConnectPacket(
            client_id,
            username=user,
            password=None if password is None else password.encode(errors="surrogateescape"),
            keep_alive=self._keep_alive_s,
            session_expiry_interval=_FOR_EVER_S if subscription.persistent else 0,
            receive_max=WINDOW,
            will=_will(subscription.will) if subscription.will else None,
        )
        self._write(login.write())
        try:
            while True:
                self._take(await self._read(), listening)
                while self._receiver.is_full():
                    await asyncio.sleep(FULL_WAIT_S)
        except OSError:
            if not self._leaving:
                raise
        finally:
            if self._pinging:
                self._pinging.cancel()
            self._writer.transport.abort()

    def flush(self, receipts: Sequence[Reply] = ()) -> None:
        """Send the acknowledgements that are due, the receipts and the waiting replies in one write."""
        if self._welcome:
            due, self._acknowledgements = self._acknowledgements, []
            self._write(b"".join(due + self._replies.packets(self._welcome, receipts)))
            if self._welcome.session_present and self._gaps.can_tell and not self._unacknowledged:
                self._probe()

    def say_goodbye(self, dropping: Sequence[str]) -> None:
        """The broker hangs up, since a close with unread messages could cost our last acknowledgements."""
        self._unsubscribe(dropping)
        self._write(mqtt5.DisconnectPacket().write())
        self._leaving = True

    def _probe(self) -> None:
        """Fetch one more message after a backlog, since a gap shows only in the id of the next."""
        if not self._has_probed:
            self._has_probed = True
            wanted = mqtt5.TopicFilter(_PROBE_TOPIC, max_qos=mqtt5.QoS.AT_LEAST_ONCE)
            self._write(mqtt5.SubscribePacket(PROBE_ID, [wanted]).write())
            self._write(mqtt5.UnsubscribePacket(UNPROBE_ID, [_PROBE_TOPIC]).write())

    async def _read(self) -> list[bytes]:
        """Anything counts as the answer to a ping, which may be far behind a queue of messages."""
        async with asyncio.timeout(2 * self._keep_alive_s if self._welcome else timing.ANSWER_S):
            if not (chunk := await self._reader.read(packets.READ_BYTES)):
                raise ConnectionResetError("it hung up")
        timing.confirm_at_once(self._writer.get_extra_info("socket"))
        return self._splitter.split(chunk)

    def _take(self, arrived: list[bytes], listening: Callable[[], None]) -> None:
        messages, answers = [], []
        try:
            for packet in arrived:
                if packet[0] >> 4 == packets.PUBLISH:
                    message, answer = read_message(packet)
                    if message.packet_id and (dropped := self._gaps.before(message.packet_id)):
                        messages.append(Message(str(self._address), b"", dropped=dropped))
                        self._continues = False
                    message.continues = self._continues
                    messages.append(message)
                    answers.append(answer)
                else:
                    self._control(_decode(packet), listening)
        finally:
            if messages and self._welcome:
                self._unacknowledged += 1
                acknowledge = partial(self._acknowledge, b"".join(answers))
                self._receiver.receive(less_replays(messages, self._welcome.session_present), acknowledge)
        self.flush()

    def _acknowledge(self, answers: bytes) -> None:
        """They go on this connection or not at all, since on a later one an id can mean another message."""
        self._acknowledgements.append(answers)
        self._unacknowledged -= 1

    def _control(self, packet: object, listening: Callable[[], None]) -> None:
        if isinstance(packet, mqtt5.PubAckPacket):
            self._replies.confirm(packet.packet_id)
        elif isinstance(packet, mqtt5.ConnAckPacket):
            self._begin(packet)
            if packet.session_present:  # The answer to our subscription can come behind a long queue.
                listening()
        elif isinstance(packet, mqtt5.SubAckPacket) and packet.packet_id == SUBSCRIBE_ID:
            if max(code.value for code in packet.reason_codes) >= _FIRST_FAILURE_CODE:
                raise refused(self._address, f"a subscription to {self._subscription.filters[0]}")
            if mqtt5.SubAckReasonCode.GRANTED_QOS_AT_MOST_ONCE in packet.reason_codes:
                log.warning("The broker sends at QoS 0 only, so what is under way at a stop may be lost.")
            listening()
        elif isinstance(packet, mqtt5.DisconnectPacket):
            raise ConnectionResetError(_spoken(packet.reason_code.name))

    def _begin(self, welcome: mqtt5.ConnAckPacket) -> None:
        if welcome.reason_code.value >= _FIRST_FAILURE_CODE:
            raise refused(self._address, f"the login ({_spoken(welcome.reason_code.name)})")
        if welcome.session_expiry_interval not in (None, _FOR_EVER_S):
            log.info("The broker keeps our messages for %d s after a stop.", welcome.session_expiry_interval)
        self._welcome, self._keep_alive_s = welcome, welcome.server_keep_alive or self._keep_alive_s
        self._continues = welcome.session_present
        wanted = [
            mqtt5.TopicFilter(name, max_qos=mqtt5.QoS.AT_LEAST_ONCE, retain_as_published=False)
            for name in self._subscription.filters
        ]
        self._unsubscribe(self._subscription.outdated)
        self._write(mqtt5.SubscribePacket(SUBSCRIBE_ID, wanted).write())
        self._replies.start_over()
        self._ping_later()

    def _unsubscribe(self, filters: Sequence[str]) -> None:
        if filters:
            self._write(mqtt5.UnsubscribePacket(UNSUBSCRIBE_ID, list(filters)).write())

    def _ping_later(self) -> None:
        def ping() -> None:
            self._write(mqtt5.PingReqPacket().write())
            self._ping_later()

        self._pinging = asyncio.get_running_loop().call_later(self._keep_alive_s / 2, ping)

    def _write(self, data: bytes) -> None:
        if data and not self._leaving and not self._writer.is_closing():
            self._writer.write(data)
            timing.confirm_at_once(self._writer.get_extra_info("socket"))


def read_message(packet: bytes) -> tuple[Message, bytes]:
    """Return the message of a PUBLISH, and the packet that acknowledges it, which is empty at QoS 0."""
    retained, redelivered = bool(packet[0] & _RETAIN), bool(packet[0] & _DUP)
    try:
        publish = _decode(packet)
    except ValueError:  # A broker may pass on properties that the codec refuses, and would do so for ever.
        topic, rest, answer = packets.read_publish(packet)
        payload, packet_id = packets.past_properties(rest), int.from_bytes(answer[2:4])
    else:
        assert isinstance(publish, mqtt5.PublishPacket)
        topic, payload, packet_id = publish.topic, publish.payload, publish.packet_id or 0
        answer = mqtt5.PubAckPacket(packet_id).write() if packet_id else b""
    return Message(topic, payload, retained, packet_id=packet_id, redelivered=redelivered), answer


def _will(reply: Reply) -> mqtt5.Will:
    return mqtt5.Will(reply.topic, payload=reply.payload, qos=mqtt5.QoS.AT_LEAST_ONCE, retain=reply.retain)


def _decode(packet: bytes) -> object:
    try:
        return mqtt5.read(memoryview(packet))[0]
    except BaseException as error:  # At text that is not UTF-8 the codec panics, which is no `Exception`.
        raise ValueError(f"a packet that cannot be read ({error})") from None


def _spoken(code_name: str) -> str:
    return code_name.replace("_", " ").lower()
