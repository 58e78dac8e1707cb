import asyncio
from collections.abc import AsyncIterator
from itertools import count
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from motorwatch_cloud.alerts.alerts import events
from motorwatch_cloud.alerts.search import find_events
from motorwatch_cloud.alerts.views import StreamEvent
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Context, Viewer

router = APIRouter(prefix="/events")

_POLL_S = 0.5
_EVENTS_AT_ONCE = 100
_POLLS_PER_HEARTBEAT = 30  # Proxies drop a connection that is silent for a minute.


class _Endless(StreamingResponse):
    """Ends in good order when a stopping server cancels it."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        except asyncio.CancelledError:
            await send({"type": "http.response.body"})


@router.get(
    "",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
    dependencies=[limited("event streams")],
)
def stream_events(
    request: Request,
    services: Context,
    caller: Viewer,
    after: Annotated[int | None, Query(ge=0, description="0 begins with the first event ever.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0)] = None,
) -> StreamingResponse:
    """Each change of an alert as a server-sent event: from now on, or after the given `id:`."""
    with services.database.read() as db:
        newest = db.scalar(sa.select(sa.func.max(events.c.id))) or 0
    in_session = request.app.state.in_session
    has_session = "authorization" not in request.headers or in_session(request) == caller
    wanted = after if last_event_id is None else last_event_id

    def poll(last: int) -> list[StreamEvent] | None:
        if not (in_session(request) if has_session else services.access.recall(caller.key)):
            return None
        with services.database.read() as db:
            return find_events(db, events.c.id > last, _EVENTS_AT_ONCE)

    async def stream() -> AsyncIterator[str]:
        last = newest if wanted is None else min(wanted, newest)
        for number in count():
            if number % _POLLS_PER_HEARTBEAT == 0:
                yield f"id: {last}\n\n"
            news = await run_in_threadpool(poll, last)
            if news is None or services.stopping():  # None: the token or the session has ended.
                return
            for event in news:
                last = event.id
                yield f"id: {last}\ndata: {event.model_dump_json()}\n\n"
            await asyncio.sleep(0 if news else _POLL_S)

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return _Endless(stream(), headers=headers, media_type="text/event-stream")
