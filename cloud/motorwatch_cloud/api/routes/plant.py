from collections.abc import Mapping, Sequence
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from motorwatch_cloud.alerts.alerts import IS_OPEN, alerts
from motorwatch_cloud.alerts.views import AlertView, alert_fields
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import Area, Search
from motorwatch_cloud.api.listing import as_json
from motorwatch_cloud.api.motor_views import MotorView, motor_fields, warn_of_idle_limits
from motorwatch_cloud.availability.standing import Standing, of_motors, ranking
from motorwatch_cloud.plant import directory
from motorwatch_cloud.plant.directory import Criticality
from motorwatch_cloud.store.database import StoredRow

router = APIRouter()

_ON_NO_MOTOR = (
    alerts.select()
    .where(alerts.c.motor == "", IS_OPEN)
    .order_by(alerts.c.state == "shelved", alerts.c.severity != "critical", alerts.c.id)
)


class PlantMotor(BaseModel):
    standing: Standing = Field(description="That of its worst alert that is not shelved, or else its state.")
    motor: MotorView
    alerts: list[AlertView] = Field(description="Those that are open, worst first.")


class Plant(BaseModel):
    motors: list[PlantMotor]
    alerts: list[AlertView] = Field(description="The open ones that are on no one motor, worst first.")


@router.get("/plant", response_model=Plant)
def get_plant(
    services: Context,
    standing: Standing | None = None,
    area: Area = None,
    criticality: Criticality | None = None,
    q: Search = "",
    limit: Annotated[int | None, Query(ge=1, description="Only so many of the worst.")] = None,
) -> Response:
    """Every motor that is not retired, with its open alerts, worst first. No filter hides `alerts`."""
    with services.database.snapshot() as db:
        ranked = ranking(db, services.trouble(), services.clock())
        chosen = in_standing(ranked, directory.chosen(db, area, criticality, q), standing, q)
        plant = of_motors(db, chosen[:limit], services.trouble())
        motors = [motor_fields(one.status) for one in plant]
        warn_of_idle_limits(db, motors)
        others = alerts_on_no_motor(db)
    listed = [
        {"standing": one.standing, "motor": motor, "alerts": list(map(alert_fields, one.alerts))}
        for one, motor in zip(plant, motors, strict=True)
    ]
    return as_json({"motors": listed, "alerts": list(map(alert_fields, others))})


def in_standing(
    ranked: Mapping[str, Standing], found: set[str], standing: Standing | None, q: str
) -> list[str]:
    """Keep the order of those that were found. Retired ones show only under their filter or in a search."""
    wanted = {standing} if standing else set(ranked.values()) - (set() if q.strip() else {"retired"})
    return [id for id, own in ranked.items() if own in wanted and id in found]


def alerts_on_no_motor(db: sa.Connection) -> Sequence[StoredRow]:
    """Return the open alerts of sites, outages, inputs and the server, the worst first."""
    return db.execute(_ON_NO_MOTOR).all()
