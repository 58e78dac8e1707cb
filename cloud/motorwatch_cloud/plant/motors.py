"""Motors: their nameplates, their condition and their monitors' memory."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.store.bulk import among, select_among, upsert
from motorwatch_cloud.store.database import NotFoundError, metadata
from motorwatch_core.plant.motor import Motor, Nameplate
from motorwatch_core.protocol.batch import MotorReport

motors = sa.Table(
    "motors",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("nameplate", sa.Text, nullable=False, server_default="{}"),
    sa.Column("baseline_generation", sa.Integer, nullable=False, server_default="0"),
    sa.Column("condition", sa.Text),
    sa.Column("out_of_service", sa.Text),  # Who said so, and why.
    sa.Column("relearned_at", sa.Double),  # In measurement time.
)
memories = sa.Table(
    "memories",
    metadata,
    sa.Column("motor", sa.Text, primary_key=True),
    sa.Column("memory", sa.LargeBinary, nullable=False),
)

SETTINGS = motors.c.nameplate, motors.c.baseline_generation  # What `to_motor` takes after the id.
_NAMEPLATES = sa.select(motors.c.id, motors.c.nameplate).where(among(motors.c.id))


@lru_cache(maxsize=20_000)  # Every batch asks for the motors in it.
def to_motor(motor_id: str, nameplate: str | None = None, baseline_generation: int | None = None) -> Motor:
    fields = msgspec.json.decode(nameplate or "{}")
    return Motor(id=motor_id, baseline_generation=baseline_generation or 0, **fields)


def get(db: sa.Connection, motor_id: str) -> Motor:
    row = db.execute(motors.select().where(motors.c.id == motor_id)).first()
    if row is None:
        raise NotFoundError(f"There is no motor {motor_id!r}.")
    return to_motor(row.id, row.nameplate, row.baseline_generation)


def ensure(db: sa.Connection, motor_ids: Iterable[str]) -> None:
    upsert(db, motors, [{"id": motor_id} for motor_id in motor_ids])


def put(db: sa.Connection, motor_id: str, nameplate: Nameplate) -> None:
    fields = nameplate.model_dump_json(include=set(Nameplate.model_fields), exclude_none=True)
    upsert(db, motors, [{"id": motor_id, "nameplate": fields}])


def patch(db: sa.Connection, changes: Mapping[str, Nameplate]) -> None:
    """Set the fields and the bearings that each motor's changes name, and keep the rest."""
    stored, rows = dict[str, str](select_among(db, _NAMEPLATES, changes)), []
    for motor_id, change in changes.items():
        old, new = msgspec.json.decode(stored.get(motor_id, "{}")), change.model_dump(exclude_unset=True)
        merged = old | new | {"bearings": old.get("bearings", {}) | new.get("bearings", {})}
        rows.append({"id": motor_id, "nameplate": msgspec.json.encode(merged).decode()})
    upsert(db, motors, rows)


def relearn(db: sa.Connection, motor_id: str, since: float | None = None) -> None:
    raised = motors.update().values(baseline_generation=motors.c.baseline_generation + 1, condition=None)
    db.execute(raised.values(relearned_at=since).where(motors.c.id == motor_id))


def set_out_of_service(db: sa.Connection, motor_id: str, why: str | None) -> None:
    db.execute(motors.update().values(out_of_service=why).where(motors.c.id == motor_id))


def is_out_of_service(db: sa.Connection, motor_id: str) -> bool:
    return db.scalar(sa.select(motors.c.out_of_service).where(motors.c.id == motor_id)) is not None


def memory(db: sa.Connection, motor_id: str) -> bytes | None:
    return db.scalars(sa.select(memories.c.memory).where(memories.c.motor == motor_id)).first()


def record(db: sa.Connection, reports: Sequence[MotorReport]) -> None:
    conditions = [{"id": r.motor, "condition": msgspec.json.encode(r.condition).decode()} for r in reports]
    upsert(db, motors, conditions)
    upsert(db, memories, [{"motor": r.motor, "memory": r.memory} for r in reports if r.memory is not None])
