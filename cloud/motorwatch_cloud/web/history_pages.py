"""The page on which a historian's table is previewed, mapped and imported, and a baseline learned from it."""

from fastapi import APIRouter, Response

from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Operator
from motorwatch_cloud.api.fields import From, Id, To
from motorwatch_cloud.api.history_uploads import HistoryUpload
from motorwatch_cloud.api.routes.history import import_readings, learn_baseline
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import meanings
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_core.plant.historian import is_imported
from motorwatch_core.plant.points import AXES, DRIVE_END, NON_DRIVE_END

router = APIRouter(route_class=PageRoute)


@router.get("/setup/history")
def history_page(visit: Visit, _: Operator, motor: Id | None = None) -> Response:
    with visit.services.database.read() as db:
        series = meanings.series_of(db, motor) if motor else []
        name = motors.get(db, motor).name if motor and series else None
    choices = {
        "channels": QUANTITIES,
        "points": dict.fromkeys([DRIVE_END, NON_DRIVE_END, *(one.point for one in series)]),
        "axes": dict.fromkeys(AXES.values()),
    }
    stored = [one for one in series if is_imported(one.node)]
    return visit.page("history", motor=motor, name=name, stored=stored, choices=choices)


@router.post("/upload/history")
def import_result(upload: HistoryUpload, visit: Visit) -> Response:
    return visit.page("history_result", found=import_readings(upload), said=upload.asked.tag_map())


@router.post("/setup/history/baseline", dependencies=[limited("analyses")])
def baseline_result(
    visit: Visit, _: Operator, motor: Id, start: From = None, to: To = None, trusted: bool = False
) -> Response:
    return visit.page("history_baseline", found=learn_baseline(motor, visit.services, start, to, trusted))
