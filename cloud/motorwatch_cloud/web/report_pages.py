"""The report on the plant or on one motor."""

from fastapi import APIRouter, Response

from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.fields import From, Id, To
from motorwatch_cloud.api.routes.reports import get_report
from motorwatch_cloud.web.rendering import PageRoute, Visit

router = APIRouter(route_class=PageRoute)


@router.get("/report", dependencies=[limited("analyses")])
def report(visit: Visit, motor: Id | None = None, start: From = None, to: To = None) -> Response:
    found = get_report(visit.services, motor, start, to)
    return visit.page("report", report=found, motor=motor, names={one.id: one.name for one in found.motors})
