"""The cloud's end of the uplink. `motorwatch_core.protocol.uplink` has the documents."""

import asyncio
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, Request, Response
from msgspec.structs import replace

from motorwatch_cloud.access.access import LOCAL_SITE, operator_hashes
from motorwatch_cloud.api.context import Context, Edge
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.settings_handover import SettingsHandover
from motorwatch_cloud.intake import deliveries
from motorwatch_cloud.plant import inputs, settings, sites
from motorwatch_cloud.plant.models import StoreShelf
from motorwatch_cloud.plant.revision import revision
from motorwatch_cloud.relay import relayed
from motorwatch_cloud.store.database import STORAGE_ERRORS
from motorwatch_core.plant.settings import Settings
from motorwatch_core.protocol import packing, uplink
from motorwatch_core.protocol.posts import UnavailableError
from motorwatch_core.protocol.uplink import Answer, Delivery

public = APIRouter(prefix=uplink.PATH, include_in_schema=False)  # Each route asks for an edge itself.


async def _site(caller: Edge) -> str:
    return caller.site or LOCAL_SITE


Site = Annotated[str, Depends(_site)]


async def _body(_: Site, request: Request) -> bytes:
    return await request.body()


@public.post("/batches")
def take_batches(site: Site, services: Context, body: Annotated[bytes, Depends(_body)]) -> Response:
    delivery, now = uplink.unpack(body, Delivery), services.clock()
    batch = deliveries.decode(delivery.batches)
    # An empty delivery may fit on a disk that is too full for batches, so the two are watched apart.
    work = f"{'batches' if delivery.batches else 'visits'} of {site}"
    with services.watchdog.over(work, STORAGE_ERRORS), services.database.write() as db:
        refused = deliveries.store(db, site, batch, now, beside_intake=not services.for_edges)
        sites.heard(db, site, delivery.status, now)
        inputs.record(db, site, delivery.inputs)
        relayed.settle(db, site, delivery.outcomes)
        answer = Answer(
            packing.encode(refused) if refused else None, sites.take_commands(db, site, now), revision(db)
        )
    if delivery.outcomes:
        services.relay.wake()
    return _packed(answer)


@public.post("/posts")
async def hand_over_posts(site: Site, services: Context, body: Annotated[bytes, Depends(_body)]) -> Response:
    """The body names the posts that the edge holds. The answer comes once there are others."""

    def read(ids: list[str]) -> Response:
        with services.database.read() as db:
            return _packed(relayed.handed_over(db, ids, services.clock()))

    waiting = services.relay.next_for(site, uplink.unpack(body, frozenset[str]))
    try:
        ids = await asyncio.wait_for(asyncio.wrap_future(waiting), uplink.LONG_POLL_S)
    except TimeoutError:
        return _packed({})
    if not ids:
        raise UnavailableError("The server is stopping.")
    return await to_thread.run_sync(read, ids)


@public.get("/settings")
def get_settings(site: Site, services: Context, known: str = "") -> Response:
    """The answer is empty but for its revision, if that is the known one."""
    with services.database.read() as db:
        if revision(db) == known:
            return _packed(Settings(known))
        return _packed(replace(settings.of_site(db, site), operators=operator_hashes(db)))


@public.get("/revision")
async def get_next_revision(site: Site, request: Request, known: Id = "", wait: bool = False) -> Response:
    handover: SettingsHandover = request.app.state.handover
    return _packed(await handover.next_revision(site, known, wait * uplink.LONG_POLL_S, request.receive))


@public.get("/memories")
def get_memories(site: Site, services: Context, after: Id | None = None) -> Response:
    with services.database.read() as db:
        return _packed(sites.memories_after(db, site, after or ""))


@public.get("/presences")
def get_presences(site: Site, services: Context) -> Response:
    with services.database.read() as db:
        return _packed(sites.presences(db, site))


@public.get("/models/{id}")
def get_model(_: Site, services: Context, id: Id) -> Response:
    return _packed(StoreShelf(services.database).model(id))


def _packed(document: object) -> Response:
    return Response(uplink.pack(document), media_type="application/zstd")
