"""Bounds the size of each request's body, the size of all that are held, and the time that a client takes."""

import asyncio
import re
from collections import Counter

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from motorwatch_cloud.api.concurrency_limits import busy
from motorwatch_core import limits

# Only routes that read the body themselves. JSON is parsed, and before the token is checked.
_UPLOADS = re.compile(r"/api/v1/(recordings|imports/motors|models|edge/\d+/batches)|/upload(/motors)?")
_SMALL_BYTES = 8 << 10  # An everyday body, which large ones must not crowd out.


def limit_bodies(app: ASGIApp) -> ASGIApp:
    held: Counter[bool] = Counter()  # Bytes, by whether they are uploads.

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        upload, size, whole = bool(_UPLOADS.fullmatch(scope["path"])), 0, False
        most = limits.MAX_UPLOAD_BYTES if upload else limits.MAX_REQUEST_BYTES
        most_held = limits.MAX_HELD_UPLOAD_BYTES if upload else limits.MAX_HELD_REQUEST_BYTES

        def check(size: int) -> None:
            if size > most:
                raise HTTPException(413, f"body: more than {most} bytes")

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
            held[upload] += more
            check(size)
            if size > _SMALL_BYTES and held[upload] > most_held:
                raise busy("Motorwatch is busy with other large requests.")
            return message

        try:
            await app(scope, counted, send)
        finally:
            held[upload] -= size

    return limited
