"""The pages that keep a handheld's recordings, and show their trends."""

from fastapi import APIRouter, Response

from motorwatch_cloud.analysis.route_replays import recordings_of
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Operator
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.routes.handheld import KeptRecording, KeptRoute
from motorwatch_cloud.api.routes.measurements import At
from motorwatch_cloud.api.routes.trends import Asked
from motorwatch_cloud.web import trend_pages
from motorwatch_cloud.web.motor_head import head_of
from motorwatch_cloud.web.rendering import ROWS, PageRoute, Visit

router = APIRouter(route_class=PageRoute)


@router.get("/motors/{id}/routes", dependencies=[limited("analyses")])
def routes(id: Id, visit: Visit, asked: Asked, at: At, all: bool = False) -> Response:
    head = head_of(visit.services, id)
    with visit.services.database.read() as db:
        kept = sorted(db.execute(recordings_of(id)), key=lambda one: -one.time)
    trends = trend_pages.of_routes(visit, head["motor"], asked, at) if kept else None
    shown = kept if all else kept[:ROWS]
    return visit.page("motor_routes", **head, recordings=shown, count=len(kept), trends=trends)


@router.post("/upload/recording/{id}")
def keep_recording(kept: KeptRecording, visit: Visit) -> Response:
    return visit.page("route_result", kept=kept, rows=ROWS)


@router.get("/upload/route")
def route_form(visit: Visit, _: Operator) -> Response:
    return visit.page("route")


@router.post("/upload/route")
def keep_route(kept: KeptRoute, visit: Visit) -> Response:
    return visit.page("route_result", kept=kept, rows=ROWS)
