from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from motorwatch_cloud.access import access
from motorwatch_cloud.access.access import Role
from motorwatch_cloud.api.context import Admin, Context
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_core.errors import InputError
from motorwatch_core.protocol.wire import ADMIN

router = APIRouter(prefix="/tokens")


class TokenView(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Id = Field(description="Who holds it. An alert's history shows this name.")
    role: Role
    site: Id | None = Field(None, description="For the role `edge`, and no other.")


class NewToken(TokenView):
    token: str = Field(description="Shown this once.")


@router.post("", status_code=201)
def add_token(_: Admin, wanted: TokenView, services: Context) -> NewToken:
    if (wanted.role == "edge") != (wanted.site is not None):
        raise InputError("site: give one for the role edge, and for no other")
    if wanted.name == ADMIN:
        raise InputError(f"name: {ADMIN!r} is the server's own token; choose another")
    with services.database.write() as db:
        return NewToken(**dict(wanted), token=access.new_token(db, wanted.name, wanted.role, wanted.site))


@router.get("", response_model=Page[TokenView])
def list_tokens(_: Admin, listing: Listing) -> Response:
    """The stored ones. A token from the settings is not among them."""
    return listing.answer(
        access.tokens.select(),
        [access.tokens.c.name],
        lambda row: {name: row._mapping[name] for name in TokenView.model_fields},
        lambda: TokenView.model_fields,
    )


@router.delete("/{id}", status_code=204)
def revoke_token(_: Admin, id: Id, services: Context) -> None:
    """By its name. It stops working at once, on every replica."""
    with services.database.write() as db:
        role = access.revoke_token(db, id)
    if role == "admin" and services.broker:
        services.broker.disconnect(ADMIN)
