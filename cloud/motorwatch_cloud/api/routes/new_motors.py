from typing import Annotated

from fastapi import APIRouter, Query

from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.motor_views import MotorView
from motorwatch_cloud.api.problems import UnconfirmedError
from motorwatch_cloud.api.routes.motors import get_motor
from motorwatch_cloud.plant import motors, placing
from motorwatch_cloud.store.database import ConflictError
from motorwatch_models.files.nameplate import TypedNameplate

router = APIRouter(prefix="/motors")


class NewMotor(TypedNameplate):
    id: Id


@router.post("", status_code=201)
def add_motor(
    motor: NewMotor,
    services: Context,
    similar: Annotated[bool, Query(description="Add it although another id looks like its own.")] = False,
) -> MotorView:
    """Add a motor. Unlike `PUT`, this never changes one that exists."""
    with services.database.write() as db:
        if motors.stored_nameplates(db, [motor.id]):
            raise ConflictError(f"There is a motor {motor.id} already. Choose another id.", field="id")
        if not similar and (alike := placing.like_motor(db, motor.id)):
            question = f"There is a motor {alike} already. Add {motor.id} as another one?"
            raise UnconfirmedError(question, similar="true")
        motors.put(db, motor.id, motor)
    return get_motor(motor.id, services)
