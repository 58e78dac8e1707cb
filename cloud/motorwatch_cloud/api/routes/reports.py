from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from motorwatch_cloud.alerts.views import AlertView, alert_fields
from motorwatch_cloud.analysis import history
from motorwatch_cloud.analysis.trend_periods import wrong_period
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import Area, From, Id, To, epoch
from motorwatch_cloud.api.listing import Listing, Page, as_json
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.plant import directory, motors
from motorwatch_cloud.plant.directory import Criticality
from motorwatch_cloud.reporting import due
from motorwatch_cloud.reporting.due import Due, Place
from motorwatch_cloud.reporting.report import Report
from motorwatch_cloud.reporting.tallies import VERDICTS, MotorOrder, Tally
from motorwatch_cloud.series import latest, trends
from motorwatch_core.data.times import DAY_S, iso
from motorwatch_core.limits import MAX_REPORT_ALERTS, MAX_TIME_S

router = APIRouter()

REPORT_S = 30 * DAY_S
_CORRELATED_POINTS = 500


class GroupTally(Tally):
    motors: int
    unmeasured_motors: int = Field(description="These had never been measured, and are not in `coverage`.")


class AreaTally(GroupTally):
    area: str | None = Field(description="Null for the motors that have none.")


class CriticalityTally(GroupTally):
    criticality: Criticality


class MotorTally(Tally):
    id: str
    name: str | None
    area: str | None
    criticality: Criticality


class ReportView(BaseModel):
    start: Time = Field(serialization_alias="from")
    to: Time
    total: GroupTally
    areas: list[AreaTally] = Field(description="Those directly within the report's area.")
    criticalities: list[CriticalityTally]
    motors: list[MotorTally]
    alerts: list[AlertView] = Field(description=f"The newest {MAX_REPORT_ALERTS} at most.")


class DueView(BaseModel):
    due: Due
    act_by: Time | None
    motor_name: str | None
    area: str | None
    criticality: Criticality | None = Field(description="Null if the alert is on no one motor.")
    alert: AlertView


class DuePage(Page[DueView]):
    counts: dict[Due, int] = Field(description="Of all pages.")


_MOTOR_COLUMNS = (
    *("id", "name", "area", "criticality", "run_hours", "stopped_hours", "unknown_hours", "estimated_hours"),
    *("starts", "coverage", "alerts", *VERDICTS, "false_alarm_share"),
)
_DUE_COLUMNS = (
    *("due", "act_by", "id", "motor", "motor_name", "area", "criticality"),
    *("title", "severity", "state", "assignee", "work_order"),
)


def _report(
    services: Context,
    motor: Id | None = None,
    start: From = None,
    to: To = None,
    area: Area = None,
    criticality: Criticality | None = None,
) -> Report:
    period = _period(start, to, services.clock(), REPORT_S)
    with services.database.snapshot() as db:
        return Report(db, period, services.clock(), motor, area, criticality)


def _due_places(services: Context, area: Area = None, criticality: Criticality | None = None) -> list[Place]:
    with services.database.read() as db:
        return due.in_order(db, directory.chosen(db, area, criticality), services.clock())


AskedReport = Annotated[Report, Depends(_report)]
AskedDue = Annotated[list[Place], Depends(_due_places)]


@router.get("/report", dependencies=[limited("analyses")], response_model=ReportView)
def get_report(
    report: AskedReport,
    services: Context,
    limit: Annotated[int | None, Query(ge=0, description="Lists only so many motors and alerts.")] = None,
) -> Response:
    """A period's alerts, coverage, run hours and starts, by default of the last 30 days."""
    with services.database.read() as db:
        newest = report.newest_alerts(
            db, min(MAX_REPORT_ALERTS if limit is None else limit, MAX_REPORT_ALERTS)
        )
    return as_json(
        {
            "from": iso(report.start),
            "to": iso(report.end),
            "total": report.tallies.total(),
            "areas": report.by_area(),
            "criticalities": report.by_criticality(),
            "motors": report.by_motor(report.tallies.motors[:limit]),
            "alerts": list(map(alert_fields, newest)),
        }
    )


@router.get("/report/motors", dependencies=[limited("analyses")], response_model=Page[MotorTally])
def list_report_motors(report: AskedReport, listing: Listing, order: MotorOrder = "id") -> Response:
    """The report's motors, with the most first, or with the least coverage."""

    def items(keys: Sequence[tuple[float, str]]) -> list[dict[str, Any]]:
        found = report.by_motor([id for _, id in keys])
        return [one | one["verdicts"] for one in found] if listing.format == "csv" else found

    return listing.of_keys(report.tallies.in_order(order), (float, str), items, _MOTOR_COLUMNS)


@router.get("/report/due", response_model=DuePage)
def list_due(places: AskedDue, listing: Listing) -> Response:
    """All open alerts by their dates to act by, the overdue first."""

    def items(chosen: Sequence[Place]) -> list[dict[str, Any]]:
        with listing.services.database.read() as db:
            found = [_due_view(one).model_dump(mode="json") for one in due.alerts_at(db, chosen)]
        return [one | one["alert"] for one in found] if listing.format == "csv" else found

    return listing.of_keys(places, (int, float, int, int), items, _DUE_COLUMNS, counts=due.counts(places))


@router.get("/motors/{id}/correlation")
def get_correlation(
    id: Id, services: Context, start: From = None, to: To = None
) -> dict[str, dict[str, float | None]]:
    """How each two channels moved together while the motor ran. By default, over its last day."""
    with services.database.read() as db:
        motor = motors.get(db, id)
        first, last = _period(start, to, latest.newest_time(db, id) or services.clock(), DAY_S)
    found = trends.of_channels(services.database, id, first, last, _CORRELATED_POINTS)
    return history.correlation(found, motor)


def _period(start: datetime | None, to: datetime | None, now: float, usual_s: float) -> tuple[float, float]:
    last = epoch(to) if to else now
    first = epoch(start) if start else last - usual_s
    if not 0 <= first <= last <= MAX_TIME_S:
        raise wrong_period()
    return first, last


def _due_view(one: due.DueAlert) -> DueView:
    return DueView(
        due=one.due,
        act_by=one.act_by,
        motor_name=one.motor.name,
        area=one.motor.area,
        criticality=one.motor.criticality if one.alert.motor else None,
        alert=one.alert,
    )
