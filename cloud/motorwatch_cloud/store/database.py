"""Connections to SQLite or PostgreSQL, and the schema's version."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from motorwatch_core.errors import MotorwatchError

REVISION = "pages"  # The last in `migrations/versions`.
UNFINISHED_UPGRADE = "unfinished_upgrade"  # While this table exists, the store is not to be used.
metadata = sa.MetaData()
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")  # SQLite counts up only INTEGER keys.
StoredRow = sa.Row[*tuple[Any, ...]]  # Its columns are read by name.
# These say that the store is down, full or read-only, and nothing about the data.
STORAGE_ERRORS = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError, sa.exc.TimeoutError)

_DRIVERS = {"sqlite": "sqlite", "postgresql": "postgresql+psycopg", "postgres": "postgresql+psycopg"}
# A peer that vanishes, or a server that freezes in a transaction, is given up within a minute.
_POSTGRESQL = {"connect_timeout": 10, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
_WRITER_CACHE = "PRAGMA cache_size=-16000;"  # In KiB. The pages of a batch fit, so none is written twice.
# This holds for a new file, and for an older one after VACUUM. It lets `space` give free pages back.
_NEW_FILE = "PRAGMA auto_vacuum=INCREMENTAL;"
_RESTED_S = 0.2  # No server restarts within this.
_TAKE_TURN = "SELECT set_config('idle_in_transaction_session_timeout', '60s', true), pg_advisory_xact_lock(1)"


class NotFoundError(MotorwatchError):
    """No such motor, node or alert."""


class ConflictError(MotorwatchError):
    """The request does not fit the present state."""


class OutdatedError(MotorwatchError):
    """The store is of an earlier version, or half upgraded."""


class Database:
    """Any number of readers and one writer at a time, among all servers."""

    def __init__(self, url: str | sa.URL, as_it_is: bool = False) -> None:
        """Unless it is opened `as_it_is`, an empty database gets the schema and an older one is refused."""
        try:
            address = sa.make_url(url)
            address = address.set(drivername=_DRIVERS[address.get_backend_name()])
        except (sa.exc.ArgumentError, KeyError, ValueError):
            raise MotorwatchError(
                "--database takes postgresql://user:password@host/name or sqlite:///path"
            ) from None
        self._lock = threading.Lock()
        self._writer = _engine(address, _WRITER_CACHE)
        self._reader = _engine(address, isolation_level="AUTOCOMMIT")
        self._snapshots = _engine(address)  # Apart, so that no number of readers can keep the writer waiting.
        self._sqlite = address.drivername == "sqlite"
        self.file = Path(address.database) if self._sqlite and address.database else None
        try:
            self._open(as_it_is)
        except sa.exc.DBAPIError as error:
            raise MotorwatchError(
                f"Cannot open the database {address}: {cause_of(error)}. Check --database and --data."
            ) from None

    def _open(self, as_it_is: bool) -> None:
        """This only reads a store that exists, since an upgrade may keep the writer for long."""
        with self.snapshot() as db:
            revision, current = stored_revision(db), is_current(db)
        if current or as_it_is:
            return
        from motorwatch_cloud.store.migrations import check_known, migrate  # Alembic is slow to load.

        if revision:
            self.close()
            check_known(revision)
            raise OutdatedError("The store needs an upgrade. Start `motorwatch serve` or `cloud` on it.")
        with self.write() as db:
            migrate(db)

    def read(self) -> sa.Connection:
        return self._reader.connect()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction, durable when the block ends."""
        with self._lock, self._writer.begin() as db:
            db.exec_driver_sql("BEGIN IMMEDIATE" if self._sqlite else _TAKE_TURN)
            yield db

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Reads that all see one moment, and hold up no writer."""
        with self._snapshots.begin() as db:
            db.exec_driver_sql("BEGIN" if self._sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield db

    def vacuum(self) -> None:
        """Write SQLite's file anew, without its free pages. No server can write meanwhile."""
        with self._lock, self.read() as db:
            for statement in (_NEW_FILE, "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
                db.exec_driver_sql(statement).close()

    def close(self) -> None:
        self._reader.dispose()
        self._snapshots.dispose()
        self._writer.dispose()


def sqlite_in(folder: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(folder / "motorwatch.db"))


def stored_revision(db: sa.Connection) -> str | None:
    if not sa.inspect(db).has_table("alembic_version"):
        return None
    return db.scalar(sa.select(sa.column("version_num", sa.Text)).select_from(sa.table("alembic_version")))


def is_current(db: sa.Connection) -> bool:
    return stored_revision(db) == REVISION and not sa.inspect(db).has_table(UNFINISHED_UPGRADE)


def cause_of(error: Exception) -> str:
    """Return the driver's own words, without the statement."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def _engine(address: sa.URL, more: str = "", **options: Any) -> sa.Engine:
    options["hide_parameters"] = True
    if address.drivername != "sqlite":
        engine = sa.create_engine(address, connect_args=_POSTGRESQL, **options)
        sa.event.listen(engine, "checkout", partial(_ping_if_rested, engine))
        return engine
    engine = sa.create_engine(address, connect_args={"isolation_level": None}, **options)
    # With less than FULL, a power cut can take commits that were already acknowledged.
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;" + more
    sa.event.listen(engine, "connect", lambda connection, _: _set_up(connection, pragmas))
    return engine


def _set_up(connection: sqlite3.Connection, pragmas: str) -> None:
    is_new = not connection.execute("PRAGMA page_count").fetchone()[0]
    connection.executescript((_NEW_FILE if is_new else "") + pragmas)


def _ping_if_rested(
    engine: sa.Engine, connection: Any, entry: sa.pool.ConnectionPoolEntry, _: object
) -> None:
    """As `pool_pre_ping`, which would add three round trips to every batch."""
    last, entry.info["used"] = entry.info.get("used"), time.monotonic()
    if last and time.monotonic() - last > _RESTED_S:
        try:
            engine.dialect.do_ping(connection)
        except engine.dialect.loaded_dbapi.OperationalError as error:
            raise sa.exc.DisconnectionError from error
