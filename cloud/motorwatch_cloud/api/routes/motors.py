from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, field_validator

from motorwatch_cloud.api.context import Context, Operator
from motorwatch_cloud.api.fields import Comment, Id
from motorwatch_cloud.api.glances import GLANCES, MotorView, glance
from motorwatch_cloud.api.glances import warnings as warnings
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_cloud.store import alerts, motors
from motorwatch_cloud.store.database import ConflictError
from motorwatch_cloud.store.measurements import latest, newest_time
from motorwatch_cloud.store.models import assignments
from motorwatch_cloud.store.nodes import nodes
from motorwatch_core.motor import Nameplate
from motorwatch_models.files.bearing import parse_bearing

router = APIRouter(prefix="/motors")

_TABLE = motors.motors


class TypedNameplate(Nameplate):
    """A bearing's orders may also be text, as in `bpfo=3.585,bpfi=5.415,bsf=2.357,ftf=0.398`."""

    @field_validator("bearings", mode="before")
    @classmethod
    def _read_orders(cls, bearings: object) -> object:
        if not isinstance(bearings, dict):
            return bearings
        return {
            end: parse_bearing(given) if isinstance(given, str) and "bpf" in given.lower() else given
            for end, given in bearings.items()
        }


class Service(BaseModel):
    model_config = ConfigDict(extra="forbid")

    in_service: bool
    reason: Comment | None = None


@router.get("", response_model=Page[MotorView])
def list_motors(listing: Listing) -> Response:
    columns = ["id", *(name for name in MotorView.model_fields if name != "id")]
    return listing.answer(GLANCES, [_TABLE.c.id], lambda row: glance(row).fields(), lambda: columns)


@router.get("/{id}")
def get_motor(id: Id, parts: Context) -> MotorView:
    with parts.database.read() as db:
        motors.get(db, id)
        return glance(db.execute(GLANCES.where(_TABLE.c.id == id)).one()).view()


@router.put("/{id}")
def put_motor(id: Id, nameplate: TypedNameplate, parts: Context) -> MotorView:
    """Add a motor, or replace its whole nameplate."""
    with parts.database.write() as db:
        motors.put(db, id, nameplate)
    return get_motor(id, parts)


@router.patch("/{id}")
def patch_motor(id: Id, changes: TypedNameplate, parts: Context) -> MotorView:
    """Add a motor, or change only the fields and bearings that are given."""
    with parts.database.write() as db:
        motors.patch(db, id, changes)
    return get_motor(id, parts)


@router.delete("/{id}", status_code=204)
def remove_motor(id: Id, parts: Context) -> None:
    """Only one that was added by mistake: it has no node, measurement or alert."""
    with parts.database.write() as db:
        motors.get(db, id)
        if any(
            db.execute(table.select().filter_by(motor=id).limit(1)).first()
            for table in (nodes, latest, alerts.alerts)
        ):
            raise ConflictError(f"Motor {id!r} has a node or a history. Retire it instead.")
        db.execute(_TABLE.delete().filter_by(id=id))
        db.execute(assignments.delete().filter_by(motor=id))


@router.post("/{id}/relearn")
def relearn(id: Id, parts: Context) -> MotorView:
    """Forget the motor's baselines and learn them anew, as after a repair or a change of duty."""
    with parts.database.write() as db:
        motors.relearn(db, id, newest_time(db, id))
    return get_motor(id, parts)


@router.put("/{id}/service")
def set_service(id: Id, service: Service, parts: Context, caller: Operator) -> MotorView:
    """Out of service, a motor's alerts are shelved and notify nobody. Its measurements are still stored."""
    with parts.database.write() as db:
        alerts.set_service(db, id, service.in_service, alerts.Act(parts.clock(), caller.name, service.reason))
    return get_motor(id, parts)
