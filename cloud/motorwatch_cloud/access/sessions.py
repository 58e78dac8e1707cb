"""Browser sessions and invitations. Of each, the store has a hash of its secret and its caller's `key`."""

import hashlib
import secrets
from typing import Literal

import sqlalchemy as sa

from motorwatch_cloud.store.database import metadata

Kind = Literal["session", "invitation", "used"]

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("caller", sa.Text, nullable=False),  # Its `key`.
    sa.Column("expires_at", sa.Double, nullable=False),
)


def add(db: sa.Connection, kind: Kind, key: str, now: float, life_s: float) -> str:
    """Add one, and return its secret."""
    secret = secrets.token_urlsafe(24)
    _insert(db, kind, secret, key, now, life_s)
    return secret


def use_once(db: sa.Connection, state: str, now: float, life_s: float) -> bool:
    """Note that the sign-in with this state is finished. Return False if it was so already."""
    is_new = holder(db, "used", state, now) is None
    if is_new:
        _insert(db, "used", state, "", now, life_s)
    return is_new


def holder(db: sa.Connection, kind: Kind, secret: str, now: float) -> str | None:
    valid = sessions.c.hash == _hash(kind, secret), sessions.c.expires_at > now
    return db.scalars(sa.select(sessions.c.caller).where(*valid)).first()


def remove(db: sa.Connection, kind: Kind, secret: str) -> None:
    db.execute(sessions.delete().filter_by(hash=_hash(kind, secret)))


def _insert(db: sa.Connection, kind: Kind, secret: str, key: str, now: float, life_s: float) -> None:
    db.execute(sessions.delete().where(sessions.c.expires_at <= now))
    db.execute(sessions.insert().values(hash=_hash(kind, secret), caller=key, expires_at=now + life_s))


def _hash(kind: Kind, secret: str) -> str:
    return hashlib.sha256(f"{kind} {secret}".encode()).hexdigest()
