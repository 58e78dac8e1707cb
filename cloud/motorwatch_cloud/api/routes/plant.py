from collections import defaultdict
from typing import Literal, NamedTuple, get_args

import sqlalchemy as sa
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.listing import Row, as_json, in_one_piece
from motorwatch_cloud.api.routes.alerts import AlertView, alert_fields, matching
from motorwatch_cloud.availability.motor_status import GLANCES, Glance, MotorView, glance
from motorwatch_cloud.plant.motors import motors

router = APIRouter()

# Worst first. `fault` is one that goes on although its alerts are closed or shelved.
Standing = Literal[
    "critical",
    "warning",
    "sensor_fault",
    "offline",
    "fault",
    "cannot_assess",
    "learning",
    "starting",
    "stopped",
    "healthy",
    "out_of_service",
    "retired",
]
_RANKS = {standing: rank for rank, standing in enumerate(get_args(Standing))}
_OF_THE_SENSORS: dict[str, Standing] = {"sensor_fault": "sensor_fault", "node_offline": "offline"}


class PlantMotor(BaseModel):
    standing: Standing = Field(description="That of its worst alert that is not shelved, or else its state.")
    motor: MotorView
    alerts: list[AlertView] = Field(description="Those that are open, worst first.")


class Plant(BaseModel):
    motors: list[PlantMotor]


class Ranked(NamedTuple):
    standing: Standing
    glance: Glance
    alerts: list[Row]


@router.get("/plant", response_model=Plant)
def get_plant(parts: Context) -> Response:
    """Every motor that is not retired, with its open alerts, worst first."""
    with parts.database.read() as db:
        plant = ranked(db)
    listed = [
        {"standing": standing, "motor": motor.fields(), "alerts": list(map(alert_fields, alerts))}
        for standing, motor, alerts in plant
        if standing != "retired"
    ]
    return as_json({"motors": listed})


def ranked(db: sa.Connection, motor: str | None = None) -> list[Ranked]:
    """All motors, or one. Worst first, and among equals what has waited longest for someone."""
    by_motor = defaultdict(list)
    for alert in db.execute(matching("open", motor=motor)).all():
        by_motor[alert.motor].append(alert)
    rows = db.execute(GLANCES.where(motors.c.id == motor)).all() if motor else in_one_piece(db, GLANCES)
    return sorted((_with_standing(glance(row), by_motor.get(row[0])) for row in rows), key=_urgency)


def _with_standing(motor: Glance, alerts: list[Row] | None) -> Ranked:
    if not alerts:
        return Ranked(motor.state, motor, [])
    alerts.sort(key=lambda one: (one.state == "shelved", _RANKS[_standing(one)], one.started_at, -one.id))
    return Ranked(motor.state if alerts[0].state == "shelved" else _standing(alerts[0]), motor, alerts)


def _standing(alert: Row) -> Standing:
    return _OF_THE_SENSORS.get(alert.fault, alert.severity)


def _urgency(one: Ranked) -> tuple[int, bool, float, str]:
    standing, motor, alerts = one
    name = (motor.motor.name or motor.motor.id).casefold()
    if not alerts:
        return _RANKS[standing], True, 0, name
    return _RANKS[standing], all(alert.state != "active" for alert in alerts), alerts[0].started_at, name
