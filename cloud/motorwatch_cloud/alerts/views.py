"""Alerts and their events as the API, the pages and the webhooks show them."""

import re
from dataclasses import asdict, replace
from typing import Any

import msgspec
from pydantic import BaseModel, Field, field_serializer

from motorwatch_cloud.alerts.alerts import OPEN, AlertState, SubjectKind, Verdict, alerts
from motorwatch_cloud.alerts.versions import version_of
from motorwatch_cloud.iso_time import Time
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.data.times import iso
from motorwatch_core.faults import Fault, FaultKind, Severity
from motorwatch_core.finding import Evidence, Trend
from motorwatch_models.findings import wording

_COLUMNS = [str(column.name) for column in alerts.c]
_OF_THE_EVIDENCE = (
    *("summary", "candidates", "stage", "trend", "act_by"),
    *("remaining_life_least_days", "remaining_life_most_days"),
)
_HAS_DATE = re.compile(r'"act_by":\s*\d')
_BLANK_EVIDENCE, _BLANK_TREND = asdict(Evidence("")), asdict(Trend("steady", 0))
_INTERNAL = (
    *("measured_at_close", "place", "episode", "goes_on", "details", "covered"),
    *("news_at", "act_by", "search_text"),
)
_TIMES = ("started_at", "raised_at", "seen_at", "ended_at", "shelved_until", "closed_at")
# These keep the names of a node's faults, and are by subject, fault and place.
_BEYOND_A_NODE = {
    ("outage", "node_offline", ""): FaultKind(
        "Nodes offline together",
        "Check what these nodes share: the access point, the network or the power. "
        "Their motors are not being watched.",
    ),
    ("outage", "sensor_fault", ""): FaultKind(
        "Nodes not measuring",
        "Check what these nodes share: the gateway, the bus or the firmware. "
        "Their motors are not fully watched.",
    ),
    ("site", "node_offline", ""): FaultKind(
        "Site offline",
        "Check the edge's power, its link to the cloud and its log. "
        "No alert can come from its motors meanwhile.",
    ),
    ("site", "node_offline", "other_site"): FaultKind(
        "Motor ids used at two sites",
        "Look at these motors on the spot. Give them and their nodes ids that no other site uses, "
        "or if they have moved, give them to this site.",
    ),
    ("input", "node_offline", ""): FaultKind(
        "Broker unreachable",
        "Check that the broker runs and accepts Motorwatch's login. None of its motors is being watched.",
    ),
    ("input", "node_offline", "users_input"): FaultKind(
        "Input lost",
        "Check the device or broker, its network and the input's settings under Setup. "
        "The motors that are heard through it are not being watched.",
    ),
    ("server", "node_offline", ""): FaultKind(
        "Motorwatch could not store",
        "Check the database, its disk and the log. "
        "Nothing was acknowledged meanwhile, so nodes and brokers send what they kept.",
    ),
}


class AlertView(BaseModel):
    id: int
    motor: str | None = Field(description="Null if the subject is on no one motor, as a site is.")
    fault: Fault
    title: str = Field(description="That of its fault, or a class of your own model.")
    severity: Severity
    state: AlertState
    confidence: float | None
    evidence: dict[str, Any] = Field(
        description="A `summary`, `figures` with values against limits, and the `model` that judged, "
        "with its version; `rules` where no network did."
    )
    advice: str
    started_at: Time = Field(description="The first evidence.")
    raised_at: Time = Field(description="The measurement that confirmed it.")
    seen_at: Time = Field(description="The measurement that `evidence` is from.")
    ended_at: Time | None
    shelved_until: Time | None
    closed_at: Time | None
    verdict: Verdict | None
    comment: str | None
    assignee: str | None
    work_order: str | None
    point: str | None = Field(description="Where it was measured best.")
    axis: str | None = Field(description="The axis or phase that shows it best.")
    component: str | None = Field(description="The part at fault, such as `drive_end_bearing`.")
    subject_kind: SubjectKind
    subject: str = Field(description="The id of the motor, node or other subject that it is about.")
    cause: str | None = Field(description="What it really was: a fault's name, or a person's own words.")
    version: str = Field(description="Give it as `seen`, to act only if the alert has not changed meanwhile.")

    @field_serializer("evidence", when_used="json")
    def _with_iso_date(self, evidence: dict[str, Any]) -> dict[str, Any]:
        return wording.with_iso_date(evidence)

    @property
    def place_in_words(self) -> str:
        return wording.place_in_words(self.point, self.axis, self.component, self.evidence.get("channel"))

    @property
    def outlook(self) -> dict[str, str]:
        """No time is left to tell of a fault that is over, or that has had its verdict."""
        trend = msgspec.convert(self.evidence.get("trend"), Trend | None)
        if trend and self.state not in OPEN:
            trend = replace(trend, act_by=None, remaining_life_days=None)
        return wording.outlook(self.evidence.get("candidates", ()), trend)


CSV_COLUMNS = (*(name for name in AlertView.model_fields if name != "version"), *_OF_THE_EVIDENCE)


class EventView(BaseModel):
    time: Time
    kind: str
    actor: str | None
    comment: str | None
    shelved_until: Time | None = Field(description="Of a shelving.")
    verdict: Verdict | None = Field(description="Of a closing.")


class StreamEvent(EventView):
    id: int
    motor_name: str  # Or the subject's id, if that is on no one motor.
    alert: AlertView  # As it is now.


def kind_of(subject_kind: str, fault: Fault, place: str, evidence: str) -> FaultKind:
    """Return an alert's title and advice. Only an anomaly can be a class of the user's own."""
    own_class = msgspec.json.decode(evidence).get("title") if fault == "anomaly" else None
    return _BEYOND_A_NODE.get((subject_kind, fault, place)) or wording.kind_of(fault, own_class)


def title_of(row: StoredRow) -> str:
    return kind_of(row.subject_kind, row.fault, row.place, row.evidence).title


def alert_view(row: StoredRow) -> AlertView:
    kind = kind_of(row.subject_kind, row.fault, row.place, row.evidence)
    fields = row._asdict() | {"evidence": _evidence(row.evidence), "motor": row.motor or None}
    return AlertView(**fields, title=kind.title, advice=kind.advice, version=version_of(row))


def alert_fields(row: StoredRow) -> dict[str, Any]:
    """Return the same as JSON, which is faster for long lists."""
    fields = dict(zip(_COLUMNS, row, strict=True))
    kind = kind_of(fields["subject_kind"], fields["fault"], fields["place"], fields["evidence"])
    for name in _INTERNAL:
        del fields[name]
    fields["motor"] = fields["motor"] or None
    for name in _TIMES:
        if fields[name] is not None:
            fields[name] = iso(fields[name])
    fields.update(title=kind.title, advice=kind.advice, evidence=_evidence_fields(fields["evidence"]))
    fields["version"] = version_of(row)
    return fields


def alert_cells(row: StoredRow) -> dict[str, Any]:
    """Return an alert's fields, and its evidence also in the columns of `CSV_COLUMNS`, to sort a sheet by."""
    evidence = wording.with_iso_date(_evidence(row.evidence))
    trend = evidence.get("trend") or {}
    said = evidence["summary"], " or ".join(evidence.get("candidates", ()))
    course = trend.get("stage"), trend.get("direction"), trend.get("act_by")
    cells = *said, *course, *(trend.get("remaining_life_days") or (None, None))
    return alert_fields(row) | dict(zip(_OF_THE_EVIDENCE, cells, strict=True))


def _evidence(stored: str) -> dict[str, Any]:
    """Return every field, also of evidence that was stored before some of them were known."""
    fields = _BLANK_EVIDENCE | msgspec.json.decode(stored, type=dict[str, Any])
    return fields | {"trend": fields["trend"] and _BLANK_TREND | fields["trend"]}


def _evidence_fields(stored: str) -> dict[str, Any] | msgspec.Raw:
    """Most evidence has every field and no date to act by, and is passed on unread."""
    if '"candidates":' in stored and not _HAS_DATE.search(stored):
        return msgspec.Raw(stored)
    return wording.with_iso_date(_evidence(stored))
