"""Acts on many alerts at once. Each is done or left alone by itself, and the answer says which."""

from collections.abc import Callable
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from motorwatch_cloud.access.people import assignable
from motorwatch_cloud.alerts import alerts, handling
from motorwatch_cloud.alerts.versions import change_since
from motorwatch_cloud.api.context import Context, Operator
from motorwatch_cloud.api.fields import Label
from motorwatch_cloud.api.routes.alerts import Closing, Remark, Shelving
from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.store.database import ConflictError, NotFoundError
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_ALERTS_AT_ONCE

router = APIRouter(prefix="/alerts")


class SeenAlert(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    id: int = Field(ge=0, lt=2**31)
    seen: str | None = Field(None, description="Its `version`. If it has changed since, it is left alone.")


def _from_id(given: object) -> object:
    return {"id": given} if type(given) is int else given


class ManyAlerts(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    alerts: list[Annotated[SeenAlert, BeforeValidator(_from_id, json_schema_input_type=SeenAlert | int)]] = (
        Field(min_length=1, max_length=MAX_ALERTS_AT_ONCE)
    )


class ManyRemarks(ManyAlerts, Remark):
    pass


class ManyShelvings(ManyAlerts, Shelving):
    pass


class ManyClosings(ManyAlerts, Closing):
    pass


class ManyAssignments(ManyAlerts):
    """What is left out stays as it is; null takes it away."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    assignee: Label | None = Field(None, description="One of the people.")
    work_order: Label | None = None


class NotDone(BaseModel):
    id: int
    reason: str


class Outcomes(BaseModel):
    done: list[int] = []
    not_done: list[NotDone] = []


@router.post("/acknowledge")
def acknowledge_many(many: ManyRemarks, services: Context, caller: Operator) -> Outcomes:
    """A shelved alert is left alone."""

    def acknowledge(db: sa.Connection, id: int) -> None:
        if alerts.get(db, id).state == "shelved":
            raise ConflictError(f"Alert {id} is shelved, and stays so.")
        handling.acknowledge(db, id, Act(services.clock(), caller.name, many.comment))

    with services.database.write() as db:
        return _for_each(db, many, acknowledge)


@router.post("/shelve")
def shelve_many(many: ManyShelvings, services: Context, caller: Operator) -> Outcomes:
    """An alert of a motor that is out of service is left alone, so that it comes back with its motor."""
    act = Act(services.clock(), caller.name, many.why)
    until = many.end(act.time)

    def shelve(db: sa.Connection, id: int) -> None:
        alert = alerts.get(db, id)
        if alert.state == "shelved" and alert.shelved_until is None:
            raise ConflictError(f"Alert {id} stays shelved until its motor is back in service.")
        handling.shelve(db, id, until, act)

    with services.database.write() as db:
        return _for_each(db, many, shelve)


@router.post("/close")
def close_many(many: ManyClosings, services: Context, caller: Operator) -> Outcomes:
    act = Act(services.clock(), caller.name, many.comment)
    with services.database.write() as db:
        return _for_each(db, many, lambda db, id: handling.close(db, id, many.verdict, act, many.cause))


@router.patch("")
def assign_many(many: ManyAssignments, services: Context, caller: Operator) -> Outcomes:
    """Say who takes care of the alerts, or under which work order."""
    changes = many.model_dump(exclude={"alerts"}, exclude_unset=True)
    if not changes:
        raise InputError("body: give `assignee` or `work_order`")

    def assign(db: sa.Connection, id: int) -> None:
        for name, value in changes.items():
            handling.note(db, id, name, Act(services.clock(), caller.name, value), **{name: value})

    with services.database.write() as db:
        if many.assignee and many.assignee not in assignable(db):
            sentence = f"{many.assignee} is not among the people who work on alerts."
            raise InputError(f"assignee: {sentence}", field="assignee", sentence=sentence)
        return _for_each(db, many, assign)


def _for_each(db: sa.Connection, many: ManyAlerts, action: Callable[[sa.Connection, int], None]) -> Outcomes:
    """An action refuses before it writes, so one that is refused leaves nothing behind."""
    outcomes = Outcomes()
    for id in dict.fromkeys(one.id for one in many.alerts):
        try:
            alert = alerts.get(db, id, lock=True)
            for seen in (one.seen for one in many.alerts if one.id == id):
                if seen and (change := change_since(db, alert, seen)):
                    raise ConflictError(change)
            action(db, id)
        except (ConflictError, NotFoundError) as error:
            outcomes.not_done.append(NotDone(id=id, reason=str(error)))
        else:
            outcomes.done.append(id)
    return outcomes
