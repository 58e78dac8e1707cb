"""A server on the store of a large plant, which is made once and then kept."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psycopg
from benchmarks.speed import plant_year
from benchmarks.speed.bench import Bench
from benchmarks.speed.ours import Ours, restore_learned, start, woken
from tests.services import Postgres

from motorwatch_cloud.store.database import Database


@contextmanager
def with_history(bench: Bench, database: str) -> Iterator[Ours]:
    with ExitStack() as stack:
        yield woken(start(stack, filled(stack, bench, database), bench.motors))


def filled(stack: ExitStack, bench: Bench, database: str) -> str:
    """The store's URL. It is made if it is not there, or was left half made."""
    folder = bench.kept / f"history-{database}"
    if new := not (done := folder / "filled").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    url = (
        f"sqlite:///{folder}/motorwatch.db" if database == "sqlite" else _postgres_in(stack, folder / "data")
    )
    if new:
        restore_learned(bench, url)
        with closing(Database(url)) as store:
            plant_year.add(store, bench)
        if database == "postgresql":
            with psycopg.connect(url, autocommit=True) as db:
                db.execute("VACUUM ANALYZE")  # As a year would have done.
        done.touch()
    return url


def _postgres_in(stack: ExitStack, data: Path) -> str:
    server = Postgres()
    made = server.folder / "data"
    shutil.rmtree(made) if data.exists() else made.rename(data)
    made.symlink_to(data)
    stack.enter_context(server)
    stack.callback(server.stop)  # Cleanly, or the next start would have to recover.
    return f"{server.url}/postgres"
