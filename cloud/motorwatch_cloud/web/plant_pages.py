"""The page that lists all motors, the worst first."""

from collections import Counter

import sqlalchemy as sa
from fastapi import APIRouter, Response

from motorwatch_cloud.alerts.views import alert_view
from motorwatch_cloud.api.fields import Area, Search
from motorwatch_cloud.api.routes.plant import alerts_on_no_motor
from motorwatch_cloud.availability.standing import Standing, of_all
from motorwatch_cloud.notifications.targets import WITH_COUNTS
from motorwatch_cloud.plant import directory
from motorwatch_cloud.plant.directory import Criticality
from motorwatch_cloud.series import rejections
from motorwatch_cloud.upkeep import warnings
from motorwatch_cloud.web.list_address import ListAddress, PageNumber, paging
from motorwatch_cloud.web.plant_rows import plant_rows
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_cloud.web.words import STALE_S
from motorwatch_core.protocol.batch import BROKER_GAP, UNREAD_TOPIC

router = APIRouter(route_class=PageRoute)


@router.get("/")
def plant(
    visit: Visit,
    standing: Standing | None = None,
    area: Area = None,
    criticality: Criticality | None = None,
    q: Search = "",
    page: PageNumber = 1,
) -> Response:
    now = visit.services.clock()
    with visit.services.database.read() as db:
        everything = of_all(db, visit.services.trouble(), now)
        wanted, areas = directory.chosen(db, area, criticality, q), directory.areas_of(directory.of(db))
        others = [alert_view(row) for row in alerts_on_no_motor(db)]
        targets = db.execute(WITH_COUNTS).all()
        refusals = _refusals(db, now)
    found = [one for one in everything if one.status.id in wanted]
    listed = [one for one in found if one.standing != "retired" or q.strip()]
    chosen = [one for one in found if one.standing == standing] if standing else listed
    troubles = [
        visit.services.trouble(),
        *(f"{source}: {warning}" for source, warning in warnings(visit.services).items()),
        *(f"Notifications to {one.name} are failing." for one in targets if one.error),
        *(f"Notifications that {one.name} refused: {one.refused}." for one in targets if one.refused),
    ]
    pages = paging(len(chosen), page)
    with visit.services.database.read() as db:
        rows = plant_rows(db, chosen[pages.start : pages.stop], now)
    return visit.page(
        "plant",
        rows=rows,
        others=others,
        pages=pages,
        address=ListAddress(visit.request),
        counts=Counter(one.standing for one in everything),
        found=Counter(one.standing for one in found),
        all_found=len(listed),
        standing=standing,
        areas=areas,
        troubles=filter(None, troubles),
        refusals=refusals,
        public_url=visit.services.public_url,
    )


def _refusals(db: sa.Connection, now: float) -> list[str]:
    """Tell of the latest of each kind, if it is recent."""
    column = rejections.rejections.c
    recent, twins = column.last_at > now - STALE_S, column.reason == rejections.SAME_ID
    # A gap is among the warnings, and sound devices send on topics that no input reads.
    refused = ~twins & column.reason.not_in([BROKER_GAP, UNREAD_TOPIC])
    kinds = {"Two boards seem to share the id {!r}.": twins, "A message from {!r} was refused.": refused}
    return [
        text.format(last.node or last.topic)
        for text, kind in kinds.items()
        for last, _ in rejections.newest(db, 1, recent, kind)
    ]
