"""Keeps what people did to a motor among its settings, by which it reaches the monitor."""

import secrets

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.plant.revision import changed
from motorwatch_core.plant.settings import Intervention, InterventionKind

_KEPT = 32  # Of one motor. An edge that was cut off for more than so many misses the oldest.


def record(
    db: sa.Connection, motor: str, kind: InterventionKind, episode: str = "", node: str = "", point: str = ""
) -> None:
    stored = db.scalar(sa.select(motors.c.interventions).filter_by(id=motor)) or "[]"
    done = [*msgspec.json.decode(stored), Intervention(secrets.token_hex(6), kind, episode, node, point)]
    kept = msgspec.json.encode(done[-_KEPT:]).decode()
    db.execute(motors.update().filter_by(id=motor).values(interventions=kept))
    changed(db)


def departures(db: sa.Connection) -> dict[str, str]:
    """Return by node a motor that it has left, as far as that is still noted."""
    noted = sa.select(motors.c.id, motors.c.interventions).where(motors.c.interventions.contains("departure"))
    return {
        one.node: motor
        for motor, stored in db.execute(noted)
        for one in msgspec.json.decode(stored, type=list[Intervention])
        if one.kind == "departure"
    }
