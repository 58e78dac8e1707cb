"""Serves an application from a thread, which leaves signals to the caller."""

import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from motorwatch_cloud.api.connection import Connection

_LAST_REQUESTS_S = 3  # At a stop, the time that running requests get.
# asyncio accepts a whole backlog before one connection too many is refused, which could take every open file.
_ACCEPTED_AT_ONCE = 32


@contextmanager
def serving(app: ASGIApp, listener: socket.socket, tls: ssl.SSLContext | None = None) -> Iterator[None]:
    config = uvicorn.Config(
        app,
        ssl_context_factory=(lambda *_: tls) if tls else None,
        log_config=None,
        log_level="warning",
        access_log=False,
        http=Connection,
        ws="none",
        backlog=_ACCEPTED_AT_ONCE,
        timeout_graceful_shutdown=_LAST_REQUESTS_S,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="api")
    thread.start()
    try:
        while not server.started and thread.is_alive():
            time.sleep(0.01)
        if server.started:
            listener.listen(socket.SOMAXCONN)  # The rest wait in the system's queue, and take no file there.
        yield
    finally:
        server.should_exit = True
        thread.join()
