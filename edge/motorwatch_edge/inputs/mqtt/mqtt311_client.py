"""The subscriber for a broker that speaks only MQTT 3.1.1. The broker's own window bounds a batch."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt import timing
from motorwatch_edge.inputs.mqtt.address import BrokerAddress
from motorwatch_edge.inputs.mqtt.connection import Connection
from motorwatch_edge.inputs.mqtt.link import Receiver, Reply, Subscription, less_replays


class Mqtt311Client:
    def __init__(
        self,
        address: BrokerAddress,
        client_id: str,
        receiver: Receiver,
        on_return: Callable[[], None] = lambda: None,
        subscription: Subscription | None = None,
    ) -> None:
        self._receiver, wanted = receiver, subscription or Subscription()
        self._client = Client(
            CallbackAPIVersion.VERSION2, client_id, clean_session=not wanted.persistent, manual_ack=True
        )
        if will := wanted.will:
            self._client.will_set(will.topic, will.payload, 1, will.retain)
        self._client.on_message = lambda _client, _data, message: self._receive(message)
        self._connection = Connection(
            address,
            wanted.filters,
            self._client,
            receiver.is_full,
            on_return,
            wanted.outdated,
            wanted.keep_alive_s,
        )

    @property
    def listening(self) -> bool:
        return self._connection.subscribed

    def open(self) -> None:
        self._connection.open()

    def close(self, dropping: Sequence[str] = ()) -> None:
        if dropping:
            self._client.unsubscribe(list(dropping))
        self._connection.close()

    def settle(
        self,
        acknowledgements: Sequence[Callable[[], None]],
        receipts: Sequence[Reply],
        others: Sequence[Reply],
    ) -> None:
        for acknowledge in acknowledgements:
            acknowledge()
        for receipt in receipts if self._client.is_connected() else ():
            self._client.publish(receipt.topic, receipt.payload)
        for reply in others:
            self._client.publish(reply.topic, reply.payload, 1, reply.retain)

    def _receive(self, received: MQTTMessage) -> None:
        messages = []
        with suppress(UnicodeDecodeError):  # No topic of ours is anything but text.
            message = Message(received.topic, bytes(received.payload), received.retain)
            message.packet_id, message.redelivered = received.mid, received.dup
            message.continues = self._connection.resumed
            messages = [message]
        acknowledge = partial(self._acknowledge, self._connection.losses, received.mid, received.qos)
        self._receiver.receive(less_replays(messages, self._connection.resumed), acknowledge)
        timing.confirm_at_once(self._client.socket())

    def _acknowledge(self, losses: int, packet_id: int, qos: int) -> None:
        if losses == self._connection.losses:  # On a later connection, an id can mean another message.
            self._client.ack(packet_id, qos)
