"""Ranks motors by how much they need someone."""

from collections import defaultdict
from typing import Literal, NamedTuple, get_args

import sqlalchemy as sa

from motorwatch_cloud.alerts import urgency
from motorwatch_cloud.alerts.search import matching
from motorwatch_cloud.availability import motor_status
from motorwatch_cloud.availability.motor_status import MotorStatus
from motorwatch_cloud.plant import directory
from motorwatch_cloud.plant.directory import CRITICALITIES, Entry
from motorwatch_cloud.store.database import StoredRow

# The worst is first. `fault` is one that goes on although its alerts are closed or shelved.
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


class RankedMotor(NamedTuple):
    standing: Standing
    status: MotorStatus
    alerts: list[StoredRow]  # These are the open ones, the worst first.


def of_all(db: sa.Connection, trouble: str | None, now: float) -> list[RankedMotor]:
    """Return the worst first. Equals go by their most urgent alerts, then by criticality and name."""
    by_motor = defaultdict(list)
    for alert in db.execute(matching("open").order_by(*urgency.key(db, now))).all():
        by_motor[alert.motor].append(alert)
    places, entries = {motor: place for place, motor in enumerate(by_motor)}, directory.of(db)

    def order(one: RankedMotor) -> tuple[int, int, int, str]:
        id = one.status.id
        entry = entries.get(id) or Entry()
        criticality = CRITICALITIES.index(entry.criticality)
        return _RANKS[one.standing], places.get(id, len(places)), criticality, (entry.name or id).casefold()

    return sorted((_ranked(one, by_motor.get(one.id)) for one in motor_status.of_all(db, trouble)), key=order)


def of_motor(db: sa.Connection, motor: str, trouble: str | None) -> RankedMotor:
    return _ranked(motor_status.of_motor(db, motor, trouble), list(db.execute(matching("open", motor=motor))))


def _ranked(status: MotorStatus, alerts: list[StoredRow] | None) -> RankedMotor:
    if not alerts:
        return RankedMotor(status.state, status, [])
    alerts.sort(key=worst_first)
    return RankedMotor(status.state if alerts[0].state == "shelved" else of_alert(alerts[0]), status, alerts)


def worst_first(alert: StoredRow) -> tuple[bool, int, bool, float, int]:
    """Among equals, a fault with a name says more than an anomaly."""
    is_vague = alert.fault == "anomaly"
    return alert.state == "shelved", _RANKS[of_alert(alert)], is_vague, alert.started_at, -alert.id


def of_alert(alert: StoredRow) -> Standing:
    return _OF_THE_SENSORS.get(alert.fault, alert.severity)
