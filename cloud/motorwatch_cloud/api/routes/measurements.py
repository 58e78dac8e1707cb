from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import AfterValidator, BaseModel, ConfigDict

from motorwatch_cloud.analysis import reading_files
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import AxisName, From, Id, PointName, To, epoch
from motorwatch_cloud.api.listing import Page, TableListing, as_json
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import meanings, trends
from motorwatch_cloud.series.latest import newest_time
from motorwatch_cloud.series.readings import Position, Selection
from motorwatch_cloud.series.trends import TrendPoint
from motorwatch_core.data.times import DAY_S, iso
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_TIME_S
from motorwatch_core.plant import handheld, historian
from motorwatch_core.protocol.wire import check_id

router = APIRouter(prefix="/motors/{id}")

MOST_POINTS = 5_000  # More than a screen is wide.
_ROUNDING_S = 5e-7
_PARQUET = "application/vnd.apache.parquet"
_iso = lru_cache(MOST_POINTS)(iso)  # The series of a trend share their times.


class SeriesFilter(NamedTuple):
    point: str | None
    axis: str | None
    node: str | None


def _node(name: str) -> str:
    check_id(handheld.motor_of(name) or name.removeprefix(historian.PREFIX))
    return name


async def _at(
    point: PointName | None = None,
    axis: AxisName | None = None,
    node: Annotated[str, AfterValidator(_node)] | None = None,
) -> SeriesFilter:
    return SeriesFilter(point, axis, node)


At = Annotated[SeriesFilter, Depends(_at)]


class ReadingView(BaseModel):
    """Beside these fields, it has each one that was sent."""

    model_config = ConfigDict(extra="allow")

    time: Time
    boot: int | None = None
    seq: int | None = None
    node: str
    point: str


class TrendPointView(BaseModel):
    time: Time
    mean: float
    min: float
    max: float


@router.get("/readings", response_model=Page[ReadingView])
def list_readings(
    id: Id,
    services: Context,
    listing: TableListing,
    at: At,
    start: From = None,
    to: To = None,
) -> Response:
    """Readings as they were sent, oldest first. With `point` or `axis`, only the fields of those series."""
    selection = Selection(services.database, id, *span_of(services, id, start, to), *at)
    if listing.format == "csv":
        return StreamingResponse(reading_files.as_csv(selection), media_type="text/csv")
    if listing.format == "parquet":
        return StreamingResponse(reading_files.as_parquet(selection), media_type=_PARQUET)
    after = listing.after(float, int, int)
    items: list[tuple[Position, dict[str, object]]] = []
    for block in selection.blocks(listing.limit + 1, Position(*after) if after else None):
        own = block.cut(slice(listing.limit + 1 - len(items)))
        items += [(own.position(row), reading_files.as_fields(one)) for row, one in enumerate(own.records())]
        if len(items) > listing.limit:
            break
    return listing.page(items)


@router.get("/trend", response_model=dict[str, list[TrendPointView]])
def get_trend(
    id: Id,
    services: Context,
    at: At,
    start: From = None,
    to: To = None,
    points: Annotated[int, Query(ge=1, le=MOST_POINTS)] = 500,
    series: Annotated[int | None, Query(description="The id of the one series to show.")] = None,
) -> Response:
    """At most `points` points of each channel's worst series. By default, over the motor's last day."""
    with services.database.read() as db:
        motors.get(db, id)
        last = epoch(to) if to else newest_time(db, id) or services.clock()
        one = None if series is None else meanings.get(db, id, series)
    first = epoch(start) if start else last - DAY_S
    if to and first > last:
        raise InputError("from: give a time before `to`")
    if first > last or (one and not one.is_at(*at)):
        found = {}
    elif one:
        alone = trends.of_series(services.database, id, first, last, points, [one])
        found = {one.meaning.channel: alone[one.id]} if alone else {}
    else:
        found = trends.of_channels(services.database, id, first, last, points, *at)
    return as_json({name: as_fields(own) for name, own in found.items()})


def as_fields(points: Sequence[TrendPoint]) -> list[dict[str, object]]:
    return [{"time": _iso(time), "mean": mean, "min": low, "max": high} for time, mean, low, high in points]


def span_of(services: Context, motor: str, start: From, to: To) -> tuple[float, float]:
    """A time that was written as text is rounded to a microsecond, and must still find its own record."""
    with services.database.read() as db:
        motors.get(db, motor)
    return epoch(start) - _ROUNDING_S if start else 0.0, epoch(to) + _ROUNDING_S if to else MAX_TIME_S
