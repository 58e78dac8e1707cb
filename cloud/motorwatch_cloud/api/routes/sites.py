import msgspec
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from motorwatch_cloud.api.context import Admin, Context
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.plant import clashes, motors, revision, sites
from motorwatch_cloud.store.database import StoredRow

router = APIRouter(prefix="/sites")


class SiteView(BaseModel):
    id: str
    online: bool
    last_seen: Time
    waiting: int = Field(description="Batches in its outbox when it last reported.")
    set_aside: int = Field(description="Batches that were refused, and that it keeps.")
    trouble: str | None = Field(description="Why it is not accepting measurements.")
    warning: str | None
    behind: bool = Field(False, description="Whether it is draining a backlog.")


@router.get("", response_model=Page[SiteView])
def list_sites(listing: Listing) -> Response:
    """Every site whose edge has been heard."""
    return listing.answer(sites.sites.select(), [sites.sites.c.id], _view, lambda: SiteView.model_fields)


@router.get("/{id}/motors")
def list_site_motors(id: Id, listing: Listing) -> Response:
    column = sites.motor_sites.c.motor
    query = sites.motor_sites.select().filter_by(site=id)
    return listing.answer(query, [column], lambda row: {"id": row.motor}, lambda: ["id"])


@router.put("/{id}/motors/{motor}", status_code=204)
def assign_motor(_: Admin, id: Id, motor: Id, services: Context) -> None:
    """From now on, only this site's edge may write the motor. Otherwise it is the first writer's."""
    with services.database.write() as db:
        motors.get(db, motor)
        sites.assign(db, id, [motor])
        clashes.end(db, id, motor)
        revision.changed(db)


def _view(row: StoredRow) -> dict[str, object]:
    fields = msgspec.json.decode(row.status) | {"id": row.id, "last_seen": row.last_seen}
    return SiteView(**fields, online=not row.offline).model_dump()
