"""The pages about all motors."""

from collections import Counter
from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response

from motorwatch_cloud.api import glances
from motorwatch_cloud.api.fields import From, Id, To
from motorwatch_cloud.api.routes.alerts import find_alerts, matching
from motorwatch_cloud.api.routes.plant import Standing, ranked
from motorwatch_cloud.api.routes.reports import get_report
from motorwatch_cloud.api.turns import turn
from motorwatch_cloud.store.alerts import alerts
from motorwatch_cloud.store.motors import motors
from motorwatch_cloud.store.targets import targets
from motorwatch_cloud.upkeep import warnings
from motorwatch_cloud.web.plant_rows import plant_row
from motorwatch_cloud.web.rendering import ROWS, PageRoute, Visit

router = APIRouter(route_class=PageRoute)


@router.get("/")
def plant(visit: Visit, standing: Standing | None = None, q: str = "") -> Response:
    with visit.parts.database.read() as db:
        everything = ranked(db)
        failing = db.scalars(sa.select(targets.c.name).where(targets.c.error.is_not(None))).all()
    chosen = [one for one in everything if standing in (None, one.standing)]
    if wanted := q.strip().casefold():
        own = (one.glance.motor for one in chosen)
        found = {motor.id for motor in own if wanted in f"{motor.id} {motor.name or ''}".casefold()}
        chosen = [one for one in chosen if one.glance.motor.id in found]
    elif standing is None:
        chosen = [one for one in chosen if one.standing != "retired"]
    counts, now = Counter(one.standing for one in everything), visit.parts.clock()
    troubles = [
        visit.parts.trouble(),
        *(f"{source}: {warning}" for source, warning in warnings(visit.parts).items()),
        *(f"Notifications to {name} are failing." for name in failing),
    ]
    return visit.page(
        "plant",
        rows=[plant_row(one, now) for one in chosen[:ROWS]],
        more=len(chosen[ROWS:]),
        counts=counts,
        standing=standing,
        q=q,
        troubles=filter(None, troubles),
    )


@router.get("/alerts")
def alert_list(
    visit: Visit,
    state: Literal["open", "cleared", "closed"] = "open",
    before: Annotated[int, Query(ge=0, lt=2**31)] = 2**31 - 1,
) -> Response:
    found = find_alerts(visit.parts, matching(state).where(alerts.c.id < before).limit(ROWS + 1))
    with visit.parts.database.read() as db:
        names = glances.names(db, motors.c.id.in_({alert.motor for alert in found}))
    return visit.page("alerts", alerts=found[:ROWS], more=len(found) > ROWS, state=state, names=names)


@router.get("/report", dependencies=[turn("analyses")])
def report(visit: Visit, motor: Id | None = None, start: From = None, to: To = None) -> Response:
    found = get_report(visit.parts, motor, start, to)
    return visit.page("report", report=found, motor=motor, names={one.id: one.name for one in found.motors})
