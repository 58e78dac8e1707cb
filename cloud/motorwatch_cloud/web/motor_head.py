"""What all of a motor's pages show: its state and its alerts."""

from typing import Any

from motorwatch_cloud.alerts.search import find_alerts, matching
from motorwatch_cloud.alerts.views import AlertView, alert_view
from motorwatch_cloud.api.motor_views import motor_view
from motorwatch_cloud.availability import standing
from motorwatch_cloud.services import Services

MOST_ALERTS = 50


def head_of(services: Services, id: str) -> dict[str, Any]:
    """Return what the top of each of a motor's pages shows."""
    with services.database.read() as db:
        rank, status, open_alerts = standing.of_motor(db, id, services.trouble())
        motor = motor_view(db, status)
    return {"motor": motor, "standing": rank, "open_alerts": list(map(alert_view, open_alerts))}


def recent_alerts(services: Services, id: str) -> list[AlertView]:
    with services.database.read() as db:
        return find_alerts(db, matching(motor=id).limit(MOST_ALERTS))
