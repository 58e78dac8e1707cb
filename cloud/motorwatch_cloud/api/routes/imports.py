from typing import Annotated

import msgspec
import sqlalchemy as sa
from fastapi import APIRouter, Query

from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import FILE_BODY, File
from motorwatch_cloud.motor_import import ImportedMotor, MotorImport, read_motors
from motorwatch_cloud.store import motors, nodes
from motorwatch_cloud.store.bulk import upsert
from motorwatch_core.errors import InputError

router = APIRouter(prefix="/imports")

_PROBLEMS_SHOWN = 10


@router.post("/motors", openapi_extra=FILE_BODY)
def import_motors(
    file: File,
    parts: Context,
    preview: Annotated[bool, Query(description="Change nothing, and list every error.")] = False,
) -> MotorImport:
    """Add or change the motors of a table: all of them, or none. An empty cell keeps what a motor has."""
    found = read_motors(file)
    with parts.database.read() as db:
        known = set(db.scalars(sa.select(motors.motors.c.id)))
    for motor in found.motors:
        motor.new = motor.id not in known
    if preview:
        return found
    if found.errors:
        first = "; ".join(
            f"line {e.line}, column {e.column}: {e.detail}" for e in found.errors[:_PROBLEMS_SHOWN]
        )
        more = " Add `?preview=true` to list them all." * (len(found.errors) > _PROBLEMS_SHOWN)
        raise InputError(f"Nothing was imported: {first}.{more}")
    with parts.database.write() as db:
        _store(db, found.motors)
    return found.model_copy(update={"imported": True})


def _store(db: sa.Connection, imported: list[ImportedMotor]) -> None:
    """In three statements, because measurements wait for this transaction."""
    stored = dict(db.execute(sa.select(motors.motors.c.id, motors.motors.c.nameplate)).all())
    rows = []
    for motor in imported:
        old = msgspec.json.decode(stored.get(motor.id, "{}"))
        new = motor.nameplate.model_dump(exclude_none=True)
        merged = old | new | {"bearings": old.get("bearings", {}) | new["bearings"]}
        rows.append({"id": motor.id, "nameplate": msgspec.json.encode(merged).decode()})
    upsert(db, motors.motors, rows)
    places = [{"id": node, "motor": m.id, "end": end} for m in imported for end, node in m.nodes.items()]
    upsert(db, nodes.nodes, places)
