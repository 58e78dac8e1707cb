from datetime import datetime
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Path, Query, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from motorwatch_cloud.alerts import alerts, handling
from motorwatch_cloud.alerts.alerts import OPEN, Verdict, events
from motorwatch_cloud.alerts.causes import cause_of
from motorwatch_cloud.alerts.versions import change_since, version_of
from motorwatch_cloud.alerts.views import (
    AlertView,
    EventView,
    alert_view,
)
from motorwatch_cloud.api.context import Context, Operator
from motorwatch_cloud.api.fields import Comment, Label, epoch
from motorwatch_cloud.api.listing import Listing, Page
from motorwatch_cloud.api.problems import UnconfirmedError
from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.plant.own_limits import first_problem
from motorwatch_cloud.store.database import ConflictError
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.errors import InputError

router = APIRouter(prefix="/alerts")

AlertId = Annotated[int, Path(ge=0, lt=2**31)]
Cause = Annotated[
    Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")] | None,
    AfterValidator(cause_of),
    Field(description="What a confirmed alert really was: a fault's name or title, or your own words."),
]
Seen = Annotated[
    str | None,
    Query(description="The alert's `version` as you read it. If it has changed since, the answer is 409."),
]
SHIFT_H = 8
LONGEST_SHELF_H = 366 * 24  # Shelving always expires; a year reaches the next annual stop.


class Remark(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    comment: Comment | None = None


class Shelving(Remark):
    reason: Comment | None = None
    hours: float = Field(SHIFT_H, gt=0, le=LONGEST_SHELF_H)
    until: datetime | None = Field(None, description="Used in place of `hours`.")

    def end(self, now: float) -> float:
        until = epoch(self.until) if self.until else now + self.hours * HOUR_S
        if not now < until <= now + LONGEST_SHELF_H * HOUR_S:
            raise InputError("until: give a time within the coming year")
        return until

    @property
    def why(self) -> str | None:
        return "\n".join(filter(None, (self.reason, self.comment))) or None


class Closing(Remark):
    verdict: Verdict
    cause: Cause = None


class Note(Remark):
    comment: Comment = Field(min_length=1)


class Assignment(BaseModel):
    """What is left out stays as it is; null takes it away."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    assignee: Label | None = None
    work_order: Label | None = None
    cause: Cause = None


@router.get("/{id}")
def get_alert(id: AlertId, services: Context) -> AlertView:
    with services.database.read() as db:
        return alert_view(alerts.get(db, id))


@router.get("/{id}/events", response_model=Page[EventView])
def list_events(id: AlertId, services: Context, listing: Listing) -> Response:
    """What happened to the alert and who did it, oldest first."""
    get_alert(id, services)
    return listing.answer(
        events.select().filter_by(alert=id),
        [events.c.id],
        lambda row: EventView(**row._asdict()).model_dump(),
        lambda: EventView.model_fields,
    )


@router.post("/{id}/acknowledge")
def acknowledge(
    id: AlertId, services: Context, caller: Operator, remark: Remark | None = None, seen: Seen = None
) -> AlertView:
    """A shelved alert is taken off the shelf by this."""
    with services.database.write() as db:
        is_shelved = alerts.get(db, id).state == "shelved"
        _ask_if_changed(db, id, seen, "Unshelve and acknowledge it" if is_shelved else "Acknowledge it", OPEN)
        handling.acknowledge(db, id, Act(services.clock(), caller.name, remark.comment if remark else None))
    return get_alert(id, services)


@router.post("/{id}/shelve")
def shelve(
    id: AlertId, services: Context, caller: Operator, shelving: Shelving | None = None, seen: Seen = None
) -> AlertView:
    """Put the alert aside. It is active again when the time is up, or when its severity rises."""
    shelving, now = shelving or Shelving(), services.clock()
    until = shelving.end(now)
    with services.database.write() as db:
        _ask_if_changed(db, id, seen, "Shelve it", OPEN)
        handling.shelve(db, id, until, Act(now, caller.name, shelving.why))
    return get_alert(id, services)


@router.post("/{id}/close")
def close(id: AlertId, closing: Closing, services: Context, caller: Operator, seen: Seen = None) -> AlertView:
    act = Act(services.clock(), caller.name, closing.comment)
    with services.database.write() as db:
        _ask_if_changed(db, id, seen, "Close it", (*OPEN, "cleared"))
        handling.close(db, id, closing.verdict, act, closing.cause)
    return get_alert(id, services)


@router.post("/{id}/normal")
def accept_as_normal(
    id: AlertId, services: Context, caller: Operator, remark: Remark | None = None, seen: Seen = None
) -> AlertView:
    """This level is normal here: close the alert and set limits beyond it, which `comment` then names."""
    act = Act(services.clock(), caller.name, remark.comment if remark else None)
    try:
        with services.database.write() as db:
            _ask_if_changed(db, id, seen, "Take its level as normal", OPEN)
            handling.accept_as_normal(db, id, act)
    except ValidationError as error:
        raise ConflictError(
            f"The wider limit does not fit the motor's own: {first_problem(error)}. Change them yourself."
        ) from None
    return get_alert(id, services)


@router.post("/{id}/comments")
def comment(id: AlertId, note: Note, services: Context, caller: Operator) -> AlertView:
    with services.database.write() as db:
        handling.note(db, id, "commented", Act(services.clock(), caller.name, note.comment))
    return get_alert(id, services)


@router.patch("/{id}")
def assign(id: AlertId, assignment: Assignment, services: Context, caller: Operator) -> AlertView:
    """Say who takes care of the alert, under which work order, or what its real cause was."""
    with services.database.write() as db:
        for name, value in assignment.model_dump(exclude_unset=True).items():
            act = Act(services.clock(), caller.name, value)
            if name == "cause":
                handling.name_cause(db, id, value, act)
            else:
                handling.note(db, id, name, act, **{name: value})
    return get_alert(id, services)


def _ask_if_changed(
    db: sa.Connection, id: int, seen: str | None, action: str, states: tuple[str, ...]
) -> None:
    """`states` allow the action. In any other there is nothing to ask, and the action itself refuses."""
    alert = alerts.get(db, id, lock=True)
    if seen and alert.state in states and (change := change_since(db, alert, seen)):
        raise UnconfirmedError(f"{change} {action} all the same?", seen=version_of(alert))
