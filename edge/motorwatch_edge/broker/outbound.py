"""All that goes to one client, within the window and the packet size that it has asked for."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from motorwatch_core import limits
from motorwatch_core.quiet import QuietLog
from motorwatch_edge.broker.dialect import PACKET_IDS, Dialect, Login, Publication
from motorwatch_edge.broker.exchange import size_of

_MAX_UNSENT_BYTES = 4 * limits.MAX_MESSAGE_BYTES  # A client that leaves more than this unread is cut off.
_WRITE_BYTES = 1 << 20  # No more than about this is gathered for one system call.
_REPLAY_BYTES = 32  # A retained message is in memory anyway, so while it waits it counts for only this much.
_RETRY_S = 0.01  # A client whose connection is full is looked at again after this long.
_log = QuietLog(__name__)


class _Waiting(NamedTuple):
    message: Publication
    qos: int
    retain: bool
    ids: Sequence[int]
    size: int


class Outbound:
    def __init__(self, transport: asyncio.WriteTransport, dialect: Dialect, login: Login) -> None:
        self._transport, self._dialect, self._login = transport, dialect, login
        self._unsent = bytearray()
        self._in_flight: set[int] = set()
        self._last_id = 0
        self._waiting: deque[_Waiting] = deque()  # For the window, or for the client to read.
        self._waiting_bytes = 0
        self._retry: asyncio.TimerHandle | None = None

    def send(self, message: Publication, qos: int, retain: bool, ids: Sequence[int]) -> None:
        """Send a message once. A session ends with its connection, so there is no later one to repeat it."""
        if not self._waiting and self._has_room(qos):
            self._send(message, qos, retain, ids)
        else:
            self._hold(_Waiting(message, qos, retain, ids, size_of(message)))

    def replay(self, message: Publication, qos: int, ids: Sequence[int]) -> None:
        """Send a retained message to a new subscription. There may be more than a client may leave unread."""
        self._hold(_Waiting(message, qos, True, ids, _REPLAY_BYTES))

    def confirm(self, packet_id: int) -> None:
        self._in_flight.discard(packet_id)
        self._send_waiting()

    def write(self, data: bytes) -> None:
        """Queue bytes without waiting. What one turn of the loop writes goes in one system call."""
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self.flush)
        self._unsent += data
        if len(self._unsent) > _WRITE_BYTES:
            self.flush()

    def flush(self) -> None:
        data, self._unsent = self._unsent, bytearray()
        if not data or self._transport.is_closing():
            return
        if self._transport.get_write_buffer_size() > _MAX_UNSENT_BYTES:
            self._transport.abort()
        else:
            self._transport.write(data)

    def _hold(self, waiting: _Waiting) -> None:
        if self._waiting_bytes > _MAX_UNSENT_BYTES:
            self._transport.abort()
        else:
            self._waiting.append(waiting)
            self._waiting_bytes += waiting.size
            self._send_waiting()

    def _send_waiting(self) -> None:
        while self._waiting and self._has_room(self._waiting[0].qos):
            message, qos, retain, ids, size = self._waiting.popleft()
            self._waiting_bytes -= size
            self._send(message, qos, retain, ids)
        if self._waiting and self._is_congested() and not self._retry and not self._transport.is_closing():
            self._retry = asyncio.get_running_loop().call_later(_RETRY_S, self._try_again)

    def _try_again(self) -> None:
        self._retry = None
        self._send_waiting()

    def _has_room(self, qos: int) -> bool:
        return (not qos or len(self._in_flight) < self._login.receive_max) and not self._is_congested()

    def _is_congested(self) -> bool:
        return self._transport.is_closing() or self._transport.get_write_buffer_size() > _WRITE_BYTES

    def _send(self, message: Publication, qos: int, retain: bool, ids: Sequence[int]) -> None:
        if message.expires_at and message.expires_at < time.monotonic():
            return
        packet_id = self._free_id() if qos else None
        packet = self._dialect.publish(message, packet_id, retain, ids)
        if (most := self._login.max_packet_bytes) and len(packet) > most:
            what = f"{len(packet)} bytes on {message.topic!r:.200}"
            _log.warn("size", f"Cannot send {what} to {self._login.user!r}, which takes at most {most}.")
            return
        if packet_id:
            self._in_flight.add(packet_id)
        self.write(packet)

    def _free_id(self) -> int:
        while True:
            self._last_id = self._last_id % PACKET_IDS + 1
            if self._last_id not in self._in_flight:
                return self._last_id
