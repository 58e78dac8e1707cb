"""The pages that keep a handheld's recordings, and show their trends."""

from fastapi import APIRouter, Response

from motorwatch_cloud.analysis.captures import Capture
from motorwatch_cloud.analysis.route_replays import recordings_of
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.motor_views import MotorView
from motorwatch_cloud.api.routes.handheld import KeptRecording, KeptRoute
from motorwatch_cloud.series import meanings
from motorwatch_cloud.services import Services
from motorwatch_cloud.web import trend_charts
from motorwatch_cloud.web.charts import Chart
from motorwatch_cloud.web.motor_head import head_of, recent_alerts
from motorwatch_cloud.web.rendering import ROWS, PageRoute, Visit
from motorwatch_core.data.quantities import WAVEFORM_CHANNELS
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.plant import handheld

router = APIRouter(route_class=PageRoute)

_TRENDED = (*WAVEFORM_CHANNELS, "acceleration", "acceleration_peak")


@router.get("/motors/{id}/routes", dependencies=[limited("analyses")])
def routes(id: Id, visit: Visit, all: bool = False) -> Response:
    head = head_of(visit.services, id)
    with visit.services.database.read() as db:
        kept = sorted(db.execute(recordings_of(id)), key=lambda one: -one.time)
    trends = _trends(visit.services, head["motor"], kept[-1], kept[0]) if kept else []
    shown = kept if all else kept[:ROWS]
    return visit.page("motor_routes", **head, recordings=shown, count=len(kept), trends=trends)


@router.post("/upload/recording/{id}")
def keep_recording(kept: KeptRecording, visit: Visit) -> Response:
    return visit.page("route_result", kept=kept, rows=ROWS)


@router.get("/upload/route")
def route_form(visit: Visit) -> Response:
    return visit.page("route")


@router.post("/upload/route")
def keep_route(kept: KeptRoute, visit: Visit) -> Response:
    return visit.page("route_result", kept=kept, rows=ROWS)


def _trends(services: Services, motor: MotorView, first: Capture, last: Capture) -> list[Chart]:
    """Return the main levels over all routes. The overview has the other indicators."""
    with services.database.read() as db:
        series = meanings.series_of(db, motor.id)
    chosen = [one for one in series if handheld.is_handheld(one.node) and one.meaning.channel in _TRENDED]
    groups, alerts = trend_charts.grouped(chosen, series, motor), recent_alerts(services, motor.id)
    return trend_charts.draw(services.database, motor, groups, first.time, last.time + HOUR_S, alerts)
