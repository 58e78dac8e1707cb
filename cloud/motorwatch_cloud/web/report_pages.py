"""The report on the plant or on one motor, and what is due."""

from itertools import groupby
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response

from motorwatch_cloud.alerts.views import alert_view
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.routes.reports import AskedDue, AskedReport
from motorwatch_cloud.plant import directory
from motorwatch_cloud.plant.areas import with_wider
from motorwatch_cloud.reporting import due
from motorwatch_cloud.reporting.tallies import MotorOrder
from motorwatch_cloud.web.rendering import ROWS, PageRoute, Visit

router = APIRouter(route_class=PageRoute)

_PLANT_ALERTS = 25  # More would bury the motors. One motor's report lists a whole page of them.
_FILTERS = ("motor", "area", "criticality", "from", "to", "order")
_PageNumber = Annotated[int, Query(ge=1)]


@router.get("/report", dependencies=[limited("analyses")])
def report(visit: Visit, found: AskedReport, order: MotorOrder = "alerts", page: _PageNumber = 1) -> Response:
    asked = _asked(visit)
    with visit.services.database.read() as db:
        newest, areas = found.newest_alerts(db, ROWS if asked["motor"] else _PLANT_ALERTS), _areas(db)
    keys = found.tallies.in_order(order)
    return visit.page(
        "report",
        report=found,
        total=found.tallies.total(),
        motors=found.by_motor([id for _, id in keys[(page - 1) * ROWS : page * ROWS]]),
        alerts=list(map(alert_view, newest)),
        order=order,
        asked=asked,
        areas=areas,
        paging=(page, ROWS, len(keys)),
    )


@router.get("/report/due")
def what_is_due(visit: Visit, places: AskedDue, page: _PageNumber = 1) -> Response:
    with visit.services.database.read() as db:
        listed, areas = due.alerts_at(db, places[(page - 1) * ROWS : page * ROWS]), _areas(db)
    return visit.page(
        "report_due",
        groups=[(key, list(own)) for key, own in groupby(listed, lambda one: one.due)],
        counts=due.counts(places),
        headings=due.HEADINGS,
        asked=_asked(visit),
        areas=areas,
        paging=(page, ROWS, len(places)),
    )


def _asked(visit: Visit) -> dict[str, str | None]:
    """Return the filters in the address, which its links and downloads keep."""
    return {name: visit.request.query_params.get(name) for name in _FILTERS}


def _areas(db: sa.Connection) -> list[str]:
    return with_wider({one.area for one in directory.of(db).values()})
