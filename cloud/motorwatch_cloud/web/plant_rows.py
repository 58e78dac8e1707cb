"""What a row of the plant's page shows. A template would be many times slower at working it out."""

from typing import NamedTuple

from motorwatch_cloud.api.routes.alerts import AlertView, alert_view
from motorwatch_cloud.api.routes.plant import Ranked, Standing
from motorwatch_cloud.availability.motor_status import Glance
from motorwatch_cloud.web import words
from motorwatch_core.data.quantities import unit_of
from motorwatch_core.faults import FAULTS
from motorwatch_models.detectors.limits import upper_limits

_CHANNELS = {name: unit_of(name) for name in ("vibration", "temperature", "current", "speed")}
_LEVELS = ("", "warning", "critical")


class PlantRow(NamedTuple):
    standing: Standing
    id: str
    name: str | None
    glance: Glance
    alert: AlertView | None  # The worst.
    note: str
    age: str | None  # Of a last reading that is old.
    values: list[tuple[str, str, str]]  # Level, number, unit.


def plant_row(one: Ranked, now: float) -> PlantRow:
    standing, glance, alerts = one
    alert, note = None, ""
    if alerts and glance.state != "out_of_service":
        alert = alert_view(alerts[0])
        notes = (
            f"Began {words.span(now - alert.started_at)} ago",
            words.pace(alert, short=True),
            alert.assignee and f"With {alert.assignee}",
            "Also: " + ", ".join(FAULTS[other.fault].title for other in alerts[1:]) if alerts[1:] else None,
        )
        note = " · ".join(filter(None, notes))
    channels = glance.channels()
    newest = max(channels.values())[0] if channels else now
    age = words.span(now - newest) if now - newest > words.STALE_S else None
    limits, values = upper_limits(glance.motor), []
    for name, unit in _CHANNELS.items() if glance.time is not None else ():
        time, value = channels.get(name, (None, 0.0))
        # A sensor that has fallen silent while the others go on shows no value.
        if time is None or newest - time >= words.STALE_S or glance.state == "offline":
            values.append(("", words.number(None), ""))
        else:
            level = sum(value >= limit for limit in limits.get(name, ()))
            values.append((_LEVELS[level], "▲" * bool(level) + words.number(value), unit))
    return PlantRow(standing, glance.motor.id, glance.motor.name, glance, alert, note, age, values)
