from fastapi import APIRouter
from pydantic import BaseModel, Field

from motorwatch_cloud.alerts import alerts
from motorwatch_cloud.analysis import history
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.routes.alerts import AlertId
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.store.database import ConflictError
from motorwatch_core.data.times import DAY_S

router = APIRouter()

_SETTLED_S = 7 * DAY_S  # After a repair, time for the motor to be back at work and its grease to spread.


class Levels(BaseModel):
    time: Time | None = Field(description="Null if the motor did not run.")
    channels: dict[str, float] = Field(description="Medians of its last running hour up to `time`.")


class Repair(BaseModel):
    before: Levels
    after: Levels


@router.get("/alerts/{id}/repair")
def get_repair(id: AlertId, services: Context) -> Repair:
    """The motor at the fault's last evidence, and up to a week after the alert cleared or was closed."""
    with services.database.read() as db:
        alert = alerts.get(db, id)
        if not alert.motor:
            raise ConflictError(f"Alert {id} is on no one motor, so there is nothing to compare.")
        over_at = alert.ended_at or alert.measured_at_close
        if over_at is None:
            raise ConflictError(f"Alert {id} is still open.")
        spans = (alert.seen_at - DAY_S, alert.seen_at), (over_at, over_at + _SETTLED_S)
    place = alert.point, alert.axis
    hours = [history.last_running_hour(services.database, alert.motor, *span, *place) for span in spans]
    before, after = (Levels(time=time, channels=channels) for time, channels in hours)
    return Repair(before=before, after=after)
