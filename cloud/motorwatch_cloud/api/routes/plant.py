from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from motorwatch_cloud.alerts.views import AlertView, alert_fields
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.listing import as_json
from motorwatch_cloud.api.motor_views import MotorView, motor_fields
from motorwatch_cloud.availability import standing
from motorwatch_cloud.availability.standing import Standing

router = APIRouter()


class PlantMotor(BaseModel):
    standing: Standing = Field(description="That of its worst alert that is not shelved, or else its state.")
    motor: MotorView
    alerts: list[AlertView] = Field(description="Those that are open, worst first.")


class Plant(BaseModel):
    motors: list[PlantMotor]


@router.get("/plant", response_model=Plant)
def get_plant(services: Context) -> Response:
    """Every motor that is not retired, with its open alerts, worst first."""
    with services.database.read() as db:
        plant = standing.of_all(db)
    listed = [
        {"standing": rank, "motor": motor_fields(status), "alerts": list(map(alert_fields, alerts))}
        for rank, status, alerts in plant
        if rank != "retired"
    ]
    return as_json({"motors": listed})
