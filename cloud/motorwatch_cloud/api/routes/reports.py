from collections import Counter, defaultdict
from datetime import datetime
from typing import get_args

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field

from motorwatch_cloud.alerts import alerts
from motorwatch_cloud.alerts.alerts import Verdict
from motorwatch_cloud.alerts.search import find_alerts, matching
from motorwatch_cloud.alerts.views import AlertView
from motorwatch_cloud.analysis import history
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import From, Id, To, epoch
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import latest, trends
from motorwatch_core.data.times import DAY_S
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_REPORT_ALERTS, MAX_TIME_S

router = APIRouter()

REPORT_S = 30 * DAY_S
_CORRELATED_POINTS = 500


class Tally(BaseModel):
    alerts: int
    verdicts: dict[Verdict, int]
    false_alarm_share: float | None = Field(description="Of the alerts that have a verdict.")
    coverage: float | None = Field(description="The share of hours with a measurement, since the first one.")


class MotorTally(Tally):
    id: str
    name: str | None


class Report(BaseModel):
    start: Time = Field(serialization_alias="from")
    to: Time
    total: Tally
    motors: list[MotorTally]
    alerts: list[AlertView] = Field(description=f"The newest {MAX_REPORT_ALERTS} at most.")


@router.get("/report", dependencies=[limited("analyses")])
def get_report(services: Context, motor: Id | None = None, start: From = None, to: To = None) -> Report:
    """The alerts that were raised in a period, by default the last 30 days, and how well it was watched."""
    first, last = _period(start, to, services.clock(), REPORT_S)
    column = alerts.alerts.c
    raised = matching(motor=motor).where(column.raised_at.between(first, last))
    counted = raised.with_only_columns(column.motor, column.verdict, sa.func.count())
    by_motor: dict[str, Counter[Verdict | None]] = defaultdict(Counter)
    with services.database.read() as db:
        names = {motor: motors.get(db, motor).name} if motor else motors.names(db)
        for id, verdict, count in db.execute(counted.group_by(column.motor, column.verdict)).all():
            by_motor[id][verdict] = count
        listed = find_alerts(db, raised.limit(MAX_REPORT_ALERTS))
    with services.database.snapshot() as db:
        shares = {id: history.coverage(db, id, first, min(last, services.clock())) for id in names}
    known = [share for share in shares.values() if share is not None]
    return Report(
        start=first,
        to=last,
        total=_tally(sum(by_motor.values(), Counter()), sum(known) / len(known) if known else None),
        motors=[MotorTally(id=id, name=names[id], **dict(_tally(by_motor[id], shares[id]))) for id in names],
        alerts=listed,
    )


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
        raise InputError("from: give a time before `to`, both between 1970 and 2100")
    return first, last


def _tally(raised: Counter[Verdict | None], coverage: float | None) -> Tally:
    judged = raised.total() - raised[None]
    return Tally(
        alerts=raised.total(),
        verdicts={verdict: raised[verdict] for verdict in get_args(Verdict)},
        false_alarm_share=raised["false_alarm"] / judged if judged else None,
        coverage=coverage,
    )
