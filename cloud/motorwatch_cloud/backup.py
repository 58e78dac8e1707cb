"""The whole store in one file, which restores into SQLite or PostgreSQL whichever it came from.

The file is one Zstandard stream of MessagePack frames, each led by its length: a header, then runs of rows,
then an empty run, without which the file was cut short.
"""

from contextlib import nullcontext
from typing import IO, Any, NamedTuple, TypeVar

import msgspec
import sqlalchemy as sa
import zstandard

from motorwatch_cloud.alerts import search_text
from motorwatch_cloud.plant.revision import restored
from motorwatch_cloud.series import layout, sources, tallies
from motorwatch_cloud.store import trend_view
from motorwatch_cloud.store.database import UNFINISHED_UPGRADE, Database, stored_revision
from motorwatch_cloud.store.migrations import migrate
from motorwatch_cloud.upgrade import first_tables, moving, upgrading
from motorwatch_core.errors import InputError, MotorwatchError

FORMAT = 1
_MAGIC = b"Motorwatch backup\n"
_ROWS_AT_ONCE = 5_000
_BLOBS_AT_ONCE = 20  # A waveform may take 4 MB.
_SMALL_BLOBS = {"head": 500, "sequences": 500, "sources": 500, "tallies": 500}  # So many rows at once.
_MAX_FRAME_BYTES = 1 << 28
Frame = TypeVar("Frame")


class Contents(NamedTuple):
    motors: int
    readings: int
    alerts: int


class _Header(msgspec.Struct):
    format: int
    revision: str


class _Rows(msgspec.Struct):
    table: str
    columns: list[str]
    rows: list[tuple[Any, ...]]


def back_up(database: Database, file: IO[bytes]) -> Contents:
    """A store of an older revision is saved as it is, so the version that wrote it can restore it too."""
    packer = zstandard.ZstdCompressor(write_checksum=True)
    with database.snapshot() as db, packer.stream_writer(file, closefd=False) as out:
        revision = _revision_to_save(db)

        def write(frame: object) -> None:
            body = msgspec.msgpack.encode(frame)
            out.write(len(body).to_bytes(4) + body)

        out.write(_MAGIC)
        write(_Header(FORMAT, revision))
        for name, table in _tables(db, revision).items():
            blobs = any(isinstance(column.type, sa.LargeBinary) for column in table.c)
            at_once = _SMALL_BLOBS.get(name, _BLOBS_AT_ONCE) if blobs else _ROWS_AT_ONCE
            query = table.select().execution_options(yield_per=at_once)
            for rows in db.execute(query).partitions():
                write(
                    _Rows(str(name), [str(column.name) for column in table.c], [tuple(row) for row in rows])
                )
        write(_Rows("", [], []))
        return _contents(db, revision)


def restore(database: Database, file: IO[bytes], replace: bool) -> Contents:
    """All or nothing. An older backup is loaded into the schema of its day, which is then upgraded."""
    source = zstandard.ZstdDecompressor().stream_reader(file, closefd=False)

    def read(kind: type[Frame]) -> Frame:
        size = min(int.from_bytes(source.read(4)), _MAX_FRAME_BYTES)
        return msgspec.msgpack.decode(source.read(size), type=kind)

    try:
        if source.read(len(_MAGIC)) != _MAGIC:
            raise InputError(
                "This is cut short, or not a file made by `motorwatch backup`. Nothing was changed."
            )
        header = read(_Header)
        if header.format > FORMAT:
            raise InputError("This backup was written by a newer Motorwatch. Upgrade Motorwatch to use it.")
        with database.write() as db:
            _empty(db, replace)
            migrate(db, header.revision)
            tables = _tables(db, header.revision)
            for table in tables.values():
                db.execute(table.delete())  # A revision may have put in a first row.
            if header.revision == "first" and db.dialect.name == "postgresql":
                db.exec_driver_sql("CREATE TABLE readings_restored PARTITION OF readings DEFAULT")
            while (part := read(_Rows)).table:
                rows = [dict(zip(part.columns, row, strict=True)) for row in part.rows]
                db.execute(tables[part.table].insert(), rows)
            source.read(1)  # At the end, the checksum is compared.
            _resume_serials(db, tables)
            contents = _contents(db, header.revision)
            migrate(db)
            search_text.add_missing(db)
            restored(db)
            if upgraded := sa.inspect(db).has_table(UNFINISHED_UPGRADE):
                for _ in moving.move_all(lambda: nullcontext(db)):
                    pass
                first_tables.progress.drop(db)
    except (zstandard.ZstdError, msgspec.DecodeError, KeyError, sa.exc.IntegrityError, sa.exc.DataError):
        raise InputError("This file is damaged, cut short or no backup. Nothing was changed.") from None
    if upgraded:
        upgrading.shrink(database)
    return contents


def _revision_to_save(db: sa.Connection) -> str:
    revision = stored_revision(db)
    if revision is None:
        raise MotorwatchError("This database holds no store. Check --database and --data.")
    if sa.inspect(db).has_table(UNFINISHED_UPGRADE):
        raise MotorwatchError("This store is half upgraded. Let `motorwatch serve` or `cloud` finish first.")
    return revision


def _contents(db: sa.Connection, revision: str) -> Contents:
    def rows(name: str) -> int:
        return db.scalars(sa.select(sa.func.count()).select_from(sa.table(name))).one()

    if revision == "first":
        return Contents(rows("motors"), rows("readings"), rows("alerts"))
    source, chunk, tally = sources.sources.c, layout.chunks.c, tallies.tallies.c
    sealed = sa.select(sa.func.sum(chunk["count"])).where(chunk.source == source.id)
    in_head = sa.select(sa.func.sum(tally.written - source.sealed)).where(tally.source == source.id)
    readings = sum(int(db.scalar(query.where(source.capture == "")) or 0) for query in (sealed, in_head))
    return Contents(rows("motors"), readings, rows("alerts"))


def _tables(db: sa.Connection, revision: str) -> dict[str, sa.Table]:
    """Return those that our migrations made in this database, which may hold the tables of others too."""
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as scratch:
        migrate(scratch, revision)
        ours = set(sa.inspect(scratch).get_table_names()) - {"alembic_version"}
    found = sa.MetaData()
    found.reflect(db, only=sorted(ours))
    return dict(found.tables)


def _empty(db: sa.Connection, replace: bool) -> None:
    if (revision := stored_revision(db)) is None:
        return
    tables = _tables(db, revision)
    if not replace and db.execute(tables["motors"].select().limit(1)).first():
        raise InputError("This store holds motors. Give --replace to lose them, or restore somewhere else.")
    trend_view.detach(db)
    first_tables.drop(db)
    for table in (*tables.values(), first_tables.progress):
        table.drop(db, checkfirst=True)
    db.exec_driver_sql("DROP TABLE alembic_version")


def _resume_serials(db: sa.Connection, tables: dict[str, sa.Table]) -> None:
    for name, table in tables.items():
        if db.dialect.name == "postgresql" and (column := table.autoincrement_column) is not None:
            serial = sa.func.pg_get_serial_sequence(name, column.name)
            db.execute(sa.select(sa.func.setval(serial, sa.func.max(column))))
