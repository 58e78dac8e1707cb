from datetime import UTC
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from motorwatch_cloud.analysis import route_files, route_posts, uploads
from motorwatch_cloud.analysis.captures import ISO_STEP_S
from motorwatch_cloud.analysis.route_files import Plant, Route
from motorwatch_cloud.analysis.route_posts import Compared, Status
from motorwatch_cloud.analysis.route_replays import recordings_of, replay
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import (
    FILE_BODY,
    AxisName,
    File,
    From,
    Id,
    Label,
    Moment,
    PointName,
    To,
    epoch,
)
from motorwatch_cloud.api.motor_views import MotorView
from motorwatch_cloud.api.routes.motors import get_motor
from motorwatch_cloud.api.routes.recordings import FileName, GivenHints
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series.latest import newest_time
from motorwatch_cloud.series.waveforms import waveforms
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import NotFoundError
from motorwatch_core.data.times import DAY_S
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_TIME_S, MAX_VALUE
from motorwatch_models.files import Source
from motorwatch_models.files.history.options import zone_named
from motorwatch_models.files.source import naming, time_in_name
from motorwatch_models.kinematics.train import fitted_bearings

router = APIRouter()

_Zone = Annotated[Label | None, Query(description="The zone of a date that names none. By default, UTC.")]
_Preview = Annotated[bool, Query(description="Only say what would be kept.")]


class RecordingView(BaseModel):
    file: str
    motor: str
    point: str
    axis: str | None
    time: Time
    channel: str
    unit: str
    rate_hz: float
    duration_s: float
    rpm: float | None
    status: Status

    @classmethod
    def of(cls, compared: Compared) -> "RecordingView":
        recording, status = compared.recording, compared.status
        own = {name: getattr(recording.waveform, name, None) for name in cls.model_fields}
        named = {"file": recording.file, "motor": recording.motor, "axis": own["axis"] or None}
        return cls.model_validate(own | named | {"status": status})


class VisitedMotor(BaseModel):
    id: str
    name: str | None
    state: str
    reason: str


class KeptRecordings(BaseModel):
    preview: bool
    recordings: list[RecordingView] = Field(description="One for each axis of each file.")
    motors: list[VisitedMotor] = Field(description="As they are afterwards.")
    warnings: list[str]


class DeletedRecordings(BaseModel):
    deleted: int = Field(description="Each axis counts as one.")
    motor: VisitedMotor = Field(description="As it is afterwards.")


def keep_recording(
    id: Id,
    file: File,
    services: Context,
    hints: GivenHints,
    name: FileName = "recording",
    time: Annotated[
        Moment | None, Query(description="By default, the file's own or that in its name.")
    ] = None,
    scale: Annotated[float, Query(gt=0, lt=MAX_VALUE, description="It turns a sample into `unit`.")] = 1.0,
    timezone: _Zone = None,
    preview: _Preview = False,
) -> KeptRecordings:
    """Keep a handheld's recording under this motor, and judge and trend it. A repeat changes nothing."""
    get_motor(id, services)
    if time and not 0 <= epoch(time) <= MAX_TIME_S:
        raise InputError("time: give the date on which it was taken")
    taken, given = (epoch(time), {"time": time.isoformat()}) if time else (time_in_name(Path(name)), {})
    source = Source(name, Path(), hints, scale, time=taken, columns=given)
    route = uploads.read_apart(name, file, route_files.read_one, source, _plant(services, id, timezone))
    return _keep(services, route, preview)


def keep_route(
    file: File,
    services: Context,
    name: Label = "route",
    motor: Annotated[Id | None, Query(description="Rows that name no motor are of this one.")] = None,
    timezone: _Zone = None,
    preview: _Preview = False,
) -> KeptRecordings:
    """Keep the recordings of a zip, which its manifest places and dates. If one is wrong, none is kept."""
    route = uploads.read_apart(name, file, route_files.read_route, _plant(services, motor, timezone))
    return _keep(services, route, preview)


router.post("/motors/{id}/recordings", openapi_extra=FILE_BODY)(keep_recording)
router.post("/imports/routes", openapi_extra=FILE_BODY)(keep_route)
KeptRecording = Annotated[KeptRecordings, Depends(keep_recording)]
KeptRoute = Annotated[KeptRecordings, Depends(keep_route)]


@router.delete("/motors/{id}/recordings", dependencies=[limited("analyses")])
def delete_recordings(
    id: Id,
    services: Context,
    time: Annotated[Moment | None, Query(description="As it is listed; or give `from` and `to`.")] = None,
    start: From = None,
    to: To = None,
    point: PointName | None = None,
    axis: AxisName | None = None,
    mark: Annotated[int | None, Query(include_in_schema=False)] = None,  # By this, a page names just one.
) -> DeletedRecordings:
    """Delete a handheld's recordings. The trends and alerts become those of the ones that are left."""
    get_motor(id, services)
    start, to = (time, time) if time else (start, to)
    if not (start and to):
        raise InputError("time: say when it was taken, or give both `from` and `to`")
    with services.database.read() as db:
        span = waveforms.c.time.between(epoch(start) - ISO_STEP_S, epoch(to) + ISO_STEP_S)
        found = db.execute(recordings_of(id).where(span)).all()
    chosen = [
        one
        for one in found
        if point in (None, one.point) and axis in (None, one.axis) and mark in (None, one.mark)
    ]
    if not chosen:
        raise NotFoundError(f"Motor {id!r} has no such recording from a handheld.")
    for own in dict.fromkeys(one.point for one in chosen):
        replay(services, id, own, [one for one in chosen if one.point == own])
    return DeletedRecordings(deleted=len(chosen), motor=_visited(get_motor(id, services)))


def _visited(motor: MotorView) -> VisitedMotor:
    return VisitedMotor.model_validate(motor, from_attributes=True)


def _plant(services: Services, motor: str | None, timezone: str | None) -> Plant:
    with naming("timezone"):
        zone = zone_named(timezone) if timezone else UTC
    with services.database.read() as db:
        return Plant(motors.names(db), motor, zone, services.clock())


def _keep(services: Services, route: Route, preview: bool) -> KeptRecordings:
    with services.database.read() as db:
        compared = [route_posts.compare(db, one) for one in route.recordings]
        newest = {id: newest_time(db, id) or 0 for id in dict.fromkeys(one.motor for one in route.recordings)}
    if not preview:
        route_posts.keep(services, compared)
    visited = [get_motor(id, services) for id in newest]
    without_bearing = (one.id for one in visited if one.id in route.with_bearing and not fitted_bearings(one))
    doubted = {
        "These files are not in the manifest, and are left out": route.unlisted,
        "These have no known unit, so their levels are not held against limits": (
            one.file for one in route.recordings if not one.waveform.calibration
        ),
        "These motors have later measurements, which may count for more than a recording": (
            one.motor
            for one, status, *_ in compared
            if status == "new" and newest[one.motor] - one.waveform.time > DAY_S
        ),
        "A manifest's bearings are not used. Enter them on the nameplates of these motors": without_bearing,
    }
    return KeptRecordings(
        preview=preview,
        recordings=list(map(RecordingView.of, compared)),
        motors=list(map(_visited, visited)),
        warnings=[
            f"{text}: {listed}."
            for text, names in doubted.items()
            if (listed := ", ".join(dict.fromkeys(names)))
        ],
    )
