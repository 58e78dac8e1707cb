"""Alerts on nodes that are heard but fail to measure. A monitor says nothing without a measurement."""

import sqlalchemy as sa

from motorwatch_cloud.alerts import alerts
from motorwatch_cloud.alerts.alerts import Row
from motorwatch_cloud.api.listing import in_one_piece
from motorwatch_cloud.availability import outages
from motorwatch_cloud.availability.motor_status import GLANCES, UNMEASURED, Glance, glance
from motorwatch_cloud.store.database import Database
from motorwatch_core.finding import Evidence, Finding

LOOK_S = 60  # A look reads the whole plant.
HOLD_S = 300  # A lapse, and its end, must last so long: a node tries a failed sensor again by itself.
_KIND = "lapse"  # An episode is `lapse/MOTOR/TIME`, on the motor that bears its alert.


class Lapses:
    def __init__(self) -> None:
        self._looked_at = 0.0
        self._since: dict[object, float] = {}  # Of each change that the alerts do not show yet.

    def sweep(self, database: Database, now: float) -> None:
        if abs(now - self._looked_at) < LOOK_S:
            return
        self._looked_at = now
        with database.read() as db:
            lapsed = {one.motor.id: one for one in map(glance, in_one_piece(db, GLANCES)) if one.lapse}
            told = _told(db)
        new = {_course(one): one for motor, one in lapsed.items() if motor not in told and _calls(one)}
        over = [row.episode for motor, row in told.items() if not _goes_on(motor, row.motor, lapsed)]
        self._since = {change: min(now, self._since.get(change, now)) for change in (*new, *over)}
        held = {change for change, since in self._since.items() if now - since >= HOLD_S}
        if not held:
            return
        with database.write() as db:
            told = _told(db)  # Another server may have been first.
            waiting = {course: one for course, one in new.items() if one.motor.id not in told}
            due = [one for course, one in waiting.items() if course in held]
            if due and len(waiting) >= outages.LEAST_NODES:
                _raise_together(db, sorted(one.motor.id for one in waiting.values()), now)
            else:
                for one in due:
                    _raise(db, one.motor.id, one.motor.id, str(one.lapse), now)
            for episode in over:
                if episode in held:
                    alerts.end(db, episode, now)


def _told(db: sa.Connection) -> dict[str, Row]:
    return {row.episode.split("/")[1]: row for row in alerts.going_on(db, _KIND)}


def _calls(one: Glance) -> bool:
    """An offline node has its own alert, and some publishers rest while their motor does."""
    resting = one.lapse == UNMEASURED and one.judged.state == "stopped"
    return not resting and one.state not in ("offline", "out_of_service")


def _course(one: Glance) -> tuple[str, float | None]:
    """While a backlog comes in, the newest time moves, and the wait begins anew."""
    return one.motor.id, one.time if one.lapse == UNMEASURED else None


def _goes_on(motor: str, bearer: str, lapsed: dict[str, Glance]) -> bool:
    """What a mended or shelved motor bore for others ends, to be raised where it belongs."""
    return motor in lapsed and (
        motor == bearer or (bearer in lapsed and lapsed[bearer].state != "out_of_service")
    )


def _raise_together(db: sa.Connection, motors: list[str], now: float) -> None:
    summary = (
        "The nodes of several motors are heard but fail to measure, so look first at what they share. "
        f"Not fully watched ({len(motors)}): {outages.listed(motors, len(motors))}."
    )
    for motor in motors:
        _raise(db, motor, motors[0], summary, now)


def _raise(db: sa.Connection, motor: str, bearer: str, summary: str, now: float) -> None:
    episode, since = f"{_KIND}/{motor}/{now!r}", now - HOLD_S
    finding = Finding(episode, "sensor_fault", "warning", 1.0, Evidence(summary), since, now, now)
    alerts.apply(db, bearer, finding, now)
