"""What a row of a list of alerts shows. A template would be many times slower at working it out."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from motorwatch_cloud.alerts.alerts import OPEN
from motorwatch_cloud.alerts.comments import as_shown
from motorwatch_cloud.alerts.urgency import DUE_WITHIN_S
from motorwatch_cloud.alerts.versions import version_of
from motorwatch_cloud.alerts.views import title_of
from motorwatch_cloud.plant.directory import Entry
from motorwatch_cloud.store.database import StoredRow
from motorwatch_cloud.web import words
from motorwatch_core.data import display
from motorwatch_core.data.times import HOUR_S
from motorwatch_models.findings.wording import place_in_words


class AlertRow(NamedTuple):
    id: int
    version: str
    severity: str
    state: str
    tag: str
    name: str
    where: str  # This has the motor's id and area.
    title: str
    place: str
    text: str
    pressing: list[str]  # These are the reasons why it stands higher than others of its severity.
    notes: list[str]
    times: list[tuple[str, float]]


def alert_row(alert: StoredRow, motors: Mapping[str, Entry], now: float) -> AlertRow:
    own = alert._asdict()  # Reading a row by its names takes longer.
    motor, evidence = motors.get(own["motor"], Entry()), msgspec.json.decode(own["evidence"])
    is_open = own["state"] in OPEN
    pressing, notes = due_in_words(own["act_by"] if is_open else None, now)
    if is_open and not own["motor"]:
        pressing.append("May concern any area")
    elif is_open and motor.criticality != "normal":
        (pressing if motor.criticality == "high" else notes).append(criticality_in_words(motor))
    if own["state"] == "shelved" and own["shelved_until"] is None:
        notes.append("Its motor is out of service")
    notes += [own["assignee"] and f"With {own['assignee']}", own["work_order"]]
    times = {
        "Raised": own["raised_at"],
        "Latest news": own["news_at"] if own["news_at"] > own["raised_at"] + HOUR_S else None,
        "Until": own["shelved_until"],
    }
    return AlertRow(
        own["id"],
        version_of(alert),
        own["severity"],
        own["state"],
        words.label(own["verdict"] or own["state"]),
        motor.name or own["motor"] or words.subject(own["subject_kind"], own["subject"]),
        " · ".join(filter(None, (motor.name and own["motor"], motor.area))),
        title_of(alert),
        words.label(place_in_words(own["point"], own["axis"], own["component"], evidence.get("channel"))),
        as_shown(own["comment"]) if own["comment"] else display.text(evidence["summary"]),
        pressing,
        list(filter(None, notes)),
        [(word, time) for word, time in times.items() if time is not None],
    )


def due_in_words(act_by: float | None, now: float) -> tuple[list[str], list[str]]:
    """The date is in the first list if it lifts its alert in the order, and otherwise in the second."""
    if act_by is None:
        return [], []
    date = f"Act by {words.iso(act_by)[:10]}"
    within = next((span for span, span_s in DUE_WITHIN_S.items() if act_by <= now + span_s), None)
    if not within:
        return [], [date]
    return [f"{date}, {'overdue' if act_by < now else f'within {within}'}"], []


def criticality_in_words(motor: Entry) -> str:
    return "" if motor.criticality == "normal" else f"{words.label(motor.criticality)} criticality"
