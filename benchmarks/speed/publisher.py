"""MQTT on a bare socket. A client library would take the processor from the system under test."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle
from typing import Self

from motorwatch_core.protocol.wire import ADMIN, PREFIX
from motorwatch_edge.inputs.mqtt import packets

_CONNECT, _SUBSCRIBE = packets.CONNECT << 4, packets.SUBSCRIBE << 4 | 2
_AT_LEAST_ONCE = 0x02
_ACCEPTED = b"\x20\2\0\0"
_ids = cycle(range(1, 1 << 16))


def publish_packet(topic: str, payload: bytes) -> bytes:
    return packets.publish(topic, payload, _AT_LEAST_ONCE, next(_ids).to_bytes(2))


class Publisher:
    """All nodes on one connection. Like them, it takes receipts from the broker."""

    def __init__(self, port: int, password: str = "", keep_replies: bool = False) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.send = self._socket.sendall
        # Version 3.1.1; a user, a password and a clean session; no keep-alive; any client id.
        self.send(
            packets.frame(
                _CONNECT, _text("MQTT") + b"\4\xc2\0\0" + _text("") + _text(ADMIN) + _text(password)
            )
        )
        assert self._socket.recv(len(_ACCEPTED), socket.MSG_WAITALL) == _ACCEPTED, "the broker refused us"
        for kind in ("receipt", "findings") if keep_replies else ("receipt",):
            self.send(packets.frame(_SUBSCRIBE, b"\0\1" + _text(f"{PREFIX}/+/{kind}") + b"\0"))
        self._keep = keep_replies
        self._chunks: list[tuple[float, bytes]] = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._socket, suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            self._reader.join()  # The broker hangs up once it has read everything.

    def replies(self) -> Iterator[tuple[float, str, bytes]]:
        """The `perf_counter` time at which each came, its topic and its payload."""
        splitter = packets.Splitter()
        for arrived, chunk in self._chunks:
            for packet in splitter.split(chunk):
                if packet[0] >> 4 == packets.PUBLISH:
                    topic, payload, _ = packets.read_publish(packet)
                    yield arrived, topic, payload

    def _read(self) -> None:
        with suppress(OSError):
            while chunk := self._socket.recv(1 << 20):
                if self._keep:
                    self._chunks.append((time.perf_counter(), chunk))
                else:
                    time.sleep(0.005)  # Or it would wake for each acknowledgement.


def _text(text: str) -> bytes:
    return len(text).to_bytes(2) + text.encode()
