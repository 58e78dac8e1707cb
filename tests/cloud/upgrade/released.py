"""Makes stores of revision `first`: the fixture, or one with just the given rows."""

import json
import lzma
from contextlib import closing
from pathlib import Path

import psycopg
import sqlalchemy as sa

from motorwatch_cloud.store.database import Database
from motorwatch_cloud.store.migrations import migrate
from motorwatch_cloud.upgrade.upgrading import upgrade

FOLDER = Path(__file__).parents[2] / "fixtures" / "first" / "store"
BACKUP = FOLDER / "motorwatch.backup"
ANSWERS = json.loads(lzma.decompress((FOLDER / "answers.json.xz").read_bytes()))


def load(url):
    if url.startswith("sqlite"):
        file = Path(sa.make_url(url).database)
        file.write_bytes(lzma.decompress((FOLDER / "motorwatch.db.xz").read_bytes()))
    else:
        with psycopg.connect(url) as connection:
            connection.execute(lzma.decompress((FOLDER / "postgresql.sql.xz").read_bytes()))


def make(url, **rows_by_table):
    with as_it_is(url) as database, database.write() as db:
        migrate(db, "first")
        if db.dialect.name == "postgresql":
            db.exec_driver_sql("CREATE TABLE readings_all PARTITION OF readings DEFAULT")
        insert(db, **rows_by_table)


def insert(db, **rows_by_table):
    for name, rows in rows_by_table.items():
        db.execute(sa.Table(name, sa.MetaData(), autoload_with=db).insert(), rows)


def reading(time, values, node="n", seq=-1):
    stamp = {
        "time": time,
        "seq": seq,
        "boot": -1 if seq == -1 else 1,
        "digest": int.from_bytes(node.encode()),
    }
    return {"motor": "m", "node": node, "channels": json.dumps(values)} | stamp


def rollup(time, **summaries):
    return {"motor": "m", "period_s": 300, "time": time, "channels": json.dumps(summaries)}


def as_it_is(url):
    return closing(Database(url, as_it_is=True))


def upgraded(url):
    with as_it_is(url) as database:
        list(upgrade(database))
    return closing(Database(url))
