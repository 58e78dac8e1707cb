"""The page of one alert."""

from fastapi import APIRouter, Response

from motorwatch_cloud.alerts import causes
from motorwatch_cloud.alerts.alerts import events, get
from motorwatch_cloud.alerts.handling import can_be_normal
from motorwatch_cloud.alerts.views import alert_view
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.routes.alerts import AlertId
from motorwatch_cloud.api.routes.motors import get_motor
from motorwatch_cloud.web import evidence
from motorwatch_cloud.web.rendering import ROWS, PageRoute, Visit

router = APIRouter(route_class=PageRoute)


@router.get("/alerts/{id}", dependencies=[limited("analyses")])
def alert_page(id: AlertId, visit: Visit) -> Response:
    with visit.services.database.read() as db:
        stored = get(db, id)
        history = db.execute(
            events.select().filter_by(alert=id).order_by(events.c.id.desc()).limit(ROWS)
        ).all()
    alert = alert_view(stored)
    motor = get_motor(alert.motor, visit.services) if alert.motor else None
    return visit.page(
        "alert",
        **evidence.spectrum_of(visit.services, alert),
        alert=alert,
        motor=motor,
        events=history,
        courses=evidence.trends_of(visit.services, alert, motor) if motor else [],
        causes=causes.TITLES.values(),
        can_be_normal=can_be_normal(stored),
    )
