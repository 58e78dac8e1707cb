"""The people who work on alerts."""

import sqlalchemy as sa

from motorwatch_cloud.access.access import tokens
from motorwatch_core.protocol.wire import ADMIN


def assignable(db: sa.Connection) -> list[str]:
    """Return the names of those to whom an alert can be assigned."""
    names = db.scalars(sa.select(tokens.c.name).where(tokens.c.role.in_(["operator", "admin"])))
    return sorted({ADMIN, *names}, key=str.casefold)
