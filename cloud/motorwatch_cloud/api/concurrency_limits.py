"""Heavy requests take turns, so that they use up neither the memory nor the time that ingest needs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Literal

from fastapi import Depends, HTTPException, Request

from motorwatch_cloud.api.context import Viewer
from motorwatch_core import limits

Kind = Literal["uploads", "analyses", "exports", "event streams"]

_AT_ONCE: dict[Kind, int] = {
    "uploads": limits.MAX_UPLOADS_AT_ONCE,
    "analyses": limits.MAX_ANALYSES_AT_ONCE,
    "exports": limits.MAX_EXPORTS_AT_ONCE,
    "event streams": limits.MAX_EVENT_STREAMS,
}


def places() -> dict[Kind, asyncio.Semaphore]:
    """For an application's `state.places`."""
    return {kind: asyncio.Semaphore(most) for kind, most in _AT_ONCE.items()}


def busy(detail: str) -> HTTPException:
    return HTTPException(429, f"{detail} Try again shortly.", {"Retry-After": str(limits.MAX_TURN_WAIT_S)})


@asynccontextmanager
async def taking(request: Request, kind: Kind) -> AsyncIterator[None]:
    place: asyncio.Semaphore = request.app.state.places[kind]
    try:
        await asyncio.wait_for(place.acquire(), limits.MAX_TURN_WAIT_S)
    except TimeoutError:
        raise busy(f"Motorwatch is busy with other {kind}, of which it takes {_AT_ONCE[kind]}.") from None
    try:
        yield
    finally:
        place.release()


def turn(kind: Kind) -> Any:
    """A route's dependency. The turn lasts until the answer is sent, and a stranger gets none."""

    async def taken(request: Request, _: Viewer) -> AsyncIterator[None]:
        async with taking(request, kind):
            yield

    return Depends(taken)
