from fastapi import APIRouter
from pydantic import BaseModel, Field

from motorwatch_cloud.alerts import alerts
from motorwatch_cloud.analysis import repairs
from motorwatch_cloud.api.concurrency_limits import limited
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.routes.alerts import AlertId
from motorwatch_cloud.iso_time import Time

router = APIRouter()


class Levels(BaseModel):
    time: Time | None = Field(description="Null if the motor did not run.")
    channels: dict[str, float] = Field(description="Medians of its last running hour up to `time`.")


class Repair(BaseModel):
    before: Levels
    after: Levels
    mended_from: Time = Field(description="What was measured from then on counts as after the repair.")
    units: dict[str, str] = Field(description="By channel.")


@router.get("/alerts/{id}/repair", dependencies=[limited("analyses")])
def get_repair(id: AlertId, services: Context) -> Repair:
    """The motor while the fault last showed, and up to a week after it was back at work."""
    with services.database.snapshot() as db:
        found = repairs.before_and_after(db, alerts.get(db, id))
    return Repair.model_validate(found, from_attributes=True)
