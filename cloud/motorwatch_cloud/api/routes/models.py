from typing import Annotated, Any, Literal, get_args

import msgspec
from fastapi import APIRouter, Path, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from motorwatch_cloud.api.context import Admin, Context
from motorwatch_cloud.api.fields import FILE_BODY, Comment, File, Id
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.plant import models, motors
from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.plant.models import StoreShelf, assignments
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.errors import InputError
from motorwatch_core.plant.assignments import SHIPPED, Assignment, InForce
from motorwatch_models.networks import Job, Network, Networks

router = APIRouter()

ModelId = Annotated[str, Path(pattern=r"^\w{1,64}$", description="The end of the version in an alert.")]
MotorIds = Annotated[list[Id], Field(min_length=1)]


class ModelView(BaseModel):
    id: str
    version: str = Field(description="As alerts name it.")
    job: Job
    for_all: bool = Field(description="Whether it is in force for every motor without a model of its own.")
    motors: list[str] = Field(description="Those for which it is in force as their own.")
    size: int = Field(description="In bytes.")
    uploaded_at: Time
    uploaded_by: str
    comment: str | None
    card: dict[str, Any] = Field(description="Its labels, its input, and how it was trained.")


class AssignmentView(BaseModel):
    id: int
    model: str
    job: Job
    motor: str | None = Field(description="Null for all.")
    assigned_at: Time
    assigned_by: str
    rolled_back_at: Time | None
    rolled_back_by: str | None


class Running(BaseModel):
    id: str = Field(description=f"A model's, or `{SHIPPED}`.")
    version: str


class Assigning(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    motors: MotorIds | Literal["all"]
    job: Job | None = Field(None, description=f"With `{SHIPPED}`, the one job to hand back; by default, all.")


class RollingBack(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    motors: MotorIds | Literal["all"] = "all"


@router.post("/models", status_code=201, openapi_extra=FILE_BODY)
def upload_model(
    caller: Admin, file: File, services: Context, comment: Annotated[Comment | None, Query()] = None
) -> ModelView:
    """Store a file from `motorwatch train`, if it runs and fits its card. It judges once assigned."""
    network = Network(file)
    with services.database.write() as db:
        model = models.add(db, file, network, Act(services.clock(), caller.name, comment))
    return get_model(model, services)


@router.get("/models", response_model=Page[ModelView])
def list_models(
    services: Context,
    listing: Listing,
    for_all: Annotated[bool, Query(description="Only those in force for all motors.")] = False,
) -> Response:
    """The newest first."""
    in_force = _in_force(services)
    return listing.answer(
        models.DESCRIBED.where(models.models.c.id.in_(in_force.of(None).values()))
        if for_all
        else models.DESCRIBED,
        [models.models.c.uploaded_at, models.models.c.id],
        lambda row: _view(row, in_force).model_dump(),
        lambda: ModelView.model_fields,
        descending=True,
    )


@router.get("/models/{id}")
def get_model(id: ModelId, services: Context) -> ModelView:
    with services.database.read() as db:
        row = models.get(db, id)
    return _view(row, _in_force(services))


@router.get("/models/{id}/file", response_class=Response)
def download_model(id: ModelId, services: Context) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{id}.onnx"'}
    return Response(
        StoreShelf(services.database).model(id), headers=headers, media_type="application/octet-stream"
    )


@router.delete("/models/{id}", status_code=204)
def remove_model(_: Admin, id: ModelId, services: Context) -> None:
    """Only one that was never assigned, or was rolled back."""
    with services.database.write() as db:
        models.remove(db, id)


@router.post("/models/{id}/assign", status_code=204)
def assign_model(caller: Admin, id: ModelId, wanted: Assigning, services: Context) -> None:
    """It holds for every message published after the answer. A motor's own model comes before that of all."""
    with services.database.write() as db:
        jobs = get_args(Job) if id == SHIPPED else (models.get(db, id).job,)
        if wanted.job and wanted.job not in jobs:
            raise InputError(f"job: model {id} does the job {jobs[0]}, not {wanted.job}")
        chosen = (
            [None] if wanted.motors == "all" else [motors.get(db, one).id for one in sorted({*wanted.motors})]
        )
        new = [Assignment(id, job, motor) for job in jobs if wanted.job in (job, None) for motor in chosen]
        models.assign(db, new, Act(services.clock(), caller.name))
    services.models_changed()


@router.post("/models/{id}/rollback", status_code=204)
def roll_back_model(caller: Admin, id: ModelId, services: Context, wanted: RollingBack | None = None) -> None:
    """Each motor returns to the model that it had before this one."""
    chosen = wanted.motors if wanted and wanted.motors != "all" else None
    with services.database.write() as db:
        if id != SHIPPED:
            models.get(db, id)
        models.roll_back(db, id, chosen, Act(services.clock(), caller.name))
    services.models_changed()


@router.get("/assignments", response_model=Page[AssignmentView])
def list_assignments(listing: Listing, model: Id | None = None) -> Response:
    """Who assigned or rolled back which model, the newest first."""
    return listing.answer(
        assignments.select().filter_by(model=model) if model else assignments.select(),
        [assignments.c.id],
        lambda row: AssignmentView(**row._asdict()).model_dump(),
        lambda: AssignmentView.model_fields,
        descending=True,
    )


@router.get("/motors/{id}/models")
def get_motor_models(id: Id, services: Context) -> dict[Job, Running]:
    """The model that is in force for each job."""
    shipped = {job: network for job, network in vars(Networks.shipped()).items() if network}
    running: dict[Any, Running] = {
        job: Running(id=SHIPPED, version=one.version) for job, one in shipped.items()
    }
    with services.database.read() as db:
        motors.get(db, id)
        for job, model in InForce(models.standing(db)).of(id).items():
            running[job] = Running(id=model, version=models.get(db, model).version)
    return running


def _in_force(services: Context) -> InForce:
    return InForce(StoreShelf(services.database).assignments())


def _view(row: StoredRow, in_force: InForce) -> ModelView:
    users = in_force.users(row.id)
    fields = row._asdict() | {"card": msgspec.json.decode(row.card)}
    return ModelView(**fields, for_all=None in users, motors=sorted(filter(None, users)))
