"""The whole store in one file, which restores into SQLite or PostgreSQL whichever it came from.

The file is one Zstandard stream of MessagePack frames, each led by its length: a header, then runs of rows,
then an empty run, without which the file was cut short.
"""

from collections import Counter
from typing import IO, Any, TypeVar

import msgspec
import sqlalchemy as sa
import zstandard

from motorwatch_cloud.store.database import REVISION, Database, stored_revision
from motorwatch_cloud.store.migrations import migrate
from motorwatch_core.errors import InputError

FORMAT = 1
_MAGIC = b"Motorwatch backup\n"
_ROWS_AT_ONCE = 5_000
_BLOBS_AT_ONCE = 20  # A waveform may take 4 MB.
_MAX_FRAME_BYTES = 1 << 28
Frame = TypeVar("Frame")


class _Header(msgspec.Struct):
    format: int
    revision: str


class _Rows(msgspec.Struct):
    table: str
    columns: list[str]
    rows: list[tuple[Any, ...]]


def back_up(database: Database, file: IO[bytes]) -> Counter[str]:
    """Returns the number of rows by table."""
    counts: Counter[str] = Counter()
    packer = zstandard.ZstdCompressor(write_checksum=True)
    with database.snapshot() as db, packer.stream_writer(file, closefd=False) as out:

        def write(frame: object) -> None:
            body = msgspec.msgpack.encode(frame)
            out.write(len(body).to_bytes(4) + body)

        out.write(_MAGIC)
        write(_Header(FORMAT, REVISION))
        for name, table in _tables(db).items():
            blobs = any(isinstance(column.type, sa.LargeBinary) for column in table.c)
            query = table.select().execution_options(yield_per=_BLOBS_AT_ONCE if blobs else _ROWS_AT_ONCE)
            for rows in db.execute(query).partitions():
                write(
                    _Rows(str(name), [str(column.name) for column in table.c], [tuple(row) for row in rows])
                )
                counts[name] += len(rows)
        write(_Rows("", [], []))
    return counts


def restore(database: Database, file: IO[bytes], replace: bool) -> Counter[str]:
    """All or nothing. An older backup is loaded into the schema of its day, which is then upgraded."""
    counts: Counter[str] = Counter()
    source = zstandard.ZstdDecompressor().stream_reader(file, closefd=False)

    def read(kind: type[Frame]) -> Frame:
        size = min(int.from_bytes(source.read(4)), _MAX_FRAME_BYTES)
        return msgspec.msgpack.decode(source.read(size), type=kind)

    try:
        if source.read(len(_MAGIC)) != _MAGIC:
            raise InputError("This is not a file made by `motorwatch backup`. Nothing was changed.")
        header = read(_Header)
        if header.format > FORMAT:
            raise InputError("This backup was written by a newer Motorwatch. Upgrade Motorwatch to use it.")
        with database.write() as db:
            _empty(db, replace)
            migrate(db, header.revision)
            tables = _tables(db)
            while (part := read(_Rows)).table:
                rows = [dict(zip(part.columns, row, strict=True)) for row in part.rows]
                db.execute(tables[part.table].insert(), rows)
                counts[part.table] += len(rows)
            source.read(1)  # At the end, the checksum is compared.
            _resume_serials(db, tables)
            migrate(db)
    except (zstandard.ZstdError, msgspec.DecodeError, KeyError, sa.exc.IntegrityError, sa.exc.DataError):
        raise InputError("This file is damaged, cut short or no backup. Nothing was changed.") from None
    return counts


def _tables(db: sa.Connection) -> dict[str, sa.Table]:
    """Those that our migrations made in this database, which may hold the tables of others too."""
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as scratch:
        migrate(scratch, stored_revision(db) or REVISION)
        ours = set(sa.inspect(scratch).get_table_names()) - {"alembic_version"}
    found = sa.MetaData()
    found.reflect(db, only=sorted(ours))
    return dict(found.tables)


def _empty(db: sa.Connection, replace: bool) -> None:
    tables = _tables(db)
    if not replace and db.execute(tables["motors"].select().limit(1)).first():
        raise InputError("This store holds motors. Give --replace to lose them, or restore somewhere else.")
    for table in tables.values():
        table.drop(db)
    db.exec_driver_sql("DROP TABLE alembic_version")


def _resume_serials(db: sa.Connection, tables: dict[str, sa.Table]) -> None:
    for name, table in tables.items():
        if db.dialect.name == "postgresql" and (column := table.autoincrement_column) is not None:
            serial = sa.func.pg_get_serial_sequence(name, column.name)
            db.execute(sa.select(sa.func.setval(serial, sa.func.max(column))))
