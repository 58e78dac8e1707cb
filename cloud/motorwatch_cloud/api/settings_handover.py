"""Makes a change of the settings hold for every message that an edge gets after the change was answered.

An edge keeps a request open for the next revision, and names in it the one that it has taken up. A request
that may have changed the settings is answered once each following site has named the new one. Both go by the
database, so the edge and the user may be talking to different servers.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import sqlalchemy as sa
from anyio import CapacityLimiter, to_thread
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from motorwatch_cloud.api.bodies import is_post
from motorwatch_cloud.plant import sites
from motorwatch_cloud.plant.revision import revision
from motorwatch_cloud.services import Services
from motorwatch_core.protocol import uplink

Found = TypeVar("Found")

PATIENCE_S = 2.0  # A site that takes longer is not waited for again until it next asks.
# The database is looked at after this share of the time since the last change, within these bounds. So a
# script's run of changes is followed closely, and a server at rest does next to nothing.
_LOOK_SHARE, _SOONEST_LOOK_S, _LATEST_LOOK_S = 0.1, 0.003, 0.5


class SettingsHandover:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._reader = CapacityLimiter(1)  # Its reads take none of the threads that answer requests.
        self._waiting: dict[asyncio.Future[str], str] = {}  # This has the revision that each request knows.
        self._watcher: asyncio.Task[None] | None = None
        self._changed_here = asyncio.Event()
        self._changed_at = time.monotonic()

    async def next_revision(self, site: str, known: str, wait_s: float, receive: Receive) -> str:
        """Note that a site has a revision, and return the present one as soon as it is another."""
        current, following = await self._read(_revisions)
        if following.get(site) != known:
            await self._write(lambda db: sites.follows(db, site, known, self._services.clock()))
        if current != known or not wait_s:
            return current
        change, leaving = asyncio.get_running_loop().create_future(), asyncio.create_task(_leaves(receive))
        self._waiting[change] = known
        if not self._watcher or self._watcher.done():
            self._changed_here = asyncio.Event()
            self._watcher = asyncio.create_task(self._watch(known))
        try:
            await asyncio.wait([change, leaving], timeout=wait_s, return_when=asyncio.FIRST_COMPLETED)
            if leaving.done():
                await self._write(lambda db: sites.stop_waiting_for(db, {site: known}))
            return change.result() if change.done() else known
        finally:
            leaving.cancel()
            del self._waiting[change]

    async def taken_up(self) -> None:
        """Wait until each following site has the present revision or a later one."""
        began, recent = time.monotonic(), set[str]()
        while True:
            current, following = await self._read(_revisions)
            first_look, waited_s = not recent, time.monotonic() - began
            recent.add(current)
            if not (behind := {site: own for site, own in following.items() if own not in recent}):
                return
            if first_look:
                self._changed_here.set()
            if waited_s >= PATIENCE_S:
                break
            await asyncio.sleep(min(_look_after(waited_s), PATIENCE_S - waited_s))
        await self._write(lambda db: sites.stop_waiting_for(db, behind))

    async def _watch(self, current: str) -> None:
        """Look at the revision on behalf of all waiting requests, while there are any."""
        while self._waiting:
            with suppress(TimeoutError):
                async with asyncio.timeout(_look_after(time.monotonic() - self._changed_at)):
                    await self._changed_here.wait()
            self._changed_here.clear()
            asking, before = list(self._waiting.items()), current
            with suppress(sa.exc.SQLAlchemyError):  # The edges hear of that when they deliver.
                current = await self._read(revision)
            if current != before:
                self._changed_at = time.monotonic()
            for change, known in asking:
                if (known != current or self._services.stopping()) and not change.done():
                    change.set_result(current)

    async def _read(self, query: Callable[[sa.Connection], Found]) -> Found:
        def read() -> Found:
            with self._services.database.read() as db:
                return query(db)

        return await to_thread.run_sync(read, limiter=self._reader)

    async def _write(self, change: Callable[[sa.Connection], None]) -> None:
        def write() -> None:
            with self._services.database.write() as db:
                change(db)

        await to_thread.run_sync(write)


def answer_once_taken_up(app: ASGIApp, handover: SettingsHandover) -> ASGIApp:
    async def held_back(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_later(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] < 400:
                with suppress(sa.exc.SQLAlchemyError):  # The change itself is made, and must be answered.
                    await handover.taken_up()
            await send(message)

        reads = scope.get("method", "GET") in ("GET", "HEAD")
        sets_nothing = reads or scope["path"].startswith(uplink.PATH) or is_post(scope)
        await app(scope, receive, send if sets_nothing else send_later)

    return held_back


def _revisions(db: sa.Connection) -> tuple[str, dict[str, str]]:
    following = sites.following(db)  # This is read first, so that no site in it is ahead of the revision.
    return revision(db), following


def _look_after(quiet_s: float) -> float:
    return min(max(_SOONEST_LOOK_S, _LOOK_SHARE * quiet_s), _LATEST_LOOK_S)


async def _leaves(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
