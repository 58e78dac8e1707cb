"""The user's own models, and every assignment of one that was ever made."""

from collections.abc import Collection
from dataclasses import dataclass

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.plant.acts import Act
from motorwatch_cloud.plant.revision import changed
from motorwatch_cloud.store.database import (
    ConflictError,
    Database,
    NotFoundError,
    Serial,
    StoredRow,
    metadata,
)
from motorwatch_core.plant.assignments import Assignment, InForce, model_id
from motorwatch_models.networks import Network

models = sa.Table(
    "models",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("job", sa.Text, nullable=False),
    sa.Column("version", sa.Text, nullable=False),
    sa.Column("card", sa.Text, nullable=False),
    sa.Column("uploaded_at", sa.Double, nullable=False),
    sa.Column("uploaded_by", sa.Text, nullable=False),
    sa.Column("comment", sa.Text),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
assignments = sa.Table(
    "assignments",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("job", sa.Text, nullable=False),
    sa.Column("motor", sa.Text),
    sa.Column("assigned_at", sa.Double, nullable=False),
    sa.Column("assigned_by", sa.Text, nullable=False),
    sa.Column("rolled_back_at", sa.Double),
    sa.Column("rolled_back_by", sa.Text),
)

DESCRIBED = sa.select(
    *(column for column in models.c if column.name != "content"),
    sa.func.length(models.c.content).label("size"),
)
_STANDS = assignments.c.rolled_back_at.is_(None)
_STANDING = (
    sa.select(assignments.c.model, assignments.c.job, assignments.c.motor)
    .where(_STANDS)
    .order_by(assignments.c.id)
)


@dataclass(frozen=True)
class StoreShelf:
    database: Database

    def assignments(self) -> list[Assignment]:
        with self.database.read() as db:
            return standing(db)

    def model(self, id: str) -> bytes:
        with self.database.read() as db:
            get(db, id)
            return bytes(db.scalars(sa.select(models.c.content).filter_by(id=id)).one())


def get(db: sa.Connection, model: str) -> StoredRow:
    row = db.execute(DESCRIBED.where(models.c.id == model)).first()
    if row is None:
        raise NotFoundError(f"There is no model {model!r}.")
    return row


def add(db: sa.Connection, content: bytes, network: Network, act: Act) -> str:
    """Store a model and return its id. Adding it again changes nothing."""
    model = model_id(content)
    stored = db.scalar(sa.select(models.c.content).filter_by(id=model))
    if stored is None:
        card = msgspec.json.encode(network.card).decode()
        about = {"job": network.card.job, "version": network.version, "card": card, "comment": act.comment}
        new = models.insert().values(id=model, content=content, uploaded_at=act.time, uploaded_by=act.actor)
        db.execute(new.values(about))
    elif stored != content:
        raise ConflictError(f"Another file has the id {model}. Delete it, or train with another seed.")
    return model


def remove(db: sa.Connection, model: str) -> None:
    get(db, model)
    if any(one.model == model for one in standing(db)):
        raise ConflictError(
            f"Model {model} is in force, or a rollback would return to it. Roll it back first."
        )
    db.execute(models.delete().filter_by(id=model))


def standing(db: sa.Connection, but_for: sa.Select[str] | None = None) -> list[Assignment]:
    """Return those not rolled back, oldest first. `but_for` selects motors whose own are left out."""
    motor = assignments.c.motor
    query = _STANDING if but_for is None else _STANDING.where(motor.is_(None) | motor.not_in(but_for))
    return [Assignment(*row) for row in db.execute(query)]


def assign(db: sa.Connection, wanted: Collection[Assignment], act: Act) -> None:
    """One that is in force already is not made again, so that one rollback undoes it."""
    now = InForce(standing(db)).by_motor
    stamp = {"assigned_at": act.time, "assigned_by": act.actor}
    new = [one for one in wanted if now.get(one.motor, {}).get(one.job) != one.model]
    if new:
        db.execute(assignments.insert(), [msgspec.structs.asdict(one) | stamp for one in new])
        changed(db)


def roll_back(db: sa.Connection, model: str, motor_ids: Collection[str] | None, act: Act) -> None:
    """Withdraw the model's assignments to these motors, or else all of them."""
    own = db.execute(assignments.select().filter_by(model=model).where(_STANDS)).all()
    if not own:
        raise ConflictError(f"Model {model} is not assigned, so there is nothing to roll back.")
    for motor in sorted({*(motor_ids or ())} - {row.motor for row in own}):
        raise ConflictError(
            f"Motor {motor!r} does not have model {model} as its own. To take one motor off a model that all "
            "have, assign it another, or `shipped`."
        )
    undo = assignments.update().where(assignments.c.id == sa.bindparam("number"))
    chosen = [{"number": row.id} for row in own if motor_ids is None or row.motor in motor_ids]
    db.execute(undo.values(rolled_back_at=act.time, rolled_back_by=act.actor), chosen)
    changed(db)
