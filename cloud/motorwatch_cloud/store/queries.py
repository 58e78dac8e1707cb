"""Reads many rows at once while ingest is busy."""

from collections.abc import Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

RowQuery = sa.Select[*tuple[Any, ...]]


class WholeQuery:
    """This fetches all rows of a query as one text, in any order and with numbers to 15 digits.

    SQLite lets go of the interpreter for every value, and beside ingest each return to it can mean a wait.
    """

    def __init__(self, query: RowQuery) -> None:
        self._query = query
        columns = query.subquery().c
        self._as_one_text = sa.select(sa.func.json_group_array(sa.func.json_array(*columns)))
        self._by_column = sa.select(*map(sa.func.json_group_array, columns))

    def rows(self, db: sa.Connection, **parameters: object) -> Sequence[Sequence[Any]]:
        if db.dialect.name != "sqlite":
            return db.execute(self._query, parameters).all()
        return msgspec.json.decode(db.scalars(self._as_one_text, parameters).one(), type=list[list[Any]])

    def columns(self, db: sa.Connection, **parameters: object) -> list[list[Any]]:
        """Return the same as a list for each column, which is quicker to read and to make arrays of."""
        if db.dialect.name != "sqlite":
            rows = self.rows(db, **parameters)
            return [[row[at] for row in rows] for at in range(len(self._query.selected_columns))]
        return list(map(msgspec.json.decode, db.execute(self._by_column, parameters).one()))
