"""What a row of the plant's page shows. A template would be many times slower at working it out."""

from typing import NamedTuple

import msgspec

from motorwatch_cloud.alerts.views import place_in_words
from motorwatch_cloud.availability.motor_status import MotorStatus
from motorwatch_cloud.availability.standing import RankedMotor, Standing
from motorwatch_cloud.store.database import StoredRow
from motorwatch_cloud.web import words
from motorwatch_core.data.quantities import unit_of
from motorwatch_core.faults import FAULTS
from motorwatch_core.plant.points import spoken
from motorwatch_models.detectors.limits import upper_limits

_CHANNELS = {name: unit_of(name) for name in ("vibration", "temperature", "current", "speed")}
_LEVELS = ("", "warning", "critical")


class AlertWords(NamedTuple):
    title: str
    place: str
    state: str
    tag: str
    summary: str
    note: str


class PlantRow(NamedTuple):
    standing: Standing
    id: str
    name: str | None
    status: MotorStatus
    alert: AlertWords | None  # Of the worst.
    age: str | None  # Of a last reading that is old.
    values: list[tuple[str, str, str]]  # Level, number, unit.


def plant_row(one: RankedMotor, now: float) -> PlantRow:
    standing, status, alerts = one
    alert = _in_words(alerts, now) if alerts and status.state != "out_of_service" else None
    channels = status.channels()
    newest = max(channels.values())[0] if channels else now
    age = words.span(now - newest) if now - newest > words.STALE_S else None
    limits, values = upper_limits(status.nameplate), []
    for name, unit in _CHANNELS.items() if status.facts.measured_at is not None else ():
        time, value = channels.get(name, (None, 0.0))
        # A sensor that has fallen silent while the others go on shows no value.
        if time is None or newest - time >= words.STALE_S or status.state == "offline":
            values.append(("", words.number(None), ""))
        else:
            level = sum(value >= limit for limit in limits.get(name, ()))
            values.append((_LEVELS[level], "▲" * bool(level) + words.number(value), unit))
    return PlantRow(standing, status.id, status.nameplate.name, status, alert, age, values)


def _in_words(alerts: list[StoredRow], now: float) -> AlertWords:
    worst, *others = alerts
    evidence = msgspec.json.decode(worst.evidence)
    notes = (
        f"Began {words.span(now - worst.started_at)} ago",
        words.pace(evidence, worst.seen_at - worst.started_at, short=True),
        worst.assignee and f"With {worst.assignee}",
        "Also: " + ", ".join(map(_title, others)) if others else None,
    )
    place = place_in_words(worst.point, worst.axis, worst.component, evidence.get("channel"))
    title, tag, note = FAULTS[worst.fault].title, words.label(worst.state), " · ".join(filter(None, notes))
    return AlertWords(title, words.label(place), worst.state, tag, evidence["summary"], note)


def _title(alert: StoredRow) -> str:
    return FAULTS[alert.fault].title + (f" ({spoken(alert.place)})" if alert.place else "")
