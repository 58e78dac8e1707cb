"""The report on the plant or on one motor, and what is due."""

from itertools import groupby
from typing import Any

from fastapi import APIRouter, Response

from motorwatch_cloud.alerts.views import alert_view
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.routes.reports import AskedDue, AskedReport
from motorwatch_cloud.plant import directory
from motorwatch_cloud.reporting import due
from motorwatch_cloud.reporting.tallies import MotorOrder, is_estimated
from motorwatch_cloud.web.list_address import ListAddress, PageNumber, area_choices, paging
from motorwatch_cloud.web.motor_head import head_of
from motorwatch_cloud.web.rendering import ROWS, PageRoute, Visit
from motorwatch_core.data.shares import percent

router = APIRouter(route_class=PageRoute)

_SOME_ALERTS = 25  # Where a page cannot hold all of them, so many are listed beside the download.
_COLUMNS = ("Run hours", "Unknown hours", "Starts", "Coverage", "Alerts", "Confirmed", "False")
_NO_NUMBER = "\N{EN DASH}"


@router.get("/report", dependencies=[limited("analyses")])
def report(
    visit: Visit,
    found: AskedReport,
    motor: Id | None = None,
    order: MotorOrder = "alerts",
    page: PageNumber = 1,
) -> Response:
    total = found.tallies.total()
    with visit.services.database.read() as db:
        newest = found.newest_alerts(db, ROWS if total["alerts"] <= ROWS else _SOME_ALERTS)
    keys = found.tallies.in_order(order)
    pages = paging(len(keys), page)
    return visit.page(
        "report",
        report=found,
        motor=motor,
        present=motor and head_of(visit.services, motor),
        total=total,
        columns=_COLUMNS,
        in_words=_in_words,
        motors=found.by_motor([id for _, id in keys[pages.start : pages.stop]]),
        alerts=list(map(alert_view, newest)),
        order=order,
        address=ListAddress(visit.request),
        areas=area_choices(found.entries),
        no_area=directory.NO_AREA,
        pages=pages,
    )


@router.get("/report/due")
def what_is_due(visit: Visit, places: AskedDue, page: PageNumber = 1) -> Response:
    pages = paging(len(places), page)
    with visit.services.database.read() as db:
        listed, entries = due.alerts_at(db, places[pages.start : pages.stop]), directory.of(db)
    return visit.page(
        "report_due",
        motor=None,
        groups=[(key, list(own)) for key, own in groupby(listed, lambda one: one.due)],
        counts=due.counts(places),
        headings=due.HEADINGS,
        address=ListAddress(visit.request),
        areas=area_choices(entries),
        no_area=directory.NO_AREA,
        pages=pages,
    )


def _in_words(tally: dict[str, Any]) -> dict[str, str | int]:
    """Return a tally's numbers by their headings. A template would take too long over a hundred of them."""
    return {
        "Run hours": ("≈ " if is_estimated(tally) else "") + _hours(tally["run_hours"]),
        "Stopped hours": _hours(tally["stopped_hours"]),
        "Unknown hours": _hours(tally["unknown_hours"]),
        "Starts": _NO_NUMBER if tally["starts"] is None else tally["starts"],
        "Coverage": _NO_NUMBER if tally["coverage"] is None else percent(tally["coverage"]),
        "Alerts": tally["alerts"],
        "Confirmed": tally["verdicts"]["confirmed"],
        "False": tally["verdicts"]["false_alarm"],
    }


def _hours(hours: float | None) -> str:
    return _NO_NUMBER if hours is None else f"{hours:,.1f}".replace(",", "\N{NARROW NO-BREAK SPACE}")
