"""Runs the gates and the exchange on a thread of their own."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Callable, Coroutine, Sequence

from motorwatch_edge.broker.gate import Gate, Hall
from motorwatch_edge.inputs.inbox import Inbox, Parcel, Reply

_FLUSH_S = 2  # At a stop, the time that clients get to take their last acknowledgements.


class EmbeddedBroker:
    trouble = None

    def __init__(
        self,
        listener: socket.socket,
        inbox: Inbox,
        may_connect: Callable[[str, str], bool],
        tls: ssl.SSLContext | None,
    ) -> None:
        self._listener, self._hall, self._tls = listener, Hall(inbox, may_connect), tls
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="broker")

    def open(self) -> None:
        self._thread.start()
        self._run(self._open())

    def close(self) -> None:
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def settle(self, parcels: Sequence[Parcel], receipts: Sequence[Reply], others: Sequence[Reply]) -> None:
        self._loop.call_soon_threadsafe(self._settle, parcels, [*receipts, *others])

    def disconnect(self, username: str) -> None:
        self._run(self._disconnect(username))

    def _run(self, work: Coroutine[None, None, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _open(self) -> None:
        self._server = await asyncio.start_server(
            self._admit, sock=self._listener, backlog=socket.SOMAXCONN, ssl=self._tls
        )

    async def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await Gate(self._hall, reader, writer).serve()

    def _settle(self, parcels: Sequence[Parcel], replies: Sequence[Reply]) -> None:
        for parcel in parcels:
            parcel.acknowledge()
        for reply in replies:
            self._hall.exchange.publish(*reply)

    async def _disconnect(self, username: str) -> None:
        for (user, _), gate in list(self._hall.gates.items()):
            if user == username:
                gate.cut_off()

    async def _close(self) -> None:
        self._server.close()
        for gate in self._hall.gates.values():
            gate.close()
        if leaving := [asyncio.create_task(gate.left.wait()) for gate in self._hall.gates.values()]:
            await asyncio.wait(leaving, timeout=_FLUSH_S)
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
