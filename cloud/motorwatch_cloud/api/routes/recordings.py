from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from motorwatch_cloud.analysis import uploads
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import FILE_BODY, File, Id, Label
from motorwatch_cloud.plant import motors
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.errors import about
from motorwatch_core.plant.motor import Nameplate
from motorwatch_models.assessment import Assessment
from motorwatch_models.files import Hints
from motorwatch_models.files.bearing import parse_bearing, with_bearing
from motorwatch_models.findings import report

router = APIRouter(prefix="/recordings")


async def _hints(
    rpm: float | None = None,
    rate: float | None = None,
    channel: Label | None = None,
    unit: Label | None = None,
    quantity: Label | None = None,
    point: Label | None = None,
    axis: Annotated[Label | None, Query(description="For several tracks, each in order: `x y z`.")] = None,
) -> Hints:
    return Hints(rate, rpm, channel, unit, quantity, point, axis)


GivenHints = Annotated[Hints, Depends(_hints)]
FileName = Annotated[Label, Query(description="The file's name.")]


@dataclass
class _Recording:
    """A file, with the options of `diagnose`."""

    file: File
    services: Context
    hints: GivenHints
    name: FileName = "recording"
    motor: Annotated[Id | None, Query(description="Judge it with this motor's nameplate.")] = None
    bearing: Label | None = None

    def nameplate(self) -> Nameplate:
        nameplate = Nameplate()
        if self.motor:
            with self.services.database.read() as db, about("motor"):
                motor = motors.get(db, self.motor)
            nameplate = Nameplate(**{name: getattr(motor, name) for name in Nameplate.model_fields})
        if not self.bearing:
            return nameplate
        with about("bearing"):
            return with_bearing(nameplate, self.hints.point, parse_bearing(self.bearing))

    def judge(self) -> tuple[list[Waveform], Assessment]:
        return uploads.judge(
            self.name, self.file, self.hints, self.nameplate(), self.services.models_of(self.motor)
        )


Recording = Annotated[_Recording, Depends()]


@router.post("", openapi_extra=FILE_BODY)
def judge_recording(recording: Recording) -> Response:
    """Judge a recording or a table of readings, as `diagnose --json` does. Nothing is stored."""
    return Response(report.as_json(recording.name, recording.judge()[1]), media_type="application/json")
