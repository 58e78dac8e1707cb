"""How readings lie in the database. No other module reads or writes these two tables.

A commit appends to the head of a source. Sealing later moves the head into compressed chunks, which do not
overlap in time. A reader needs a snapshot or the write transaction, or it could meet a reading in both.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from motorwatch_cloud.series import compression
from motorwatch_cloud.series.blocks import between
from motorwatch_cloud.series.compression import Column
from motorwatch_cloud.series.sources import Source
from motorwatch_cloud.store.bulk import upsert_tuples
from motorwatch_cloud.store.database import Serial, metadata
from motorwatch_core.data.columns import Readings
from motorwatch_core.errors import MotorwatchError

FORMAT = 1  # It is the first byte of a chunk. The head's format is that of the schema's revision.
CHUNK_READINGS = 4096  # At most. Larger chunks save under 1%, and make a look at one moment slower.
SMALL_READINGS = CHUNK_READINGS // 2  # A chunk with fewer takes in the readings next to it.
_STAMPS = 3  # Time, boot and seq lead each reading in the head.
_CHUNKS_AT_ONCE = 16

head = sa.Table(
    "head",
    metadata,
    sa.Column("source", sa.Integer, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),  # The source's readings so far, with these.
    sa.Column("first", sa.Double, nullable=False),
    sa.Column("last", sa.Double, nullable=False),
    sa.Column("slots", sa.Text, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),  # It has 8 bytes for each stamp and slot of each.
    sqlite_with_rowid=False,
)
chunks = sa.Table(
    "chunks",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("first", sa.Double, nullable=False),
    sa.Column("last", sa.Double, nullable=False),
    sa.Column("least_boot", sa.BigInteger, nullable=False),
    sa.Column("most_boot", sa.BigInteger, nullable=False),
    sa.Column("least_seq", sa.BigInteger, nullable=False),
    sa.Column("most_seq", sa.BigInteger, nullable=False),
    sa.Column("source", sa.Integer, nullable=False),
    sa.Column("count", sa.Integer, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Index("ix_chunks_source", "source", "last", "first", "count"),
)

HeadRow = tuple[int, int, float, float, str, bytes]


class Extent(NamedTuple):
    """This says which times a chunk holds."""

    id: int
    first: float
    last: float
    readings: int


class Rewrite(NamedTuple):
    """These are the ids of chunks that go, and the rows of those that take their place."""

    old: list[int]
    new: list[dict[str, object]]


class _Chunk(msgspec.Struct, array_like=True, gc=False):
    times: Column
    boots: bytes
    seqs: bytes
    columns: dict[int, Column]  # By slot. A series with no value in the chunk is left out.


_decode_chunk = msgspec.msgpack.Decoder(_Chunk).decode
_SOURCE = sa.bindparam("source", type_=sa.Integer)
_START, _END = (sa.bindparam(name, type_=sa.Double[float]()) for name in ("start", "end"))
_TOUCHED = (chunks.c.source == _SOURCE, chunks.c.last >= _START, chunks.c.first <= _END)
_EXTENTS = (
    sa.select(chunks.c.id, chunks.c.first, chunks.c.last, chunks.c["count"])
    .where(*_TOUCHED)
    .order_by(chunks.c.last, chunks.c.first)
)
_NUMBERED = _EXTENTS.where(
    chunks.c.least_boot <= sa.bindparam("boot"),
    chunks.c.most_boot >= sa.bindparam("boot"),
    chunks.c.most_seq >= sa.bindparam("least_seq"),
    chunks.c.least_seq <= sa.bindparam("most_seq"),
)
_BODIES = sa.select(chunks.c["count"], chunks.c.body).where(
    chunks.c.id.in_(sa.bindparam("ids", expanding=True))
)


def head_rows(
    readings: Readings, slots: Sequence[int], parts: Sequence[tuple[int, int, int, int]]
) -> list[HeadRow]:
    """Return a row for each part, which is a source, its count of readings, and a start and a stop."""
    cells = np.empty((len(readings), _STAMPS + len(slots)), "<f8")
    cells[:, 0], cells[:, _STAMPS:] = readings.times, readings.values.T
    whole = cells.view("<i8")
    whole[:, 1], whole[:, 2] = readings.boots, readings.seqs
    body, width, listed = cells.tobytes(), cells.strides[0], " ".join(map(str, slots))
    starts = [start for _, _, start, _ in parts]
    firsts, lasts = (bound.reduceat(readings.times, starts).tolist() for bound in (np.minimum, np.maximum))
    return [
        (source, number, first, last, listed, body[start * width : stop * width])
        for (source, number, start, stop), first, last in zip(parts, firsts, lasts, strict=True)
    ]


def append(db: sa.Connection, rows: list[HeadRow]) -> None:
    upsert_tuples(db, head, rows)


def read_head(
    db: sa.Connection, source: Source, start: float = -math.inf, end: float = math.inf, until: int = 2**62
) -> list[Readings]:
    """Return the head's readings in a span, in any order, as far as the row with the number `until`."""
    found, span = [], {"source": source.id, "start": start, "end": end, "until": until}
    for listed, body in db.execute(_head_query(db.dialect.name), span).all():
        names = [source.fields.names[int(slot)] for slot in listed.split()]
        cells = np.frombuffer(body, "<f8").reshape(-1, _STAMPS + len(names)).T
        own = _readings(source, names, cells[0], cells[_STAMPS:], *cells[1:_STAMPS].view("<i8"))
        found.append(between(own, start, end))
    return [one for one in found if len(one)]


def head_number(db: sa.Connection, source: Source, most_readings: int) -> int | None:
    """Return the number of the last head row that lies within so many readings of the oldest."""
    oldest = sa.select(sa.func.min(head.c.number)).filter_by(source=source.id).scalar_subquery()
    within = head.c.source == source.id, head.c.number <= oldest + most_readings
    number: int | None = db.scalar(sa.select(sa.func.max(head.c.number)).where(*within))
    return number


def drop_head(db: sa.Connection, source: Source, until: int) -> None:
    db.execute(head.delete().where(head.c.source == source.id, head.c.number <= until))


def extents(
    db: sa.Connection, source: Source, start: float = -math.inf, end: float = math.inf
) -> list[Extent]:
    """Return the chunks that touch a span, the oldest first."""
    return [
        Extent(*row) for row in db.execute(_EXTENTS, {"source": source.id, "start": start, "end": end}).all()
    ]


def numbered_extents(
    db: sa.Connection, source: Source, start: float, end: float, boot: int, seqs: tuple[int, int]
) -> list[Extent]:
    """Return those of a span's chunks that could hold a reading of this boot in this range of seqs."""
    numbers = {"boot": boot, "least_seq": seqs[0], "most_seq": seqs[1]}
    rows = db.execute(_NUMBERED, {"source": source.id, "start": start, "end": end} | numbers)
    return [Extent(*row) for row in rows.all()]


def extent_before(db: sa.Connection, source: Source, time: float) -> Extent | None:
    """Return the last chunk that ends before a time."""
    query = sa.select(*_EXTENTS.selected_columns).where(chunks.c.source == source.id, chunks.c.last < time)
    row = db.execute(query.order_by(chunks.c.last.desc()).limit(1)).first()
    return Extent(*row) if row else None


def read_chunks(
    db: sa.Connection, source: Source, chosen: Sequence[Extent], names: Sequence[str] | None = None
) -> Iterator[Readings]:
    """Yield the readings of each chunk, with all of the fields that it holds or those of them in `names`."""
    wanted = None if names is None else {source.fields.slots[name] for name in names}
    for at in range(0, len(chosen), _CHUNKS_AT_ONCE):
        ids = [extent.id for extent in chosen[at : at + _CHUNKS_AT_ONCE]]
        for count, body in db.execute(_BODIES, {"ids": ids}).all():
            chunk = _decode(body)
            slots = [slot for slot in chunk.columns if wanted is None or slot in wanted]
            values = np.empty((len(slots), count))
            for row, slot in enumerate(slots):
                values[row] = compression.unpack_floats(chunk.columns[slot], count)
            times = compression.unpack_floats(chunk.times, count)
            numbers = map(compression.unpack_integers, (chunk.boots, chunk.seqs))
            yield _readings(source, [source.fields.names[slot] for slot in slots], times, values, *numbers)


def read(
    db: sa.Connection, source: Source, start: float, end: float, names: Sequence[str] | None = None
) -> Iterator[Readings]:
    """Yield all of a span's readings, a block at a time and in any order. `names` are the fields needed."""
    for one in read_chunks(db, source, extents(db, source, start, end), names):
        if len(one := between(one, start, end)):
            yield one
    yield from read_head(db, source, start, end)


def as_chunks(source: Source, readings: Readings) -> list[dict[str, object]]:
    """Return the rows of chunks of equal size that hold these readings."""
    order, rows = np.lexsort((readings.seqs, readings.times)), []
    for part in np.array_split(order, -(-len(order) // CHUNK_READINGS)) if len(order) else ():
        one = readings[part]
        columns = {
            source.fields.slots[name]: compression.pack_floats(values)
            for name, values in zip(one.fields, one.values, strict=True)
            if not np.isnan(values).all()
        }
        numbers = compression.pack_integers(one.boots), compression.pack_integers(one.seqs)
        body = msgspec.msgpack.encode(_Chunk(compression.pack_floats(one.times), *numbers, columns))
        row = {"source": source.id, "first": float(one.times[0]), "last": float(one.times[-1])}
        for name, own in (("boot", one.boots), ("seq", one.seqs)):
            row |= {f"least_{name}": int(own.min()), f"most_{name}": int(own.max())}
        rows.append(row | {"count": len(one), "body": bytes([FORMAT]) + body})
    return rows


def rewrite(db: sa.Connection, change: Rewrite) -> None:
    if change.old:
        db.execute(chunks.delete().where(chunks.c.id.in_(change.old)))
    if change.new:
        db.execute(chunks.insert(), change.new)


def first_time(db: sa.Connection, source: Source, since: float = -math.inf) -> float | None:
    """Return the start of the oldest chunk or head row that reaches to `since` or beyond."""
    firsts = [
        sa.select(chunks.c.first).where(*_TOUCHED).order_by(chunks.c.last, chunks.c.first).limit(1),
        sa.select(sa.func.min(head.c.first)).where(head.c.source == _SOURCE, head.c.last >= _START),
    ]
    span = {"source": source.id, "start": since, "end": math.inf}
    row = db.execute(sa.select(*(query.scalar_subquery() for query in firsts)), span).one()
    return min((time for time in row if time is not None), default=None)


def end_of_stretch(db: sa.Connection, source: Source, after: float, count: int) -> float:
    """Return a time by which some `count` readings have followed `after`, or infinity if fewer do."""
    bounds = []
    sizes = (chunks, chunks.c["count"]), (head, 1 + sa.func.length(head.c.body) // 128)
    for table, size in sizes:
        later = sa.select(table.c.last, size.label("size")).where(
            table.c.source == source.id, table.c.last > after
        )
        next_ones = later.order_by(table.c.last).limit(count if table is head else _CHUNKS_AT_ONCE).subquery()
        so_far = sa.func.sum(next_ones.c.size).over(order_by=next_ones.c.last).label("readings")
        rank = sa.func.row_number().over(order_by=next_ones.c.last).label("rank")
        running = sa.select(next_ones.c.last, so_far, rank).subquery()
        enough = running.c.readings >= count
        enough |= running.c.rank == _CHUNKS_AT_ONCE if table is chunks else sa.false()
        bounds.append(sa.select(sa.func.min(running.c.last)).where(enough).scalar_subquery())
    return min((time for time in db.execute(sa.select(*bounds)).one() if time is not None), default=math.inf)


def _decode(body: bytes) -> _Chunk:
    if body[0] != FORMAT:
        raise MotorwatchError("The data was written by a newer Motorwatch. Upgrade Motorwatch to use it.")
    return _decode_chunk(memoryview(body)[1:])


def _readings(source: Source, names: Sequence[str], *columns: NDArray[Any]) -> Readings:
    _, node, point, capture, axis = source.key
    times, values, boots, seqs = columns
    return Readings(node, point, tuple(names), times, values, boots, seqs, capture, axis)


@cache
def _head_query(dialect: str) -> sa.Select[str, bytes]:
    """The database joins the rows. Fetched one by one, each would wait its turn beside the intake."""
    if dialect == "sqlite":
        joined = sa.cast(sa.func.group_concat(head.c.body, ""), sa.LargeBinary)
    else:
        joined = sa.cast(sa.func.string_agg(head.c.body, sa.literal(b"", sa.LargeBinary)), sa.LargeBinary)
    within = head.c.last >= _START, head.c.first <= _END, head.c.number <= sa.bindparam("until")
    return sa.select(head.c.slots, joined).where(head.c.source == _SOURCE, *within).group_by(head.c.slots)
