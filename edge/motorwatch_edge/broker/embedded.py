"""Runs the sessions and the exchange on a thread of their own."""

import socket
import ssl
import threading
from collections.abc import Callable, Sequence
from functools import partial

from mqtt5 import DisconnectReasonCode

from motorwatch_edge.broker.admission import Admission
from motorwatch_edge.broker.dialect import Publication
from motorwatch_edge.broker.listener import Listener
from motorwatch_edge.broker.rights import Devices
from motorwatch_edge.broker.session import BrokerState
from motorwatch_edge.inputs.mqtt.device_login import DeviceLogin
from motorwatch_edge.inputs.mqtt.link import Receiver, Reply, by_qos
from motorwatch_edge.loop_thread import LoopThread


class EmbeddedBroker:
    trouble = None

    def __init__(
        self,
        listener: socket.socket,
        may_connect: Callable[[str, str], bool],
        tls: ssl.SSLContext | None,
    ) -> None:
        self._listening, self._may_connect, self._tls = listener, may_connect, tls
        self._logins: Sequence[DeviceLogin] = ()
        self._is_open = False
        self._early: dict[str, Reply] = {}  # Inputs begin before the broker opens. These are by topic.
        self._changing = threading.Lock()  # An input may begin or end while the broker opens or closes.

    def open(self, receiver: Receiver) -> None:
        with self._changing:
            self._broker = BrokerState(receiver)
            self._admission = Admission(self._broker, self._may_connect, Devices(self._logins))
            self._loop = LoopThread("broker")
            self._loop.run(self._open())
            self._is_open = True
            self.settle([], [], [reply for reply in self._early.values() if reply.retain])

    def close(self) -> None:
        with self._changing:
            self._is_open = False
        self._loop.run(self._close())
        self._loop.close()

    def settle(
        self,
        acknowledgements: Sequence[Callable[[], None]],
        receipts: Sequence[Reply],
        others: Sequence[Reply],
    ) -> None:
        self._loop.soon(partial(self._settle, acknowledgements, receipts, others))

    def publish(self, reply: Reply) -> None:
        """Publish a message of a user's input."""
        with self._changing:
            if self._is_open:
                self.settle([], *by_qos(reply))
            else:
                self._early[reply.topic] = reply

    def disconnect(self, username: str) -> None:
        self._loop.run(self._disconnect(username))

    def admit(self, logins: Sequence[DeviceLogin]) -> None:
        """Make these the logins of all inputs' devices. On return, those with any other are cut off."""
        with self._changing:
            self._logins = logins
            if self._is_open:
                self._loop.run(self._admit(logins))

    async def _open(self) -> None:
        self._listener = Listener(self._listening, self._tls, self._admission.attend)

    def _settle(
        self,
        acknowledgements: Sequence[Callable[[], None]],
        receipts: Sequence[Reply],
        others: Sequence[Reply],
    ) -> None:
        for acknowledge in acknowledgements:
            acknowledge()
        for qos, replies in enumerate([receipts, others]):
            for topic, payload, retain in replies:
                self._broker.exchange.publish(Publication(topic, payload, qos, retain))

    async def _disconnect(self, username: str) -> None:
        self._admission.revoke(username)

    async def _admit(self, logins: Sequence[DeviceLogin]) -> None:
        self._admission.admit(logins)

    async def _close(self) -> None:
        for session in list(self._broker.sessions.values()):
            session.forget_will()  # It is we who go.
            session.end(DisconnectReasonCode.SERVER_SHUTTING_DOWN)
        await self._listener.close()
