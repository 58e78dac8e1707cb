"""A motor's overview, with its trends."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from motorwatch_cloud.analysis import history
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.routes.motors import get_motor
from motorwatch_cloud.series import latest, meanings, trends
from motorwatch_cloud.services import Services
from motorwatch_cloud.web import evidence, trend_charts
from motorwatch_cloud.web.motor_head import head_of, recent_alerts
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_cloud.web.trend_charts import TREND_POINTS, Section
from motorwatch_core.data.times import HOUR_S
from motorwatch_models.detectors.default_limits import iso_zones
from motorwatch_models.files.nameplate import warnings

router = APIRouter(route_class=PageRoute)

Hours = Annotated[int, Query(ge=1, le=24 * 3660)]


@router.get("/motors/{id}", dependencies=[limited("analyses")])
def overview(id: Id, visit: Visit, hours: Hours = 24) -> Response:
    services = visit.services
    head, (start, end) = head_of(services, id), _period(services, id, hours)
    with services.database.read() as db:
        sections = trend_charts.in_sections(meanings.series_of(db, id), head["motor"])
    motor, past = head["motor"], recent_alerts(services, id)
    main = [one for group in sections["main"] for one in group.series]
    worst = trends.of_channels(services.database, id, start, end, TREND_POINTS, own_names=False, among=main)
    return visit.page(
        "motor",
        **head,
        **evidence.spectrum_of(services, next(iter(head["open_alerts"]), None)),
        hours=hours,
        start=max(0, start),
        sections=sections,
        trends=trend_charts.draw(services.database, motor, sections["main"], start, end, past),
        zones=iso_zones(motor),
        idle_limits=[text for text in motor.warnings if text not in warnings(motor)],
        correlation=history.correlation(worst, motor),
    )


@router.get("/motors/{id}/trends/{section}", dependencies=[limited("analyses")])
def folded_trends(id: Id, section: Section, visit: Visit, hours: Hours = 24) -> Response:
    """The overview fetches these charts when their fold is opened."""
    services = visit.services
    motor, period = get_motor(id, services), _period(services, id, hours)
    with services.database.read() as db:
        groups = trend_charts.in_sections(meanings.series_of(db, id), motor)[section]
    drawn = trend_charts.draw(services.database, motor, groups, *period, recent_alerts(services, id))
    return visit.page("trends", trends=drawn)


def _period(services: Services, id: str, hours: int) -> tuple[float, float]:
    """Return the hours that end with the motor's newest measurement."""
    with services.database.read() as db:
        end = latest.newest_time(db, id) or services.clock()
    return end - hours * HOUR_S, end
