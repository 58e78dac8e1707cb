"""Where notifications go, and the queue of those that a target has not taken."""

from collections.abc import Collection, Iterator

import sqlalchemy as sa

from motorwatch_cloud.notifications import routing
from motorwatch_cloud.notifications.digest_schedule import digests
from motorwatch_cloud.notifications.routing import Filter, Missed
from motorwatch_cloud.plant import directory
from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.store.database import NotFoundError, StoredRow, metadata
from motorwatch_core.faults import Severity

# An event that fails for no clear reason is refused once it has done so this often since another got through.
# Fewer would let a target that fails now and then lose events.
_FAILURES_TO_REFUSE = 3

targets = sa.Table(
    "targets",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("secret", sa.Text),  # Only a webhook has one.
    sa.Column("severity", sa.Text, nullable=False),  # The least that it is told of.
    sa.Column("pages_url", sa.Text, nullable=False),  # It is empty unless the target has its own.
    sa.Column("failures", sa.Integer, nullable=False, server_default="0"),
    sa.Column("error", sa.Text),
    sa.Column("sent_at", sa.Double),
    # The three durations count from the last change of `turn`, as `turns` explains.
    sa.Column("turn", sa.Text, nullable=False, server_default=""),
    sa.Column("wait_s", sa.Double, nullable=False, server_default="0"),  # Before anything is sent.
    sa.Column("retry_s", sa.Double, nullable=False, server_default="0"),  # Before a failed event is.
    sa.Column("paced_s", sa.Double, nullable=False, server_default="0"),  # Until the pacing has worn off.
    sa.Column("added_from", sa.Text, nullable=False, server_default=""),  # The pages' address then.
    sa.Column("areas", sa.Text, nullable=False, server_default="[]"),  # These two are JSON. See `routing`.
    sa.Column("criticalities", sa.Text, nullable=False, server_default="[]"),
    sa.Column("digest_day", sa.Text),
    sa.Column("digest_hour", sa.Integer, nullable=False, server_default="7"),
    sa.Column("digest_timezone", sa.Text),
    sa.Column("tested_at", sa.Double),
    sa.Column("test_error", sa.Text),
)
queue = sa.Table(
    "notifications",
    metadata,
    sa.Column("target", sa.Text, primary_key=True),
    sa.Column("event", sa.BigInteger, primary_key=True),
    sa.Column("failures", sa.Integer, nullable=False, server_default="0"),  # That may be its own fault.
    # Whether the target has taken another message since this one first failed.
    sa.Column("overtaken", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("refusal", sa.Text),  # While it has one, it is set aside.
)
WAITS = queue.c.refusal.is_(None)


def _count(label: str, *tests: sa.ColumnElement[bool]) -> sa.Label[int]:
    return sa.select(sa.func.count()).where(queue.c.target == targets.c.name, *tests).label(label)


WITH_COUNTS = sa.select(
    targets,
    _count("waiting", WAITS),
    _count("untried", WAITS, queue.c.failures == 0),
    _count("refused", ~WAITS),
    sa.select(queue.c.refusal)
    .where(queue.c.target == targets.c.name, ~WAITS)
    .order_by(queue.c.event.desc())
    .limit(1)
    .label("refusal"),
)
WITH_DIGESTS = WITH_COUNTS.add_columns(
    *(digests.c[name].label(f"digest_{name}") for name in ("due_at", "sent_at", "error"))
).outerjoin(digests, digests.c.name == targets.c.name)
_FILTERS = sa.select(*targets.c["name", "severity", "areas", "criticalities"])


def get(db: sa.Connection, name: str) -> StoredRow:
    row = db.execute(WITH_DIGESTS.where(targets.c.name == name)).first()
    if row is None:
        raise NotFoundError(f"There is no notification target {name!r}.")
    return row


def remove(db: sa.Connection, name: str) -> None:
    get(db, name)
    db.execute(targets.delete().filter_by(name=name))
    db.execute(queue.delete().filter_by(target=name))
    db.execute(digests.delete().filter_by(name=name))


def pages_url(target: StoredRow, public_url: str | None) -> str:
    """Return the address that a target's links begin with."""
    return str(target.pages_url or public_url or target.added_from)


def filters(db: sa.Connection) -> list[Filter]:
    return list(map(Filter.of, db.execute(_FILTERS)))


def enqueue(db: sa.Connection, event: int, severity: Severity, motor: str) -> None:
    if names := routing.told(filters(db), severity, directory.entry_of(db, motor) if motor else None):
        db.execute(queue.insert(), [{"target": name, "event": event} for name in names])


def uncovered(db: sa.Connection) -> dict[str, Missed]:
    """Return the motors with alerts of which no target is told, but for those that are retired."""
    found = routing.uncovered(filters(db), directory.of(db))
    for retired in db.scalars(sa.select(motors.c.id).where(motors.c.retired)) if found else ():
        found.pop(retired, None)
    return found


def troubles(db: sa.Connection, areas: Collection[str]) -> Iterator[str]:
    """Say what keeps alerts from the targets. `areas` are those that hold a motor."""
    for one in db.execute(WITH_COUNTS).all():
        if one.error:
            yield f"Notifications to {one.name} are failing."
        if one.refused:
            yield f"Notifications that {one.name} refused: {one.refused}."
        if empty := routing.empty_areas(Filter.of(one), areas):
            yield f"Notifications to {one.name} are for an area where no motor is: {', '.join(empty)}."


def tested(db: sa.Connection, name: str, now: float, error: str | None) -> None:
    db.execute(targets.update().filter_by(name=name).values(tested_at=now, test_error=error))
    tried(db, name, error)


def tried(db: sa.Connection, name: str, error: str | None) -> None:
    """Note how a message fared that is not about events. A failure shows until the target takes something."""
    target = get(db, name)
    if error:
        db.execute(targets.update().filter_by(name=name).values(error=error))
    elif target.refused or not target.waiting:
        taken(db, name, [])


def taken(db: sa.Connection, name: str, events: Collection[int]) -> None:
    """The target works, so what it refused before, perhaps for a wrong password, is offered once more."""
    db.execute(queue.delete().where(_among(name, events)))
    failed_before = queue.update().where(queue.c.target == name, queue.c.failures > 0, ~queue.c.overtaken)
    db.execute(failed_before.values(overtaken=True, failures=1, refusal=None))
    db.execute(targets.update().filter_by(name=name).values(error=None))


def failed_together(db: sa.Connection, name: str, events: Collection[int]) -> None:
    db.execute(queue.update().where(_among(name, events), queue.c.failures == 0).values(failures=1))


def failed_alone(db: sa.Connection, name: str, event: int, why: str, refused: bool) -> None:
    """`refused` says whether the target blamed the message."""
    db.execute(queue.update().where(_among(name, [event])).values(failures=queue.c.failures + 1))
    proven = sa.true() if refused else queue.c.overtaken & (queue.c.failures > _FAILURES_TO_REFUSE)
    db.execute(queue.update().where(_among(name, [event]), proven).values(refusal=why))


def refused_by_some(db: sa.Connection, name: str, events: Collection[int], why: str) -> None:
    """Another attempt would repeat the message to the recipients that have it."""
    db.execute(queue.update().where(_among(name, events)).values(overtaken=True, refusal=why))


def offer_refused(db: sa.Connection, name: str) -> None:
    get(db, name)
    refused = queue.update().where(queue.c.target == name, ~WAITS)
    db.execute(refused.values(failures=0, overtaken=False, refusal=None))


def drop_refused(db: sa.Connection, name: str) -> None:
    get(db, name)
    db.execute(queue.delete().where(queue.c.target == name, ~WAITS))
    if not get(db, name).waiting:
        db.execute(targets.update().filter_by(name=name).values(error=None))


def is_in_doubt(db: sa.Connection, name: str) -> bool:
    """Say whether anything waits for a target, or it has taken nothing since it last refused an event."""
    return bool(db.scalar(sa.select(sa.exists().where(queue.c.target == name, WAITS | ~queue.c.overtaken))))


def _among(name: str, events: Collection[int]) -> sa.ColumnElement[bool]:
    return (queue.c.target == name) & queue.c.event.in_(events)
