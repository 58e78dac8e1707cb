"""Refused messages: how many for each reason and node, and the last few."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.store.bulk import upsert
from motorwatch_cloud.store.database import metadata
from motorwatch_core.data.times import DAY_S, SAME_MOMENT_S
from motorwatch_core.protocol.batch import BROKER_GAP, Rejection

SAMPLES = 20
SAME_ID = "same_id"  # The one reason for which nothing is dropped.

rejections = sa.Table(
    "rejections",
    metadata,
    sa.Column("reason", sa.Text, primary_key=True),
    sa.Column("node", sa.Text, primary_key=True),
    sa.Column("total", sa.BigInteger, nullable=False),
    sa.Column("last_at", sa.Double, nullable=False),
    sa.Column("samples", sa.Text, nullable=False),
)

_decode = msgspec.json.Decoder(list[Rejection]).decode


def record(db: sa.Connection, refused: Sequence[Rejection], now: float) -> None:
    groups = defaultdict(list)
    for rejection in refused:
        groups[rejection.reason, rejection.node].append(rejection)
    for (reason, node), group in groups.items():
        query = rejections.select().where(rejections.c.reason == reason, rejections.c.node == node)
        before = db.execute(query).first()
        # Arrival times rise, so these were counted, unless the date has since been set back.
        if before and group[-1].arrived <= before.last_at <= max(group[-1].arrived, now + SAME_MOMENT_S):
            continue
        total, earlier = (before.total, _decode(before.samples)) if before else (0, [])
        samples = msgspec.json.encode((earlier + group)[-SAMPLES:]).decode()
        counted = {"total": total + len(group), "last_at": group[-1].arrived, "samples": samples}
        upsert(db, rejections, [{"reason": reason, "node": node} | counted])


def samples(db: sa.Connection, reason: str) -> list[Rejection]:
    """The newest first."""
    query = sa.select(rejections.c.samples).where(rejections.c.reason == reason)
    rows = db.scalars(query.order_by(rejections.c.last_at.desc()).limit(SAMPLES))
    return sorted((sample for row in rows for sample in _decode(row)), key=lambda s: -s.arrived)[:SAMPLES]


def recent_gap(db: sa.Connection, now: float) -> str | None:
    """Tell of the last messages that a broker has dropped within a day."""
    gaps = newest(db, 1, rejections.c.reason == BROKER_GAP, rejections.c.last_at > now - DAY_S)
    return gaps[0][0].detail if gaps else None


def newest(db: sa.Connection, count: int, *chosen: sa.ColumnElement[bool]) -> list[tuple[Rejection, int]]:
    """For each reason and node, the last one and the total. The most recent first."""
    query = rejections.select().where(*chosen).order_by(rejections.c.last_at.desc()).limit(count)
    return [(_decode(row.samples)[-1], row.total) for row in db.execute(query)]
