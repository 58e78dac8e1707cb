"""The list of alerts."""

from typing import Annotated, Literal, get_args

import msgspec
import sqlalchemy as sa
from fastapi import APIRouter, Query, Response

from motorwatch_cloud.alerts.alerts import alerts
from motorwatch_cloud.alerts.search import matching
from motorwatch_cloud.alerts.views import kind_of
from motorwatch_cloud.plant import nameplates
from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.store.queries import WholeQuery
from motorwatch_cloud.web import words
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_models.findings.wording import place_in_words

router = APIRouter(route_class=PageRoute)


Tab = Literal["open", "cleared", "closed"]
_ALERTS_ON_A_PAGE = 50
_SHOWN = ("id", "motor", "raised_at", "severity", "state", "verdict", "assignee", "work_order")
_WORDED = ("subject_kind", "subject", "fault", "place", "point", "axis", "component", "comment", "evidence")
_PAGES = {
    tab: WholeQuery(
        matching(tab)
        .with_only_columns(*alerts.c[*_SHOWN, *_WORDED], motors.c.nameplate)
        .outerjoin(motors, motors.c.id == alerts.c.motor)
        .where(alerts.c.id < sa.bindparam("before"))
        .order_by(alerts.c.id.desc())
        .limit(_ALERTS_ON_A_PAGE + 1)
    )
    for tab in get_args(Tab)
}


@router.get("/alerts")
def alert_list(
    visit: Visit, state: Tab = "open", before: Annotated[int, Query(ge=0, lt=2**31)] = 2**31 - 1
) -> Response:
    with visit.services.database.read() as db:
        found = sorted(_PAGES[state].rows(db, before=before), key=lambda row: -row[0])
    rows = []
    for row in found[:_ALERTS_ON_A_PAGE]:
        *shown, kind, subject, fault, place, point, axis, component, comment, stored, nameplate = row
        seen = msgspec.json.decode(stored)
        name = (
            nameplates.parse(nameplate or "{}").name
            if row[_SHOWN.index("motor")]
            else words.subject(kind, subject)
        )
        where = place_in_words(point, axis, component, seen.get("channel"))
        rows.append(
            (*shown, name, kind_of(kind, fault, place, stored).title, where, comment or seen["summary"])
        )
    return visit.page("alerts", rows=rows, more=len(found) > _ALERTS_ON_A_PAGE, state=state)
