"""The pages about all motors."""

from collections import Counter
from functools import cache
from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response
from msgspec.json import decode

from motorwatch_cloud.alerts.alerts import alerts
from motorwatch_cloud.api.concurrency_limits import turn
from motorwatch_cloud.api.fields import From, Id, To
from motorwatch_cloud.api.listing import Rows, in_one_piece
from motorwatch_cloud.api.routes.alerts import matching
from motorwatch_cloud.api.routes.plant import Standing, ranked
from motorwatch_cloud.api.routes.reports import get_report
from motorwatch_cloud.notifications.targets import targets
from motorwatch_cloud.plant.motors import SETTINGS, motors, to_motor
from motorwatch_cloud.series import rejections
from motorwatch_cloud.upkeep import warnings
from motorwatch_cloud.web.plant_rows import plant_row
from motorwatch_cloud.web.rendering import ROWS, PageRoute, Visit
from motorwatch_cloud.web.words import STALE_S
from motorwatch_core.faults import FAULTS

router = APIRouter(route_class=PageRoute)

_ALERTS = 50  # On a page.


@router.get("/")
def plant(visit: Visit, standing: Standing | None = None, q: str = "") -> Response:
    with visit.parts.database.read() as db:
        everything = ranked(db)
        failing = db.scalars(sa.select(targets.c.name).where(targets.c.error.is_not(None))).all()
        refusals = _refusals(db, visit.parts.clock())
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
        refusals=refusals,
    )


def _refusals(db: sa.Connection, now: float) -> list[str]:
    """The latest of each kind, if it is recent."""
    column = rejections.rejections.c
    recent, twins = column.last_at > now - STALE_S, column.reason == rejections.SAME_ID
    kinds = {"Two boards seem to share the id {!r}.": twins, "A message from {!r} was refused.": ~twins}
    return [
        text.format(last.node or last.topic)
        for text, kind in kinds.items()
        for last, _ in rejections.newest(db, 1, recent, kind)
    ]


@router.get("/alerts")
def alert_list(
    visit: Visit,
    state: Literal["open", "cleared", "closed"] = "open",
    before: Annotated[int, Query(ge=0, lt=2**31)] = 2**31 - 1,
) -> Response:
    with visit.parts.database.read() as db:
        found = sorted(in_one_piece(db, _alerts_before(state), before=before), key=lambda row: -row[0])
    rows = [
        (
            id,
            motor,
            to_motor(motor, plate, generation).name,
            FAULTS[fault].title,
            at,
            comment or decode(evidence)["summary"],
            *rest,
        )
        for id, motor, plate, generation, fault, at, comment, evidence, *rest in found[:_ALERTS]
    ]
    return visit.page("alerts", rows=rows, more=len(found) > _ALERTS, state=state)


@cache
def _alerts_before(state: str) -> Rows:
    own = alerts.c
    shown = own.fault, own.raised_at, own.comment, own.evidence, own.severity, own.state, own.verdict
    return (
        matching(state)
        .with_only_columns(own.id, own.motor, *SETTINGS, *shown, own.assignee, own.work_order)
        .outerjoin(motors, motors.c.id == own.motor)
        .where(own.id < sa.bindparam("before"))
        .order_by(own.id.desc())
        .limit(_ALERTS + 1)
    )


@router.get("/report", dependencies=[turn("analyses")])
def report(visit: Visit, motor: Id | None = None, start: From = None, to: To = None) -> Response:
    found = get_report(visit.parts, motor, start, to)
    return visit.page("report", report=found, motor=motor, names={one.id: one.name for one in found.motors})
