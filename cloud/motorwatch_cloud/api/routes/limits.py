from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from motorwatch_cloud.analysis import series_limits
from motorwatch_cloud.api.context import Context
from motorwatch_cloud.api.fields import AxisName, Id, PointName
from motorwatch_cloud.api.problems import UnconfirmedError
from motorwatch_cloud.plant import own_limits
from motorwatch_core.data import display
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_NAME_LENGTH
from motorwatch_core.plant.own_limits import Limit
from motorwatch_models.files.nameplate import typed_number

router = APIRouter(prefix="/limits")

MotorIds = Annotated[list[Id], Field(min_length=1)]
_LEVELS = "warning", "critical", "low_warning", "low_critical"


class LimitForMotors(Limit):
    """A level may also be text, such as `4,5`."""

    motors: MotorIds
    units: display.System = Field(
        "metric", description="With `imperial`, the levels are in in/s, °F and so on."
    )

    _read_numbers = field_validator(*_LEVELS, mode="before")(typed_number)


class Removal(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    motors: MotorIds
    channel: Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH), AfterValidator(str.lower)]
    point: PointName | None = None
    axis: AxisName | None = None


class LimitsChanged(BaseModel):
    changed: list[str] = Field(description="The motors whose limits are not what they were.")
    warnings: dict[str, str] = Field(description="By motor, if the limit matches none of its series.")


@router.post("/set")
def set_limit(given: LimitForMotors, services: Context, replace: bool = True) -> LimitsChanged:
    """Give all of the motors this limit, or none of them. It replaces one of its channel, point and axis.

    With `replace=false`, it asks before it replaces one that has other levels.
    """
    limit = Limit(**given.model_dump(exclude={"motors", "units"}, exclude_none=True))
    with services.database.read() as db:
        sent = series_limits.sent_fields(db, given.motors)
    by_unit = defaultdict(list)  # Motors may send one field in different units.
    for id in dict.fromkeys(given.motors):
        unit = series_limits.unit_on(limit.scope, sent.get(id, ())) if given.units == "imperial" else ""
        if unit is None:
            raise _unknown_unit(id, limit)
        by_unit[unit].append(id)
    changed = []
    with services.database.write() as db:
        having = [] if replace else own_limits.having(db, given.motors, limit.scope)
        for unit, ids in by_unit.items():
            changed += own_limits.put(db, ids, _from_imperial(limit, unit))
        if replaced := sorted(set(having) & set(changed)):
            raise UnconfirmedError(_replacing(replaced, limit), replace="true")
    warnings = {id: series_limits.warning_on(limit.scope, sent.get(id, ())) for id in given.motors}
    return LimitsChanged(changed=changed, warnings={id: text for id, text in warnings.items() if text})


@router.post("/remove")
def remove_limit(removal: Removal, services: Context) -> LimitsChanged:
    """Take from all of the motors their limit of exactly this channel, point and axis."""
    with services.database.write() as db:
        changed = own_limits.remove(db, removal.motors, (removal.channel, removal.point, removal.axis))
    return LimitsChanged(changed=changed, warnings={})


def _replacing(motor_ids: list[str], limit: Limit) -> str:
    who = f"{motor_ids[0]} has" if len(motor_ids) == 1 else f"{len(motor_ids)} of these motors have"
    return (
        f"{who} a limit for {own_limits.scope_in_words(limit.scope)} already. "
        "All of its levels will be lost, also those that you have left empty. Replace it?"
    )


def _unknown_unit(motor_id: str, limit: Limit) -> InputError:
    why = (
        f"The levels cannot be converted, since it is not known in which unit {motor_id} sends "
        f"{own_limits.scope_in_words(limit.scope)}. Wait until it has been sent, or"
    )
    how = "and give the levels in the sensor's own unit."
    return InputError(
        f"{why} leave out `units` {how}", field="channel", sentence=f"{why} choose “Show metric” {how}"
    )


def _from_imperial(limit: Limit, unit: str) -> Limit:
    fields = limit.model_dump(exclude_none=True)
    kept = {name: display.from_imperial(fields[name], unit) for name in _LEVELS if name in fields}
    try:
        return Limit(**fields | kept)
    except ValidationError as error:
        raise InputError(own_limits.first_problem(error)) from None
