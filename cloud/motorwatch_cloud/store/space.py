"""Gives the disk back what the database no longer uses."""

from contextlib import closing, suppress

import sqlalchemy as sa

from motorwatch_cloud.store.database import Database

_SPARE_BYTES = 64 << 20  # While the server runs, the head soon fills so much again.
_RELEASED_BYTES = 4 << 20  # At a time, which holds up a commit for some milliseconds.
_COMPACTED_BYTES = 64 << 20  # A larger table would take too long to copy, and is left to autovacuum.
_LOCK_WAIT_MS = 2_000  # Autovacuum gives way only to one who has waited for a second.
_REWRITTEN = (
    "head",
    "journal",
    "tallies",
    "latest",
    "nodes",
    "motors",
    "memories",
    "sources",
    "chunks",
    "rollups",
)


def release_spare(database: Database) -> None:
    """Shrink SQLite's file a little, if much of it is free. PostgreSQL's autovacuum does that by itself."""
    with database.read() as db:
        if db.dialect.name != "sqlite" or _free_bytes(db) < _SPARE_BYTES:
            return
    _release(database, _RELEASED_BYTES)


def compact(database: Database) -> None:
    """Give all free space back, as far as that is quick. This is for a server's stop."""
    with database.read() as db:
        if db.dialect.name == "sqlite":
            _release(database, _free_bytes(db))
            return
        db.exec_driver_sql(f"SET lock_timeout = {_LOCK_WAIT_MS}")
        with suppress(
            sa.exc.OperationalError
        ):  # A backup is reading, and other servers must not wait for it.
            for name in _REWRITTEN:
                size = db.scalars(sa.select(sa.func.pg_total_relation_size(name))).one()
                if name == "head" or size < _COMPACTED_BYTES:  # The head is empty, however large.
                    db.exec_driver_sql(f"VACUUM FULL {name}")
        db.exec_driver_sql("RESET lock_timeout")


def _free_bytes(db: sa.Connection) -> int:
    query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    return int(db.exec_driver_sql(query).scalar_one())


def _release(database: Database, size: int) -> None:
    with database.write() as db:
        if pages := size // db.exec_driver_sql("PRAGMA page_size").scalar_one():
            # The pragma frees a page for each row that is fetched, and its rows have no columns.
            with closing(db.connection.cursor()) as cursor:
                cursor.executemany("PRAGMA incremental_vacuum(1)", [()] * pages)
