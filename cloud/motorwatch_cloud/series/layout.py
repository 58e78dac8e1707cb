"""How readings lie in the database. No other module reads or writes these two tables.

A commit appends to the head of a source. Sealing later moves the head into compressed chunks, which do not
overlap in time. A reader needs a snapshot or the write transaction, or it could miss a reading that moves.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import msgspec
import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from motorwatch_cloud.series import compression
from motorwatch_cloud.series.blocks import between
from motorwatch_cloud.series.compression import Column
from motorwatch_cloud.series.sources import Source, sources
from motorwatch_cloud.store.bulk import upsert_tuples
from motorwatch_cloud.store.database import Serial, metadata
from motorwatch_core.data.columns import Readings
from motorwatch_core.errors import MotorwatchError

FORMAT = 1  # It is the first byte of a chunk. The head's format is that of the schema's revision.
CHUNK_READINGS = 4096  # At most. Larger chunks save under 1%, and make a look at one moment slower.
SMALL_READINGS = CHUNK_READINGS // 2  # A chunk with fewer takes in the readings next to it.
_STAMPS = 3  # Time, boot and seq lead each reading in the head.
_USUAL_READING_BYTES = 8 * (_STAMPS + 7)
_CHUNKS_AT_ONCE = 16

# On SQLite it keeps its rowid, so that the rows of a batch share their pages. That halves a commit.
head = sa.Table(
    "head",
    metadata,
    sa.Column("source", sa.Integer, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),  # The source's readings so far, with these.
    sa.Column("first", sa.Double, nullable=False),
    sa.Column("last", sa.Double, nullable=False),
    sa.Column("slots", sa.Text, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),  # It has 8 bytes for each stamp and slot of each.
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
HAS_HEAD = sa.exists().where(head.c.source == sources.c.id)  # This picks among the sources.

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
_EXTENT = sa.select(chunks.c.id, chunks.c.first, chunks.c.last, chunks.c["count"])
_EXTENTS = _EXTENT.where(*_TOUCHED).order_by(chunks.c.last, chunks.c.first)
_NEXT_EXTENTS = _EXTENTS.limit(_CHUNKS_AT_ONCE)
_EXTENT_BEFORE = (
    _EXTENT.where(chunks.c.source == _SOURCE, chunks.c.last < _END)
    .order_by(chunks.c.last.desc(), chunks.c.first.desc())
    .limit(1)
)
_NUMBERED = _EXTENTS.where(
    chunks.c.least_boot <= sa.bindparam("boot"),
    chunks.c.most_boot >= sa.bindparam("boot"),
    chunks.c.most_seq >= sa.bindparam("least_seq"),
    chunks.c.least_seq <= sa.bindparam("most_seq"),
)
_CHOSEN = chunks.c.id.in_(sa.bindparam("ids", expanding=True))
_BODIES, _DROP_CHUNKS = (
    sa.select(chunks.c["count"], chunks.c.body).where(_CHOSEN),
    chunks.delete().where(_CHOSEN),
)
_SEALED = sa.select(sources.c.sealed).where(sources.c.id == _SOURCE).scalar_subquery()
_IN_HEAD = (head.c.source == _SOURCE) & (head.c.number > _SEALED)
_SPENT = sa.select(head.c.number).where(head.c.source == _SOURCE, head.c.number <= _SEALED)
_FIRST_SPENT = _SPENT.order_by(head.c.number).limit(sa.bindparam("most", type_=sa.Integer)).correlate(None)
_SWEEP = head.delete().where(head.c.source == _SOURCE, head.c.number.in_(_FIRST_SPENT))
_OLDEST = sa.select(sa.func.min(head.c.number)).where(_IN_HEAD).scalar_subquery()
_HEAD_NUMBER = sa.select(sa.func.max(head.c.number)).where(
    _IN_HEAD, head.c.number <= _OLDEST + sa.bindparam("most")
)
_HEAD_START = sa.select(sa.func.min(head.c.first)).where(_IN_HEAD)
_BYTES_SO_FAR = sa.func.sum(sa.func.length(head.c.body)).over(order_by=head.c.last).label("size")
_LATER = sa.select(head.c.last, _BYTES_SO_FAR).where(_IN_HEAD, head.c.last >= _START).subquery()
_HEAD_REACH = sa.select(sa.func.min(_LATER.c.last)).where(_LATER.c.size >= sa.bindparam("size"))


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
        joined = bytes.fromhex(body) if isinstance(body, str) else body
        cells = np.frombuffer(joined, "<f8").reshape(-1, _STAMPS + len(names)).T
        own = _readings(source, names, cells[0], cells[_STAMPS:], *cells[1:_STAMPS].view("<i8"))
        found.append(between(own, start, end))
    return [one for one in found if len(one)]


def head_number(db: sa.Connection, source: Source, most_readings: int) -> int | None:
    """Return the number of the last head row that lies within so many readings of the oldest."""
    number: int | None = db.scalar(_HEAD_NUMBER, {"source": source.id, "most": most_readings})
    return number


def sweep_head(db: sa.Connection, source: Source, most_rows: int) -> bool:
    """Delete head rows that have been sealed, which no reader sees. Say whether more may be left."""
    return db.execute(_SWEEP, {"source": source.id, "most": most_rows}).rowcount == most_rows


def extents(
    db: sa.Connection, source: Source, start: float = -math.inf, end: float = math.inf
) -> list[Extent]:
    """Return the chunks that touch a span, the oldest first."""
    rows = db.execute(_EXTENTS, {"source": source.id, "start": start, "end": end})
    return [Extent(*row) for row in rows.all()]


def next_extents(db: sa.Connection, source: Source, start: float) -> list[Extent]:
    """Return the first few chunks that reach to a time or beyond."""
    rows = db.execute(_NEXT_EXTENTS, {"source": source.id, "start": start, "end": math.inf})
    return [Extent(*row) for row in rows.all()]


def numbered_extents(
    db: sa.Connection, source: Source, start: float, end: float, boot: int, seqs: tuple[int, int]
) -> list[Extent]:
    """Return those of a span's chunks that could hold a reading of this boot in this range of seqs."""
    numbers = {"boot": boot, "least_seq": seqs[0], "most_seq": seqs[1]}
    rows = db.execute(_NUMBERED, {"source": source.id, "start": start, "end": end} | numbers)
    return [Extent(*row) for row in rows.all()]


def extent_before(db: sa.Connection, source: Source, time: float) -> Extent | None:
    """Return the last chunk that ends before a time."""
    row = db.execute(_EXTENT_BEFORE, {"source": source.id, "end": time}).first()
    return Extent(*row) if row else None


def read_chunks(
    db: sa.Connection, source: Source, chosen: Sequence[Extent], names: Sequence[str] | None = None
) -> Iterator[Readings]:
    """Yield the readings of each chunk, with all of the fields that it holds or those of them in `names`."""
    wanted = None if names is None else {source.fields.slots[name] for name in names}
    for at in range(0, len(chosen), _CHUNKS_AT_ONCE):
        ids = [extent.id for extent in chosen[at : at + _CHUNKS_AT_ONCE]]
        for count, body in db.execute(_BODIES, {"ids": ids}).all():
            try:
                yield _unpacked(source, count, body, wanted)
            except (msgspec.DecodeError, RuntimeError, ValueError, IndexError) as error:
                problem = f"A chunk of node {source.key.node!r} cannot be read ({error})."
                raise MotorwatchError(f"{problem} Restore a backup.") from None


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
        db.execute(_DROP_CHUNKS, {"ids": change.old})
    if change.new:
        db.execute(chunks.insert(), change.new)


def delete(db: sa.Connection, source: Source) -> None:
    for table in (head, chunks):
        db.execute(table.delete().filter_by(source=source.id))


def first_time(db: sa.Connection, source: Source) -> float | None:
    firsts = [extent.first for extent in next_extents(db, source, -math.inf)[:1]]
    firsts += db.scalars(_HEAD_START, {"source": source.id})
    return min((time for time in firsts if time is not None), default=None)


def reach(db: sa.Connection, source: Source, start: float, count: int) -> float:
    """Return the end of a span that holds very roughly so many readings, or infinity if there are fewer."""
    size = count * _USUAL_READING_BYTES
    end = db.scalar(_HEAD_REACH, {"source": source.id, "start": start, "size": size})
    following = next_extents(db, source, start)
    totals = accumulate(extent.readings for extent in following)
    enough = [extent for extent, total in zip(following, totals, strict=True) if total >= count]
    ends = [extent.last for extent in enough or following[_CHUNKS_AT_ONCE - 1 :]]
    return min([*ends, math.inf if end is None else end])


def _unpacked(source: Source, count: int, body: bytes, wanted: set[int] | None) -> Readings:
    if body[0] != FORMAT:
        raise MotorwatchError("The data was written by a newer Motorwatch. Upgrade Motorwatch to use it.")
    chunk = _decode_chunk(memoryview(body)[1:])
    slots = [slot for slot in chunk.columns if wanted is None or slot in wanted]
    values = np.empty((len(slots), count))
    for row, slot in enumerate(slots):
        values[row] = compression.unpack_floats(chunk.columns[slot], count)
    times = compression.unpack_floats(chunk.times, count)
    numbers = map(compression.unpack_integers, (chunk.boots, chunk.seqs))
    return _readings(source, [source.fields.names[slot] for slot in slots], times, values, *numbers)


def _readings(source: Source, names: Sequence[str], *columns: NDArray[Any]) -> Readings:
    _, node, point, capture, axis = source.key
    times, values, boots, seqs = columns
    return Readings(node, point, tuple(names), times, values, boots, seqs, capture, axis)


@cache
def _head_query(dialect: str) -> sa.Select[str, str | bytes]:
    """The database joins the rows. Fetched one by one, each would wait its turn beside the intake."""
    joined: sa.ColumnElement[Any]
    if dialect == "sqlite":  # It joins only text. Before version 3.37, it would cut a blob at its first NUL.
        joined = sa.func.group_concat(sa.func.hex(head.c.body), "", type_=sa.Text)
    else:
        joined = sa.cast(sa.func.string_agg(head.c.body, sa.literal(b"", sa.LargeBinary)), sa.LargeBinary)
    within = head.c.last >= _START, head.c.first <= _END, head.c.number <= sa.bindparam("until")
    return sa.select(head.c.slots, joined).where(_IN_HEAD, *within).group_by(head.c.slots)
