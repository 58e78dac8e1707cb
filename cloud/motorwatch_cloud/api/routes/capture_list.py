"""The list of a motor's waveforms."""

from collections.abc import AsyncIterator
from contextlib import nullcontext
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from motorwatch_cloud.analysis import captures
from motorwatch_cloud.analysis.samples import Level
from motorwatch_cloud.api.concurrency_limits import slot
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import From, Id, Label, To
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_cloud.api.routes.measurements import At, span_of
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.series import waveforms as stored
from motorwatch_cloud.store.database import StoredRow

router = APIRouter()


class WaveformView(BaseModel):
    time: Time
    node: str
    end: str = Field(description="The same as `point`.")
    channel: str
    unit: str
    rate_hz: float
    phases: int
    rpm: float | None
    sample_count: int
    point: str
    axis: str | None
    id: str = Field(description="Other requests take it as `waveform` or `compare`.")
    motor: str

    @classmethod
    def of(cls, capture: StoredRow) -> "WaveformView":
        named = {"end": capture.point, "axis": capture.axis or None, "id": captures.id_of(capture)}
        return cls(**capture._asdict() | named)


class ListedWaveform(WaveformView):
    rms: float | None = Field(None, description="With `levels`: in `unit`, about the mean.")
    peak: float | None = Field(None, description="With `levels`: the sample that is farthest from the mean.")


async def _levels(
    request: Request,
    listing: Listing,
    levels: Annotated[bool, Query(description="Adds `rms` and `peak`.")] = False,
) -> AsyncIterator[bool]:
    """Levels take every sample, and so wait their turn. A CSV has waited among the exports."""
    async with slot(request, "analyses") if levels and listing.format == "json" else nullcontext():
        yield levels


@router.get("/motors/{id}/waveforms", response_model=Page[ListedWaveform])
def list_waveforms(
    id: Id,
    services: Context,
    listing: Listing,
    at: At,
    levels: Annotated[bool, Depends(_levels)],
    start: From = None,
    to: To = None,
    channel: Label | None = None,
    order: Literal["oldest", "newest"] = "oldest",
) -> Response:
    """What was captured and when, without the samples."""

    def view(capture: StoredRow) -> dict[str, Any]:
        described = WaveformView.of(capture).model_dump()
        if not levels:
            return described
        with services.database.read() as db:
            return described | Level.of(stored.load(db, capture)).model_dump()

    column, wanted = stored.waveforms.c, at._asdict() | {"channel": channel}
    return listing.answer(
        stored.captures(id).filter_by(**{name: value for name, value in wanted.items() if value}),
        [column.time, column.seq, column.axis, column.mark],
        view,
        lambda: (ListedWaveform if levels else WaveformView).model_fields,
        descending=order == "newest",
        within=[column.time.between(*span_of(services, id, start, to))],
    )
