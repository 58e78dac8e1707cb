"""A source is one node at one point of one motor, and its series are the fields that it has sent.

The indicators of one kind of capture on one axis are a source too. A source's series share their times.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.store.bulk import among, select_among, upsert_tuples
from motorwatch_cloud.store.database import ConflictError, StoredRow, metadata
from motorwatch_core.data.quantities import Role
from motorwatch_core.limits import MAX_SERIES
from motorwatch_core.plant import historian
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.indicators import indicator_meaning
from motorwatch_core.plant.series import Meaning, SeriesKey

BLENDED = "all nodes"  # This node has the rollups that revision `first` kept of a motor's nodes together.

sources = sa.Table(
    "sources",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("motor", sa.Text, nullable=False),
    sa.Column("node", sa.Text, nullable=False),
    sa.Column("point", sa.Text, nullable=False),
    sa.Column("capture", sa.Text, nullable=False),  # It is empty for what a node sends.
    sa.Column("axis", sa.Text, nullable=False),
    sa.Column("fields", sa.LargeBinary, nullable=False),  # It repeats its series, to spare a commit a query.
    sa.Column("version", sa.BigInteger, nullable=False, server_default="0"),  # See `Source`.
    sa.Column("sealed", sa.BigInteger, nullable=False, server_default="0"),  # Readings that left the head.
    sa.Column("rolled_until", sa.Double, nullable=False, server_default="0"),  # See `rollups`.
    sa.Index("ix_sources_motor", "motor", "capture"),
    sa.Index("ix_sources_node", "node", "capture"),
)
series = sa.Table(
    "series",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("source", sa.Integer, nullable=False),
    sa.Column("slot", sa.Integer, nullable=False),  # Its place among the source's fields, from 0.
    sa.Column("field", sa.Text, nullable=False),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("axis", sa.Text),
    sa.Column("point", sa.Text),  # It is null where the series is at its source's point.
    sa.Column("understood", sa.Boolean, nullable=False),
    sa.Column("edited", sa.Boolean, nullable=False),  # Whether a user has changed its meaning.
    sa.Index("ix_series_source", "source", "slot", unique=True),
)

IS_LIVE = sa.func.substr(sources.c.node, 1, len(historian.PREFIX)) != historian.PREFIX


class SourceKey(NamedTuple):
    motor: str
    node: str
    point: str
    capture: str = ""
    axis: str = ""


_NODE, _KIND = (
    2,
    4,
)  # So many parts of a key name a node on a motor, and its sources of one point and capture.


class Fields:
    """These are a source's series by slot. Sources that are alike share one, so it is never changed."""

    def __init__(self, packed: bytes) -> None:
        entries = msgspec.msgpack.decode(packed, type=list[tuple[str, _PackedMeaning]])
        self.packed = packed
        self.names = tuple(name for name, _ in entries)
        self.meanings = tuple(Meaning(*meaning) for _, meaning in entries)
        self.slots = {name: slot for slot, name in enumerate(self.names)}
        self.not_understood = sum(not one.understood for one in self.meanings)
        self.judged = [
            at for at, one in enumerate(self.meanings) if one.understood and one.role != "recorded"
        ]

    def changed(self, meanings: Mapping[str, Meaning]) -> "Fields":
        """Return the fields with these meanings. A new name gets the next slot."""
        merged = dict(zip(self.names, self.meanings, strict=True)) | dict(meanings)
        entries = [(name, msgspec.structs.astuple(meaning)) for name, meaning in merged.items()]
        return fields_of(msgspec.msgpack.encode(entries))


_PackedMeaning = tuple[str, str, Role, str | None, str | None, bool]
fields_of = lru_cache(maxsize=4096)(Fields)
NO_FIELDS = fields_of(msgspec.msgpack.encode([]))


@dataclass(slots=True, eq=False)
class Source:
    id: int
    key: SourceKey
    fields: Fields
    version: int = 0  # It rises with every change of its chunks, rollups or meanings.
    sealed: int = 0
    rolled_until: float = 0.0


_OF_MOTORS = sources.select().where(among(sources.c.motor)).order_by(sources.c.id)
_WITH_IDS = sources.select().where(sources.c.id.in_(sa.bindparam("ids", expanding=True)))
_CLAIM = sources.update().where(
    sources.c.id == sa.bindparam("source"), sources.c.version == sa.bindparam("as_read")
)
_SERIES_IDS = sa.select(series.c.id).where(series.c.source == sa.bindparam("source")).order_by(series.c.slot)
_LAST_IDS = sa.select(*(sa.select(sa.func.max(table.c.id)).scalar_subquery() for table in (sources, series)))
_EDITED = (
    sa.select(sources.c.motor, sources.c.node, sources.c.point, sources.c.fields, series.c.slot)
    .join(series, series.c.source == sources.c.id)
    .where(series.c.edited, IS_LIVE)
    .order_by(series.c.id)
)


def of_motor(db: sa.Connection, motor: str) -> list[Source]:
    return [_source(row) for row in select_among(db, _OF_MOTORS, [motor])]


def get(db: sa.Connection, ids: Iterable[int]) -> list[Source]:
    return [_source(row) for row in db.execute(_WITH_IDS, {"ids": list(ids)}).all()]


def series_ids(db: sa.Connection, source: Source) -> list[int]:
    """Return the ids of its series by slot."""
    return list(db.scalars(_SERIES_IDS, {"source": source.id}))


def changed_meanings(db: sa.Connection) -> dict[str, tuple[tuple[SeriesKey, Meaning], ...]]:
    """Return by motor the meanings that users have set, of the series that a monitor sees."""
    found = defaultdict(list)
    for motor, node, point, packed, slot in db.execute(_EDITED):
        fields = fields_of(packed)
        found[motor].append((SeriesKey(node, point, fields.names[slot]), fields.meanings[slot]))
    return {motor: tuple(own) for motor, own in found.items()}


def claim(db: sa.Connection, source: Source, **changes: object) -> bool:
    """Raise its version and make these changes, unless another writer has changed it since it was read."""
    read = {"source": source.id, "as_read": source.version}
    return db.execute(_CLAIM, read | {"version": source.version + 1} | changes).rowcount == 1


def set_meaning(db: sa.Connection, source: Source, slot: int, meaning: Meaning) -> None:
    source.fields = source.fields.changed({source.fields.names[slot]: meaning})
    if not claim(db, source, fields=source.fields.packed):
        raise ConflictError("The series has changed in the meantime. Try again.")
    own = series.update().filter_by(source=source.id, slot=slot)
    db.execute(own.values(**msgspec.structs.asdict(meaning), edited=True))


def admit(
    db: sa.Connection,
    wanted: Mapping[SourceKey, Iterable[str]],
    limited: bool = True,
    at_own_point: Container[SourceKey] = (),
) -> dict[SourceKey, Source]:
    """Add the sources and series that are new, and return the wanted sources that now exist.

    If `limited`, a field is left out once its node has `MAX_SERIES` on its motor. No flood of names or points
    can keep a sensor out: only understood quantities count against an understood quantity, and only its own
    kind at that point against a source that is at the point where its node sits.
    """
    rows = select_among(db, _OF_MOTORS, {key.motor for key in wanted})
    known = {source.key: source for source in map(_source, rows)}
    totals, quantities = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()

    def count(key: SourceKey, meanings: Sequence[Meaning]) -> None:
        for scope in (key[:_NODE], key[:_KIND]):
            totals[scope] += len(meanings)
            quantities[scope] += sum(_is_measure(key, meaning) for meaning in meanings)

    for key, source in known.items():
        count(key, source.fields.meanings)
    last_source, last_series = (last or 0 for last in db.execute(_LAST_IDS).one())
    source_rows, series_rows = [], []
    for key, names in wanted.items():
        fields, added = known[key].fields if key in known else NO_FIELDS, {}
        scope = key[: _KIND if key in at_own_point else _NODE]
        for name in dict.fromkeys(name for name in names if name not in fields.slots):
            meaning = indicator_meaning(name, key.axis) if key.capture else meaning_of(name)
            if not limited or (quantities if _is_measure(key, meaning) else totals)[scope] < MAX_SERIES:
                added[name] = meaning
                count(key, [meaning])
        if not added:
            continue
        if key not in known:
            known[key] = Source(last_source := last_source + 1, key, fields)
        source = known[key]
        source.fields = fields.changed(added)
        source_rows.append((source.id, *key, source.fields.packed))
        for slot, (name, meaning) in enumerate(added.items(), len(fields.names)):
            last_series += 1
            series_rows.append((last_series, source.id, slot, name, *msgspec.structs.astuple(meaning), False))
    upsert_tuples(db, sources, source_rows, ("id", *SourceKey._fields, "fields"))
    upsert_tuples(db, series, series_rows)
    return {key: known[key] for key in wanted if key in known}


def _is_measure(key: SourceKey, meaning: Meaning) -> bool:
    return bool(key.capture or meaning.quantity)


def _source(row: StoredRow) -> Source:
    id, *key, packed, version, sealed, rolled_until = row
    return Source(id, SourceKey(*key), fields_of(packed), version, sealed, rolled_until)
