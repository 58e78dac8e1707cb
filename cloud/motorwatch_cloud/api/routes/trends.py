"""The trend of each of a motor's series, with the forecasts that they show."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, NamedTuple

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from motorwatch_cloud.alerts.views import AlertView
from motorwatch_cloud.analysis import forecasts, trend_periods
from motorwatch_cloud.analysis.forecasts import Forecast
from motorwatch_cloud.analysis.trend_periods import AskedPeriod, Period
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import From, Id, To, epoch
from motorwatch_cloud.api.listing import as_json
from motorwatch_cloud.api.routes.measurements import MOST_POINTS, At, SeriesFilter, TrendPointView
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import meanings, trends
from motorwatch_cloud.series.meanings import Series
from motorwatch_core.data.times import iso

router = APIRouter()

POINTS = 400  # On a page, that is about one for each two pixels.


class Step(TrendPointView):
    until: Time = Field(description="That of its last reading, or the end of its last hour or day.")


class SeriesTrend(BaseModel):
    id: int
    node: str
    point: str
    axis: str | None
    channel: str
    unit: str
    min: float = Field(description="This, `mean` and `max` are of all its values in the period.")
    mean: float
    max: float
    points: list[Step]
    gaps: list[int] = Field(description="The indexes of the points that a gap follows.")


class Trends(BaseModel):
    start: Time = Field(serialization_alias="from")
    to: Time
    series: list[SeriesTrend]
    forecasts: list[Forecast]


async def _asked(
    start: From = None,
    to: To = None,
    hours: Annotated[int | None, Query(ge=1, le=24 * 3660, description="The period's length.")] = None,
) -> AskedPeriod:
    return AskedPeriod(epoch(start) if start else None, epoch(to) if to else None, hours)


Asked = Annotated[AskedPeriod, Depends(_asked)]


class Subject(NamedTuple):
    """This is what a motor's trends are of."""

    motor: str
    all_series: Sequence[Series]
    series: Sequence[Series]
    newest: float
    faults: Sequence[AlertView]
    usual: Period  # It is shown unless another is asked for.

    @classmethod
    def of_motor(cls, db: sa.Connection, motor: str, at: SeriesFilter, now: float) -> "Subject":
        every = meanings.series_of(db, motor)
        chosen = [one for one in every if one.is_at(*at)]
        newest = trend_periods.newest_time(db, motor, chosen, now)
        faults = trend_periods.present_faults(db, motor, newest)
        return cls(motor, every, chosen, newest, faults, trend_periods.of_motor(newest, faults, now))

    @property
    def forecasts(self) -> list[Forecast]:
        return forecasts.of_alerts(self.faults, self.series)

    def period(self, db: sa.Connection, asked: AskedPeriod) -> Period:
        if asked.is_open:
            return trend_periods.fitted(db, self.motor, self.series, self.usual, self.forecasts)
        return asked.filled(self.usual.end)


@router.get("/motors/{id}/trends", response_model=Trends, dependencies=[limited("analyses")])
def get_trends(
    id: Id,
    services: Context,
    at: At,
    asked: Asked,
    channel: Annotated[list[str] | None, Query(description="Only these channels.")] = None,
    points: Annotated[int, Query(ge=1, le=MOST_POINTS)] = POINTS,
) -> Response:
    """Each series that has values in a period, indicators too. By default, over that of the motor's page."""
    with services.database.snapshot() as db:
        motors.get(db, id)
        subject = Subject.of_motor(db, id, at, services.clock())
        period = subject.period(db, asked)
        chosen = [one for one in subject.series if not channel or one.meaning.channel in channel]
        found = trends.summarise(db, id, *period, points, chosen)
    in_words = cache(iso)  # The series share most of their times.

    def steps(one: Series) -> list[dict[str, object]]:
        return [
            {"time": in_words(time), "until": in_words(end), "mean": mean, "min": low, "max": high}
            for time, mean, low, high, end in zip(
                *found.curve(one).tolist(), found.ends(one).tolist(), strict=True
            )
        ]

    series = [
        {"id": one.id, "node": one.node, "point": one.point, "axis": one.meaning.axis}
        | {"channel": one.meaning.channel, "unit": one.meaning.channel_unit}
        | {"min": whole.min, "mean": whole.mean, "max": whole.max}
        | {"points": steps(one), "gaps": found.gaps(one)}
        for one, whole in zip(found.steps, map(found.whole, found.steps), strict=True)
    ]
    said = [one.model_dump(mode="json") for one in subject.forecasts]
    return as_json({"from": iso(period.start), "to": iso(period.end), "series": series, "forecasts": said})
