"""Motors: their nameplates, their condition and their monitors' memory."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.plant import nameplates
from motorwatch_cloud.plant.revision import changed
from motorwatch_cloud.store.bulk import among, select_among, upsert
from motorwatch_cloud.store.database import NotFoundError, metadata
from motorwatch_core.plant.motor import Motor, Nameplate
from motorwatch_core.plant.settings import MotorSettings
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
    sa.Column("retired", sa.Boolean, nullable=False, server_default=sa.false()),  # Out of service for good.
    sa.Column("interventions", sa.Text, nullable=False, server_default="[]"),
)
memories = sa.Table(
    "memories",
    metadata,
    sa.Column("motor", sa.Text, primary_key=True),
    sa.Column("memory", sa.LargeBinary, nullable=False),
)
imported_baselines = sa.Table(  # These were learned from imported history, and reach a monitor as a setting.
    "imported_baselines",
    metadata,
    sa.Column("motor", sa.Text, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

_NAMEPLATES = sa.select(motors.c.id, motors.c.nameplate).where(among(motors.c.id))


def get(db: sa.Connection, motor_id: str) -> Motor:
    row = db.execute(motors.select().where(motors.c.id == motor_id)).first()
    if row is None:
        raise NotFoundError(f"There is no motor {motor_id!r}.")
    return MotorSettings(row.nameplate, row.baseline_generation).motor(motor_id)


def names(db: sa.Connection, *chosen: sa.ColumnElement[bool]) -> dict[str, str | None]:
    rows = db.execute(sa.select(motors.c.id, motors.c.nameplate).where(*chosen).order_by(motors.c.id))
    return {motor: nameplates.parse(nameplate).name for motor, nameplate in rows.all()}


def stored_nameplates(db: sa.Connection, motor_ids: Collection[str]) -> dict[str, str]:
    """Return as JSON the nameplates of those that exist."""
    return dict(select_among(db, _NAMEPLATES, motor_ids))


def ensure(db: sa.Connection, motor_ids: Iterable[str]) -> None:
    upsert(db, motors, [{"id": motor_id} for motor_id in motor_ids])


def put(db: sa.Connection, motor_id: str, nameplate: Nameplate) -> None:
    fields = nameplate.model_dump_json(include=set(Nameplate.model_fields), exclude_defaults=True)
    upsert(db, motors, [{"id": motor_id, "nameplate": fields}])
    changed(db)


def patch(db: sa.Connection, changes: Mapping[str, Nameplate]) -> None:
    """Set the fields and the bearings that each motor's changes name, and keep the rest."""
    stored, rows = stored_nameplates(db, changes), []
    for motor_id, change in changes.items():
        old, new = msgspec.json.decode(stored.get(motor_id, "{}")), change.model_dump(exclude_unset=True)
        merged = old | new | {"bearings": old.get("bearings", {}) | new.get("bearings", {})}
        if new.keys() & {"train", "points"}:
            nameplates.check_train(nameplates.parse(stored.get(motor_id, "{}")), change)
        rows.append({"id": motor_id, "nameplate": msgspec.json.encode(merged).decode()})
    upsert(db, motors, rows)
    changed(db)


def relearn(db: sa.Connection, motor_id: str, since: float | None = None) -> None:
    raised = motors.update().values(baseline_generation=motors.c.baseline_generation + 1, condition=None)
    db.execute(raised.values(relearned_at=since).where(motors.c.id == motor_id))
    set_imported_baseline(db, motor_id, None)


def set_imported_baseline(db: sa.Connection, motor_id: str, body: bytes | None) -> None:
    db.execute(imported_baselines.delete().filter_by(motor=motor_id))
    upsert(db, imported_baselines, [{"motor": motor_id, "body": body}] if body else [])
    changed(db)


def remove(db: sa.Connection, motor_id: str) -> None:
    db.execute(motors.delete().filter_by(id=motor_id))
    set_imported_baseline(db, motor_id, None)


def set_out_of_service(db: sa.Connection, motor_id: str, why: str | None, retired: bool = False) -> None:
    db.execute(motors.update().values(out_of_service=why, retired=retired).where(motors.c.id == motor_id))


def is_out_of_service(db: sa.Connection, motor_id: str) -> bool:
    return db.scalar(sa.select(motors.c.out_of_service).where(motors.c.id == motor_id)) is not None


def memory(db: sa.Connection, motor_id: str) -> bytes | None:
    return db.scalars(sa.select(memories.c.memory).where(memories.c.motor == motor_id)).first()


def record(db: sa.Connection, reports: Sequence[MotorReport]) -> None:
    conditions = [{"id": r.motor, "condition": msgspec.json.encode(r.condition).decode()} for r in reports]
    upsert(db, motors, conditions)
    upsert(db, memories, [{"motor": r.motor, "memory": r.memory} for r in reports if r.memory is not None])
