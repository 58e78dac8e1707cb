"""Where notifications go, and the queue of those not yet sent."""

from collections.abc import Sequence

import sqlalchemy as sa

from motorwatch_cloud.store.database import NotFoundError, StoredRow, metadata
from motorwatch_core.faults import SEVERITY_RANK, Severity

CLAIM_S = 60  # Longer than a send may take. A sender that dies holds its target up for this long.
LONGEST_RETRY_S = 300
# A target gets so many messages at once, and then one in each period with all that has gathered.
FLOOD_MESSAGES = 5
FLOOD_PERIOD_S = 60

targets = sa.Table(
    "targets",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("secret", sa.Text),  # Only a webhook has one.
    sa.Column("severity", sa.Text, nullable=False),  # The least that it is told of.
    sa.Column("pages_url", sa.Text, nullable=False),
    sa.Column("due_at", sa.Double, nullable=False, server_default="0"),
    sa.Column("paced_until", sa.Double, nullable=False, server_default="0"),
    sa.Column("failures", sa.Integer, nullable=False, server_default="0"),
    sa.Column("error", sa.Text),
    sa.Column("sent_at", sa.Double),
)
queue = sa.Table(
    "notifications",
    metadata,
    sa.Column("target", sa.Text, primary_key=True),
    sa.Column("event", sa.BigInteger, primary_key=True),
)

_OWN = queue.c.target == targets.c.name
WITH_WAITING = sa.select(targets, sa.select(sa.func.count()).where(_OWN).scalar_subquery().label("waiting"))


def get(db: sa.Connection, name: str) -> StoredRow:
    row = db.execute(WITH_WAITING.where(targets.c.name == name)).first()
    if row is None:
        raise NotFoundError(f"There is no notification target {name!r}.")
    return row


def remove(db: sa.Connection, name: str) -> None:
    get(db, name)
    db.execute(targets.delete().filter_by(name=name))
    db.execute(queue.delete().filter_by(target=name))


def enqueue(db: sa.Connection, event: int, severity: Severity) -> None:
    reached = [least for least, rank in SEVERITY_RANK.items() if rank <= SEVERITY_RANK[severity]]
    rows = sa.select(targets.c.name, sa.literal(event)).where(targets.c.severity.in_(reached))
    db.execute(queue.insert().from_select(["target", "event"], rows))


def due(db: sa.Connection, now: float) -> Sequence[str]:
    return db.scalars(sa.select(targets.c.name).where(targets.c.due_at <= now, sa.exists().where(_OWN))).all()


def claim(db: sa.Connection, name: str, now: float) -> StoredRow | None:
    """Of several servers that try at once, one gets the target."""
    mine = targets.update().where(targets.c.name == name, targets.c.due_at <= now)
    return db.execute(mine.values(due_at=now + CLAIM_S).returning(targets)).first()


def sent(db: sa.Connection, target: StoredRow, events: Sequence[int], now: float) -> None:
    db.execute(queue.delete().where(queue.c.target == target.name, queue.c.event.in_(events)))
    paced_until = max(target.paced_until, now) + FLOOD_PERIOD_S
    due_at = paced_until - (FLOOD_MESSAGES - 1) * FLOOD_PERIOD_S
    _update(db, target.name, due_at=due_at, paced_until=paced_until, failures=0, error=None, sent_at=now)


def failed(db: sa.Connection, target: StoredRow, error: str, now: float) -> None:
    pause_s = min(2 ** (target.failures + 1), LONGEST_RETRY_S)
    _update(db, target.name, due_at=now + pause_s, failures=target.failures + 1, error=error)


def _update(db: sa.Connection, name: str, **changes: object) -> None:
    db.execute(targets.update().filter_by(name=name).values(changes))
