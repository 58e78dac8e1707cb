"""Finds alerts, and counts them."""

from typing import Annotated, Any, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Query, Response

from motorwatch_cloud.alerts import urgency
from motorwatch_cloud.alerts.alerts import AlertState, SubjectKind, alerts
from motorwatch_cloud.alerts.search import by_id
from motorwatch_cloud.alerts.selection import Counts, Selection
from motorwatch_cloud.alerts.views import CSV_COLUMNS, AlertView, alert_cells, alert_fields
from motorwatch_cloud.api.context import Context, Viewer
from motorwatch_cloud.api.fields import Area, From, Id, Label, Moment, PointName, Search, To, epoch
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_cloud.plant.directory import Criticality
from motorwatch_core.faults import Fault, Severity
from motorwatch_core.limits import MAX_TIME_S

router = APIRouter(prefix="/alerts")


async def _selection(
    caller: Viewer,
    motor: Id | None = None,
    fault: Fault | None = None,
    point: PointName | None = None,
    subject_kind: SubjectKind | None = None,
    start: From = None,
    to: To = None,
    area: Area = None,
    criticality: Criticality | None = None,
    assignee: Label | None = None,
    mine: Annotated[bool, Query(description="Only those that are assigned to you.")] = False,
    unassigned: bool = False,
    since: Annotated[
        Moment | None, Query(description="Raised, worse or back since then, by the server's clock.")
    ] = None,
    q: Search = "",
) -> Selection:
    first, last = (epoch(moment) if moment else None for moment in (start, to))
    news_since = min(max(epoch(since), 0), MAX_TIME_S) if since else None
    wanted = (assignee, bool(assignee)), (caller.name, mine), (None, unassigned)
    assignees = tuple(name for name, given in wanted if given)
    return Selection(
        motor, fault, point, subject_kind, (first, last), area, criticality, assignees, news_since, q
    )


Selected = Annotated[Selection, Depends(_selection)]


@router.get("", response_model=Page[AlertView])
def list_alerts(
    listing: Listing,
    services: Context,
    selection: Selected,
    state: Annotated[
        Literal[AlertState, "open"] | None, Query(description="`open` is active, acknowledged or shelved.")
    ] = None,
    severity: Severity | None = None,
    order: Annotated[
        Literal["newest", "urgency"], Query(description="Only open alerts have an urgency.")
    ] = "newest",
) -> Response:
    """The newest first. `from` and `to` go by `raised_at`, and with either of them so does the order."""
    state = state or ("open" if order == "urgency" else None)
    by_urgency = order == "urgency" and state not in ("cleared", "closed")
    with services.database.read() as db:
        found = selection.query(db, state, severity)
        key = urgency.key(db, services.clock()) if by_urgency else _newest_key(selection)
    view = alert_cells if listing.format == "csv" else alert_fields

    def fill_in(items: list[dict[str, Any]]) -> None:
        with services.database.read() as db:
            rows = by_id(db, [item["id"] for item in items])
        for item, row in zip(items, rows, strict=True):
            item.update(view(row))

    return listing.answer(
        found.with_only_columns(*key),  # Only the alerts that are listed are read whole.
        key,
        lambda row: {"id": row.id},
        lambda: CSV_COLUMNS,
        descending=not by_urgency,
        complete=fill_in,
    )


@router.get("/counts")
def count_alerts(services: Context, selection: Selected) -> Counts:
    """How many alerts pass the filters, by state and severity."""
    with services.database.read() as db:
        return selection.counts(db)


def _newest_key(selection: Selection) -> list[sa.ColumnElement[Any]]:
    return [alerts.c.id] if selection.raised == (None, None) else [alerts.c.raised_at, alerts.c.id]
