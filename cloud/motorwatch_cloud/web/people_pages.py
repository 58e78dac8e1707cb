"""The page of those who may sign in."""

import sqlalchemy as sa
from fastapi import APIRouter, Response

from motorwatch_cloud.access import access
from motorwatch_cloud.api.context import Admin
from motorwatch_cloud.web.rendering import PageRoute, Visit

router = APIRouter(route_class=PageRoute)


@router.get("/setup/people")
def people(visit: Visit, _: Admin) -> Response:
    with visit.services.database.read() as db:
        found = db.execute(sa.select(access.tokens.c.name, access.tokens.c.role).order_by("name")).all()
    return visit.page("people", tokens=found)
