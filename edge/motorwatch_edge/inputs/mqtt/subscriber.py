"""Fills the inbox from another's broker, over a persistent session at QoS 1."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from motorwatch_core.errors import MotorwatchError
from motorwatch_core.protocol.wire import FROM_NODE, PREFIX
from motorwatch_edge.inputs.client import BrokerAddress, Connection, confirm_at_once
from motorwatch_edge.inputs.inbox import FULL_WAIT_S
from motorwatch_edge.inputs.mqtt import packets
from motorwatch_edge.inputs.mqtt.link import Message, Receiver, Reply

# Messages that a broker may send ahead of our acknowledgements, and so the largest batch. Only in MQTT 5
# can we ask for it; Mosquitto's own default is 20.
WINDOW = 10_000
_FOR_EVER_S = 0xFFFF_FFFF


class Subscriber:
    def __init__(self, address: BrokerAddress, client_id: str) -> None:
        self._address, self._client_id = address, client_id
        self._connection: Connection | None = None

    @property
    def trouble(self) -> str | None:
        listening = self._connection and self._connection.subscribed
        return None if listening else "The broker is unreachable, or refuses us."

    def open(self, receiver: Receiver) -> None:
        self._inbox = receiver
        session = Properties(PacketTypes.CONNECT)
        session.SessionExpiryInterval, session.ReceiveMaximum = _FOR_EVER_S, WINDOW
        try:
            self._open(MQTTv5, session)
        except MotorwatchError:  # NATS, for one, speaks only 3.1.1.
            self._open(MQTTv311, None)

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def settle(
        self,
        acknowledgements: Sequence[Callable[[], None]],
        receipts: Sequence[Reply],
        others: Sequence[Reply],
    ) -> None:
        for acknowledge in acknowledgements:
            acknowledge()
        if acknowledgements:
            self._client.flush(receipts)
        for reply in others:
            self._client.publish(reply.topic, reply.payload, 1, reply.retain)

    def _open(self, protocol: MQTTProtocolVersion, session: Properties | None) -> None:
        self._client = _BulkClient(self._client_id, protocol, self._inbox)
        filters = [f"{PREFIX}/+/{kind}" for kind in FROM_NODE]
        self._connection = Connection(self._address, filters, self._client, session)
        self._client.user_data_set(self._connection)
        self._connection.open()


class _BulkClient(Client):
    """paho sees to the connection, but would spend more on reading a message than we do on judging it.

    So messages go round it into the inbox, and it is handed the other packets.
    """

    def __init__(self, client_id: str, protocol: MQTTProtocolVersion, inbox: Receiver) -> None:
        clean_session = None if protocol == MQTTv5 else False
        super().__init__(CallbackAPIVersion.VERSION2, client_id, clean_session, protocol=protocol)
        self._inbox, self._splitter, self._for_paho = inbox, packets.Splitter(), bytearray()
        self._due: list[bytes] = []

    def reconnect(self) -> MQTTErrorCode:
        self._splitter, self._for_paho = packets.Splitter(), bytearray()
        return super().reconnect()

    def flush(self, receipts: Sequence[Reply]) -> None:
        """Send the acknowledgements that are due, and these at QoS 0, in one write."""
        properties, due, self._due = b"\0" if self.protocol == MQTTv5 else b"", self._due, []
        if self.is_connected():
            due += [packets.publish(topic, payload, 0, properties) for topic, payload, _ in receipts]
        if data := b"".join(due):
            self._packet_queue(packets.PUBACK << 4, data, 0, 1)

    def loop_read(self, max_packets: int = 1) -> MQTTErrorCode:
        # Anything to read counts as the answer to a ping, which may be far behind it.
        self._last_bytes_received, self._ping_t = time.monotonic(), 0.0
        if self._inbox.is_full():
            time.sleep(FULL_WAIT_S)
            return MQTTErrorCode.MQTT_ERR_SUCCESS
        try:
            if not (chunk := super()._sock_recv(packets.READ_BYTES)):
                raise ConnectionResetError
            return self._sort(self._splitter.split(chunk))
        except BlockingIOError:
            return MQTTErrorCode.MQTT_ERR_SUCCESS
        except (OSError, *packets.MALFORMED):
            return self._loop_rc_handle(MQTTErrorCode.MQTT_ERR_CONN_LOST)

    def _acknowledge(self, connection: object, answers: bytes) -> None:
        if connection is self.socket():  # On a later connection, an id can mean another message.
            self._due.append(answers)

    def _sock_recv(self, bufsize: int) -> bytes:
        data = bytes(self._for_paho[:bufsize])
        del self._for_paho[:bufsize]
        if not data:
            raise BlockingIOError
        return data

    def _sort(self, arrived: list[packets.Packet]) -> MQTTErrorCode:
        connection, mqtt_5 = self.socket(), self.protocol == MQTTv5
        messages, answers = [], []
        for first, body in arrived:
            if first >> 4 != packets.PUBLISH:
                self._for_paho += packets.frame(first, body)
                if (failure := super().loop_read()) or self.socket() is not connection:
                    return failure
                continue
            topic, payload, answer = packets.read_publish(first, body, mqtt_5)
            answers.append(answer)
            # A resumed session has had a retained measurement; without a time, it would be stored again.
            if not first & 1 or topic.endswith("/status") or not self.user_data_get().resumed:
                messages.append(Message(topic, payload, bool(first & 1)))
        if answers:
            self._inbox.receive(messages, partial(self._acknowledge, connection, b"".join(answers)))
        confirm_at_once(self)
        return MQTTErrorCode.MQTT_ERR_SUCCESS
