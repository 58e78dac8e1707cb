"""Moves what the rollups and latest values of revision `first` know of readings that retention had deleted.

Those were kept by motor, so they blend its nodes. A field that only one node is known to have sent continues
that node's series. Any other gets a series of the node `BLENDED`.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

import msgspec
import numpy as np
import sqlalchemy as sa

from motorwatch_cloud.series import latest, rollups, sources, tallies
from motorwatch_cloud.series.high_water import HighWater
from motorwatch_cloud.series.newest import Newest
from motorwatch_cloud.series.sources import BLENDED, SourceKey
from motorwatch_cloud.series.tallies import Tally
from motorwatch_cloud.store.bulk import upsert_tuples
from motorwatch_cloud.store.database import StoredRow
from motorwatch_cloud.upgrade import first_tables
from motorwatch_core.data.columns import Readings
from motorwatch_core.plant.points import DRIVE_END

PERIOD_S = 300  # Of the finest rollups of revision `first`. The longer ones only repeat them.
_PERIODS_AT_ONCE = 4_096  # SQLite takes 32,766 parameters in a statement.

_Sums = dict[float, dict[str, tuple[int, float]]]  # By the period's start and the field, a count and a total.
_decode_rollup = msgspec.json.Decoder(dict[str, tuple[int, float, float, float]]).decode
_decode_latest = msgspec.json.Decoder(dict[str, tuple[float, float]]).decode


def take_out(db: sa.Connection, motor: str, blocks: Sequence[Readings]) -> None:
    """Subtract readings from the old rollups, which in the end hold just those that were deleted."""
    mark = db.scalar(sa.select(first_tables.rollup_marks.c.time).filter_by(motor=motor))
    kept = {} if mark is None else _counts_and_totals([one[one.times <= mark] for one in blocks])
    starts = sorted(kept)
    for at in range(0, len(starts), _PERIODS_AT_ONCE):
        _subtract(db, motor, {start: kept[start] for start in starts[at : at + _PERIODS_AT_ONCE]})


def _subtract(db: sa.Connection, motor: str, kept: _Sums) -> None:
    old, starts = first_tables.rollups, {start + later for start in kept for later in (0, PERIOD_S)}
    span = old.c.motor == motor, old.c.period_s == PERIOD_S, old.c.time.in_(starts)
    stored = db.execute(sa.select(old.c.time, old.c.channels).where(*span))
    left = {time: _decode_rollup(channels) for time, channels in stored}
    for start, fields in kept.items():
        for name, (count, total) in fields.items():
            # SQLite rolled up times rounded to 15 digits, which can put a reading into the next period.
            for rollup in left.get(start, {}), left.get(start + PERIOD_S, {}):
                if count and name in rollup:
                    had, had_total, least, most = rollup.pop(name)
                    if had > count:
                        rollup[name] = had - count, had_total - total, least, most
                    count, total = max(0, count - had), total - had_total
    db.execute(old.delete().where(*span))
    rows = [(motor, PERIOD_S, time, msgspec.json.encode(own).decode()) for time, own in left.items() if own]
    upsert_tuples(db, old, rows)


def move_rollups(db: sa.Connection, motor: str, rows: Sequence[StoredRow]) -> None:
    periods = [(int(row.time), _decode_rollup(row.channels)) for row in rows if row.period_s == PERIOD_S]
    heirs = _heirs(db, motor, {name for _, fields in periods for name in fields})
    ids = {
        source.id: sources.series_ids(db, source)
        for source in sources.get(db, {tally.source for tally in heirs.values()})
    }
    moved = []
    for start, fields in periods:
        for name, (count, total, least, most) in fields.items():
            heir = heirs[name]
            series = ids[heir.source][heir.fields.slots[name]]
            moved.append((series, rollups.FINE_S, start, total, least, most, count))
            if heir.key.node == BLENDED:
                heir.newest.time = max(heir.newest.time, start)
    rollups.save(db, moved)
    tallies.save(db, set(heirs.values()))


def move_latest(db: sa.Connection, motor: str, rows: Sequence[StoredRow]) -> None:
    """The readings have brought their own latest values. This adds those whose readings were deleted."""
    (row,) = rows
    lost = _decode_latest(row.channels)
    for tally in tallies.of_motor(db, motor):
        invalid = [(slot, time) for slot, (_, time, _) in tally.newest.invalid.items()]
        for slot, time in invalid + [(slot, time) for slot, (time, _) in tally.newest.samples.items()]:
            if (name := tally.fields.names[slot]) in lost and lost[name][0] <= time:
                del lost[name]
    heirs = _heirs(db, motor, lost)
    for name, (time, value) in lost.items():
        newest, fields = heirs[name].newest, heirs[name].fields
        newest.time = max(newest.time, time)
        if fields.meanings[fields.slots[name]].valid(np.array([value]))[0]:
            newest.samples[fields.slots[name]] = time, value
    tallies.save(db, set(heirs.values()))
    presents = latest.presents(db, [motor])
    presents[motor].time = row.time
    latest.save(db, presents, tallies.of_motor(db, motor))


def _counts_and_totals(blocks: Sequence[Readings]) -> _Sums:
    found: _Sums = defaultdict(dict)
    for block in blocks:
        starts, periods = np.unique(block.times // PERIOD_S * PERIOD_S, return_inverse=True)
        for name, values in zip(block.fields, block.values, strict=True):
            counts, totals = (
                np.bincount(periods, ~np.isnan(values)),
                np.bincount(periods, np.nan_to_num(values)),
            )
            for start, count, total in zip(starts.tolist(), counts.tolist(), totals.tolist(), strict=True):
                count_before, total_before = found[start].get(name, (0, 0.0))
                found[start][name] = count_before + int(count), total_before + total
    return found


def _heirs(db: sa.Connection, motor: str, names: Collection[str]) -> dict[str, Tally]:
    """Return for each field the source whose series takes its past, which is made if need be."""
    known = {tally.key: tally for tally in tallies.of_motor(db, motor)}
    of_nodes = [tally for tally in known.values() if tally.key.node != BLENDED]
    senders = {name: [tally for tally in of_nodes if name in tally.fields.slots] for name in sorted(names)}
    heirs = {name: own[0] for name, own in senders.items() if len(own) == 1}
    if blended := [name for name in senders if name not in heirs]:
        points = {tally.key.point for tally in of_nodes}
        key = SourceKey(motor, BLENDED, points.pop() if len(points) == 1 else DRIVE_END)
        source = sources.admit(db, {key: blended}, limited=False)[key]
        heir = known.get(key) or Tally(source.id, key, source.fields, 0, 0.0, HighWater(), Newest())
        heir.fields = source.fields
        heirs |= dict.fromkeys(blended, heir)
    return heirs
