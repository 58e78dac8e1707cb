"""Readings and waveforms, the newest value of each channel, and the dropping of duplicates."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.series import partitions
from motorwatch_cloud.store.bulk import Row, among, select_among, upsert_tuples
from motorwatch_cloud.store.database import NotFoundError, metadata
from motorwatch_core.data.measurement import Measurement, Reading, Waveform
from motorwatch_core.data.quantities import CHANNELS
from motorwatch_core.limits import MAX_EXTRA_CHANNELS
from motorwatch_core.protocol import duplicates
from motorwatch_core.protocol.batch import NodeReport

NO_SEQUENCE = -1  # Stands for no `boot` and `seq`, which as part of a key cannot be null.
_AHEAD_S = 60  # A measurement further ahead of its arrival comes from a wrong clock.


def _stamp_columns() -> list[sa.Column[Any]]:
    """The key holds the time, so that a table can be partitioned by it."""
    return [
        sa.Column("motor", sa.Text, primary_key=True),
        sa.Column("time", sa.Double, primary_key=True),
        sa.Column("seq", sa.BigInteger, primary_key=True),
        sa.Column("digest", sa.BigInteger, primary_key=True),
        sa.Column("node", sa.Text, nullable=False),
        sa.Column("boot", sa.BigInteger, nullable=False),
    ]


readings = sa.Table(
    "readings",
    metadata,
    *_stamp_columns(),
    sa.Column("channels", sa.Text, nullable=False),
    sqlite_with_rowid=False,
    postgresql_partition_by="RANGE (time)",
)
waveforms = sa.Table(
    "waveforms",
    metadata,
    *_stamp_columns(),
    sa.Column("end", sa.Text, nullable=False),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("rate_hz", sa.Double, nullable=False),
    sa.Column("scale", sa.Double, nullable=False),
    sa.Column("phases", sa.Integer, nullable=False),
    sa.Column("rpm", sa.Double),
    sa.Column("samples", sa.LargeBinary, nullable=False),
)
# One bit for each (node, boot, seq) that is stored. A resent record without a time of its own gets a
# new arrival time, so the keys above cannot recognise it.
sequences = sa.Table(
    "sequences",
    metadata,
    sa.Column("block", sa.Text, primary_key=True),
    sa.Column("bits", sa.LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)
latest = sa.Table(
    "latest",
    metadata,
    sa.Column("motor", sa.Text, primary_key=True),
    sa.Column("time", sa.Double, nullable=False),  # Of the motor's newest measurement of any kind.
    sa.Column("channels", sa.Text, nullable=False),  # {channel: [time, value]}
)

_BITS = sequences.select().where(among(sequences.c.block))
_LATEST = latest.select().where(among(latest.c.motor))
_TIMES = sa.bindparam("times", expanding=True, type_=sa.Double)
_TIMES_AT_ONCE = 10_000  # SQLite takes 32,766 parameters in a statement.
_DIGESTS = [
    sa.select(table.c.time, table.c.digest).where(
        table.c.motor == sa.bindparam("motor"), table.c.time.in_(_TIMES)
    )
    for table in (readings, waveforms)
]
_WAVEFORM_FIELDS = ("channel", "unit", "rate_hz", "scale", "phases", "rpm", "samples")
_encode = msgspec.json.Encoder().encode
_decode_latest = msgspec.json.Decoder(dict[str, tuple[float, float]]).decode


def unseen(db: sa.Connection, reports: Sequence[NodeReport]) -> list[list[Measurement]]:
    return _sift(db, reports)[0]


class New(NamedTuple):
    """What a batch holds that was not stored before."""

    by_motor: dict[str, list[Reading]]
    reading_rows: list[Row]
    waveform_rows: list[Row]


def note(db: sa.Connection, reports: Sequence[NodeReport]) -> New:
    """Marks the measurements as seen, and the newest as such. `insert` must follow in this transaction."""
    sifted, bitmaps = _sift(db, reports)
    new_readings, reading_rows, waveform_rows = defaultdict(list), [], []
    for report, new in zip(reports, sifted, strict=True):
        motor = report.motor
        for m in new:
            boot, seq = (NO_SEQUENCE, NO_SEQUENCE) if m.seq is None else (m.boot, m.seq)
            if type(m) is Reading:
                channels = _encode(m.values).decode()
                reading_rows.append((motor, m.time, seq, duplicates.digest(m), m.node, boot, channels))
                new_readings[motor].append(m)
            else:
                fields = (getattr(m, name) for name in _WAVEFORM_FIELDS)
                waveform_rows.append(
                    (motor, m.time, seq, duplicates.digest(m), m.node, boot, report.end, *fields)
                )
    partitions.ensure(db, (row[1] for row in reading_rows))
    upsert_tuples(db, sequences, bitmaps)
    _record_latest(db, [report for report in reports if report.measurements])
    return New(new_readings, reading_rows, waveform_rows)


def insert(db: sa.Connection, new: New) -> None:
    upsert_tuples(db, readings, new.reading_rows, replace=False)
    upsert_tuples(db, waveforms, new.waveform_rows, replace=False)


def newest_time(db: sa.Connection, motor: str) -> float | None:
    return db.scalars(sa.select(latest.c.time).where(latest.c.motor == motor)).first()


def captures(motor: str) -> sa.Select[*tuple[Any, ...]]:
    """A query for a motor's waveforms without their samples. A row's `time`, `digest` and `seq` load it."""
    count = (sa.func.length(waveforms.c.samples, type_=sa.Integer) // 2).label("sample_count")
    described = (column for column in waveforms.c if column.name != "samples")
    return sa.select(*described, count).where(waveforms.c.motor == motor)


def load_waveform(db: sa.Connection, motor: str, time: float, digest: int, seq: int) -> Waveform:
    row = db.execute(waveforms.select().filter_by(motor=motor, time=time, digest=digest, seq=seq)).first()
    if row is None:
        raise NotFoundError(f"Motor {motor!r} has no such waveform.")
    stamp = {} if row.seq == NO_SEQUENCE else {"boot": row.boot, "seq": row.seq}
    return Waveform(row.node, row.time, **{name: row._mapping[name] for name in _WAVEFORM_FIELDS}, **stamp)


def _horizon(report: NodeReport) -> float:
    return math.inf if report.heard_at is None else report.heard_at + _AHEAD_S


def _record_latest(db: sa.Connection, reports: Sequence[NodeReport]) -> None:
    """The newest wins, but what is dated in the future gives way to anything that is not."""
    stored = select_among(db, _LATEST, {report.motor for report in reports})
    known = {motor: (time, _decode_latest(channels)) for motor, time, channels in stored}
    for report in reports:
        horizon, (time, newest) = _horizon(report), known.get(report.motor) or (0.0, {})
        for m in _decisive(report.measurements, horizon):
            moment = m.time
            if moment >= time or moment <= horizon < time:
                time = moment
            for name, value in m.values.items() if type(m) is Reading else ():
                if last := newest.get(name):
                    if moment >= last[0] or moment <= horizon < last[0]:
                        newest[name] = moment, value
                elif name in CHANNELS or len(newest.keys() - CHANNELS.keys()) < MAX_EXTRA_CHANNELS:
                    newest[name] = moment, value
        if newest and time <= horizon < max(newest.values())[0]:
            newest = {name: last for name, last in newest.items() if last[0] <= horizon}
        known[report.motor] = time, newest
    rows = [(motor, time, _encode(newest).decode()) for motor, (time, newest) in known.items()]
    upsert_tuples(db, latest, rows)


def _decisive(measurements: list[Measurement], horizon: float) -> list[Measurement]:
    """Without the readings that the last one outdates in every channel."""
    last = measurements[-1]
    if len(measurements) == 1 or type(last) is not Reading:
        return measurements
    names, time = last.values.keys(), last.time
    after = horizon if time > horizon else -math.inf  # One from the future outdates only its like.
    others = [
        m
        for m in measurements
        if not (type(m) is Reading and after < m.time <= time and m.values.keys() <= names)
    ]
    return [*others, last]


def _sift(
    db: sa.Connection, reports: Sequence[NodeReport]
) -> tuple[list[list[Measurement]], duplicates.Bitmaps]:
    return duplicates.sift(reports, partial(select_among, db, _BITS), _marks(db, reports))


def _marks(db: sa.Connection, reports: Sequence[NodeReport]) -> set[duplicates.Mark]:
    """What is stored at the times of the measurements that have no sequence."""
    times = defaultdict(list)
    for report in reports:
        for measurement in report.measurements:
            if measurement.seq is None:
                times[report.motor].append(measurement.time)
    found: set[duplicates.Mark] = set()
    horizon = min(map(_horizon, reports)) if times else math.inf
    for motor, newest, _ in select_among(db, _LATEST, times):
        taken = [time for time in times[motor] if not newest < time <= horizon]
        for at in range(0, len(taken), _TIMES_AT_ONCE):
            for query in _DIGESTS:
                rows = db.execute(query, {"motor": motor, "times": taken[at : at + _TIMES_AT_ONCE]})
                found.update((time, digest) for time, digest in rows)
    return found
