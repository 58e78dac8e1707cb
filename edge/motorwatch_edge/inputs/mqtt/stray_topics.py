"""Listens on a user's broker for mistyped topics, which the subscriber's own filters never match.

It has a connection of its own, since some brokers hang up on a subscription that they do not allow.
"""

import re
import threading
from contextlib import suppress
from itertools import cycle

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from motorwatch_core.protocol.wire import FROM_NODE, PREFIX, TO_NODE
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt import timing
from motorwatch_edge.inputs.mqtt.address import BrokerAddress
from motorwatch_edge.inputs.mqtt.link import Receiver

_FILTERS = [("motorwatch/#", 0), ("/motorwatch/#", 0), ("Motorwatch/#", 0)]
_RIGHT = re.compile(f"{PREFIX}/[^/]+/({'|'.join((*FROM_NODE, *TO_NODE))})")
# It gets a copy of everything, so on a busy broker it takes this many messages and then pauses.
_SAMPLE = 500
_PAUSE_S = 60
_PAUSE_PER_RETAINED_S = 0.05  # Each subscription brings all retained messages, and a large plant has many.
_LOOP_S = 0.25  # A stop waits this long for it.


class StrayTopics:
    def __init__(self, address: BrokerAddress, receiver: Receiver) -> None:
        self._address, self._receiver = address, receiver
        self._live = self._retained = 0

    def run(self, stop: threading.Event) -> None:
        for member in cycle(self._address.members):
            self._live = self._retained = 0
            with suppress(OSError, UnicodeError):  # The subscriber says what is wrong with the broker.
                self._listen(member, stop)
            if stop.wait(_PAUSE_S + _PAUSE_PER_RETAINED_S * self._retained):
                return

    def _listen(self, member: tuple[str, int], stop: threading.Event) -> None:
        client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set(self._address.username, self._address.password)
        if self._address.tls:
            client.tls_set_context(self._address.tls_context())
        client.on_connect = _subscribe
        client.on_message = lambda _client, _data, message: self._take(message)
        client.connect(*member, timing.KEEP_ALIVE_S)
        try:
            while self._live < _SAMPLE and not stop.is_set() and not client.loop(_LOOP_S):
                pass
        finally:
            client.disconnect()

    def _take(self, message: MQTTMessage) -> None:
        if message.retain:
            self._retained += 1
            return
        self._live += 1
        if not _RIGHT.fullmatch(message.topic) and not self._receiver.is_full():
            self._receiver.receive([Message(message.topic, bytes(message.payload))], lambda: None)


def _subscribe(client: Client, *_: object) -> None:
    client.subscribe(_FILTERS)
