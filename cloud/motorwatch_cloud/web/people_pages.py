"""The page of those who may sign in."""

import sqlalchemy as sa
from fastapi import APIRouter, Response

from motorwatch_cloud.access.access import tokens
from motorwatch_cloud.access.people import everyone
from motorwatch_cloud.api.context import Admin
from motorwatch_cloud.web.rendering import ROWS, PageRoute, Visit

router = APIRouter(route_class=PageRoute)


@router.get("/setup/people")
def people(visit: Visit, _: Admin, q: str = "") -> Response:
    with visit.services.database.read() as db:
        everybody = db.execute(everyone.select()).all()
        edges = db.execute(
            sa.select(tokens.c.name, tokens.c.site).filter_by(role="edge").order_by("name")
        ).all()
    wanted = q.strip().casefold()
    found = [one for one in everybody if wanted in f"{one.name} {one.email or ''}".casefold()]
    found.sort(key=lambda one: one.name.casefold())
    return visit.page(
        "people",
        people=found[:ROWS],
        found=len(found),
        total=len(everybody),
        q=q,
        edges=edges,
        provider=visit.services.provider,
    )
