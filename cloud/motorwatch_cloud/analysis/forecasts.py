"""Puts the forecast of an open alert on the time axis of the series that show it."""

from collections.abc import Sequence

import msgspec
from pydantic import BaseModel, Field

from motorwatch_cloud.alerts.alerts import OPEN
from motorwatch_cloud.alerts.views import AlertView
from motorwatch_cloud.analysis import alert_series
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.series.meanings import Series
from motorwatch_core.data.times import DAY_S, is_set
from motorwatch_core.finding import Evidence
from motorwatch_core.limits import MAX_TIME_S


class TimeRange(BaseModel):
    soonest: Time
    latest: Time


class NextLimit(TimeRange):
    """This says when a straight line through an alert's first figure reaches a limit, with a 90% range."""

    likely: Time
    figure: str
    unit: str
    level: float = Field(description="That of the line at `made_at`.")
    limit: float
    series: list[int] = Field(description="Those whose values the figure is. Many figures are no series.")


class Forecast(BaseModel):
    alert: int
    title: str
    made_at: Time
    series: list[int] = Field(description="Those that show the fault.")
    next_limit: NextLimit | None
    end_of_life: TimeRange | None = Field(description="An 80% range, as if the motor never stopped.")

    @property
    def until(self) -> float:
        return max(one.latest for one in (self.next_limit, self.end_of_life) if one)


def of_alerts(alerts: Sequence[AlertView], series: Sequence[Series]) -> list[Forecast]:
    """Return the forecasts that any of these series shows. An alert that is over has none."""
    found = (_forecast(one, series) for one in alerts if one.state in OPEN and is_set(one.seen_at))
    return [one for one in found if one and one.series]


def _forecast(alert: AlertView, series: Sequence[Series]) -> Forecast | None:
    evidence = msgspec.convert(alert.evidence, Evidence)
    if not (trend := evidence.trend):
        return None

    def after(days: float, since: float = alert.seen_at) -> float:
        return min(since + days * DAY_S, MAX_TIME_S)

    levels, next_limit, end_of_life = alert_series.levels(alert, series), None, None
    if trend.days_to_limit is not None and trend.days_to_limit_range and trend.next_limit is not None:
        figure = evidence.figures[0]
        next_limit = NextLimit(
            soonest=after(trend.days_to_limit_range[0]),
            likely=after(trend.days_to_limit),
            latest=after(trend.days_to_limit_range[1]),
            figure=figure.name,
            unit=figure.unit,
            level=trend.next_limit - trend.change_per_day * trend.days_to_limit,
            limit=trend.next_limit,
            series=[one.id for one in levels if one.field == figure.name],
        )
    if trend.remaining_life_days:
        least, most = trend.remaining_life_days
        soonest = trend.act_by or after(least)
        end_of_life = TimeRange(soonest=soonest, latest=after(most - least, soonest))
    if not next_limit and not end_of_life:
        return None
    return Forecast(
        alert=alert.id,
        title=alert.title,
        made_at=alert.seen_at,
        series=[one.id for one in (*alert_series.telling(alert, series), *levels)],
        next_limit=next_limit,
        end_of_life=end_of_life,
    )
