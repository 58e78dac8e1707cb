"""Finds alerts."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from motorwatch_cloud.alerts import alerts
from motorwatch_cloud.alerts.alerts import AlertState, SubjectKind
from motorwatch_cloud.alerts.search import matching
from motorwatch_cloud.alerts.views import (
    CSV_COLUMNS,
    AlertView,
    alert_cells,
    alert_fields,
)
from motorwatch_cloud.api.fields import From, Id, PointName, To, epoch
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_core.faults import Fault, Severity

router = APIRouter(prefix="/alerts")


@router.get("", response_model=Page[AlertView])
def list_alerts(
    listing: Listing,
    motor: Id | None = None,
    state: Annotated[
        Literal[AlertState, "open"] | None, Query(description="`open` is active, acknowledged or shelved.")
    ] = None,
    fault: Fault | None = None,
    severity: Severity | None = None,
    point: PointName | None = None,
    subject_kind: SubjectKind | None = None,
    start: From = None,
    to: To = None,
) -> Response:
    """The newest first. `from` and `to` go by `raised_at`, and with either of them so does the order."""
    column = alerts.alerts.c
    span = [epoch(moment) if moment else None for moment in (start, to)]
    found = matching(state, *span, motor=motor, fault=fault, severity=severity, point=point)
    if subject_kind:
        found = found.where(column.subject_kind == subject_kind)
    return listing.answer(
        found,
        [column.raised_at, column.id] if start or to else [column.id],
        alert_cells if listing.format == "csv" else alert_fields,
        lambda: CSV_COLUMNS,
        descending=True,
    )
