"""Changes some of a motor's own limits, and keeps the others."""

from collections.abc import Callable, Iterable, Sequence

import sqlalchemy as sa
from pydantic import ValidationError

from motorwatch_cloud.plant import motors, nameplates
from motorwatch_cloud.store.database import ConflictError, NotFoundError
from motorwatch_core.data.quantities import ELECTRICAL, QUANTITIES, unit_of
from motorwatch_core.limits import MAX_OWN_LIMITS
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.indicators import INDICATORS
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.own_limits import Limit
from motorwatch_core.plant.points import AXES, PHASES, spoken

Scope = tuple[str, str | None, str | None]  # See `Limit.scope`.

_NAMED = 5  # So many unknown motors are named in an error.
# A limit spells its axis as a vibration's, so the phases `a` and `v` are `axial` and `vertical` in it.
_PHASE_LETTERS = {axis: letter for letter, axis in AXES.items() if letter in PHASES}


def put(db: sa.Connection, motor_ids: Sequence[str], limit: Limit) -> list[str]:
    """Give each motor the limit in the place of any of its scope. Return the motors that it changed."""
    return _change(
        db, motor_ids, lambda old: ({one.scope: one for one in old} | {limit.scope: limit}).values()
    )


def remove(db: sa.Connection, motor_ids: Sequence[str], scope: Scope) -> list[str]:
    """Return the motors that had a limit of that scope."""
    return _change(db, motor_ids, lambda old: (one for one in old if one.scope != scope))


def having(db: sa.Connection, motor_ids: Sequence[str], scope: Scope) -> list[str]:
    """Return those of the motors that have a limit of that scope."""
    stored = motors.stored_nameplates(db, motor_ids)
    return [
        id for id, own in stored.items() if any(one.scope == scope for one in nameplates.parse(own).limits)
    ]


def first_problem(error: ValidationError) -> str:
    """Say why a limit, or a motor's list of them, is not valid."""
    entry = error.errors()[0]
    if entry["type"] == "too_long":
        return f"a motor has at most {MAX_OWN_LIMITS} limits"
    return entry["msg"].removeprefix("Value error, ")


def unit_of_limit(name: str) -> str:
    """Return the unit of a limit's levels, as far as the name of its channel or field says."""
    if name in INDICATORS or name in QUANTITIES:
        return INDICATORS.get(name) or unit_of(name)
    meaning = meaning_of(name)
    return meaning.unit if meaning.quantity else ""


def scope_in_words(scope: Scope) -> str:
    """Return such words as `vibration on axis x at the drive end`."""
    channel, point, axis = scope
    if axis and channel in (*ELECTRICAL, "winding_temperature"):
        channel += f" on phase {_PHASE_LETTERS.get(axis, axis).upper()}"
    elif axis:
        channel += f" on axis {axis}"
    return channel + (f" at the {spoken(point)}" if point else "")


def _change(
    db: sa.Connection, motor_ids: Sequence[str], edit: Callable[[list[Limit]], Iterable[Limit]]
) -> list[str]:
    stored, changes = motors.stored_nameplates(db, motor_ids), {}
    if unknown := [id for id in motor_ids if id not in stored]:
        named = ", ".join(map(repr, unknown[:_NAMED])) + ", …" * (len(unknown) > _NAMED)
        raise NotFoundError(f"Nothing was changed: there is no motor {named}.")
    for id in motor_ids:
        old = nameplates.parse(stored[id]).limits
        try:
            if (new := list(edit(old))) != old:
                changes[id] = Nameplate(limits=new)
        except ValidationError as error:
            raise ConflictError(f"Nothing was changed: for {id!r}, {first_problem(error)}.") from None
    if changes:
        motors.patch(db, changes)
    return list(changes)
