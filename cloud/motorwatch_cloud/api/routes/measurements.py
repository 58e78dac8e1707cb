from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any

import msgspec
import sqlalchemy as sa
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict

from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import From, Id, Time, To, epoch
from motorwatch_cloud.api.listing import Listing, Page, Row, as_json
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import rollups
from motorwatch_cloud.series.measurements import NO_SEQUENCE, captures, newest_time, readings, waveforms
from motorwatch_core.data.quantities import CHANNELS
from motorwatch_core.data.times import DAY_S, iso
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_EXTRA_CHANNELS, MAX_TIME_S
from motorwatch_core.plant.motor import End

router = APIRouter(prefix="/motors/{id}")

_MOST_POINTS = 5_000  # More than a screen is wide.
_decode_values = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode  # Numbers stay as they are written.


class ReadingView(BaseModel):
    """Beside these fields, one for each channel that was sent."""

    model_config = ConfigDict(extra="allow")

    time: Time
    boot: int | None = None
    seq: int | None = None


class WaveformView(BaseModel):
    time: Time
    node: str
    end: End
    channel: str
    unit: str
    rate_hz: float
    phases: int
    rpm: float | None
    sample_count: int


class PointView(BaseModel):
    time: Time
    mean: float
    min: float
    max: float


@router.get("/readings", response_model=Page[ReadingView])
def list_readings(id: Id, parts: Context, listing: Listing, start: From = None, to: To = None) -> Response:
    """Readings as they were sent, oldest first."""
    chosen = _between(parts, readings, id, start, to)

    def columns() -> list[str]:
        with parts.database.read() as db:
            first, last = max(0, epoch(start) if start else 0), epoch(to) if to else MAX_TIME_S
            names = set(rollups.trend(db, id, first, last, 1) if first <= last else ())
            if len(names) >= MAX_EXTRA_CHANNELS:  # A trend leaves out those that are too many.
                names = set(db.scalars(_channel_names(db).where(*chosen)))
        standard = [name for name in CHANNELS if name in names]
        return ["time", *standard, *sorted(names - CHANNELS.keys()), "boot", "seq"]

    query = sa.select(*_key(readings), readings.c.boot, readings.c.channels)
    return listing.answer(query, _key(readings), _reading, columns, within=chosen, lines=_csv_of_readings)


@router.get("/waveforms", response_model=Page[WaveformView])
def list_waveforms(id: Id, parts: Context, listing: Listing, start: From = None, to: To = None) -> Response:
    """What was captured and when, oldest first, without the samples."""
    return listing.answer(
        captures(id),
        _key(waveforms),
        lambda row: WaveformView(**row._asdict()).model_dump(),
        lambda: WaveformView.model_fields,
        within=_between(parts, waveforms, id, start, to),
    )


@router.get("/trend", response_model=dict[str, list[PointView]])
def get_trend(
    id: Id,
    parts: Context,
    start: From = None,
    to: To = None,
    points: Annotated[int, Query(ge=1, le=_MOST_POINTS)] = 500,
) -> Response:
    """For each channel, at most `points` points. By default, the day up to the newest measurement."""
    with parts.database.read() as db:
        motors.get(db, id)
        last = epoch(to) if to else newest_time(db, id) or parts.clock()
        first = epoch(start) if start else last - DAY_S
        if to and first > last:
            raise InputError("from: give a time before `to`")
        trends = rollups.trend(db, id, first, last, points) if first <= last else {}
    iso_once = cache(iso)  # The channels share their times.
    return as_json(
        {
            name: [{"time": iso_once(t), "mean": mean, "min": low, "max": high} for t, mean, low, high in own]
            for name, own in trends.items()
        }
    )


def _between(
    parts: Context, table: sa.Table, motor: str, start: From, to: To
) -> list[sa.ColumnElement[bool]]:
    with parts.database.read() as db:
        motors.get(db, motor)
    return [
        table.c.motor == motor,
        *([table.c.time >= epoch(start)] if start else []),
        *([table.c.time <= epoch(to)] if to else []),
    ]


def _key(table: sa.Table) -> list[sa.ColumnElement[Any]]:
    return [table.c.time, table.c.seq, table.c.digest]


def _channel_names(db: sa.Connection) -> sa.Select[str]:
    document = readings.c.channels if db.dialect.name == "sqlite" else sa.cast(readings.c.channels, sa.JSON)
    fields = sa.func.json_each(document).table_valued("key")
    return sa.select(fields.c.key).select_from(readings).join(fields, sa.true()).distinct()


def _reading(row: Row) -> dict[str, Any]:
    time, seq, _, boot, channels = row
    reading: dict[str, Any] = {"time": iso(time), **msgspec.json.decode(channels)}
    return reading if seq == NO_SEQUENCE else reading | {"boot": boot, "seq": seq}


def _csv_of_readings(columns: list[str], rows: Sequence[Row]) -> bytes:
    """Times and numbers need no quoting, so their CSV is their JSON with other punctuation."""
    names = columns[1:-2]
    table = [
        (
            datetime.fromtimestamp(time, UTC),
            *map(_decode_values(channels).get, names),
            *((None, None) if seq == NO_SEQUENCE else (boot, seq)),
        )
        for time, seq, _, boot, channels in rows
    ]
    lines = msgspec.json.Encoder().encode_lines(table)
    return lines.translate(None, b'[]"null').replace(b"\n", b"\r\n")
