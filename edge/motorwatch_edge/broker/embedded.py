"""Runs the sessions and the exchange on a thread of their own."""

import asyncio
import socket
import ssl
from collections.abc import Callable, Sequence
from functools import partial

from motorwatch_edge.broker.session import BrokerState, ClientSession
from motorwatch_edge.inputs.mqtt.link import Receiver, Reply
from motorwatch_edge.loop_thread import LoopThread

_FLUSH_S = 2  # At a stop, clients get this long to take their last acknowledgements.


class EmbeddedBroker:
    trouble = None

    def __init__(
        self,
        listener: socket.socket,
        may_connect: Callable[[str, str], bool],
        tls: ssl.SSLContext | None,
    ) -> None:
        self._listener, self._may_connect, self._tls = listener, may_connect, tls

    def open(self, receiver: Receiver) -> None:
        self._broker = BrokerState(receiver, self._may_connect)
        self._loop = LoopThread("broker")
        self._loop.run(self._open())

    def close(self) -> None:
        self._loop.run(self._close())
        self._loop.close()

    def settle(
        self,
        acknowledgements: Sequence[Callable[[], None]],
        receipts: Sequence[Reply],
        others: Sequence[Reply],
    ) -> None:
        self._loop.soon(partial(self._settle, acknowledgements, [*receipts, *others]))

    def disconnect(self, username: str) -> None:
        self._loop.run(self._disconnect(username))

    async def _open(self) -> None:
        self._server = await asyncio.start_server(
            self._admit, sock=self._listener, backlog=socket.SOMAXCONN, ssl=self._tls
        )

    async def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await ClientSession(self._broker, reader, writer).serve()

    def _settle(self, acknowledgements: Sequence[Callable[[], None]], replies: Sequence[Reply]) -> None:
        for acknowledge in acknowledgements:
            acknowledge()
        for reply in replies:
            self._broker.exchange.publish(*reply)

    async def _disconnect(self, username: str) -> None:
        for (user, _), session in list(self._broker.sessions.items()):
            if user == username:
                session.cut_off()

    async def _close(self) -> None:
        self._server.close()
        for session in self._broker.sessions.values():
            session.close()
        if leaving := [
            asyncio.create_task(session.left.wait()) for session in self._broker.sessions.values()
        ]:
            await asyncio.wait(leaving, timeout=_FLUSH_S)
