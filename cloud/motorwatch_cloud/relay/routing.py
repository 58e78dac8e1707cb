"""Finds the site whose pipeline a post is for."""

from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.plant import sites
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.store.bulk import among, select_among
from motorwatch_cloud.store.database import ConflictError
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.plant import handheld
from motorwatch_core.protocol.posts import InputPost, Post, UnavailableError, kept_for
from motorwatch_core.protocol.uplink import EdgeStatus

_MOTORS = sa.select(nodes.c.id, nodes.c.motor).where(among(nodes.c.id))
_SITES = sa.select(*sites.sites.c["id", "offline", "status"])


def sites_of(
    db: sa.Connection, posts: Sequence[Post], has_pipeline: bool
) -> list[str | MotorwatchError | None]:
    """Return each post's site, or why it has none. None stands for this server's own pipeline."""
    named = {post.node for post in posts if not isinstance(post, InputPost)}
    placed = dict(select_among(db, _MOTORS, named))
    motors = {node: handheld.motor_of(node) or placed.get(node, node) for node in named}
    owners = sites.owners(db, set(motors.values()))
    chosen = [post.site if isinstance(post, InputPost) else owners.get(motors[post.node]) for post in posts]
    if has_pipeline and not any(chosen):
        return [None] * len(posts)
    known = {row.id: _is_away(row.offline, row.status) for row in db.execute(_SITES)}

    def checked(post: Post, site: str | None) -> str | MotorwatchError | None:
        if site is None and has_pipeline:
            return None
        if site is None and len(known) > 1:
            what = (
                f"Input {post.keys[0]!r}" if isinstance(post, InputPost) else f"Motor {motors[post.node]!r}"
            )
            return ConflictError(f"{what} has no site yet. Assign it to one of {', '.join(sorted(known))}.")
        if (site := site or next(iter(known), None)) is None:
            return UnavailableError("No edge has connected yet, and only an edge takes measurements in.")
        if known.get(site, True) and not kept_for(post):
            return UnavailableError(f"The edge of site {site!r} is away.")
        return site

    return list(map(checked, posts, chosen))


def heard_since(db: sa.Connection, date: float) -> set[str]:
    return set(db.scalars(sa.select(sites.sites.c.id).where(sites.sites.c.last_seen >= date)))


def _is_away(offline: bool, status: str) -> bool:
    """An edge that has only lost its broker also counts as offline, but still takes posts."""
    return offline and msgspec.json.decode(status, type=EdgeStatus).trouble is None
