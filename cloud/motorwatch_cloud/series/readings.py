"""Reads a motor's readings back as they were sent, in one order across nodes, the head and the chunks."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from motorwatch_cloud.series import layout, meanings, sources
from motorwatch_cloud.series.blocks import joined, with_only
from motorwatch_cloud.series.sources import Source
from motorwatch_cloud.store.database import Database
from motorwatch_core.data.columns import Readings
from motorwatch_core.data.measurement import Reading
from motorwatch_core.plant.series import Meaning, SeriesKey
from motorwatch_core.protocol import duplicates

_MOST_CELLS = 200_000  # Of a block, beside what its chunks hold beyond that.


class Position(NamedTuple):
    """Readings are in the order of this, which is another for each and never changes."""

    time: float
    seq: int
    mark: int


class Merged(NamedTuple):
    """These are consecutive readings of a motor."""

    readings: Readings  # Its node and point do not count, since it joins those of several.
    places: list[tuple[str, str]]  # Each is a node and a point.
    place_of: NDArray[np.int64]
    marks: NDArray[np.int64]

    def position(self, row: int) -> Position:
        return Position(float(self.readings.times[row]), int(self.readings.seqs[row]), int(self.marks[row]))

    def records(self) -> list[Reading]:
        records = self.readings.records()
        for record, place in zip(records, self.place_of.tolist(), strict=True):
            record.node, record.point = self.places[place]
        return records

    def cut(self, rows: slice | NDArray[np.int64]) -> "Merged":
        return Merged(self.readings[rows], self.places, self.place_of[rows], self.marks[rows])


@dataclass(frozen=True)
class Selection:
    """These are the readings of a span, with both ends, cut down to the series of a point, axis or node."""

    database: Database
    motor: str
    start: float = -math.inf
    end: float = math.inf
    point: str | None = None
    axis: str | None = None
    node: str | None = None

    def series(self) -> dict[SeriesKey, Meaning]:
        """Return those that have a value."""
        found = {}
        with self.database.snapshot() as db:
            for source, names in self._sources(db):
                missing, fields = set(names), source.fields
                for one in layout.read(db, source, self.start, self.end, names):
                    used = [not np.isnan(row).all() for row in one.values]
                    missing.difference_update(compress(one.fields, used))
                    if not missing:
                        break
                for name in names:
                    if name not in missing:
                        key = SeriesKey(source.key.node, source.key.point, name)
                        found[key] = fields.meanings[fields.slots[name]]
        return found

    def blocks(self, count: int, after: Position | None = None) -> Iterator[Merged]:
        """Yield them oldest first, very roughly `count` at a time. No connection is held in between."""
        start = max(self.start, after.time) if after else self.start
        while start <= self.end and start < math.inf:
            with self.database.snapshot() as db:
                chosen = self._sources(db)
                width = len({name for _, names in chosen for name in names}) or 1
                each = max(1, min(count, _MOST_CELLS // width) // (len(chosen) or 1))
                end = min([self.end, *(layout.reach(db, one, start, each) for one, _ in chosen)])
                found = [
                    (one, names) for source, names in chosen for one in layout.read(db, source, start, end)
                ]
            if merged := _in_order(found, after):
                yield merged
            start = math.nextafter(end, math.inf)

    def _sources(self, db: sa.Connection) -> list[tuple[Source, list[str]]]:
        names = defaultdict(list)
        for one in meanings.series_of(db, self.motor):
            if not one.capture and one.is_at(self.point, self.axis, self.node):
                names[one.source].append(one.field)
        return [
            (source, names[source.id]) for source in sources.of_motor(db, self.motor) if source.id in names
        ]


def _in_order(found: Sequence[tuple[Readings, list[str]]], after: Position | None) -> Merged | None:
    parts, marks = [], []
    for one, names in found:
        kept = [name for name in one.fields if name in names]
        has_value = ~np.isnan(one.values[[one.fields.index(name) for name in kept]]).all(axis=0)
        if has_value.any():
            parts.append(with_only(one, kept))
            marks.append(np.array(duplicates.marks(one), np.int64)[has_value])
    if not parts:
        return None
    places = list(dict.fromkeys((one.node, one.point) for one in parts))
    place_of = np.repeat([places.index((one.node, one.point)) for one in parts], [len(one) for one in parts])
    whole = Merged(joined(parts), places, place_of, np.concatenate(marks))
    order = np.lexsort((whole.marks, whole.readings.seqs, whole.readings.times))
    if after:
        order = order[bisect_right(order, after, key=whole.position) :]
    return whole.cut(order) if len(order) else None
