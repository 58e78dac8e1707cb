"""Posts on their way to an edge and back. They go by the store, since the edge may talk to another server.

A webhook's sender does not try again, so its post is kept until the edge has taken it. Any other post is
dropped when its sender stops waiting.
"""

import secrets
import time
from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from motorwatch_cloud.plant.inputs import inputs
from motorwatch_cloud.plant.sites import sites
from motorwatch_cloud.store.bulk import among, select_among
from motorwatch_cloud.store.database import metadata
from motorwatch_core import limits
from motorwatch_core.protocol import packing
from motorwatch_core.protocol.posts import Outcome, Pending, kept_for
from motorwatch_core.protocol.uplink import RelayedPost

_POSTS_AT_ONCE = 500  # An edge holds no more than these, the oldest, until it has delivered their outcomes.
_BYTES_AT_ONCE = 1 << 20  # An edge is handed posts until they pass this. Its inbox takes them at once.
_STALE_S = 60  # So long after it was due, any server removes a post. Their clocks differ by less.
_IS_OPEN = sa.text("outcome IS NULL")

posts = sa.Table(
    "posts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # These sort as the posts came.
    sa.Column("site", sa.Text, nullable=False),
    sa.Column("input", sa.Text),  # It is kept for this input.
    sa.Column("came", sa.Double, nullable=False),
    sa.Column("due", sa.Double, nullable=False),  # Its sender waits until then.
    sa.Column("outcome", sa.LargeBinary),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Index("open_posts", "site", "id", sqlite_where=_IS_OPEN, postgresql_where=_IS_OPEN),
)
_SIZE = sa.func.length(posts.c.body)
_OPEN_AT_SITE = _IS_OPEN, posts.c.site == sa.bindparam("site")
_SITES = sa.select(sites.c.id).where(
    sa.select(posts.c.id)
    .where(_IS_OPEN, posts.c.site == sites.c.id)
    .order_by(posts.c.id)  # This keeps PostgreSQL to the index, however long another site's queue is.
    .limit(1)
    .scalar_subquery()
    .is_not(None)
)
_WAITING = (
    sa.select(posts.c.id, _SIZE)
    .where(
        *_OPEN_AT_SITE,
        (posts.c.input.is_(None) & (posts.c.due > sa.bindparam("now")))
        | posts.c.input.in_(sa.select(inputs.c.key).filter_by(site=sa.bindparam("site"), enabled=True)),
    )
    .order_by(posts.c.id)
    .limit(_POSTS_AT_ONCE)
)
_KEPT = sa.select(sa.func.count(), sa.func.coalesce(sa.func.sum(_SIZE), 0)).where(*_OPEN_AT_SITE)
_BODIES = sa.select(*posts.c["id", "came", "body"]).where(_IS_OPEN, among(posts.c.id)).order_by(posts.c.id)
_OUTCOMES = sa.select(posts.c.id, posts.c.outcome).where(posts.c.outcome.is_not(None), among(posts.c.id))
_SETTLING = (
    posts.update()
    .where(
        posts.c.id == sa.bindparam("post"),
        posts.c.site == sa.bindparam("by"),
        posts.c.input.is_(None) | sa.bindparam("was_taken", type_=sa.Boolean),
    )
    .values(outcome=sa.bindparam("answer"), body=b"")
)


def has_room(db: sa.Connection, site: str) -> bool:
    count, size = db.execute(_KEPT, {"site": site}).one()
    return bool(count < limits.MAX_KEPT_POSTS and size < limits.MAX_KEPT_POST_BYTES)


def add(db: sa.Connection, new: Sequence[tuple[str, Pending]], now: float) -> list[str]:
    """Store each post for its site, and return their ids."""
    ids = [f"{number:016x}{secrets.token_hex(4)}" for number, _ in enumerate(new, time.time_ns())]
    rows = [
        {
            "id": id,
            "site": site,
            "input": kept_for(pending.post),
            "came": now - pending.age_s,
            "due": now + pending.left_s,
            "body": packing.encode(pending.post),
        }
        for id, (site, pending) in zip(ids, new, strict=True)
    ]
    if rows:
        db.execute(posts.insert(), rows)
    return ids


def sites_with_posts(db: sa.Connection) -> set[str]:
    return set(db.scalars(_SITES))


def next_ids(db: sa.Connection, site: str, held: Collection[str], now: float) -> list[str]:
    """Return the oldest posts that a site's edge does not hold yet, as many as it takes at once."""
    ids, total = [], 0
    for id, size in db.execute(_WAITING, {"site": site, "now": now}).all():
        if id not in held and total < _BYTES_AT_ONCE:
            ids.append(id)
            total += size
    return ids


def handed_over(db: sa.Connection, ids: Collection[str], now: float) -> dict[str, RelayedPost]:
    return {id: RelayedPost(body, max(0, now - came)) for id, came, body in select_among(db, _BODIES, ids)}


def settle(db: sa.Connection, site: str, outcomes: Mapping[str, Outcome]) -> None:
    """A kept post that the edge could not take stays open, and so is offered again."""
    if outcomes:
        rows = [
            {"post": id, "by": site, "was_taken": not one.trouble, "answer": packing.encode(one)}
            for id, one in outcomes.items()
        ]
        db.execute(_SETTLING, rows)


def outcomes_of(db: sa.Connection, ids: Collection[str]) -> dict[str, Outcome]:
    return {id: packing.decode(outcome, Outcome) for id, outcome in select_among(db, _OUTCOMES, ids)}


def tidy(db: sa.Connection, now: float) -> None:
    """Remove the posts that are done with. Kept ones follow their input to another site, and end with it."""
    has_no_input = posts.c.input.is_(None) | posts.c.input.not_in(sa.select(inputs.c.key))
    db.execute(
        posts.delete().where(posts.c.due < now - _STALE_S, posts.c.outcome.is_not(None) | has_no_input)
    )
    moved = posts.c.input == inputs.c.key, posts.c.site != inputs.c.site
    db.execute(posts.update().where(_IS_OPEN, *moved).values(site=inputs.c.site))
