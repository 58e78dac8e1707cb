"""The page that lists all motors, the worst first."""

from collections import Counter

from fastapi import APIRouter, Response

from motorwatch_cloud.alerts.views import alert_view
from motorwatch_cloud.api.fields import Area, Search
from motorwatch_cloud.api.routes.plant import alerts_on_no_motor, get_warnings, in_standing
from motorwatch_cloud.availability.motor_status import never_measured
from motorwatch_cloud.availability.standing import Standing, of_motors, ranking
from motorwatch_cloud.plant import directory
from motorwatch_cloud.plant.directory import Criticality
from motorwatch_cloud.web.list_address import ListAddress, PageNumber, area_choices, paging
from motorwatch_cloud.web.plant_rows import plant_rows
from motorwatch_cloud.web.rendering import PageRoute, Visit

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
        unmeasured = sum(ranked.get(id) == "learning" for id in never_measured(db))
    warnings = get_warnings(visit.services)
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
        troubles=warnings.troubles,
        refusals=warnings.refusals,
        unmeasured=unmeasured,
        public_url=visit.services.public_url,
    )
