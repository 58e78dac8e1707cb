"""Each channel's count, sum, least and most by period, and the trends that are drawn from them.

A motor's readings are rolled up some minutes' worth at a time, as far as its mark. One that comes from
before the mark is added at once.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple
from zlib import crc32

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.series.measurements import readings
from motorwatch_cloud.store.bulk import among, select_among, upsert_tuples
from motorwatch_cloud.store.database import metadata
from motorwatch_core.data.measurement import Reading
from motorwatch_core.data.quantities import CHANNELS
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.limits import MAX_EXTRA_CHANNELS

FINE_S = 300
PERIODS_S = (FINE_S, HOUR_S, 6 * HOUR_S)  # A day, a month and a year are each a few hundred to 1,500 rows.
LONGEST_RAW_S = 6 * HOUR_S  # At one reading a second, a longer span is slow to draw from the readings.
_NEVER = -1.0  # Before any measurement.

Values = Mapping[str, float]
Summary = tuple[int, float, float, float]  # Count, sum, least, most.
Summaries = dict[str, Summary]

rollups = sa.Table(
    "rollups",
    metadata,
    sa.Column("motor", sa.Text, primary_key=True),
    sa.Column("period_s", sa.Integer, primary_key=True),
    sa.Column("time", sa.Double, primary_key=True),
    sa.Column("channels", sa.Text, nullable=False),
    sqlite_with_rowid=False,
)
marks = sa.Table(
    "rollup_marks",
    metadata,
    sa.Column("motor", sa.Text, primary_key=True),
    sa.Column("time", sa.Double, nullable=False),  # Readings up to and at this time are in the rollups.
    sqlite_with_rowid=False,
)

_MARKS = marks.select().where(among(marks.c.motor))
_STORED = sa.select(rollups.c.motor, rollups.c.channels).where(
    among(rollups.c.motor),
    rollups.c.period_s == sa.bindparam("period_s"),
    rollups.c.time == sa.bindparam("time"),
)
_decode = msgspec.json.Decoder(Summaries).decode
_decode_readings = msgspec.json.Decoder(list[tuple[float, dict[str, float]]]).decode
_decode_rollups = msgspec.json.Decoder(list[tuple[float, Summaries]]).decode


class Point(NamedTuple):
    time: float
    mean: float
    min: float
    max: float


def record(db: sa.Connection, new: Mapping[str, Sequence[Reading]]) -> None:
    """Takes, by motor, the readings that are about to be stored."""
    marked = dict[str, float](select_among(db, _MARKS, new))
    due: dict[str, list[tuple[float, dict[str, float]]]] = defaultdict(list)
    moved = []
    for motor, own in new.items():
        mark, times = marked.get(motor, _NEVER), [reading.time for reading in own]
        newest = max(times)
        # Each motor has its own wait, so that a whole plant is not rolled up in one batch.
        if newest > mark + FINE_S + crc32(motor.encode()) % FINE_S:
            due[motor] = _after(db, motor, mark, newest)
            moved.append((motor, mark := newest))
        if min(times) <= mark:
            due[motor] += [(reading.time, reading.values) for reading in own if reading.time <= mark]
    _add(db, {motor: _by_period(rows) for motor, rows in due.items()})
    upsert_tuples(db, marks, moved)


def catch_up(db: sa.Connection, motor: str, until: float) -> None:
    """Before its readings up to that time are deleted."""
    if (mark := _mark(db, motor)) < until:
        _add(db, {motor: _by_period(_after(db, motor, mark, until))})
        upsert_tuples(db, marks, [(motor, until)])


def trend(db: sa.Connection, motor: str, start: float, end: float, points: int) -> dict[str, list[Point]]:
    """For each channel, at most `points` evenly spaced points. A stretch without readings has none."""
    step_s = (end - start) / points or 1.0

    def slot(time: float) -> int:
        return min(points - 1, max(0, int((time - start) / step_s)))

    times: dict[int, float] = {}
    slots: dict[int, Summaries] = defaultdict(dict)
    if end - start <= LONGEST_RAW_S:
        values = defaultdict(list)
        for time, channels in _after(db, motor, math.nextafter(start, -math.inf), end):
            times.setdefault(at := slot(time), time)
            values[at].append(channels)
        slots.update({at: _summarise(own) for at, own in values.items()})
    if not slots:  # Retention may have left only the rollups.
        period_s = max(period_s for period_s in PERIODS_S if period_s <= max(FINE_S, 2 * step_s))
        for time, summaries in periods(db, motor, period_s, start, end):
            times.setdefault(at := slot(time), max(time, start))
            _merge(slots[at], summaries)
    trends = defaultdict(list)
    for at, summaries in slots.items():
        for name, (count, total, least, most) in summaries.items():
            trends[name].append(Point(times[at], total / count, least, most))
    return dict(trends)


def periods(
    db: sa.Connection, motor: str, period_s: int, start: float, end: float
) -> list[tuple[float, Summaries]]:
    """The rollups that touch this span, oldest first, then the same of the readings behind the mark."""
    after = math.nextafter(start // period_s * period_s, -math.inf)
    until = math.nextafter((end // period_s + 1) * period_s, -math.inf)
    waiting = _by_period(_after(db, motor, max(after, _mark(db, motor)), until), period_s)
    rolled = db.scalar(
        _as_json(rollups), {"motor": motor, "period_s": period_s, "after": after, "until": end}
    )
    return sorted([*_decode_rollups(f"[{rolled or ''}]"), *waiting.items()], key=_time)


def _mark(db: sa.Connection, motor: str) -> float:
    return next((time for _, time in select_among(db, _MARKS, [motor])), _NEVER)


def _after(db: sa.Connection, motor: str, after: float, until: float) -> list[tuple[float, dict[str, float]]]:
    rows = db.scalar(_as_json(readings), {"motor": motor, "after": after, "until": until})
    return sorted(_decode_readings(f"[{rows or ''}]"), key=_time)


@cache
def _as_json(table: sa.Table) -> sa.Select[str]:
    """All rows as one text. Fetched one by one, each would wait its turn beside the intake."""
    row = "[" + sa.cast(table.c.time, sa.Text) + "," + table.c.channels + "]"
    key = (table.c[name] == sa.bindparam(name) for name in ("motor", "period_s") if name in table.c)
    span = table.c.time > sa.bindparam("after"), table.c.time <= sa.bindparam("until")
    return sa.select(sa.func.aggregate_strings(row, ",")).where(*key, *span)


def _time(row: tuple[float, object]) -> float:
    return row[0]


def _by_period(rows: Iterable[tuple[float, Values]], period_s: int = FINE_S) -> dict[float, Summaries]:
    values = defaultdict(list)
    for time, channels in rows:
        values[time // period_s * period_s].append(channels)
    return {time: _summarise(own) for time, own in values.items()}


def _add(db: sa.Connection, fine: Mapping[str, Mapping[float, Summaries]]) -> None:
    more: dict[tuple[int, float], dict[str, Summaries]] = defaultdict(lambda: defaultdict(dict))
    for motor, own in fine.items():
        for time, summaries in own.items():
            for period_s in PERIODS_S:
                _merge(more[period_s, time // period_s * period_s][motor], summaries)
    rows = []
    for (period_s, time), motors in more.items():
        for motor, channels in select_among(db, _STORED, motors, period_s=period_s, time=time):
            motors[motor] = _merge(_decode(channels), motors[motor])
        rows += [(motor, period_s, time, msgspec.json.encode(own).decode()) for motor, own in motors.items()]
    upsert_tuples(db, rollups, rows)


def _summarise(values: Sequence[Values]) -> Summaries:
    columns = defaultdict(list)
    for reading in values:
        for name, value in reading.items():
            columns[name].append(value)
    return {name: (len(own), sum(own), min(own), max(own)) for name, own in columns.items()}


def _merge(into: Summaries, more: Summaries) -> Summaries:
    for name, (count, total, least, most) in more.items():
        if old := into.get(name):  # Calls of min() and max() would be most of the work here.
            least, most = old[2] if old[2] < least else least, old[3] if old[3] > most else most
            into[name] = old[0] + count, old[1] + total, least, most
        elif name in CHANNELS or len(into) < len(CHANNELS) + MAX_EXTRA_CHANNELS:
            into[name] = count, total, least, most
    return into
