"""Upgrades a store in place. One server does it, while any others wait."""

import logging
import shutil
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from motorwatch_cloud.alerts import search_text
from motorwatch_cloud.store.database import Database, cause_of, is_current, stored_revision
from motorwatch_cloud.store.migrations import migrate
from motorwatch_cloud.upgrade import first_tables, moving
from motorwatch_core.errors import MotorwatchError

_WAIT_S = 0.5  # Between tries for the lock.
_LOCK = 2  # It names PostgreSQL's advisory lock. The writer has 1.
_BYTES_A_READING = 32  # Seven fields of five digits take 11, and this leaves room for more of both.
_SPARE_BYTES = 64 << 20  # For the write-ahead log of a step.
log = logging.getLogger(__name__)


def upgrade(database: Database) -> Generator[str]:
    """This yields how far it has got. It may be ended at any moment, and goes on from there the next time."""
    try:
        with _lock(database) as try_lock:
            if not try_lock():
                log.info(waiting := "Waiting for another server to upgrade the store.")
                while not try_lock():
                    yield waiting
                    time.sleep(_WAIT_S)
            yield from _upgrade(database)
    except (OSError, sa.exc.OperationalError) as error:
        raise MotorwatchError(
            f"The upgrade of the store stopped: {cause_of(error)}. Nothing is lost. "
            "See that the database runs and its disk has room, and start again to go on."
        ) from None


def shrink(database: Database) -> None:
    """Give the space of the old tables back, which PostgreSQL does by itself."""
    if database.file:
        try:
            database.vacuum()
        except sa.exc.OperationalError as error:
            log.warning("Cannot shrink %s: %s. Its free space is used again.", database.file, cause_of(error))


def _upgrade(database: Database) -> Iterator[str]:
    with database.read() as db:
        if is_current(db):
            return
        if database.file and stored_revision(db) == "first":
            _check_room(db, database.file)
    with database.write() as db:
        migrate(db)
        search_text.add_missing(db)
    log.info("Upgrading the store. If this is stopped, it goes on at the next start.")
    yield from moving.move_all(database.write)
    log.info(ending := "Upgrading the store: giving the space of the old tables back.")
    yield ending
    shrink(database)
    with database.write() as db:
        first_tables.progress.drop(db, checkfirst=True)
    log.info("The store is upgraded.")


def _check_room(db: sa.Connection, file: Path) -> None:
    free = shutil.disk_usage(file.parent).free
    if free > file.stat().st_size + _SPARE_BYTES:  # This spares counting the readings.
        return
    readings = db.exec_driver_sql("SELECT count(*) FROM readings").scalar_one()
    if free < (needed := readings * _BYTES_A_READING + _SPARE_BYTES):
        raise MotorwatchError(
            f"Upgrading {file} needs about {needed / 1e6:,.0f} MB of free disk, and there are "
            f"{free / 1e6:,.0f} MB. Nothing was changed. Make room, and start again."
        )


@contextmanager
def _lock(database: Database) -> Iterator[Callable[[], bool]]:
    """Yield a function that tries to take the lock. A process that dies lets go of it."""
    if database.file:
        lock = FileLock(f"{database.file}-upgrade", blocking=False)

        def try_file() -> bool:
            with suppress(Timeout):
                lock.acquire()
            return lock.is_locked

        try:
            yield try_file
        finally:
            lock.release()
        return
    with database.read() as db:
        try:
            yield lambda: bool(db.scalar(sa.select(sa.func.pg_try_advisory_lock(_LOCK))))
        finally:
            db.invalidate()  # In the pool, the connection would keep the lock.
