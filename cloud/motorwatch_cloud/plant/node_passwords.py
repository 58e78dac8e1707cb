"""The nodes' broker passwords, of which only the hashes are stored."""

import secrets

import sqlalchemy as sa

from motorwatch_cloud.plant.revision import changed
from motorwatch_cloud.store.bulk import upsert
from motorwatch_cloud.store.database import metadata
from motorwatch_core.protocol import passwords

credentials = sa.Table(
    "credentials",
    metadata,
    sa.Column("node", sa.Text, primary_key=True),
    sa.Column("hash", sa.Text, nullable=False),
)


def renew(db: sa.Connection, node: str) -> str:
    """Return a new password, with which the old one stops working."""
    password = secrets.token_hex(16)
    upsert(db, credentials, [{"node": node, "hash": passwords.hashed(password)}])
    changed(db)
    return password


def revoke(db: sa.Connection, node: str) -> None:
    db.execute(credentials.delete().filter_by(node=node))
    changed(db)


def matches(db: sa.Connection, node: str, password: str) -> bool:
    return passwords.matches(password, db.scalar(sa.select(credentials.c.hash).filter_by(node=node)))
