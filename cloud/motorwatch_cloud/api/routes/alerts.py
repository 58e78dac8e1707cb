import math
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
import sqlalchemy as sa
from fastapi import APIRouter, Path, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from motorwatch_cloud.alerts import alerts, handling
from motorwatch_cloud.alerts.alerts import Act, AlertState, Verdict, events
from motorwatch_cloud.api.context import Context, Operator
from motorwatch_cloud.api.fields import Comment, From, Id, Label, Time, To, epoch
from motorwatch_cloud.api.listing import Listing, Page, Row, Rows
from motorwatch_core.data.times import HOUR_S, iso
from motorwatch_core.errors import InputError
from motorwatch_core.faults import FAULTS, Fault, Severity

router = APIRouter(prefix="/alerts")

AlertId = Annotated[int, Path(ge=0, lt=2**31)]
SHIFT_H = 8
LONGEST_SHELF_H = 366 * 24  # Shelving always expires; a year reaches the next annual stop.
_COLUMNS = [str(column.name) for column in alerts.alerts.c]
_TIMES = ("started_at", "raised_at", "seen_at", "ended_at", "shelved_until", "closed_at")


class AlertView(BaseModel):
    id: int
    motor: str
    fault: Fault
    title: str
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


class EventView(BaseModel):
    time: Time
    kind: str
    actor: str | None
    comment: str | None


class Remark(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    comment: Comment | None = None


class Shelving(Remark):
    reason: Comment | None = None
    hours: float = Field(SHIFT_H, gt=0, le=LONGEST_SHELF_H)
    until: datetime | None = Field(None, description="Used in place of `hours`.")


class Closing(Remark):
    verdict: Verdict


class Note(Remark):
    comment: Comment = Field(min_length=1)


class Assignment(BaseModel):
    """What is left out stays as it is; null takes it away."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    assignee: Label | None = None
    work_order: Label | None = None


@router.get("", response_model=Page[AlertView])
def list_alerts(
    listing: Listing,
    motor: Id | None = None,
    state: Annotated[
        Literal[AlertState, "open"] | None, Query(description="`open` is active, acknowledged or shelved.")
    ] = None,
    fault: Fault | None = None,
    severity: Severity | None = None,
    start: From = None,
    to: To = None,
) -> Response:
    """The newest first. `from` and `to` go by `raised_at`, and with either of them so does the order."""
    column = alerts.alerts.c
    return listing.answer(
        matching(state, start, to, motor=motor, fault=fault, severity=severity),
        [column.raised_at, column.id] if start or to else [column.id],
        alert_fields,
        lambda: AlertView.model_fields,
        descending=True,
    )


@router.get("/{id}")
def get_alert(id: AlertId, parts: Context) -> AlertView:
    with parts.database.read() as db:
        return alert_view(alerts.get(db, id))


@router.get("/{id}/events", response_model=Page[EventView])
def list_events(id: AlertId, parts: Context, listing: Listing) -> Response:
    """What happened to the alert and who did it, oldest first."""
    get_alert(id, parts)
    return listing.answer(
        events.select().filter_by(alert=id),
        [events.c.id],
        lambda row: EventView(**row._asdict()).model_dump(),
        lambda: EventView.model_fields,
    )


@router.post("/{id}/acknowledge")
def acknowledge(id: AlertId, parts: Context, caller: Operator, remark: Remark | None = None) -> AlertView:
    with parts.database.write() as db:
        handling.acknowledge(db, id, Act(parts.clock(), caller.name, remark.comment if remark else None))
    return get_alert(id, parts)


@router.post("/{id}/shelve")
def shelve(id: AlertId, parts: Context, caller: Operator, shelving: Shelving | None = None) -> AlertView:
    """Put the alert aside. It is active again when the time is up, or when its severity rises."""
    shelving, now = shelving or Shelving(), parts.clock()
    until = epoch(shelving.until) if shelving.until else now + shelving.hours * HOUR_S
    if not now < until <= now + LONGEST_SHELF_H * HOUR_S:
        raise InputError("until: give a time within the coming year")
    with parts.database.write() as db:
        handling.shelve(db, id, until, Act(now, caller.name, shelving.reason or shelving.comment))
    return get_alert(id, parts)


@router.post("/{id}/close")
def close(id: AlertId, closing: Closing, parts: Context, caller: Operator) -> AlertView:
    with parts.database.write() as db:
        handling.close(db, id, closing.verdict, Act(parts.clock(), caller.name, closing.comment))
    return get_alert(id, parts)


@router.post("/{id}/comments")
def comment(id: AlertId, note: Note, parts: Context, caller: Operator) -> AlertView:
    with parts.database.write() as db:
        handling.note(db, id, "commented", Act(parts.clock(), caller.name, note.comment))
    return get_alert(id, parts)


@router.patch("/{id}")
def assign(id: AlertId, assignment: Assignment, parts: Context, caller: Operator) -> AlertView:
    """Say who takes care of the alert, or under which work order."""
    with parts.database.write() as db:
        for name, value in assignment.model_dump(exclude_unset=True).items():
            handling.note(db, id, name, Act(parts.clock(), caller.name, value), **{name: value})
    return get_alert(id, parts)


def matching(
    state: str | None = None,
    start: datetime | None = None,
    to: datetime | None = None,
    *,
    motor: str | None = None,
    fault: str | None = None,
    severity: str | None = None,
) -> Rows:
    """Only the narrowest filter may use its index. SQLite would take any of them."""
    column, is_open = alerts.alerts.c, state in ("open", *alerts.OPEN)
    span = epoch(start) if start else -math.inf, epoch(to) if to else math.inf
    narrowest_first: list[tuple[object, sa.ColumnElement[Any], Callable[[Any], Any]]] = [
        (motor, column.motor, lambda own: own == motor),
        (is_open, column.state, lambda own: own.in_(alerts.OPEN) if state == "open" else own == state),
        (fault, column.fault, lambda own: own == fault),
        (start or to, column.raised_at, lambda own: own.between(*span)),
        (state and not is_open, column.state, lambda own: own == state),
        (severity, column.severity, lambda own: own == severity),
    ]
    given = [(own, test) for value, own, test in narrowest_first if value]
    tests = (test(sa.func.coalesce(own, own) if rank else own) for rank, (own, test) in enumerate(given))
    return alerts.alerts.select().where(*tests)


def find_alerts(parts: Context, query: Rows) -> list[AlertView]:
    """The newest first."""
    with parts.database.read() as db:
        return [alert_view(row) for row in db.execute(query.order_by(alerts.alerts.c.id.desc()))]


def alert_view(row: Row) -> AlertView:
    kind = FAULTS[row.fault]
    fields = row._asdict() | {"evidence": msgspec.json.decode(row.evidence)}
    return AlertView(**fields, title=kind.title, advice=kind.advice)


def alert_fields(row: Row) -> dict[str, Any]:
    """The same as JSON, for long lists."""
    fields = dict(zip(_COLUMNS, row, strict=True))
    del fields["measured_at_close"]
    for name in _TIMES:
        if fields[name] is not None:
            fields[name] = iso(fields[name])
    kind = FAULTS[fields["fault"]]
    fields.update(title=kind.title, advice=kind.advice, evidence=msgspec.Raw(fields["evidence"]))
    return fields
