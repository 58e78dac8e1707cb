"""Each series' count, sum, least and most by period, as plain rows. Only valid values count, as sent.

Sealed readings from before a source's `rolled_until`, which is a full hour, are in the hourly rollups, and in
the daily ones once their day is over. Five-minute rollups hold only readings that retention has deleted, and
not those that were smaller than their rollups would be.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from motorwatch_cloud.series import blocks
from motorwatch_cloud.series.sources import Source, series, series_ids, sources
from motorwatch_cloud.store.bulk import upsert_tuples
from motorwatch_cloud.store.database import metadata
from motorwatch_core.data.columns import Readings
from motorwatch_core.data.times import DAY_S, HOUR_S
from motorwatch_core.limits import MAX_TIME_S
from motorwatch_core.plant.series import Meaning

FINE_S = 300
_MARK = 0  # A row with this period holds no values. Its time is its source's `deleted_before`.

rollups = sa.Table(
    "rollups",
    metadata,
    sa.Column("series", sa.Integer, primary_key=True),
    sa.Column("period_s", sa.Integer, primary_key=True),
    sa.Column("time", sa.BigInteger, primary_key=True),  # The period's start.
    sa.Column("total", sa.Double, nullable=False),
    sa.Column("least", sa.Double, nullable=False),
    sa.Column("most", sa.Double, nullable=False),
    sa.Column("count", sa.BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

Summaries = NDArray[np.float64]  # Its rows are time, total, least, most and count, with a column a period.
RollupRow = tuple[int, int, int, float, float, float, int]
NOTHING: Summaries = np.empty((5, 0))
_FIGURES = [rollups.c[name] for name in ("time", "total", "least", "most", "count")]
_STORED = (
    sa.select(series.c.slot, *_FIGURES)
    .join_from(series, rollups, series.c.id == rollups.c.series)
    .where(series.c.source == sa.bindparam("source"), rollups.c.period_s == sa.bindparam("period_s"))
    .where(series.c.slot.in_(sa.bindparam("slots", expanding=True)))
    .where(
        rollups.c.time >= sa.bindparam("start", type_=sa.BigInteger), rollups.c.time < sa.bindparam("stop")
    )
)
_AS_TEXT = _STORED.with_only_columns(
    *(sa.func.aggregate_strings(sa.cast(one, sa.Text), ",") for one in _STORED.selected_columns)
)
_OWN = rollups.c.series.in_(sa.select(series.c.id).where(series.c.source == sa.bindparam("source")))
_DELETED_BEFORE = sa.select(sa.func.max(rollups.c.time)).where(_OWN, rollups.c.period_s == _MARK)
_FIRST_OF_SERIES = sa.select(sa.func.min(rollups.c.time)).where(
    rollups.c.series == series.c.id,
    rollups.c.period_s == sa.bindparam("period_s"),
    rollups.c.time >= sa.bindparam("start"),
)
_FIRST = sa.select(sa.func.min(_FIRST_OF_SERIES.correlate(series).scalar_subquery())).where(
    series.c.source == sa.bindparam("source")
)


def of_values(readings: Readings, name: str, meaning: Meaning) -> Summaries:
    """Return each valid value of a field as a summary of its own."""
    values = blocks.column(readings, name)
    valid = meaning.valid(values)
    values = values[valid]
    return np.array([readings.times[valid], values, values, values, np.ones(len(values))])


def merged(summaries: Summaries, keys: NDArray[np.float64]) -> Summaries:
    """Return one summary for each key, in their order, with the earliest time of those that it joins.

    If they have a sixth row, with the times at which they end, it gets the latest of those.
    """
    if not len(keys):
        return summaries
    if (keys[1:] < keys[:-1]).any():
        order = keys.argsort(kind="stable")
        summaries, keys = summaries[:, order], keys[order]
    ways, starts = (np.minimum, np.add, np.minimum, np.maximum, np.add, np.maximum), run_starts(keys)
    return np.array([way.reduceat(row, starts) for way, row in zip(ways, summaries, strict=False)])


def run_starts(keys: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return the index at which each run of equal keys begins."""
    return np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))


def by_period(parts: Sequence[Summaries], period_s: int) -> Summaries:
    summaries = np.concatenate(parts, axis=1)
    summaries[0] = np.floor(summaries[0] / period_s) * period_s
    return merged(summaries, summaries[0])


def summarise(source: Source, found: Iterable[Readings], period_s: int) -> dict[int, list[Summaries]]:
    """Return by slot the summaries of each block of readings."""
    by_slot: dict[int, list[Summaries]] = {}
    for one in found:
        for name in one.fields if len(one) else ():
            slot = source.fields.slots[name]
            values = of_values(one, name, source.fields.meanings[slot])
            by_slot.setdefault(slot, []).append(by_period([values], period_s))
    return by_slot


def stored(
    db: sa.Connection,
    source: Source,
    period_s: int,
    start: float,
    stop: float,
    exact: bool = True,
    names: Sequence[str] | None = None,
) -> dict[int, Summaries]:
    """Return by slot the rollups whose periods begin in a span, which leaves out its end.

    Unless `exact`, each column comes as one text, with 15 digits on SQLite. Many rows would each wait
    their turn beside the intake. `names` are the fields that are needed.
    """
    if start >= stop:
        return {}
    span = {"start": math.ceil(max(start, 0)), "stop": math.ceil(min(stop, 2 * MAX_TIME_S))}
    wanted = [source.fields.slots[name] for name in (source.fields.names if names is None else names)]
    chosen = {"source": source.id, "period_s": period_s, "slots": wanted}
    found = db.execute(_STORED if exact else _AS_TEXT, chosen | span)
    if exact:
        columns = np.array(list(map(tuple, found)), float).reshape(-1, 1 + len(_FIGURES)).T
    else:
        columns = np.array([msgspec.json.decode(f"[{text or ''}]") for text in found.one()], float)
    slots, table = columns[0], columns[1:]
    return {int(slot): table[:, slots == slot] for slot in np.unique(slots)}


def still_valid(source: Source, by_slot: Mapping[int, Summaries]) -> dict[int, Summaries]:
    """Rollups of deleted readings cannot be made again when a meaning changes, so readers check them."""
    valid = [meaning.valid for meaning in source.fields.meanings]
    return {slot: own[:, valid[slot](own[2]) & valid[slot](own[3])] for slot, own in by_slot.items()}


def added(
    db: sa.Connection, source: Source, ids: Sequence[int], period_s: int, more: Mapping[int, list[Summaries]]
) -> list[RollupRow]:
    """Return the rows of the periods that `more` touches, with it added. `ids` are the series' by slot."""
    new = {slot: own for slot, parts in more.items() if (own := by_period(parts, period_s)).size}
    if not new:
        return []
    first, last = min(own[0, 0] for own in new.values()), max(own[0, -1] for own in new.values())
    old, rows = stored(db, source, period_s, first, last + 1), []
    for slot, own in new.items():
        before = old.get(slot, NOTHING)
        both = by_period([before[:, np.isin(before[0], own[0])], own], period_s)
        for time, total, least, most, count in both.T.tolist():
            rows.append((ids[slot], period_s, int(time), total, least, most, int(count)))
    return rows


def advanced(db: sa.Connection, source: Source, more: Sequence[Readings], until: float) -> list[RollupRow]:
    """Return the rows that change when `rolled_until` moves to `until`.

    `more` are the readings from before then that the hourly rollups lack.
    """
    hours = summarise(source, more, HOUR_S)
    for slot, own in still_valid(source, stored(db, source, FINE_S, source.rolled_until, until)).items():
        hours.setdefault(slot, []).append(own)
    rolled_days, whole_days = (time // DAY_S * DAY_S for time in (source.rolled_until, until))
    days = {slot: [own[:, own[0] < whole_days] for own in parts] for slot, parts in hours.items()}
    for slot, own in still_valid(source, stored(db, source, HOUR_S, rolled_days, whole_days)).items():
        days.setdefault(slot, []).append(own)
    ids = series_ids(db, source) if days else []
    return added(db, source, ids, HOUR_S, hours) + added(db, source, ids, DAY_S, days)


def save(db: sa.Connection, rows: list[RollupRow]) -> None:
    upsert_tuples(db, rollups, rows)


def first_fine(db: sa.Connection, source: Source, since: float) -> int | None:
    """Return the start of its first five-minute rollup from a time on."""
    first: int | None = db.scalar(_FIRST, {"source": source.id, "period_s": FINE_S, "start": int(since)})
    return first


def first_deleted(db: sa.Connection, source: Source) -> int | None:
    """Return the start of its first rollup, if retention has deleted any of its readings."""
    if not deleted_before(db, source):
        return first_fine(db, source, 0)  # An upgrade brings these, and no mark.
    first: int | None = db.scalar(_FIRST, {"source": source.id, "period_s": HOUR_S, "start": 0})
    return first


def deleted_before(db: sa.Connection, source: Source) -> int:
    """Return the second after the newest reading that retention has deleted from a rolled hour, or 0."""
    return db.scalar(_DELETED_BEFORE, {"source": source.id}) or 0


def note_deletion(db: sa.Connection, source: Source, newest: float) -> None:
    before = max(deleted_before(db, source), math.floor(newest) + 1)
    db.execute(rollups.delete().where(_OWN, rollups.c.period_s == _MARK), {"source": source.id})
    save(db, [(series_ids(db, source)[0], _MARK, before, 0.0, 0.0, 0.0, 0)])


def delete(db: sa.Connection, source: Source) -> None:
    db.execute(rollups.delete().where(_OWN), {"source": source.id})


def undo(db: sa.Connection, source: Source) -> None:
    """Delete the hourly and daily rollups that sealing can make again. Trends are whole meanwhile."""
    since = math.ceil(deleted_before(db, source) / HOUR_S) * HOUR_S
    for period_s in HOUR_S, DAY_S:
        later = rollups.c.period_s == period_s, rollups.c.time >= since // period_s * period_s
        db.execute(rollups.delete().where(_OWN, *later), {"source": source.id})
    db.execute(sources.update().filter_by(id=source.id).values(rolled_until=since))
