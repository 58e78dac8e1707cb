"""Chooses the period of a trend, as far as the reader has not."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import OPEN, alerts
from motorwatch_cloud.alerts.views import AlertView, alert_view
from motorwatch_cloud.analysis.forecasts import Forecast
from motorwatch_cloud.series import latest, tiers, trends
from motorwatch_cloud.series.meanings import Series
from motorwatch_core.data.times import DAY_S, HOUR_S, is_set
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_TIME_S

_LEAD_S = 6 * HOUR_S  # At least so much of the time before a fault is shown with it.
_SILENT_S = 30 * DAY_S  # So much is shown of a motor that has not been measured for a day.
_SHORTEST_S = 600
_ENOUGH_VALUES = 24  # Fewer show no course, so the period is widened,
_WIDER = 6  # each time by this factor.
_AHEAD = 2  # A forecast takes at most so many times the room of the measurements.
_MOST_ALERTS = 50


class Period(NamedTuple):
    start: float
    end: float


class AskedPeriod(NamedTuple):
    start: float | None = None
    end: float | None = None
    hours: int | None = None

    @property
    def is_open(self) -> bool:
        return all(part is None for part in self)

    def filled(self, newest: float) -> Period:
        """With only one of its ends, it lasts `hours`, or else runs to `newest` or over a day."""
        span_s = self.hours * HOUR_S if self.hours else DAY_S
        start, end = self.start, newest if self.end is None else self.end
        if start is None:
            start = max(0, end - span_s)
        elif self.end is None and (self.hours or start >= newest):
            end = min(start + span_s, MAX_TIME_S)
        if not 0 <= start < end <= MAX_TIME_S:
            raise wrong_period()
        return Period(start, end)


def wrong_period() -> InputError:
    return InputError(
        "from: give a time before `to`, both between 1970 and 2100",
        field="from",
        sentence="Choose a start before the end, both between 1970 and 2100.",
    )


def newest_time(db: sa.Connection, motor: str, series: Sequence[Series], now: float) -> float:
    """Return when these last said how the motor is. A counter that goes on does not hide a failure before."""
    newest = latest.newest_time(db, motor) or now
    judged = [one.latest.time for one in series if one.latest and one.meaning.role != "recorded"]
    return max((time for time in judged if time <= newest), default=newest)


def present_faults(db: sa.Connection, motor: str, newest: float) -> list[AlertView]:
    """Return the motor's alerts that are open, or whose fault lasted into its last day of measurements."""
    column = alerts.c
    recent = sa.func.coalesce(column.ended_at, column.seen_at) >= newest - DAY_S
    query = alerts.select().filter_by(motor=motor, subject_kind="motor")
    query = query.where(column.state.in_(OPEN) | recent, column.verdict.is_distinct_from("false_alarm"))
    return [alert_view(row) for row in db.execute(query.order_by(column.id.desc()).limit(_MOST_ALERTS))]


def of_motor(newest: float, faults: Sequence[AlertView], now: float) -> Period:
    """Return the last day, or more if a present fault began earlier or the measurements are old."""
    usual_s = _SILENT_S if newest < now - DAY_S else DAY_S
    starts = [of_alert(one, newest).start for one in faults if is_set(one.started_at)]
    return Period(min([newest - usual_s, *starts]), newest)


def of_alert(alert: AlertView, newest: float) -> Period:
    """Return its fault's course, with as much before it. Once it is over, a little of what followed."""
    last = alert.ended_at or alert.seen_at
    lead_s = max(_LEAD_S, last - alert.started_at)
    end = newest if alert.state in OPEN else min(newest, last + max(_LEAD_S, lead_s / 4))
    return Period(alert.started_at - lead_s, max(end, last))


def fitted(
    db: sa.Connection, motor: str, series: Sequence[Series], period: Period, forecasts: Sequence[Forecast]
) -> Period:
    """Widen a period until it shows a course, begin it with the first value, and add room for forecasts."""
    start, end = period
    first = tiers.first_time(db, motor, {one.source for one in series})
    if first is not None:
        judged = [one for one in series if one.latest and one.meaning.role == "condition"]
        probe = sorted(judged, key=lambda one: one.latest or ())[-1:]
        while probe and start > first and not _shows_a_course(db, motor, probe, start, end):
            start = end - _WIDER * max(end - start, _SHORTEST_S)
        start = min(max(start, first), end - _SHORTEST_S)
    until = max([end, *(one.until for one in forecasts)])
    return Period(max(0, start), min(until + (until - end) / 20, end + _AHEAD * (end - start), MAX_TIME_S))


def _shows_a_course(
    db: sa.Connection, motor: str, series: Sequence[Series], start: float, end: float
) -> bool:
    """The last hour is read first, since that is quick and mostly enough."""
    found = (
        trends.summarise(db, motor, since, end, 1, series) for since in (max(start, end - HOUR_S), start)
    )
    return any(sum(map(one.count, one.steps)) >= _ENOUGH_VALUES for one in found)
