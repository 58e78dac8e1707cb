"""Stored waveforms, whose samples are compressed."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from motorwatch_cloud.series import compression
from motorwatch_cloud.store.bulk import upsert_tuples
from motorwatch_cloud.store.database import NotFoundError, StoredRow, metadata
from motorwatch_core.data.columns import NO_SEQUENCE
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.protocol import duplicates

_MARKS_AT_ONCE = 10_000  # SQLite takes 32,766 parameters in a statement.

waveforms = sa.Table(
    "waveforms",
    metadata,
    sa.Column("motor", sa.Text, primary_key=True),
    sa.Column("time", sa.Double, primary_key=True),
    sa.Column("mark", sa.BigInteger, primary_key=True, index=True),
    sa.Column("boot", sa.BigInteger, nullable=False),
    sa.Column("seq", sa.BigInteger, nullable=False),
    sa.Column("node", sa.Text, nullable=False),
    sa.Column("point", sa.Text, nullable=False),
    sa.Column("axis", sa.Text, nullable=False),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("rate_hz", sa.Double, nullable=False),
    sa.Column("scale", sa.Double, nullable=False),
    sa.Column("phases", sa.Integer, nullable=False),
    sa.Column("rpm", sa.Double),
    sa.Column("sample_count", sa.Integer, nullable=False),  # Of all phases together.
    sa.Column("samples", sa.LargeBinary, nullable=False),
    sa.Index("ix_waveforms_kind", "motor", "point", "time", "channel", "axis", "rate_hz", "phases"),
)

_DESCRIBED = ("node", "point", "axis", "channel", "unit", "rate_hz", "scale", "phases", "rpm")
_STORED = sa.select(waveforms.c.mark).where(waveforms.c.mark.in_(sa.bindparam("marks", expanding=True)))
_CAPTURES = sa.select(*(one for one in waveforms.c if one.name != "samples"))
_SAMPLES = _STORED.with_only_columns(*waveforms.primary_key, waveforms.c.samples)


def sift(db: sa.Connection, sent: Sequence[Waveform]) -> list[Waveform | None]:
    """Return the waveforms, with None in place of each repeat."""
    return [None if mark is None else one for one, mark in zip(sent, _new_marks(db, sent), strict=True)]


def record(db: sa.Connection, sent: Sequence[tuple[str, Waveform]]) -> list[bool]:
    """Store the waveforms, each with its motor, and say which of them were new."""
    marks, rows = _new_marks(db, [one for _, one in sent]), []
    for (motor, one), mark in zip(sent, marks, strict=True):
        if mark is not None:
            numbers = (NO_SEQUENCE, NO_SEQUENCE) if one.seq is None else (one.boot, one.seq)
            described = (getattr(one, name) for name in _DESCRIBED)
            samples = len(one.samples) // 2, compression.pack_samples(one.counts())
            rows.append((motor, one.time, mark, *numbers, *described, *samples))
    upsert_tuples(db, waveforms, rows, replace=False)
    return [mark is not None for mark in marks]


def captures(motor: str) -> sa.Select[*tuple[Any, ...]]:
    """Return a query for a motor's waveforms without their samples. `load` takes one of its rows."""
    return _CAPTURES.where(waveforms.c.motor == motor)


def load(db: sa.Connection, capture: StoredRow) -> Waveform:
    return load_all(db, [capture])[0]


def load_all(db: sa.Connection, chosen: Sequence[StoredRow]) -> list[Waveform]:
    """Read the samples of a few captures with one query."""
    found = db.execute(_SAMPLES, {"marks": [one.mark for one in chosen]}).all()
    packed = {(row.motor, row.time, row.mark): row.samples for row in found}
    return [_unpacked(one, packed.get((one.motor, one.time, one.mark))) for one in chosen]


def _unpacked(capture: StoredRow, packed: bytes | None) -> Waveform:
    if packed is None:
        raise NotFoundError(f"Motor {capture.motor!r} has no such waveform.")
    described = {name: getattr(capture, name) for name in _DESCRIBED}
    numbers = {} if capture.seq == NO_SEQUENCE else {"boot": capture.boot, "seq": capture.seq}
    samples = compression.unpack_samples(packed, capture.phases)
    return Waveform(time=capture.time, samples=samples, **described, **numbers)


def _new_marks(db: sa.Connection, sent: Sequence[Waveform]) -> list[int | None]:
    marks, seen = [duplicates.marks(one)[0] for one in sent], set[int]()
    for at in range(0, len(marks), _MARKS_AT_ONCE):
        seen.update(db.scalars(_STORED, {"marks": marks[at : at + _MARKS_AT_ONCE]}))
    new: list[int | None] = []
    for mark in marks:
        new.append(None if mark in seen else mark)
        seen.add(mark)
    return new
