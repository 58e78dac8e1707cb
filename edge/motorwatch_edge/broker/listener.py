"""Accepts connections, but never more than the limit on open files leaves room for.

asyncio's own server accepts until no file is left, also for the store, and then logs each failure.
"""

import asyncio
import socket
import ssl
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from motorwatch_core.quiet import QuietLog
from motorwatch_edge.broker import open_files
from motorwatch_edge.inputs.mqtt import packets

_LOGIN_S = 10  # A client gets this long for its TLS handshake and its CONNECT.
_CROWDED_LOGIN_S = 2  # It gets only this long while others wait for its place.
_FLUSH_S = 2  # At its end, a client gets this long to take its last acknowledgements.
_RETRY_S = 0.02  # With no file to spare, the next connection waits this long before it is looked at again.


class Connection:
    def __init__(self, reader: asyncio.StreamReader, transport: asyncio.Transport, address: str) -> None:
        self.transport, self.address = transport, address
        self._reader, self._splitter = reader, packets.Splitter()

    async def read(self, logged_in: bool = True) -> list[bytes]:
        """Wait for whole packets, and return all that have come."""
        while chunk := await self._reader.read(packets.READ_BYTES):
            if arrived := self._splitter.split(chunk, logged_in):
                return arrived
        raise EOFError


class Listener:
    def __init__(
        self,
        listening: socket.socket,
        tls: ssl.SSLContext | None,
        attend: Callable[[Connection, list[bytes]], Awaitable[None]],
    ) -> None:
        """`attend` gets a connection and its first packets. When it ends or is cancelled, that is closed."""
        self._listening, self._tls, self._attend = listening, tls, attend
        self._open: set[asyncio.Task[None]] = set()
        self._silent_since: dict[asyncio.Task[None], float] = {}  # These have sent no packet. Oldest first.
        self._log = QuietLog(__name__)
        listening.listen(socket.SOMAXCONN)
        listening.setblocking(False)
        self._accepting = asyncio.create_task(self._keep_accepting())

    async def close(self) -> None:
        """Accept no more, and wait until the open connections have sent what they had."""
        for task in [self._accepting, *self._silent_since]:
            task.cancel()
        await asyncio.wait([self._accepting, *self._open], timeout=_FLUSH_S)
        self._listening.close()

    async def _keep_accepting(self) -> None:
        while True:
            await self._make_room()
            try:
                accepted, address = await asyncio.get_running_loop().sock_accept(self._listening)
                task = asyncio.create_task(self._serve(open_files.set_apart(accepted), address[0]))
            except OSError as error:
                self._log.warn("accept", f"The broker cannot take a connection ({error.strerror}).")
                await asyncio.sleep(_RETRY_S)
                continue
            self._open.add(task)
            self._silent_since[task] = time.monotonic()
            task.add_done_callback(self._forget)

    async def _make_room(self) -> None:
        while len(self._open) >= open_files.for_clients():
            for task, since in self._silent_since.items():
                if time.monotonic() - since > _CROWDED_LOGIN_S:
                    task.cancel()
            await asyncio.sleep(_RETRY_S)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._open.discard(task)
        self._silent_since.pop(task, None)

    async def _serve(self, accepted: socket.socket, address: str) -> None:
        loop, reader, writer = asyncio.get_running_loop(), asyncio.StreamReader(), None
        protocol = asyncio.StreamReaderProtocol(reader)
        try:
            with suppress(OSError, EOFError, asyncio.CancelledError, *packets.MALFORMED):
                async with asyncio.timeout(_LOGIN_S):
                    transport, _ = await loop.connect_accepted_socket(
                        lambda: protocol, accepted, ssl=self._tls
                    )
                    assert isinstance(transport, asyncio.Transport)
                    writer = asyncio.StreamWriter(transport, protocol, reader, loop)
                    accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    accepted.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # A client may have none.
                    connection = Connection(reader, transport, address)
                    arrived = await connection.read(logged_in=False)
                del self._silent_since[asyncio.current_task()]  # type: ignore[arg-type]
                await self._attend(connection, arrived)
        finally:
            if writer:
                await _close(writer)


async def _close(writer: asyncio.StreamWriter) -> None:
    """A client that takes nothing must not keep its file."""
    writer.close()
    try:
        async with asyncio.timeout(_FLUSH_S):
            await writer.wait_closed()
    except (OSError, asyncio.CancelledError):
        writer.transport.abort()
