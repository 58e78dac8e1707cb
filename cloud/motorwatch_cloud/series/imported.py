"""Stores imported history. It goes straight into chunks and rollups, past the head and the monitors.

Each step is prepared from a snapshot, as in sealing, so live data waits only while rows are swapped.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np
import sqlalchemy as sa

from motorwatch_cloud.series import blocks, erasing, latest, layout, newest, rollups, sources, tallies
from motorwatch_cloud.series.high_water import HighWater
from motorwatch_cloud.series.layout import Extent, Rewrite
from motorwatch_cloud.series.newest import Newest
from motorwatch_cloud.series.sources import Source, SourceKey
from motorwatch_cloud.series.tallies import Tally
from motorwatch_cloud.store.database import ConflictError, Database
from motorwatch_core.data.columns import Readings
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_HISTORY_SERIES
from motorwatch_core.plant.historian import is_imported
from motorwatch_core.plant.series import Meaning

# A value is new, or its series has the same one at that time, or another one, which stays or gives way.
Fate = Literal["stored", "repeated", "conflicting", "replaced"]

_CHUNKS_A_STEP = 4
_SMALL_VALUES = 50_000  # A chunk with more is not worth writing again for the sake of filling it up.
_ROLLUPS_A_STEP = 4_000  # These hold the writer for about 20 ms.


def of_motor(db: sa.Connection, motor: str) -> list[Source]:
    return [source for source in sources.of_motor(db, motor) if is_imported(source.key.node)]


def admit(
    db: sa.Connection, motor: str, wanted: Mapping[SourceKey, Mapping[str, Meaning]]
) -> dict[SourceKey, Source]:
    """Give these fields their series, with these meanings, and return their sources."""
    stored = of_motor(db, motor)
    known, series = (
        {one.id for one in stored},
        {(one.key, name) for one in stored for name in one.fields.names},
    )
    if len(series | {(key, name) for key, own in wanted.items() for name in own}) > MAX_HISTORY_SERIES:
        raise InputError(f"more than {MAX_HISTORY_SERIES} series of history; leave out other motors' tags")
    admitted = sources.admit(db, wanted, limited=False)
    for key, source in admitted.items():
        if source.id not in known:
            tallies.save(db, [Tally(source.id, key, source.fields, 0, None, HighWater(), Newest())])
        for name, meaning in wanted[key].items():
            if source.fields.meanings[slot := source.fields.slots[name]] != meaning:
                sources.set_meaning(db, source, slot, meaning)
                source.version += 1
    return admitted


def merge(database: Database, admitted: Source, readings: Readings, replace: bool) -> Iterator[Counter[Fate]]:
    """Add readings whose times rise. This yields what became of the values of each step."""
    while len(readings):
        with database.snapshot() as db:
            source = _as_it_is_now(db, admitted)
            step, touched = _next_step(db, source, readings)
            merged, new, fates = _merged(list(layout.read_chunks(db, source, touched)), step, replace)
            if len(new):
                until = _rolled_until(db, source, float(new.times[-1]))
                rows = rollups.advanced(db, source, [new[new.times < until]], until)
        if len(new):
            chunks = Rewrite([extent.id for extent in touched], layout.as_chunks(source, merged))
            with database.write() as db:
                if not sources.claim(db, source, rolled_until=until):
                    continue
                layout.rewrite(db, chunks)
                if fates["replaced"]:  # No value can be taken out of a rollup, so sealing makes them anew.
                    rollups.undo(db, source)
                else:
                    rollups.save(db, rows)
                _note_newest(db, source, new, bool(fates["replaced"]))
        readings = readings[len(step) :]
        yield fates


def delete(db: sa.Connection, motor: str) -> int:
    """Delete all of a motor's imported history, and return how many series it had."""
    own = of_motor(db, motor)
    for source in own:
        erasing.delete(db, source)
    latest.save_imported(db, motor, [])
    return sum(len(source.fields.names) for source in own)


def _as_it_is_now(db: sa.Connection, source: Source) -> Source:
    names = source.fields.names
    for now in sources.get(db, [source.id]):
        if now.key == source.key and now.fields.names[: len(names)] == names:
            return now
    raise ConflictError("The motor's history was deleted or restored during the import. Import it again.")


def _next_step(db: sa.Connection, source: Source, readings: Readings) -> tuple[Readings, list[Extent]]:
    """Return the first readings, as many as touch few chunks and few hours, and the chunks that they join."""
    times, width = readings.times, len(source.fields.names)
    following = layout.next_extents(db, source, float(times[0]))[:_CHUNKS_A_STEP]
    hours = np.unique(times // HOUR_S)[: max(1, _ROLLUPS_A_STEP // width)]
    end = following[-1].last if len(following) == _CHUNKS_A_STEP else math.inf
    step = readings[: min(times.searchsorted(end, "right"), times.searchsorted((hours[-1] + 1) * HOUR_S))]
    touched = [extent for extent in following if extent.first <= step.times[-1]]
    before = layout.extent_before(db, source, float(times[0]))
    if before and before.readings < min(layout.SMALL_READINGS, _SMALL_VALUES / width):
        touched.append(before)
    return step, touched


def _merged(
    stored: list[Readings], given: Readings, replace: bool
) -> tuple[Readings, Readings, Counter[Fate]]:
    """Return one reading for each time of both, and the given ones with only the values that are taken."""
    both = blocks.joined([given, *stored])
    times, places = np.unique(both.times, return_inverse=True)
    own, width = places[: len(given)], len(given.fields)
    values = np.full((len(both.fields), len(times)), np.nan)
    values[:, places[len(given) :]] = both.values[:, len(given) :]
    before, filled = values[:width, own], ~np.isnan(given.values)
    is_new, is_same = filled & np.isnan(before), before == given.values
    is_taken = filled & ~is_same if replace else is_new
    values[:width, own] = np.where(is_taken, given.values, before)
    fates = Counter[Fate]({"stored": int(is_new.sum()), "repeated": int(is_same.sum())})
    fates["replaced" if replace else "conflicting"] = int(filled.sum()) - fates.total()
    new = Readings.unnumbered("", "", given.fields, given.times, np.where(is_taken, given.values, np.nan))
    return Readings.unnumbered("", "", both.fields, times, values), new[is_taken.any(axis=0)], fates


def _rolled_until(db: sa.Connection, source: Source, last: float) -> float:
    """History is rolled up as it comes, unless sealing is making the rollups anew for a changed meaning."""
    if layout.next_extents(db, source, source.rolled_until):
        return source.rolled_until
    return max(source.rolled_until, (last // HOUR_S + 1) * HOUR_S)


def _note_newest(db: sa.Connection, source: Source, new: Readings, is_due: bool) -> None:
    tally, slots = tallies.get(db, source.id), [source.fields.slots[name] for name in new.fields]
    newest.update([tally.newest], [math.inf], new, [0, len(new)], slots, source.fields.meanings)
    tally.due_at = 0.0 if is_due else tally.due_at
    tallies.save(db, [tally])
    latest.save_imported(db, source.key.motor, tallies.of_motor(db, source.key.motor))
