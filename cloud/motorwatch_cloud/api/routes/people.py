from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from motorwatch_cloud.access import people
from motorwatch_cloud.access.access import Role
from motorwatch_cloud.api.context import Admin, Context, Operator
from motorwatch_cloud.api.fields import Label, Search
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.store.bulk import one_of

router = APIRouter()


class Person(BaseModel):
    name: str = Field(description="An alert's history shows this name.")
    role: Role = Field(description="For a person from the provider, that of their last sign-in.")
    signs_in_with: Literal["token", "provider"]
    email: str | None
    signed_in_at: Time | None = Field(description="The last sign-in through the provider.")


class Assignee(BaseModel):
    name: str


@router.get("/people", response_model=Page[Person])
def list_people(_: Admin, listing: Listing, q: Search = "") -> Response:
    """The holders of stored tokens, and those who have signed in through OpenID Connect."""
    found = people.everyone.select()
    if q:
        with listing.services.database.read() as db:
            found = found.where(one_of(people.everyone.c.name, [one.name for one in people.matching(db, q)]))
    return listing.answer(
        found,
        [people.everyone.c.name],
        lambda row: Person(**row._mapping).model_dump(),
        lambda: Person.model_fields,
    )


@router.get("/assignees", response_model=Page[Assignee])
def list_assignable(_: Operator, listing: Listing) -> Response:
    """The names of those to whom an alert can be assigned."""
    with listing.services.database.read() as db:
        keys = sorted((name.casefold(), name) for name in people.assignable(db))
    return listing.of_keys(keys, (str, str), lambda some: [{"name": name} for _, name in some], ["name"])


@router.delete("/people/{name}", status_code=204)
def remove_person(_: Admin, name: Label, services: Context) -> None:
    """For a person from the provider, which can let them in again. Their sessions end at once."""
    with services.database.write() as db:
        people.remove(db, name)
