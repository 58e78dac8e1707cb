"""What each commit keeps up to date about a source, so that neither it nor a page has to read its past."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.series.high_water import HighWater, HighWaters
from motorwatch_cloud.series.newest import Newest
from motorwatch_cloud.series.sources import Fields, SourceKey, fields_of, sources
from motorwatch_cloud.store.bulk import among, select_among, upsert_tuples
from motorwatch_cloud.store.database import metadata

tallies = sa.Table(
    "tallies",
    metadata,
    sa.Column("source", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("written", sa.BigInteger, nullable=False),  # The readings that ever went into its head.
    sa.Column("due_at", sa.Double),  # By the server's clock, it is then sealed however little waits.
    sa.Column("high_water", sa.LargeBinary, nullable=False),
    sa.Column("newest", sa.LargeBinary, nullable=False),
)


@dataclass(slots=True, eq=False)
class Tally:
    source: int
    key: SourceKey
    fields: Fields
    written: int
    due_at: float | None
    high_water: HighWater
    newest: Newest


_encode = msgspec.msgpack.Encoder().encode
_decode_high_water = msgspec.msgpack.Decoder(HighWater).decode
_decode_newest = msgspec.msgpack.Decoder(Newest).decode
_KEY = [sources.c[name] for name in SourceKey._fields]
_ALL = sa.select(sources.c.id, *_KEY, sources.c.fields, *list(tallies.c)[1:]).join(
    tallies, tallies.c.source == sources.c.id
)
_SENT, _NEAR = sources.c.capture == "", among(sources.c.node) | among(sources.c.motor)
_QUERIES = {False: _ALL.where(_NEAR, _SENT), True: _ALL.where(_NEAR, ~_SENT)}
_OF_MOTORS = _ALL.where(among(sources.c.motor)).order_by(sources.c.id)
_OF_SOURCE = _ALL.where(sources.c.id == sa.bindparam("source"))
_HIGH_WATERS = (
    sa.select(sources.c.node, sources.c.id, sources.c.point, tallies.c.high_water)
    .join(tallies, tallies.c.source == sources.c.id)
    .where(among(sources.c.node), _SENT)
)


def near(db: sa.Connection, names: Collection[str], indicators: bool) -> list[Tally]:
    """Return those of the sent series, or of the indicators, whose node or motor has one of these ids."""
    return [_tally(*row) for row in select_among(db, _QUERIES[indicators], names)]


def get(db: sa.Connection, source: int) -> Tally:
    return _tally(*db.execute(_OF_SOURCE, {"source": source}).one())


def of_motor(db: sa.Connection, motor: str) -> list[Tally]:
    return [_tally(*row) for row in select_among(db, _OF_MOTORS, [motor])]


def high_waters(db: sa.Connection, nodes: Collection[str]) -> dict[str, HighWaters]:
    """Return by node and source how far the readings that these nodes sent have got, on any motor."""
    found: dict[str, HighWaters] = {}
    for node, source, point, packed in select_among(db, _HIGH_WATERS, nodes):
        found.setdefault(node, {})[source, point] = _decode_high_water(packed)
    return found


def save(db: sa.Connection, changed: Iterable[Tally]) -> None:
    rows = [
        (t.source, t.written, t.due_at, _encode(t.high_water.trimmed()), _encode(t.newest)) for t in changed
    ]
    upsert_tuples(db, tallies, rows)


def _tally(id: int, *row: Any) -> Tally:
    fields, written, due_at, high_water, newest = row[5:]
    unpacked = _decode_high_water(high_water), _decode_newest(newest)
    return Tally(id, SourceKey._make(row[:5]), fields_of(fields), written, due_at, *unpacked)
