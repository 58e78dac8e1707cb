from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query

from motorwatch_cloud.analysis.import_cautions import add_cautions
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import FILE_BODY, File
from motorwatch_cloud.plant import motors, nodes
from motorwatch_cloud.plant.motor_import import MotorImport, read_motors
from motorwatch_cloud.store.database import ConflictError
from motorwatch_core.errors import InputError
from motorwatch_core.plant.settings import Placement

router = APIRouter(prefix="/imports")

_PROBLEMS_SHOWN = 10


@router.post("/motors", openapi_extra=FILE_BODY)
def import_motors(
    file: File,
    services: Context,
    preview: Annotated[bool, Query(description="Change nothing, and list every error.")] = False,
    seen: Annotated[
        str | None, Query(description="The preview's `version`. Another by now is a 409.")
    ] = None,
) -> MotorImport:
    """Add or change the motors of a table: all of them, or none. An empty cell keeps what a motor has."""
    with services.database.read() as db:
        stored = dict(db.execute(sa.select(motors.motors.c.id, motors.motors.c.nameplate)).all())
    found = read_motors(file, stored)
    if preview or not seen:
        with services.database.read() as db:
            add_cautions(db, found)
    if preview:
        return found
    if found.errors:
        first = "; ".join(
            f"line {e.line}, column {e.column}: {e.detail}" for e in found.errors[:_PROBLEMS_SHOWN]
        )
        more = " Add `?preview=true` to list them all." * (len(found.errors) > _PROBLEMS_SHOWN)
        raise InputError(f"Nothing was imported: {first}.{more}")
    placements = {node: Placement(m.id, point) for m in found.motors for point, node in m.nodes.items()}
    with services.database.write() as db:  # It takes few statements, because measurements wait for it.
        merged = motors.stored_nameplates(db, [motor.id for motor in found.motors if motor.nameplate.limits])
        if any(nameplate != stored.get(id, "{}") for id, nameplate in merged.items()):
            raise ConflictError("Nothing was imported: one of the motors has just been changed. Try again.")
        if seen:
            add_cautions(db, found)
            if found.version != seen:
                raise ConflictError("Nothing was imported: the plant has changed since the preview.")
        motors.patch(db, {motor.id: motor.nameplate for motor in found.motors})
        nodes.place_all(db, placements)
    return found.model_copy(update={"imported": True})
