"""The page that sets a motor before a repair beside the same motor after it."""

from fastapi import APIRouter, Response

from motorwatch_cloud.alerts.alerts import alerts
from motorwatch_cloud.alerts.search import find_alerts, matching
from motorwatch_cloud.analysis import captures
from motorwatch_cloud.analysis.captures import Kind
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.routes.captures import analyse
from motorwatch_cloud.api.routes.repairs import get_repair
from motorwatch_cloud.series import rollups
from motorwatch_cloud.web import evidence
from motorwatch_cloud.web.motor_head import MOST_ALERTS, head_of
from motorwatch_cloud.web.rendering import PageRoute, Visit

router = APIRouter(route_class=PageRoute)


@router.get("/motors/{id}/repairs", dependencies=[limited("analyses")])
def repairs(id: Id, visit: Visit, alert: int | None = None) -> Response:
    head = head_of(visit.services, id)
    mended = matching(motor=id).where(alerts.c.verdict == "confirmed").limit(MOST_ALERTS)
    with visit.services.database.read() as db:
        found = find_alerts(db, mended)
    chosen = next((one for one in found if alert in (None, one.id)), None)
    if chosen is None:
        return visit.page("repairs", **head, repairs=found, alert=None)
    repair, plot, marks = get_repair(chosen.id, visit.services), None, evidence.marks_of(chosen)
    if marks and (before := evidence.capture_of(visit.services, chosen, marks)) and repair.after.time:
        with visit.services.database.read() as db:
            after = captures.up_to(db, id, Kind.of(before), repair.after.time + rollups.FINE_S)[0]
        if after.time > before.time:
            plot = evidence.spectrum(analyse(visit.services, before, after, marks.blamed), marks)
    return visit.page("repairs", **head, repairs=found, alert=chosen, repair=repair, plot=plot)
