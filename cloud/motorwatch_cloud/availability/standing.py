"""Ranks motors by how much they need someone."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import sqlalchemy as sa

from motorwatch_cloud.alerts import urgency
from motorwatch_cloud.alerts.alerts import alerts as table
from motorwatch_cloud.alerts.search import matching
from motorwatch_cloud.availability import motor_status
from motorwatch_cloud.availability.motor_status import MotorStatus
from motorwatch_cloud.plant import directory
from motorwatch_cloud.store.bulk import one_of
from motorwatch_cloud.store.database import StoredRow
from motorwatch_cloud.store.queries import WholeQuery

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


def ranking(db: sa.Connection, trouble: str | None, now: float) -> dict[str, Standing]:
    """Return a snapshot's motors, worst first. Equals go by their alerts' urgency, criticality and name."""
    named = table.c["motor", "state", "fault", "severity"]
    key = (step.label(None) for step in urgency.key(db, now))
    open_alerts = WholeQuery(matching("open").with_only_columns(*key, *named)).rows(db)
    with_alerts: dict[str, None] = {}
    standings: dict[str, Standing] = {}
    for *_, motor, state, fault, severity in sorted(map(tuple, open_alerts)):
        with_alerts[motor] = None
        if state != "shelved":
            own = _of_fault(fault, severity)
            standings[motor] = min(own, standings.get(motor, own), key=_RANKS.__getitem__)
    standings |= motor_status.states_of_all(db, trouble, but=standings)
    by_standing: dict[Standing, list[str]] = {standing: [] for standing in _RANKS}
    entries = directory.of(db)  # These are in the order of criticality and name.
    for id in with_alerts | entries:
        if id in entries:
            by_standing[standings[id]].append(id)
    return {id: standing for standing, ids in by_standing.items() for id in ids}


def of_motors(db: sa.Connection, ids: Sequence[str], trouble: str | None) -> list[RankedMotor]:
    by_motor = defaultdict(list)
    for alert in db.execute(matching("open").where(one_of(table.c.motor.concat(""), ids))).all():
        by_motor[alert.motor].append(alert)
    statuses = motor_status.of_motors(db, ids, trouble)
    return [_ranked(statuses[id], by_motor.get(id)) for id in ids]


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
    return _of_fault(alert.fault, alert.severity)


def _of_fault(fault: str, severity: Standing) -> Standing:
    return _OF_THE_SENSORS.get(fault, severity)
