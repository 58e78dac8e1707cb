"""A motor's overview."""

from fastapi import APIRouter, Response

from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.routes.measurements import At
from motorwatch_cloud.api.routes.trends import Asked
from motorwatch_cloud.web import evidence, machine_drawing, trend_pages
from motorwatch_cloud.web.motor_head import head_of
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_models.files.nameplate import warnings

router = APIRouter(route_class=PageRoute)


@router.get("/motors/{id}", dependencies=[limited("analyses")])
def overview(id: Id, visit: Visit, asked: Asked, at: At) -> Response:
    head = head_of(visit.services, id)
    motor = head["motor"]
    return visit.page(
        "motor",
        **head,
        **evidence.spectrum_of(visit.services, next(iter(head["open_alerts"]), None)),
        machine=machine_drawing.of_motor(visit.services, motor),
        trends=trend_pages.of_motor(visit, motor, asked, at),
        idle_limits=[text for text in motor.warnings if text not in warnings(motor)],
    )
