"""An HTTP connection with the limits that uvicorn's own lacks."""

import asyncio
from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from motorwatch_cloud.api.problems import problem
from motorwatch_core import limits


class Connection(HttpToolsProtocol):
    """Refuses a long head and a connection too many. Drops a client that sends no head, or stops reading."""

    _head_left: int | None = limits.MAX_REQUEST_HEAD_BYTES  # None while a body comes.
    _patience: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait(True)
        if len(self.connections) > limits.MAX_HTTP_CONNECTIONS:
            self._refuse(429, f"More than {limits.MAX_HTTP_CONNECTIONS} connections are open.")

    def connection_lost(self, exc: Exception | None) -> None:
        self._wait(False)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if (left := self._head_left) is not None:
            if len(data) > left:
                super().data_received(data[:left])
                if self._head_left == left and self._patience:
                    self._refuse(431, f"address and headers: more than {limits.MAX_REQUEST_HEAD_BYTES} bytes")
                    return
                data = data[left:]
            else:
                self._head_left = left - len(data)
        super().data_received(data)

    def on_message_begin(self) -> None:
        self._wait(True)
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_left = None
        self._wait(False)
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_left = limits.MAX_REQUEST_HEAD_BYTES
        super().on_message_complete()

    def pause_writing(self) -> None:
        self._wait(True)
        super().pause_writing()

    def resume_writing(self) -> None:
        self._wait(False)
        super().resume_writing()

    def _wait(self, for_client: bool) -> None:
        if self._patience:
            self._patience.cancel()
        stall_s = limits.MAX_HTTP_STALL_S
        self._patience = self.loop.call_later(stall_s, self.transport.abort) if for_client else None

    def _refuse(self, status: int, detail: str) -> None:
        answer = problem(status, detail, {"Connection": "close"})
        head = [
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}".encode(),
            *map(b": ".join, answer.raw_headers),
        ]
        self.transport.write(b"\r\n".join([*head, b"", answer.body]))
        self.transport.close()
