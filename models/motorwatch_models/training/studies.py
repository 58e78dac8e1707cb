"""Opens the database in which a search keeps its trials."""

import random
import time
from pathlib import Path

import optuna
import sqlalchemy as sa
from optuna.storages import RDBStorage

from motorwatch_core.errors import InputError
from motorwatch_models.files.source import naming

_ATTEMPTS = 5  # Workers that start at once on an empty database race to make its tables.


def open_storage(place: str) -> RDBStorage:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        address = sa.make_url(place) if "://" in place else sa.URL.create("sqlite", database=place)
        on_file = {"sqlite": True, "postgresql": False, "postgres": False}[address.get_backend_name()]
    except (sa.exc.ArgumentError, KeyError, ValueError):
        raise InputError("--storage takes a file, or postgresql://user:password@host/name") from None
    address = address.set(drivername="sqlite" if on_file else "postgresql+psycopg")
    if on_file:
        with naming(place):
            Path(address.database or "").parent.mkdir(parents=True, exist_ok=True)
    tables = sa.inspect(sa.create_engine(address, poolclass=sa.NullPool)).get_table_names()
    if tables and "studies" not in tables:  # Optuna and the plant's store each migrate by `alembic_version`.
        raise InputError(f"the database {address} holds other data; give --storage one of its own")
    for _ in range(_ATTEMPTS - 1):
        try:
            return _storage(address)
        except (sa.exc.DBAPIError, optuna.exceptions.StorageInternalError):
            time.sleep(random.random())
    return _storage(address)


def _storage(address: sa.URL) -> RDBStorage:
    """A connection may be dropped while a trial trains, so each is tried before it is used."""
    try:
        return RDBStorage(address.render_as_string(hide_password=False), {"pool_pre_ping": True})
    except RuntimeError as error:
        raise InputError(f"the database {address} is of another version of Optuna: {error}") from error
