"""Many rows in one statement, on SQLite and on PostgreSQL."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import chain
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

Row = tuple[Any, ...]
_BLOCKS = (512, 64, 8, 1)  # Rows in SQLite's statements.


class _Keys(sa.sql.functions.FunctionElement[str]):
    """The strings of a JSON array. As one parameter, they leave the statement the same for any number."""

    inherit_cache = True


class _HashedKeys(_Keys):
    """PostgreSQL hashes these. It would compare each row that no index has chosen with all of an array."""

    inherit_cache = True


@compiles(_HashedKeys, "sqlite")
@compiles(_Keys, "sqlite")
def _keys_on_sqlite(keys: _Keys, compiler: sa.sql.compiler.SQLCompiler, **how: Any) -> str:
    return f"IN (SELECT value FROM json_each({compiler.process(keys.clauses, **how)}))"


@compiles(_Keys, "postgresql")
def _keys_on_postgresql(keys: _Keys, compiler: sa.sql.compiler.SQLCompiler, **how: Any) -> str:
    return f"= ANY (ARRAY(SELECT json_array_elements_text({compiler.process(keys.clauses, **how)}::json)))"


@compiles(_HashedKeys, "postgresql")
def _hashed_on_postgresql(keys: _Keys, compiler: sa.sql.compiler.SQLCompiler, **how: Any) -> str:
    return f"IN (SELECT json_array_elements_text({compiler.process(keys.clauses, **how)}::json))"


def among(column: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    """`column IN :keys`, for a statement that is built once and run by `select_among`."""
    return column.bool_op("")(_Keys(sa.bindparam("keys")))


def not_among(column: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    return sa.not_(column.bool_op("")(_HashedKeys(sa.bindparam("keys"))))


def one_of(column: sa.ColumnElement[str], keys: Collection[str]) -> sa.ColumnElement[bool]:
    """`among` for keys that are known now. A statement may have several of these."""
    return column.bool_op("")(_HashedKeys(sa.literal(_json(list(keys)))))


def select_among(
    db: sa.Connection, query: sa.Executable, keys: Collection[str], **others: object
) -> Sequence[Any]:
    return db.execute(query, {"keys": _json(list(keys)), **others}).all() if keys else []


def upsert(
    db: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]], *, replace: bool = True
) -> None:
    """Where the key is taken, the given columns are replaced, or the row is left out."""
    if rows:
        columns = tuple(rows[0])
        by_key = {
            tuple(row[key.name] for key in table.primary_key): tuple(row[name] for name in columns)
            for row in rows
        }
        upsert_tuples(db, table, list(by_key.values()), columns, replace=replace)


def upsert_tuples(
    db: sa.Connection,
    table: sa.Table,
    rows: list[Row],
    columns: tuple[str, ...] = (),
    *,
    replace: bool = True,
) -> None:
    """The same for rows whose keys differ. Without `columns`, a row has all of the table's, in order."""
    if db.dialect.name != "sqlite":
        if rows:
            db.exec_driver_sql(_statement(table, columns, replace, None), (_json(rows),))
        return
    # Between rows of `executemany`, the interpreter is given up and waited for. So most rows go in blocks.
    for size in _BLOCKS:
        if whole := len(rows) // size * size:
            cells = [tuple(chain.from_iterable(rows[at : at + size])) for at in range(0, whole, size)]
            db.exec_driver_sql(_statement(table, columns, replace, size), cells)
            rows = rows[whole:]


@cache
def _statement(table: sa.Table, names: tuple[str, ...], replace: bool, rows: int | None) -> str:
    """For so many rows on SQLite. PostgreSQL gets them as JSON, at a tenth of the cost of parameters."""
    columns = [table.c[name] for name in names] or list(table.c)
    if rows:
        source = "VALUES " + ", ".join([f"({', '.join('?' * len(columns))})"] * rows)
    else:
        cells = ", ".join(_cell(column, index) for index, column in enumerate(columns))
        source = f"SELECT {cells} FROM jsonb_array_elements(%s::jsonb) AS r"
    key = ", ".join(f'"{column.name}"' for column in table.primary_key)
    changes = ", ".join(f'"{c.name}" = excluded."{c.name}"' for c in columns if not c.primary_key)
    action = f"UPDATE SET {changes}" if replace and changes else "NOTHING"
    listed = ", ".join(f'"{column.name}"' for column in columns)
    return f"INSERT INTO {table.name} ({listed}) {source} ON CONFLICT ({key}) DO {action}"


def _cell(column: sa.Column[Any], index: int) -> str:
    kind = column.type.python_type
    if kind is bytes:
        return f"decode(r->>{index}, 'base64')"
    return f"(r->>{index})::{ {str: 'text', int: 'bigint', float: 'float8', bool: 'boolean'}[kind] }"


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
