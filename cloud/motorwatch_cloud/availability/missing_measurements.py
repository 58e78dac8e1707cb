"""Alerts on nodes that are heard but fail to measure. A monitor says nothing without a measurement."""

import sqlalchemy as sa

from motorwatch_cloud.alerts import episodes
from motorwatch_cloud.availability import motor_status, outages
from motorwatch_cloud.availability.motor_status import UNMEASURED, MotorStatus
from motorwatch_cloud.store.database import Database, StoredRow
from motorwatch_core.finding import Evidence, Finding

SWEEP_S = 60  # A sweep reads the whole plant.
HOLD_S = 300  # A problem, and its end, must last so long: a node tries a failed sensor again by itself.
_KIND = "lapse"  # Stores hold these episodes as `lapse/MOTOR/TIME`, on the motor that bears the alert.


class MissingMeasurements:
    def __init__(self) -> None:
        self._swept_at = 0.0
        self._since: dict[object, float] = {}  # It times each change that the alerts do not show yet.

    def sweep(self, database: Database, now: float) -> None:
        if abs(now - self._swept_at) < SWEEP_S:
            return
        self._swept_at = now
        with database.read() as db:
            failing = {one.id: one for one in motor_status.of_all(db) if one.measuring_problem}
            alerted = _episodes_by_motor(db)
        new = {_key(one): one for one in failing.values() if one.id not in alerted and _needs_alert(one)}
        over = [row.episode for motor, row in alerted.items() if not _goes_on(motor, row.motor, failing)]
        self._since = {change: min(now, self._since.get(change, now)) for change in (*new, *over)}
        held = {change for change, since in self._since.items() if now - since >= HOLD_S}
        if not held:
            return
        with database.write() as db:
            alerted = _episodes_by_motor(db)  # Another server may have been first.
            waiting = {key: one for key, one in new.items() if one.id not in alerted}
            due = [one for key, one in waiting.items() if key in held]
            if due and len(waiting) >= outages.LEAST_NODES:
                _raise_together(db, sorted(one.id for one in waiting.values()), now)
            else:
                for one in due:
                    _raise(db, one.id, one.id, str(one.measuring_problem), now)
            for episode in over:
                if episode in held:
                    episodes.end(db, episode, now)


def _episodes_by_motor(db: sa.Connection) -> dict[str, StoredRow]:
    return {row.episode.split("/")[1]: row for row in episodes.going_on(db, _KIND)}


def _needs_alert(one: MotorStatus) -> bool:
    """An offline node has its own alert, and some publishers rest while their motor does."""
    resting = one.measuring_problem == UNMEASURED and one.condition.state == "stopped"
    return not resting and one.state not in ("offline", "out_of_service")


def _key(one: MotorStatus) -> tuple[str, float | None]:
    """While a backlog comes in, the newest time moves, and the wait begins anew."""
    return one.id, one.facts.measured_at if one.measuring_problem == UNMEASURED else None


def _goes_on(motor: str, bearer: str, failing: dict[str, MotorStatus]) -> bool:
    """What a mended or shelved motor bore for others ends, to be raised where it belongs."""
    return motor in failing and (
        motor == bearer or (bearer in failing and failing[bearer].state != "out_of_service")
    )


def _raise_together(db: sa.Connection, motors: list[str], now: float) -> None:
    summary = (
        "The nodes of several motors are heard but fail to measure, so look first at what they share. "
        f"Not fully watched ({len(motors)}): {outages.listed(motors, len(motors))}."
    )
    for motor in motors:
        _raise(db, motor, motors[0], summary, now)


def _raise(db: sa.Connection, motor: str, bearer: str, summary: str, now: float) -> None:
    """The finding names no point, so that it shares the monitor's alert at any of the node's points."""
    episode, since = f"{_KIND}/{motor}/{now!r}", now - HOLD_S
    finding = Finding(episode, "sensor_fault", "warning", 1.0, Evidence(summary), since, now, now)
    episodes.apply(db, bearer, finding, now)
