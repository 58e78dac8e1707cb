from typing import Any

import msgspec
from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from motorwatch_cloud.access import access
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import Id, Time
from motorwatch_cloud.api.listing import Listing, Page, Row
from motorwatch_cloud.plant import nodes
from motorwatch_core.data.measurement import Status
from motorwatch_core.errors import InputError
from motorwatch_core.plant.motor import End
from motorwatch_core.protocol.passwords import fits_mosquitto
from motorwatch_core.protocol.wire import ADMIN

router = APIRouter(prefix="/nodes")


class Place(BaseModel):
    model_config = ConfigDict(extra="forbid")

    motor: Id | None = None
    end: End | None = None


class NewNode(Place):
    id: Id


class Login(BaseModel):
    id: str
    motor: str
    end: End
    username: str
    password: str | None = Field(description="Shown this once. Null under `serve --broker`.")
    broker_port: int | None


class NodeView(BaseModel):
    id: str
    motor: str
    end: End
    online: bool
    last_seen: Time | None
    status: dict[str, Any] | None = Field(description="Its last report on itself.")


@router.post("", status_code=201)
def add_node(node: NewNode, parts: Context) -> Login:
    """Add a node and give it a broker password. For a node that exists, the old password stops working."""
    if node.id == ADMIN:
        raise InputError(f"id: {ADMIN!r} is the broker's own user; choose another")
    if parts.for_edges and not fits_mosquitto(node.id):
        raise InputError("id: Mosquitto takes no user name with a colon, or with a space at either end")
    with parts.database.write() as db:
        nodes.place(db, node.id, node.motor, node.end)
        password = access.new_password(db, node.id) if parts.broker or parts.for_edges else None
        row = nodes.get(db, node.id)
    if parts.broker:
        parts.broker.disconnect(node.id)
    return Login(**row._asdict(), username=node.id, password=password, broker_port=parts.broker_port)


@router.get("", response_model=Page[NodeView])
def list_nodes(listing: Listing) -> Response:
    return listing.answer(
        nodes.nodes.select(),
        [nodes.nodes.c.id],
        lambda row: node_view(row).model_dump(),
        lambda: NodeView.model_fields,
    )


@router.get("/{id}")
def get_node(id: Id, parts: Context) -> NodeView:
    with parts.database.read() as db:
        return node_view(nodes.get(db, id))


@router.patch("/{id}")
def move_node(id: Id, place: Place, parts: Context) -> NodeView:
    """Assign a node to a motor or an end. It keeps its password, and its old motor keeps the history."""
    with parts.database.write() as db:
        nodes.get(db, id)
        nodes.place(db, id, place.motor, place.end)
    return get_node(id, parts)


@router.delete("/{id}/credential", status_code=204)
def revoke_credential(id: Id, parts: Context) -> None:
    """Cut the node off from its broker."""
    with parts.database.write() as db:
        nodes.get(db, id)
        access.revoke_password(db, id)
    if parts.broker:
        parts.broker.disconnect(id)


def node_view(row: Row) -> NodeView:
    status = row.status and msgspec.structs.asdict(msgspec.json.decode(row.status, type=Status))
    online = row.last_seen is not None and row.gone_at is None and row.offline_since is None
    return NodeView.model_validate(row._asdict() | {"status": status, "online": online})
