"""Learns a motor's baseline from its imported history, and says which of today's series it serves."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import blocks, imported, layout, meanings
from motorwatch_cloud.series.meanings import Series
from motorwatch_cloud.store.database import Database
from motorwatch_core.data.columns import Readings
from motorwatch_core.plant.historian import is_imported
from motorwatch_core.protocol import packing
from motorwatch_models.assessment.past_readings import Lesson, learn_from
from motorwatch_models.detectors.imported_baseline import counterparts
from motorwatch_models.state.saved import PlacedField


def learn(
    database: Database, motor: str, start: float, end: float, trusted: bool
) -> tuple[Lesson, dict[Series, list[Series]]]:
    """Also return each series that was learned, with those of nodes that take it up.

    With no `end`, it stops after a week of running, since a history often ends in a fault.
    """
    with database.read() as db:
        nameplate, every = motors.get(db, motor), meanings.series_of(db, motor)
    judged = [one for one in every if not one.capture and one.meaning.role != "recorded"]
    past = [one for one in judged if is_imported(one.node)]
    counts = Counter(one.field for one in past)
    named = {one.field if counts[one.field] == 1 else f"{one.field} of series {one.id}": one for one in past}
    series = {name: _placed(one) for name, one in named.items()}
    lesson = learn_from(
        nameplate, series, _blocks(database, motor, named, start, end), math.isinf(end), trusted
    )
    with database.write() as db:
        motors.get(db, motor)
        motors.set_imported_baseline(db, motor, packing.encode(lesson.baseline))
    served: dict[Series, list[Series]] = {named[name]: [] for name in lesson.baseline.series}
    stations = defaultdict[int, dict[str, Series]](dict)
    for one in judged:
        if not is_imported(one.node):
            stations[one.source][one.field] = one
    for own in stations.values():
        for field, name in counterparts(list(map(_placed, own.values())), lesson.baseline.series).items():
            served[named[name]].append(own[field])
    return lesson, served


def _placed(one: Series) -> PlacedField:
    return PlacedField(one.field, one.point, one.meaning)


def _blocks(
    database: Database, motor: str, named: Mapping[str, Series], start: float, end: float
) -> Iterator[Readings]:
    """Yield the readings of all points as one node's, so that they share their speed and current."""
    names = {(one.source, one.field): name for name, one in named.items()}
    while start <= end and start < math.inf:
        with database.snapshot() as db:
            own = imported.of_motor(db, motor)
            ends = [one.last for source in own for one in layout.next_extents(db, source, start)[:1]]
            stop, parts = min([end, *ends]), []
            for source in own:
                for one in layout.read(db, source, start, stop):
                    one = blocks.with_only(
                        one, [field for field in one.fields if (source.id, field) in names]
                    )
                    parts.append(replace(one, fields=tuple(names[source.id, field] for field in one.fields)))
        if parts := [one for one in parts if len(one)]:
            yield _by_time(parts)
        start = math.nextafter(stop, math.inf)


def _by_time(parts: Sequence[Readings]) -> Readings:
    whole = blocks.joined(parts)
    whole = whole[np.argsort(whole.times)]
    times, firsts = np.unique(whole.times, return_index=True)
    return Readings.unnumbered("", "", whole.fields, times, np.fmax.reduceat(whole.values, firsts, axis=1))
