"""The lists of alerts: the plant's, and each motor's own."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Response

from motorwatch_cloud.access.people import assignable
from motorwatch_cloud.alerts import urgency
from motorwatch_cloud.alerts.alerts import OPEN, AlertState, alerts
from motorwatch_cloud.alerts.search import by_id
from motorwatch_cloud.alerts.selection import STATES, Selection, counts_of
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.routes.alert_list import Selected
from motorwatch_cloud.plant import directory
from motorwatch_cloud.web.alert_rows import alert_row
from motorwatch_cloud.web.list_address import ListAddress, PageNumber, area_choices, paging
from motorwatch_cloud.web.motor_head import head_of
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_core.faults import FAULTS, SEVERITY_RANK, Severity

router = APIRouter(route_class=PageRoute)

Shown = Literal["open", "all", AlertState]
_STATES = {"open": OPEN, "all": STATES} | {state: (state,) for state in STATES}
_FAULT_TITLES = dict(sorted(((fault, kind.title) for fault, kind in FAULTS.items()), key=lambda one: one[1]))


@router.get("/alerts")
def alert_list(
    visit: Visit,
    selection: Selected,
    state: Shown = "open",
    severity: Severity | None = None,
    page: PageNumber = 1,
) -> Response:
    return visit.page("alerts", **_listed(visit, selection, state, severity, page))


@router.get("/motors/{id}/alerts")
def motor_alerts(
    id: Id,
    visit: Visit,
    selection: Selected,
    state: Shown = "all",
    severity: Severity | None = None,
    page: PageNumber = 1,
) -> Response:
    head = head_of(visit.services, id)
    listed = _listed(visit, replace(selection, motor=id), state, severity, page)
    return visit.page("motor_alerts", **head, **listed)


def _listed(
    visit: Visit, selection: Selection, state: Shown, severity: Severity | None, page: int
) -> dict[str, Any]:
    now, by_urgency = visit.services.clock(), state in ("open", *OPEN)
    # The list of open alerts is on the wall all day, so its search does not read through the past.
    is_search = bool(selection.search.strip())
    counted = ("open", *OPEN) if is_search and by_urgency else tuple(_STATES)

    def kinds(state: str, severity: Severity | None) -> Iterator[tuple[Any, Severity]]:
        return product(_STATES[state], [severity] if severity else SEVERITY_RANK)

    def count(state: str, severity: Severity | None) -> int | None:
        return sum(counts[one][own] for one, own in kinds(state, severity)) if state in counted else None

    with visit.services.database.snapshot() as db:
        searched = selection.ids(db) if is_search and not by_urgency else None
        counts = counts_of(searched) if searched else selection.counts(db, only_open=is_search)
        pages = paging(count(state, severity) or 0, page)
        if searched:
            ids = sorted(
                (id for one, own in kinds(state, severity) for id in searched[one][own]), reverse=True
            )
            ids = ids[pages.start : pages.stop]
        else:
            order = urgency.key(db, now) if by_urgency else [alerts.c.id.desc()]
            found = selection.query(db, None if state == "all" else state, severity, whole=page > 1)
            shown = found.with_only_columns(alerts.c.id).order_by(*order).offset(pages.start)
            ids = list(db.scalars(shown.limit(pages.stop - pages.start)))
        in_no_area = _in_no_area(db, selection, state, severity) if by_urgency else 0
        motors, people = directory.of(db), assignable(db)
        rows = [alert_row(alert, motors, now) for alert in by_id(db, ids)]
    address = ListAddress(visit.request)
    in_rest = {"state": None if state == "all" else state, "order": "urgency" if by_urgency else None}
    return {
        "rows": rows,
        "pages": pages,
        "address": address,
        "download": address.link(**in_rest, motor=selection.motor, format="csv"),
        "selection": selection,
        "state": state,
        "severity": severity,
        "by_urgency": by_urgency,
        "count": count,
        "in_no_area": in_no_area,
        "areas": area_choices(motors),
        "no_area": directory.NO_AREA,
        "faults": _FAULT_TITLES,
        "people": people,
    }


def _in_no_area(db: sa.Connection, selection: Selection, state: str, severity: Severity | None) -> int:
    """Count the alerts that nobody would see if each person looked only at their own area."""
    if selection.area in (None, directory.NO_AREA):
        return 0
    found = replace(selection, area=directory.NO_AREA).query(db, state, severity).where(alerts.c.motor != "")
    return db.scalars(found.with_only_columns(sa.func.count())).one()
