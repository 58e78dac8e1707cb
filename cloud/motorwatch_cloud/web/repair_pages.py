"""The page that sets a motor before a repair beside the same motor after it."""

from fastapi import APIRouter, Response

from motorwatch_cloud.alerts.alerts import alerts
from motorwatch_cloud.alerts.search import find_alerts, matching
from motorwatch_cloud.alerts.views import AlertView
from motorwatch_cloud.analysis import captures
from motorwatch_cloud.analysis.captures import Kind
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.routes.captures import analyse
from motorwatch_cloud.api.routes.repairs import Repair, get_repair
from motorwatch_cloud.series.rollups import FINE_S
from motorwatch_cloud.services import Services
from motorwatch_cloud.web import evidence
from motorwatch_cloud.web.charts import Chart
from motorwatch_cloud.web.motor_head import MOST_ALERTS, head_of
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_models.kinematics.running import STOPPED_RPM

router = APIRouter(route_class=PageRoute)

_CANDIDATES = 100  # So many captures are looked through for one of the motor running.


@router.get("/motors/{id}/repairs", dependencies=[limited("analyses")])
def repairs(id: Id, visit: Visit, alert: int | None = None) -> Response:
    head = head_of(visit.services, id)
    mended = matching(motor=id).where(alerts.c.verdict == "confirmed").limit(MOST_ALERTS)
    with visit.services.database.read() as db:
        found = find_alerts(db, mended)
    chosen = next((one for one in found if alert in (None, one.id)), None)
    if chosen is None:
        return visit.page("repairs", **head, repairs=found, alert=None)
    repair = get_repair(chosen.id, visit.services)
    plot = _spectra(visit.services, id, chosen, repair)
    return visit.page("repairs", **head, repairs=found, alert=chosen, repair=repair, plot=plot)


def _spectra(services: Services, motor: str, alert: AlertView, repair: Repair) -> Chart | None:
    """Return the spectrum of the fault, over the last one of the mended motor running."""
    marks = evidence.marks_of(alert)
    if not marks or not repair.after.time:
        return None
    faulty_at = min(alert.seen_at, (repair.before.time or alert.seen_at) + FINE_S)
    before = evidence.capture_of(services, alert.model_copy(update={"seen_at": faulty_at}), marks)
    if not before:
        return None
    with services.database.read() as db:
        later = captures.up_to(db, motor, Kind.of(before), repair.after.time + FINE_S, _CANDIDATES)
    running = (one for one in later if one.rpm is None or one.rpm > STOPPED_RPM)
    after = next((one for one in running if one.time >= repair.mended_from), None)
    return evidence.spectrum(analyse(services, before, after, marks.blamed), marks) if after else None
