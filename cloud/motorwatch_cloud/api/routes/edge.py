"""The cloud's end of the uplink. `motorwatch_core.protocol.uplink` has the documents."""

from typing import Annotated

import msgspec
import sqlalchemy as sa
from fastapi import APIRouter, Depends, Request, Response

from motorwatch_cloud.access.access import LOCAL_SITE
from motorwatch_cloud.api.context import Context, Edge
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.intake import deliveries
from motorwatch_cloud.plant import sites
from motorwatch_cloud.plant.models import StoreShelf
from motorwatch_core.errors import InputError
from motorwatch_core.protocol import uplink
from motorwatch_core.protocol.uplink import Answer, Delivery, Plant

public = APIRouter(prefix=uplink.PATH, include_in_schema=False)  # Each route asks for an edge itself.


async def _site(caller: Edge) -> str:
    return caller.site or LOCAL_SITE


Site = Annotated[str, Depends(_site)]


async def _body(_: Site, request: Request) -> bytes:
    return await request.body()


@public.post("/batches")
def take_batches(site: Site, parts: Context, body: Annotated[bytes, Depends(_body)]) -> Response:
    delivery, now = uplink.unpack(body, Delivery), parts.clock()
    batch = deliveries.decode(delivery.batches)
    try:
        with parts.database.write() as db:
            refused = deliveries.store(db, site, batch, now, beside_intake=not parts.for_edges)
            sites.heard(db, site, delivery.status, now)
            commands = sites.take_commands(db, site, now)
    except (sa.exc.DataError, sa.exc.IntegrityError, OverflowError):
        raise InputError("batches: a value does not fit the store") from None
    return _packed(Answer(msgspec.msgpack.encode(refused) if refused else None, commands))


@public.get("/plant")
def get_plant(site: Site, parts: Context, known: str = "") -> Response:
    with parts.database.read() as db:
        plant = sites.plant(db, site)
    return _packed(Plant(known) if plant.version == known else plant)


@public.get("/memories")
def get_memories(site: Site, parts: Context, after: Id | None = None) -> Response:
    with parts.database.read() as db:
        return _packed(sites.memories_after(db, site, after or ""))


@public.get("/models/{id}")
def get_model(_: Site, parts: Context, id: Id) -> Response:
    return _packed(StoreShelf(parts.database).model(id))


def _packed(document: object) -> Response:
    return Response(uplink.pack(document), media_type="application/zstd")
