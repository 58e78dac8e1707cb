from collections.abc import Mapping, Sequence
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from motorwatch_cloud import upkeep
from motorwatch_cloud.alerts.alerts import IS_OPEN, alerts
from motorwatch_cloud.alerts.views import AlertView, alert_fields
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import Area, Search
from motorwatch_cloud.api.listing import as_json
from motorwatch_cloud.api.motor_views import MotorView, motor_fields, warn_of_idle_limits
from motorwatch_cloud.availability.standing import Standing, of_motors, ranking
from motorwatch_cloud.notifications import targets
from motorwatch_cloud.plant import directory
from motorwatch_cloud.plant.directory import Criticality
from motorwatch_cloud.series import rejections
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.protocol.batch import BROKER_GAP, UNREAD_TOPIC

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


class PlantWarnings(BaseModel):
    troubles: list[str] = Field(description="Of the server, its broker, the sites and the targets.")
    refusals: list[str] = Field(description="Of the last hour's messages. `/rejections` says why.")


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


@router.get("/plant/warnings")
def get_warnings(services: Context) -> PlantWarnings:
    """What is wrong with the monitoring itself, in the sentences that head the plant's page."""
    troubles = [trouble] if (trouble := services.trouble()) else []
    troubles += [f"{source}: {warning}" for source, warning in upkeep.warnings(services).items()]
    with services.database.read() as db:
        troubles += targets.troubles(db, directory.areas_of(directory.of(db)))
        return PlantWarnings(troubles=troubles, refusals=_refusals(db, services.clock()))


def in_standing(
    ranked: Mapping[str, Standing], found: set[str], standing: Standing | None, q: str
) -> list[str]:
    """Keep the order of those that were found. Retired ones show only under their filter or in a search."""
    wanted = {standing} if standing else set(ranked.values()) - (set() if q.strip() else {"retired"})
    return [id for id, own in ranked.items() if own in wanted and id in found]


def alerts_on_no_motor(db: sa.Connection) -> Sequence[StoredRow]:
    """Return the open alerts of sites, outages, inputs and the server, the worst first."""
    return db.execute(_ON_NO_MOTOR).all()


def _refusals(db: sa.Connection, now: float) -> list[str]:
    """Tell of the latest of each kind, if it is recent."""
    column = rejections.rejections.c
    recent, twins = column.last_at > now - HOUR_S, column.reason == rejections.SAME_ID
    # A gap is among the warnings, and sound devices send on topics that no input reads.
    refused = ~twins & column.reason.not_in([BROKER_GAP, UNREAD_TOPIC])
    kinds = {"Two boards seem to share the id {!r}.": twins, "A message from {!r} was refused.": refused}
    return [
        text.format(last.node or last.topic)
        for text, kind in kinds.items()
        for last, _ in rejections.newest(db, 1, recent, kind)
    ]
