"""The page of those who may sign in."""

import sqlalchemy as sa
from fastapi import APIRouter, Response

from motorwatch_cloud.access.access import tokens
from motorwatch_cloud.access.people import everyone, matching
from motorwatch_cloud.api.context import Admin
from motorwatch_cloud.api.fields import Search
from motorwatch_cloud.web.list_address import ListAddress, PageNumber, paging
from motorwatch_cloud.web.rendering import PageRoute, Visit

router = APIRouter(route_class=PageRoute)


@router.get("/setup/people")
def people(visit: Visit, _: Admin, q: Search = "", page: PageNumber = 1) -> Response:
    with visit.services.database.read() as db:
        found = sorted(matching(db, q), key=lambda one: one.name.casefold())
        total = db.scalar(sa.select(sa.func.count()).select_from(everyone))
        edges = db.execute(
            sa.select(tokens.c.name, tokens.c.site).filter_by(role="edge").order_by("name")
        ).all()
    pages = paging(len(found), page)
    return visit.page(
        "people",
        people=found[pages.start : pages.stop],
        pages=pages,
        address=ListAddress(visit.request),
        total=total,
        q=q,
        edges=edges,
        provider=visit.services.provider,
    )
