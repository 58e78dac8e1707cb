"""Posts on their way to an edge and back. They go by the store, since the edge may talk to another server."""

import secrets
import time
from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from motorwatch_cloud.store.database import StoredRow, metadata
from motorwatch_core.protocol import packing
from motorwatch_core.protocol.posts import Outcome, Pending

_BYTES_AT_ONCE = 1 << 20  # An edge is handed posts until they pass this. Its inbox takes them at once.
_STALE_S = 60  # So long after it was due, any server removes a post. Their clocks differ by less.

posts = sa.Table(
    "posts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # These sort as the posts came.
    sa.Column("site", sa.Text, nullable=False),
    # Its sender waits until then. No edge gets it later, since it might pass for a fresh measurement.
    sa.Column("due", sa.Double, nullable=False),
    sa.Column("outcome", sa.LargeBinary),
    sa.Column("body", sa.LargeBinary, nullable=False),
)
_OUTLINES = sa.select(*posts.c["id", "site", "due", "outcome"]).order_by(posts.c.id)
_BODIES = sa.select(posts.c.id, posts.c.body).where(
    posts.c.id == sa.bindparam("id"), posts.c.outcome.is_(None)
)
_SETTLING = (
    posts.update()
    .where(posts.c.id == sa.bindparam("post"), posts.c.site == sa.bindparam("by"))
    .values(outcome=sa.bindparam("answer"), body=b"")
)


def add(db: sa.Connection, new: Sequence[tuple[str, Pending]], now: float) -> dict[str, Pending]:
    """Keep each post for its site, and return them by id."""
    added, rows = {}, []
    for number, (site, pending) in enumerate(new, time.time_ns()):
        id = f"{number:016x}{secrets.token_hex(4)}"
        rows.append(
            {"id": id, "site": site, "due": now + pending.left_s, "body": packing.encode(pending.post)}
        )
        added[id] = pending
    if rows:
        db.execute(posts.insert(), rows)
    return added


def outlines(db: sa.Connection) -> Sequence[StoredRow]:
    """Return all, the oldest first, without their bodies."""
    return db.execute(_OUTLINES).all()


def is_stale(row: StoredRow, now: float) -> bool:
    return bool(row.due < now - _STALE_S)


def bodies(db: sa.Connection, ids: Sequence[str]) -> dict[str, bytes]:
    """Return the first of these posts, as many as an edge takes at once."""
    found: dict[str, bytes] = {}
    size = 0
    for id in ids:
        if size < _BYTES_AT_ONCE and (row := db.execute(_BODIES, {"id": id}).first()):
            found[id] = row.body
            size += len(row.body)
    return found


def settle(db: sa.Connection, site: str, outcomes: Mapping[str, Outcome]) -> None:
    if rows := [{"post": id, "by": site, "answer": packing.encode(one)} for id, one in outcomes.items()]:
        db.execute(_SETTLING, rows)


def remove(db: sa.Connection, ids: Collection[str]) -> None:
    if ids:
        db.execute(posts.delete().where(posts.c.id == sa.bindparam("post")), [{"post": id} for id in ids])
