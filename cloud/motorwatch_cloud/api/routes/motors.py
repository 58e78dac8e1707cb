from typing import Any, Literal

import msgspec
import sqlalchemy as sa
from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field, field_validator

from motorwatch_cloud.api.context import Context, Operator
from motorwatch_cloud.api.fields import Comment, Id, Time, iso
from motorwatch_cloud.api.listing import Listing, Page, Row
from motorwatch_cloud.store import alerts, motors
from motorwatch_cloud.store.database import ConflictError
from motorwatch_cloud.store.measurements import latest, newest_time
from motorwatch_cloud.store.models import assignments
from motorwatch_cloud.store.nodes import nodes
from motorwatch_core.finding import State
from motorwatch_core.motor import Motor, Nameplate
from motorwatch_models.files.bearing import parse_bearing

router = APIRouter(prefix="/motors")

_TABLE = motors.motors
_OWN_NODES = sa.select(nodes.c.id).where(nodes.c.motor == _TABLE.c.id, nodes.c.last_seen.is_not(None))
_OFFLINE = _OWN_NODES.exists() & ~_OWN_NODES.where(nodes.c.offline_since.is_(None)).exists()
_MOTORS = sa.select(_TABLE, latest.c.time, latest.c.channels, _OFFLINE.label("offline")).outerjoin(
    latest, latest.c.motor == _TABLE.c.id
)
_UNJUDGED = '{"state": "learning", "reason": "Waiting for measurements.", "learned": 0, "normal": {}}'


class MotorView(Motor):
    state: State | Literal["offline", "out_of_service"]
    reason: str
    learned: float | None = Field(description="Progress of the baseline, 0 to 1.")
    normal: dict[str, list[float | None]] = Field(description="The baseline's range, by channel.")
    latest: dict[str, float | str] | None = Field(description="Each channel's newest value, and `time`.")
    latest_times: dict[str, Time] = Field(description="When each value in `latest` was measured.")
    warnings: list[str]


class TypedNameplate(Nameplate):
    """A bearing's orders may also be text, as in `bpfo=3.585,bpfi=5.415,bsf=2.357,ftf=0.398`."""

    @field_validator("bearings", mode="before")
    @classmethod
    def _read_orders(cls, bearings: object) -> object:
        if not isinstance(bearings, dict):
            return bearings
        return {
            end: parse_bearing(given) if isinstance(given, str) and "bpf" in given.lower() else given
            for end, given in bearings.items()
        }


class Service(BaseModel):
    model_config = ConfigDict(extra="forbid")

    in_service: bool
    reason: Comment | None = None


@router.get("", response_model=Page[MotorView])
def list_motors(listing: Listing) -> Response:
    columns = ["id", *(name for name in MotorView.model_fields if name != "id")]
    return listing.answer(
        _MOTORS, [_TABLE.c.id], lambda row: _view(row).model_dump(mode="json"), lambda: columns
    )


@router.get("/{id}")
def get_motor(id: Id, parts: Context) -> MotorView:
    with parts.database.read() as db:
        motors.get(db, id)
        return _view(db.execute(_MOTORS.where(_TABLE.c.id == id)).one())


@router.put("/{id}")
def put_motor(id: Id, nameplate: TypedNameplate, parts: Context) -> MotorView:
    """Add a motor, or replace its whole nameplate."""
    with parts.database.write() as db:
        motors.put(db, id, nameplate)
    return get_motor(id, parts)


@router.patch("/{id}")
def patch_motor(id: Id, changes: TypedNameplate, parts: Context) -> MotorView:
    """Add a motor, or change only the fields and bearings that are given."""
    with parts.database.write() as db:
        motors.patch(db, id, changes)
    return get_motor(id, parts)


@router.delete("/{id}", status_code=204)
def remove_motor(id: Id, parts: Context) -> None:
    """Only one that was added by mistake: it has no node, measurement or alert."""
    with parts.database.write() as db:
        motors.get(db, id)
        if any(
            db.execute(table.select().filter_by(motor=id).limit(1)).first()
            for table in (nodes, latest, alerts.alerts)
        ):
            raise ConflictError(f"Motor {id!r} has a node or a history. Take it out of service instead.")
        db.execute(_TABLE.delete().filter_by(id=id))
        db.execute(assignments.delete().filter_by(motor=id))


@router.post("/{id}/relearn")
def relearn(id: Id, parts: Context) -> MotorView:
    """Forget the motor's baselines and learn them anew, as after a repair or a change of duty."""
    with parts.database.write() as db:
        motors.relearn(db, id, newest_time(db, id))
    return get_motor(id, parts)


@router.put("/{id}/service")
def set_service(id: Id, service: Service, parts: Context, caller: Operator) -> MotorView:
    """Out of service, a motor's alerts are shelved and notify nobody. Its measurements are still stored."""
    with parts.database.write() as db:
        alerts.set_service(db, id, service.in_service, alerts.Act(parts.clock(), caller.name, service.reason))
    return get_motor(id, parts)


def all_motors(parts: Context) -> list[MotorView]:
    with parts.database.read() as db:
        return [_view(row) for row in db.execute(_MOTORS.order_by(_TABLE.c.id))]


def warnings(motor: Nameplate) -> list[str]:
    return [
        f"The {end.replace('_', '-')} bearing {bearing!r} is not in the catalogue, or differs by maker, so a "
        "damaged part cannot be named. Add its maker, or give its orders (bpfo, bpfi, bsf, ftf)."
        for end, bearing in motor.bearings.items()
        if bearing is not None and motor.orders(end) is None
    ]


def _view(row: Row) -> MotorView:
    motor = motors.to_motor(row.id, row.nameplate, row.baseline_generation)
    condition: dict[str, Any] = msgspec.json.decode(row.condition or _UNJUDGED)
    if row.offline:
        condition |= {"state": "offline", "reason": "None of its nodes is being heard."}
    if row.out_of_service:
        condition |= {"state": "out_of_service", "reason": row.out_of_service}
    channels = msgspec.json.decode(row.channels or "{}")
    times = {name: time for name, (time, _) in channels.items()}
    values = {name: value for name, (_, value) in channels.items()}
    return MotorView(
        **dict(motor),
        **{name: value for name, value in condition.items() if name in MotorView.model_fields},
        latest=None if row.time is None else {"time": iso(max(times.values(), default=row.time))} | values,
        latest_times=times,
        warnings=warnings(motor),
    )
