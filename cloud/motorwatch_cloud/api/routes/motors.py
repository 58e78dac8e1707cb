from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict

from motorwatch_cloud.alerts import handling
from motorwatch_cloud.alerts.alerts import Act
from motorwatch_cloud.api.context import Context, Operator
from motorwatch_cloud.api.fields import Comment, Id, TypedNameplate
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_cloud.availability.motor_status import GLANCES, MotorView, glance
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series.measurements import newest_time

router = APIRouter(prefix="/motors")

_TABLE = motors.motors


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
        motors.patch(db, {id: changes})
    return get_motor(id, parts)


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
        handling.set_service(db, id, service.in_service, Act(parts.clock(), caller.name, service.reason))
    return get_motor(id, parts)
