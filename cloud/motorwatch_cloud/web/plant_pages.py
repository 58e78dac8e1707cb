"""The page that lists all motors, the worst first."""

from collections import Counter

import sqlalchemy as sa
from fastapi import APIRouter, Response

from motorwatch_cloud.alerts.views import alert_view
from motorwatch_cloud.api.fields import Area, Search
from motorwatch_cloud.api.routes.plant import alerts_on_no_motor, in_standing
from motorwatch_cloud.availability.motor_status import never_measured
from motorwatch_cloud.availability.standing import Standing, of_motors, ranking
from motorwatch_cloud.notifications import targets
from motorwatch_cloud.plant import directory
from motorwatch_cloud.plant.directory import Criticality
from motorwatch_cloud.series import rejections
from motorwatch_cloud.upkeep import warnings
from motorwatch_cloud.web.list_address import ListAddress, PageNumber, area_choices, paging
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
    with visit.services.database.snapshot() as db:
        ranked = ranking(db, visit.services.trouble(), now)
        found, areas = directory.chosen(db, area, criticality, q), area_choices(directory.of(db))
        chosen = in_standing(ranked, found, standing, q)
        pages = paging(len(chosen), page)
        rows = plant_rows(db, of_motors(db, chosen[pages.start : pages.stop], visit.services.trouble()), now)
        others = [alert_view(row) for row in alerts_on_no_motor(db)]
        undelivered = list(targets.troubles(db, areas))
        refusals = _refusals(db, now)
        unmeasured = sum(ranked.get(id) == "learning" for id in never_measured(db))
    troubles = [
        visit.services.trouble(),
        *(f"{source}: {warning}" for source, warning in warnings(visit.services).items()),
        *undelivered,
    ]
    return visit.page(
        "plant",
        rows=rows,
        others=others,
        pages=pages,
        address=ListAddress(visit.request),
        counts=Counter(ranked.values()),
        found=Counter([own for id, own in ranked.items() if id in found]),
        all_found=len(in_standing(ranked, found, None, q) if standing else chosen),
        standing=standing,
        areas=areas,
        troubles=filter(None, troubles),
        refusals=refusals,
        unmeasured=unmeasured,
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
