"""Bounds the size of each request's body, the size of all that are held, and the time that a client takes."""

import asyncio
import re
from collections import Counter
from typing import NamedTuple

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from motorwatch_cloud.api.concurrency_limits import busy
from motorwatch_cloud.api.problems import RefusedError
from motorwatch_core import limits

# Only routes that read the body themselves. JSON is parsed, and before the token is checked.
_UPLOADS = re.compile(
    r"/api/v1/((motors/[^/]+/)?recordings|imports/(motors|routes)|models|edge/\d+/batches)"
    r"|/api/v1/recordings/(spectrum|samples)"
    r"|/upload(/motors|/route|/recording/[^/]+)?"
)
_HISTORIES = ("/api/v1/imports/readings", "/upload/history")  # These go to disk as they come.
_POSTS = re.compile(
    r"/api/v1/(nodes/[^/]+/(?P<kind>readings|waveform)|inputs/[^/]+/messages(/.*)?)", re.DOTALL
)
_SMALL_BYTES = 8 << 10  # An everyday body, which large ones must not crowd out.


class _Bounds(NamedTuple):
    pool: str  # The bodies of one pool are held within one limit.
    most: int
    most_held: int


def is_post(scope: Scope) -> bool:
    """Say whether a request brings measurements."""
    return bool(_POSTS.fullmatch(scope["path"]))


def _bounds(path: str) -> _Bounds:
    if post := _POSTS.fullmatch(path):
        most = limits.MAX_READINGS_BYTES if post["kind"] == "readings" else limits.MAX_MESSAGE_BYTES
        return _Bounds("posts", most, limits.MAX_HELD_POST_BYTES)
    if path in _HISTORIES:
        return _Bounds(
            "histories", limits.MAX_HISTORY_BYTES, limits.MAX_HISTORIES_AT_ONCE * limits.MAX_HISTORY_BYTES
        )
    if _UPLOADS.fullmatch(path):
        return _Bounds("uploads", limits.MAX_UPLOAD_BYTES, limits.MAX_HELD_UPLOAD_BYTES)
    return _Bounds("requests", limits.MAX_REQUEST_BYTES, limits.MAX_HELD_REQUEST_BYTES)


def _too_large(pool: str, most: int) -> RefusedError:
    detail = f"body: more than {most} bytes"
    if pool in ("uploads", "histories"):
        sentence = f"This file is larger than {most >> 20} MiB. Split it, and send the parts."
        return RefusedError(413, detail, sentence, "file")
    return RefusedError(413, detail, "This is too much to send at once. Shorten the text, or tick fewer.")


def limit_bodies(app: ASGIApp) -> ASGIApp:
    held: Counter[str] = Counter()  # Bytes, by pool.

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        (pool, most, most_held), size, whole = _bounds(scope["path"]), 0, False

        def check(size: int) -> None:
            if size > most:
                raise _too_large(pool, most)

        async def counted() -> Message:
            nonlocal size, whole
            if whole:  # What is awaited now is the client's leaving.
                return await receive()
            check(int(Headers(scope=scope).get("content-length", 0)))
            try:
                async with asyncio.timeout(limits.MAX_HTTP_STALL_S):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "body: the rest did not come", {"Connection": "close"}) from None
            more, whole = len(message.get("body", b"")), not message.get("more_body")
            size += more
            held[pool] += more
            check(size)
            if size > _SMALL_BYTES and held[pool] > most_held:
                raise busy("Motorwatch is busy with other large requests.")
            return message

        try:
            await app(scope, counted, send)
        finally:
            held[pool] -= size

    return limited
