"""The state of each point of a motor: the monitor's word, as far as its alerts and nodes bear it out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import GOES_ON, IS_OPEN, OPEN, alerts
from motorwatch_cloud.alerts.views import title_of
from motorwatch_cloud.availability import motor_status, standing
from motorwatch_cloud.availability.motor_status import MotorStatus
from motorwatch_cloud.availability.standing import Standing
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.series import meanings, worst
from motorwatch_cloud.series.meanings import Series
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.availability.presence import UNHEARD
from motorwatch_core.data.times import DAY_S
from motorwatch_core.finding import PointCondition, SensorCondition
from motorwatch_core.plant.handheld import HOLDS_S, is_handheld
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.points import DRIVE_END, NON_DRIVE_END, spoken
from motorwatch_core.plant.train import ShaftBearing
from motorwatch_models.findings.health_rules import shows_condition
from motorwatch_models.kinematics.train import fitted_bearings, on_driven_machine, shaft_at

PointState = Literal[Standing, "no_sensor"]

_NOT_JUDGED = PointCondition("cannot_assess", "Nothing that was measured here has been judged lately.")
_NO_VALUE = "No value of it has been judged lately."
_NOTHING_SAID: dict[str, str] = {
    "fault": "A fault shows here.",
    "sensor_fault": "A sensor has failed here.",
    "learning": "Its baseline is not complete. Limits already apply.",
    "starting": "The motor is starting.",
    "stopped": "The motor is stopped.",
}


@dataclass(frozen=True)
class PointStatus:
    point: str
    state: PointState
    reason: str
    alerts: list[int]  # These are open or go on, the worst first.
    nodes: list[str]
    series: list[Series]  # These come from its nodes, or from a handheld.
    sensors: dict[int, SensorCondition]  # By series, this is the monitor's word on those that it judges now,
    unwatched: dict[int, str]  # and this is why it does not judge the others.


def of_motor(db: sa.Connection, motor: str, trouble: str | None) -> list[PointStatus]:
    """Return the motor's own two points, and each that its nameplate, a sensor or an alert names."""
    status = motor_status.of_motor(db, motor, trouble)
    own_nodes = db.execute(sa.select(*nodes.c["id", "point", "state"]).filter_by(motor=motor)).all()
    placed = {node.id: node.point for node in own_nodes}
    offline = [node.id for node in own_nodes if node.state in UNHEARD]
    own_alerts = db.execute(alerts.select().filter_by(motor=motor).where(sa.or_(IS_OPEN, GOES_ON))).all()
    nameplate, said = status.nameplate, status.points()
    unsaid = _NOT_JUDGED if said else PointCondition("cannot_assess", _why_no_point_is_told(status))
    series = _series_by_point(meanings.series_of(db, motor), placed, said, status.facts.measured_at or 0.0)
    named = *placed.values(), *said, *series, *(alert.point for alert in own_alerts if alert.point)

    @cache
    def status_by(own: tuple[str, ...]) -> MotorStatus:
        return status if len(own) == len(placed) else motor_status.by_nodes(db, status, own, trouble)

    found = []
    for point in dict.fromkeys((*described_points(nameplate), *sorted(named))):
        here, word = series.get(point, []), said.get(point, unsaid)
        senders = {one.node for one in here}
        own = sorted(node for node, at in placed.items() if at == point or node in senders)
        has_sensor = bool(own or here)
        concerning = [one for one in own_alerts if _concerns(one, nameplate, point, word, own, has_sensor)]
        concerning.sort(key=lambda alert: (alert.state not in OPEN, standing.worst_first(alert)))
        state: PointState = "no_sensor"
        reason = "No sensor is here."
        sensors: dict[int, SensorCondition] = {}
        unwatched: dict[int, str] = {}
        if has_sensor:
            by_own = status_by(tuple(own))
            sensors = _present_sensors(by_own, word, [one for one in here if one.node not in offline])
            state, reason = _by_measurements(by_own, word, here, sensors, trouble)
            if why := _why_unwatched(by_own, here, trouble) or ("" if said else unsaid.reason):
                sensors = {}
            unwatched = {
                one.id: why or ("Its node is offline." if one.node in offline else _NO_VALUE)
                for one in here
                if one.id not in sensors
            }
        if status.facts.out_of_service and (has_sensor or concerning):
            state, reason = status.state, status.reason
        elif concerning:
            state, reason = _by_alert(concerning[0])
        ids = [alert.id for alert in concerning]
        found.append(PointStatus(point, state, reason, ids, own, here, sensors, unwatched))
    return found


def described_points(motor: Nameplate) -> list[str]:
    """Return the points that a motor has whatever is measured on it."""
    of_bearings = (part.point for part in motor.train if isinstance(part, ShaftBearing) and part.point)
    return list(dict.fromkeys((NON_DRIVE_END, DRIVE_END, *motor.points, *of_bearings)))


def _sensor_of(one: Series, word: PointCondition) -> SensorCondition | None:
    """Return what the monitor says of the source of a series, if that is being judged."""
    for sensor in word.sensors:
        is_its_kind = (sensor.capture, sensor.axis or None) == (one.capture, one.meaning.axis)
        if sensor.node in ("", one.node) and (is_its_kind if one.capture else one.field in sensor.fields):
            return sensor
    return None


def _present_sensors(
    status: MotorStatus, word: PointCondition, series: Sequence[Series]
) -> dict[int, SensorCondition]:
    """The monitor has no clock, so it cannot take back its word on a source once all have fallen silent."""
    facts, newest = status.facts, defaultdict[int, float](float)
    for one in series:
        if one.latest:
            newest[one.source] = max(newest[one.source], one.latest.time)
    present = max(facts.measured_at or 0.0, facts.last_seen if facts.live_nodes else 0.0)

    def is_present(one: Series) -> bool:
        if is_handheld(one.node):
            return (facts.today or present) - newest[one.source] <= HOLDS_S
        patience_s = max(worst.fresh_for_s(one.interval_s), DAY_S if one.capture else 0.0)
        return not one.latest or present - newest[one.source] <= patience_s

    return {one.id: sensor for one in series if is_present(one) and (sensor := _sensor_of(one, word))}


def _why_unwatched(status: MotorStatus, series: Sequence[Series], trouble: str | None) -> str:
    """Return why nothing is judged at a point. A fault would hide that, so a neutral word stands in."""
    state, reason = status.at_point(PointCondition("learning"), *_newest_and_interval(series), trouble)
    return reason if state in ("offline", "cannot_assess") else ""


def _why_no_point_is_told(status: MotorStatus) -> str:
    """An earlier version, as at an edge, judges the motor but says nothing of its points."""
    if not status.facts.condition or status.condition.state == "cannot_assess":
        return status.condition.reason
    return "The monitor has not said what it checks here. If this stays so, upgrade the edge of its site."


def _names_bearing_at(alert: StoredRow, motor: Nameplate, point: str) -> bool:
    """A bearing of the train that has no point counts at every point of its shaft, beyond the motor."""
    place = (alert.component or "").removesuffix("_bearing")
    if not alert.component or place == alert.component:
        return False
    if place in (point, *described_points(motor)) or not on_driven_machine(motor, point):
        return place == point
    shaft = shaft_at(motor, point)
    return any((one.place, one.shaft) == (place, shaft) for one in fitted_bearings(motor))


def measured_as(one: Series) -> str:
    """Return its channel, or for an indicator that of its waveforms."""
    return one.capture.partition(" ")[0] or one.meaning.channel


def _series_by_point(
    every: Sequence[Series], placed: dict[str, str], said: dict[str, PointCondition], newest: float
) -> dict[str, list[Series]]:
    """Leave out imported history, and what a node measured at a place that it has left."""
    found = defaultdict(list)
    for one in every:
        is_recent = one.latest and newest - one.latest.time <= worst.fresh_for_s(one.interval_s)
        is_watched = one.point in said or placed.get(one.node) == one.point or (is_recent and not said)
        if is_handheld(one.node) or (one.node in placed and is_watched):
            found[one.point].append(one)
    return found


def _concerns(
    alert: StoredRow, motor: Nameplate, point: str, word: PointCondition, own: list[str], has_sensor: bool
) -> bool:
    """An alert that names no point leaves none of the measured ones in the clear."""
    if alert.subject_kind == "node":
        return alert.subject in own
    if alert.point == point or alert.episode in word.episodes or _names_bearing_at(alert, motor, point):
        return True
    return has_sensor and not alert.point


def _by_alert(alert: StoredRow) -> tuple[PointState, str]:
    state = standing.of_alert(alert)
    if alert.state in OPEN and alert.state != "shelved":
        return state, f"{title_of(alert)}."
    known: PointState = "fault" if state in ("critical", "warning") else state
    return known, f"{title_of(alert)}. It goes on, though its alert is {alert.state}."


def _by_measurements(
    status: MotorStatus,
    word: PointCondition,
    series: Sequence[Series],
    sensors: dict[int, SensorCondition],
    trouble: str | None,
) -> tuple[PointState, str]:
    if status.facts.nodes and not status.facts.heard_nodes and not series:
        return "cannot_assess", "Its node has not been heard yet."
    telling = [one for one in series if one.capture or shows_condition(one.meaning, status.nameplate)]
    judged = [one for one in telling if _is_judged(one, sensors.get(one.id))]
    if series and not telling and word.state == "cannot_assess":
        word = PointCondition(word.state, "Nothing that is measured here is known to show its condition.")
    elif word.state == "healthy":
        # Without any, what earned that word came from a node that has left since.
        channels = ", ".join(dict.fromkeys(spoken(measured_as(one)) for one in judged))
        gaps = (f" One of its waveforms was not judged. {one.reason}" for one in word.sensors if one.reason)
        word = (
            PointCondition(word.state, f"Checked by {channels}.{next(gaps, '')}") if judged else _NOT_JUDGED
        )
    elif word.state == status.condition.state == "stopped":
        word = PointCondition(word.state, status.condition.reason)  # It says if the stop is in doubt.
    state, reason = status.at_point(word, *_newest_and_interval(judged or telling), trouble)
    return state, reason or _NOTHING_SAID.get(state, "")


def _newest_and_interval(series: Sequence[Series]) -> tuple[float | None, float]:
    newest = max((one.latest.time for one in series if one.latest), default=None)
    return newest, max((one.interval_s for one in series), default=0.0)


def _is_judged(one: Series, sensor: SensorCondition | None) -> bool:
    return sensor is not None and not sensor.reason and sensor.fields.get(one.field) != "failed"
