from fastapi import APIRouter
from pydantic import BaseModel, Field

from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import Id
from motorwatch_cloud.api.listing import Page
from motorwatch_cloud.availability import point_status
from motorwatch_cloud.availability.point_status import PointState
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.plant import motors
from motorwatch_models.kinematics.train import shaft_at

router = APIRouter(prefix="/motors/{id}/points")


class PointView(BaseModel):
    point: str
    shaft: str
    state: PointState = Field(description="`fault` goes on although its alert is shelved or closed.")
    reason: str
    alerts: list[int] = Field(description="Those that show here and are open or go on, the worst first.")
    nodes: list[str]
    channels: list[str] = Field(description="What is measured here, as readings or as waveforms.")
    measured_at: Time | None


@router.get("")
def list_points(id: Id, services: Context) -> Page[PointView]:
    """Each point of the machine with its state, whether or not a sensor is there. All are on one page."""
    with services.database.read() as db:
        motor, points = motors.get(db, id), point_status.of_motor(db, id, services.trouble())
    views = [
        PointView(
            **vars(one),
            shaft=shaft_at(motor, one.point).name,
            channels=list(dict.fromkeys(map(point_status.measured_as, one.series))),
            measured_at=max((own.latest.time for own in one.series if own.latest), default=None),
        )
        for one in points
    ]
    return Page(items=views, next=None)
