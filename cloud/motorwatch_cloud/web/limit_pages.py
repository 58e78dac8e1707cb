"""The pages on which limits are set, for one motor and for many."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response
from pydantic import ValidationError

from motorwatch_cloud.analysis import series_limits
from motorwatch_cloud.analysis.series_limits import SentFields, SeriesLimits
from motorwatch_cloud.api.fields import AxisName, Id, PointName, Search
from motorwatch_cloud.plant import directory, nameplates
from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.plant.own_limits import first_problem
from motorwatch_cloud.series import meanings
from motorwatch_cloud.series.meanings import Series
from motorwatch_cloud.web import words
from motorwatch_cloud.web.motor_head import head_of
from motorwatch_cloud.web.rendering import PageRoute, Visit
from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_NAME_LENGTH
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.own_limits import Limit
from motorwatch_models.detectors.limits_in_force import holds_for

router = APIRouter(route_class=PageRoute)

Channel = Annotated[str | None, Query(max_length=MAX_NAME_LENGTH)]
_MOST_MOTORS = 1_000  # Of a list to choose from. Their longest ids still fit one request.


class _Editor(NamedTuple):
    """This is what the form of one scope shows."""

    limit: Limit  # Only its scope counts unless it `is_set`.
    is_set: bool
    unit: str | None
    otherwise: list[str]  # These say what holds for its series without it.


@router.get("/motors/{id}/limits")
def of_motor(
    id: Id,
    visit: Visit,
    channel: Channel = None,
    point: PointName | None = None,
    axis: AxisName | None = None,
) -> Response:
    head = head_of(visit.services, id)
    with visit.services.database.read() as db:
        series, sent = meanings.series_of(db, id), series_limits.sent_fields(db, [id]).get(id, ())
    motor = head["motor"]
    editor = _editor(motor, series, sent, channel, point, axis) if channel else None
    channels = {one.meaning.channel: one.meaning.channel_unit for one in series}
    points = [one.point for one in series]
    return visit.page(
        "motor_limits",
        **head,
        editor=editor,
        own=_own(motor, sent),
        defaults=_defaults(motor),
        channels=channels,
        points=points,
    )


@router.get("/setup/limits")
def of_many(visit: Visit, q: Search = "") -> Response:
    with visit.services.database.read() as db:
        wanted = directory.with_parts(db, q)
        listed = sa.select(motors.c.id, motors.c.nameplate).where(~motors.c.retired).order_by(motors.c.id)
        found = [(id, nameplates.parse(stored)) for id, stored in db.execute(listed).all() if id in wanted]
        sent = series_limits.sent_fields(db, [id for id, one in found[:_MOST_MOTORS] if one.limits])
    rows = [(id, one.name, _own(one, sent.get(id, ()))) for id, one in found[:_MOST_MOTORS]]
    channels = {name: quantity.unit for name, quantity in QUANTITIES.items()}
    return visit.page("limits", rows=rows, more=len(found) - len(rows), q=q, channels=channels)


def _editor(
    motor: Nameplate,
    series: Sequence[Series],
    sent: SentFields,
    channel: str,
    point: str | None,
    axis: str | None,
) -> _Editor:
    try:
        blank = Limit(channel=channel, point=point, axis=axis, warning=0)
    except ValidationError as error:
        raise InputError(f"channel: {first_problem(error)}") from None
    own = next((limit for limit in motor.limits if limit.scope == blank.scope), None)
    others = SeriesLimits(
        motor.model_copy(update={"limits": [one for one in motor.limits if one is not own]})
    )
    covered = [(one.point, one.field, one.meaning) for one in _covered(blank, series)]
    if not covered and blank.channel in QUANTITIES:
        covered = [(point or "", blank.channel, series_limits.plain_meaning(blank.channel, axis))]
    otherwise = (words.levels(others.of(*one), one[2].channel_unit) for one in covered)
    return _Editor(
        own or blank,
        bool(own),
        series_limits.unit_on(blank.scope, sent),
        list(dict.fromkeys(filter(None, otherwise))),
    )


def _covered(limit: Limit, series: Sequence[Series]) -> list[Series]:
    return [one for one in series if holds_for(limit, one.point, one.field, one.meaning)]


def _own(motor: Nameplate, sent: SentFields) -> list[tuple[Limit, str | None, str | None]]:
    """Return each of a motor's limits with its unit, and a warning if it watches nothing."""
    return [
        (one, series_limits.unit_on(one.scope, sent), series_limits.warning_on(one.scope, sent))
        for one in motor.limits
    ]


def _defaults(motor: Nameplate) -> dict[str, str]:
    defaults = series_limits.defaults_of(motor)
    return {name: words.levels(levels, QUANTITIES[name].unit) for name, levels in defaults.items()}
