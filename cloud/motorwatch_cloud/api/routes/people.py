from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from motorwatch_cloud.access import people
from motorwatch_cloud.access.access import Role
from motorwatch_cloud.api.context import Admin, Context
from motorwatch_cloud.api.fields import Label
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_cloud.iso_time import Time

router = APIRouter(prefix="/people")


class Person(BaseModel):
    name: str = Field(description="An alert's history shows this name.")
    role: Role = Field(description="For a person from the provider, that of their last sign-in.")
    signs_in_with: Literal["token", "provider"]
    email: str | None
    signed_in_at: Time | None = Field(description="The last sign-in through the provider.")


@router.get("", response_model=Page[Person])
def list_people(_: Admin, listing: Listing) -> Response:
    """The holders of stored tokens, and those who have signed in through OpenID Connect."""
    return listing.answer(
        people.everyone.select(),
        [people.everyone.c.name],
        lambda row: Person(**row._mapping).model_dump(),
        lambda: Person.model_fields,
    )


@router.delete("/{name}", status_code=204)
def remove_person(_: Admin, name: Label, services: Context) -> None:
    """For a person from the provider, which can let them in again. Their sessions end at once."""
    with services.database.write() as db:
        people.remove(db, name)
