"""Only a few heavy requests run at once, so that ingest keeps the memory and the time that it needs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Literal

from fastapi import Depends, HTTPException, Request

from motorwatch_cloud.api.context import Viewer
from motorwatch_core import limits

Kind = Literal["uploads", "imports of history", "analyses", "exports", "event streams"]

_AT_ONCE: dict[Kind, int] = {
    "uploads": limits.MAX_UPLOADS_AT_ONCE,
    "imports of history": limits.MAX_HISTORIES_AT_ONCE,
    "analyses": limits.MAX_ANALYSES_AT_ONCE,
    "exports": limits.MAX_EXPORTS_AT_ONCE,
    "event streams": limits.MAX_EVENT_STREAMS,
}


def slots() -> dict[Kind, asyncio.Semaphore]:
    """Return what an application keeps as `state.slots`."""
    return {kind: asyncio.Semaphore(most) for kind, most in _AT_ONCE.items()}


def busy(detail: str) -> HTTPException:
    return HTTPException(429, f"{detail} Try again shortly.", {"Retry-After": str(limits.MAX_TURN_WAIT_S)})


@asynccontextmanager
async def slot(request: Request, kind: Kind) -> AsyncIterator[None]:
    free: asyncio.Semaphore = request.app.state.slots[kind]
    try:
        await asyncio.wait_for(free.acquire(), limits.MAX_TURN_WAIT_S)
    except TimeoutError:
        raise busy(f"Motorwatch is busy with other {kind}, of which it takes {_AT_ONCE[kind]}.") from None
    try:
        yield
    finally:
        free.release()


def limited(kind: Kind) -> Any:
    """Return a route's dependency, which holds a slot until the answer is sent. A stranger gets none."""

    async def taken(request: Request, _: Viewer) -> AsyncIterator[None]:
        async with slot(request, kind):
            yield

    return Depends(taken)
