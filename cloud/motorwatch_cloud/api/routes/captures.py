from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from motorwatch_cloud.analysis import captures, stored_curves, thinning, waveform_files
from motorwatch_cloud.analysis.captures import Capture, Kind
from motorwatch_cloud.analysis.marked_lines import View
from motorwatch_cloud.analysis.spectra import Analyser, Curve, Zoom
from motorwatch_cloud.analysis.spectrograms import Spectrogram, spectrogram
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import AxisName, Id, Label, Moment, PointName, epoch
from motorwatch_cloud.api.routes.capture_list import WaveformView
from motorwatch_cloud.plant import motors, nodes
from motorwatch_cloud.series import waveforms
from motorwatch_cloud.store.database import ConflictError, NotFoundError
from motorwatch_core.protocol.replies import Command

router = APIRouter()

WaveformId = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]


class Spectra(BaseModel):
    waveform: WaveformView
    curves: dict[View, Curve]


class Analysis(Spectra):
    spectrogram: Spectrogram | None
    reference: Spectra | None = Field(description="The one to `compare`, or one of the healthy motor.")


@dataclass
class _Choice:
    """This picks the newest waveform that fits. Its fields are those of the list of waveforms."""

    time: Annotated[Moment | None, Query(description="Taken then, or the last before.")] = None
    channel: Label | None = None
    point: PointName | None = None
    axis: AxisName | None = None
    end: Annotated[PointName | None, Query(description="The same as `point`.")] = None
    phases: Annotated[int | None, Query(ge=1, le=3)] = None
    rate_hz: Annotated[float | None, Query(gt=0, lt=1e9, description="Within 10%.")] = None
    waveform: Annotated[WaveformId | None, Query(description="Its `id`, in place of all the above.")] = None

    def kind(self) -> Kind:
        return Kind(self.channel, self.point or self.end, self.axis, self.phases, self.rate_hz)

    def capture(self, services: Context, motor: str) -> Capture:
        with services.database.read() as db:
            motors.get(db, motor)
            if self.waveform:
                return captures.with_id(db, motor, self.waveform)
            found = captures.up_to(db, motor, self.kind(), epoch(self.time) if self.time else None)
        if not found:
            raise NotFoundError(f"Motor {motor!r} has no such waveform.")
        return found[0]

    def with_others(self, services: Context, motor: str, ids: Sequence[str]) -> list[Capture]:
        first = self.capture(services, motor)
        with services.database.read() as db:
            return [first, *(captures.with_id(db, motor, id) for id in ids)]


Choice = Annotated[_Choice, Depends()]


@router.get("/motors/{id}/waveform", response_class=Response, dependencies=[limited("exports")])
def export_waveform(
    id: Id, choice: Choice, services: Context, format: Literal["csv", "wav"] = "csv"
) -> Response:
    """The samples of the newest waveform that fits."""
    capture = choice.capture(services, id)
    with services.database.read() as db:
        waveform = waveforms.load(db, capture)
    headers = {
        "Content-Disposition": f'attachment; filename="{waveform_files.file_name(id, waveform, format)}"'
    }
    if format == "wav":
        return Response(waveform_files.as_wav(waveform), headers=headers, media_type="audio/wav")
    return StreamingResponse(waveform_files.as_csv(waveform), headers=headers, media_type="text/csv")


@router.get("/motors/{id}/spectra", dependencies=[limited("analyses")])
def get_spectra(id: Id, choice: Choice, services: Context, compare: WaveformId | None = None) -> Analysis:
    """The spectra of the newest waveform that fits, beside those of a healthy one or the one to `compare`."""
    capture, *others = choice.with_others(services, id, [compare] if compare else [])
    return analyse(services, capture, next(iter(others), None), points=thinning.MOST_POINTS)


@router.post("/motors/{id}/capture", status_code=202)
def capture_now(id: Id, services: Context) -> None:
    """Ask each of the motor's nodes for waveforms."""
    with services.database.read() as db:
        motors.get(db, id)
        own = db.execute(nodes.nodes.select().filter_by(motor=id)).all()
    if not own:
        raise ConflictError(f"Motor {id!r} has no node.")
    for node in own:
        services.send_command(node.id, Command("capture"))


@router.post("/nodes/{id}/identify", status_code=202)
def identify(id: Id, services: Context) -> None:
    """Ask the node to blink."""
    with services.database.read() as db:
        nodes.get(db, id)
    services.send_command(id, Command("identify"))


def analyse(
    services: Context,
    capture: Capture,
    reference: Capture | None = None,
    blamed: Collection[str] = (),
    only: View | None = None,
    points: int = thinning.SHOWN_POINTS,
) -> Analysis:
    """With `only`, that spectrum alone is worked out, or the plain one for a capture that has not got it."""
    with services.database.read() as db:
        reference = reference or captures.healthy_reference(db, capture)
    if only:
        view = only if only in stored_curves.views(capture) else "spectrum"
        both = [one for one in (capture, reference) if one and view in stored_curves.views(one)]
        found = stored_curves.curves(services.database, both, view, Zoom(points=points), blamed)
        curves, cells = [{view: one} for one in found], None
    else:
        both = [one for one in (capture, reference) if one]
        with services.database.read() as db:
            motor, loaded = motors.get(db, capture.motor), [waveforms.load(db, one) for one in both]
        curves = [Analyser(one, motor, blamed).curves(points) for one in loaded]
        cells = spectrogram(loaded[0])
    own, *others = (
        Spectra(waveform=WaveformView.of(one), curves=its) for one, its in zip(both, curves, strict=True)
    )
    return Analysis(**dict(own), spectrogram=cells, reference=next(iter(others), None))
