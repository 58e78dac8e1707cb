"""The page of one alert."""

from typing import Any, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Response

from motorwatch_cloud.access.people import assignable
from motorwatch_cloud.alerts import causes
from motorwatch_cloud.alerts.alerts import IS_OPEN, OPEN, alerts, events, get
from motorwatch_cloud.alerts.cover import details_of
from motorwatch_cloud.alerts.handling import can_be_normal
from motorwatch_cloud.alerts.views import AlertView, alert_view
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.routes.alerts import AlertId
from motorwatch_cloud.api.routes.motors import get_motor
from motorwatch_cloud.api.routes.trends import Asked
from motorwatch_cloud.plant import wider_limits
from motorwatch_cloud.store.database import StoredRow
from motorwatch_cloud.web import evidence, trend_pages, words
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_core.limits import MAX_COMMENT_LENGTH

router = APIRouter(route_class=PageRoute)

History = Literal["whole"] | None
_EVENTS_AT_FIRST = 500  # More would slow the page down. A link then shows them all.
_TAKEN_AWAY = {"assignee": "Unassigned", "work_order": "Work order removed", "cause": "Real cause removed"}


@router.get("/alerts/{id}", dependencies=[limited("analyses")])
def alert_page(id: AlertId, visit: Visit, asked: Asked, history: History = None) -> Response:
    shown = _without_charts(id, visit, history)
    alert, motor = shown["alert"], shown["motor"]
    return visit.page(
        "alert",
        **shown,
        **evidence.spectrum_of(visit.services, alert),
        trends=trend_pages.of_alert(visit, alert, motor, asked) if motor else None,
    )


@router.get("/alerts/{id}/live")
def live_parts(id: AlertId, visit: Visit, history: History = None) -> Response:
    """An open page asks for this every few seconds."""
    return visit.page("alert", **_without_charts(id, visit, history), plot=None, trends=None)


def _without_charts(id: int, visit: Visit, history: History) -> dict[str, Any]:
    with visit.services.database.snapshot() as db:
        stored, people = get(db, id), assignable(db)
        newest = events.select().filter_by(alert=id).order_by(events.c.id.desc())
        shown = db.execute(newest if history else newest.limit(_EVENTS_AT_FIRST)).all()
        count = db.scalars(sa.select(sa.func.count()).where(events.c.alert == id)).one()
        still_open = [] if stored.state in OPEN else _open_beside(db, stored)
    alert = alert_view(stored)
    assignees = {"": "Nobody"} | {name: name for name in people}
    if alert.assignee:  # A program may give any name, and a person may have left.
        assignees.setdefault(alert.assignee, f"{alert.assignee} (not among the people)")
    motor = get_motor(alert.motor, visit.services) if alert.motor else None
    return {
        "alert": alert,
        "motor": motor,
        "overwritten": wider_limits.replaced(motor.limits, details_of(stored).passed) if motor else [],
        "still_open": still_open,
        "events": shown,
        "earlier": count - len(shown),
        "whole_history": history,
        "heading": _heading,
        "longest_comment": MAX_COMMENT_LENGTH,
        "assignees": assignees,
        "causes": causes.TITLES.values(),
        "can_be_normal": can_be_normal(stored),
    }


def _open_beside(db: sa.Connection, alert: StoredRow) -> list[AlertView]:
    """A fault that comes back has a new alert, so one that is over must not pass for a healthy motor."""
    own = alerts.select().filter_by(subject_kind=alert.subject_kind, subject=alert.subject).where(IS_OPEN)
    return sorted(map(alert_view, db.execute(own)), key=lambda one: (one.severity != "critical", one.id))


def _heading(event: StoredRow) -> str:
    return (
        _TAKEN_AWAY[event.kind]
        if event.kind in _TAKEN_AWAY and not event.comment
        else words.label(event.kind)
    )
