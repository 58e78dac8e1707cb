"""Nodes: where each sits, and when it was last heard."""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.plant import motors
from motorwatch_cloud.store.bulk import Row, among, select_among, upsert, upsert_tuples
from motorwatch_cloud.store.database import NotFoundError, metadata
from motorwatch_core.plant.motor import End
from motorwatch_core.protocol.batch import NodeReport, Placement

_LIVE_WITHIN_S = 300  # A measurement further than this from its arrival is a backlog or a replay.
# A gap this long counts half in the usual interval. Weighing gaps by their length makes the pause
# between bursts the interval of a node that sends in bursts, and lets an outage be forgotten soon.
_INTERVAL_MEMORY_S = 300

nodes = sa.Table(
    "nodes",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("motor", sa.Text, nullable=False, index=True),
    sa.Column("end", sa.Text, nullable=False),
    sa.Column("status", sa.Text),
    sa.Column("last_seen", sa.Double),
    sa.Column("gone_at", sa.Double),  # When its last will came.
    sa.Column("interval_s", sa.Double, nullable=False, server_default="0"),
    sa.Column("live_since", sa.Double),  # When it first sent a live measurement.
    sa.Column("live_reports", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("offline_since", sa.Double),  # Set while it counts as offline.
)

_HEARD = ("id", "motor", "end", "status", "last_seen", "gone_at", "interval_s", "live_since", "live_reports")
_HEARING = sa.select(*(nodes.c[name] for name in _HEARD)).where(among(nodes.c.id))
_PLACED = (
    sa.select(nodes.c.id, nodes.c.end, nodes.c.motor, *motors.SETTINGS)
    .join(motors.motors, motors.motors.c.id == nodes.c.motor)
    .where(among(nodes.c.id))
)
_NAMESAKES = sa.select(motors.motors.c.id, *motors.SETTINGS).where(among(motors.motors.c.id))


def get(db: sa.Connection, node: str) -> sa.Row[*tuple[Any, ...]]:
    row = db.execute(nodes.select().where(nodes.c.id == node)).first()
    if row is None:
        raise NotFoundError(f"There is no node {node!r}.")
    return row


def place(db: sa.Connection, node: str, motor: str | None, end: End | None) -> None:
    """Add or move a node. What is not given stays as it is."""
    now = placements(db, [node])[node]
    motors.ensure(db, [motor or now.motor.id])
    upsert(db, nodes, [{"id": node, "motor": motor or now.motor.id, "end": end or now.end}])


def placements(db: sa.Connection, ids: Collection[str]) -> dict[str, Placement]:
    placed = {
        node: Placement(motors.to_motor(*motor), end) for node, end, *motor in select_among(db, _PLACED, ids)
    }
    unknown = [node for node in ids if node not in placed]
    namesakes = {row.id: motors.to_motor(*row) for row in select_among(db, _NAMESAKES, unknown)}
    for node in unknown:
        placed[node] = Placement(namesakes.get(node) or motors.to_motor(node), "drive_end")
    return placed


def record(db: sa.Connection, reports: Sequence[NodeReport]) -> None:
    known: dict[str, Sequence[Any]] = {
        row[0]: row for row in select_among(db, _HEARING, {r.node for r in reports})
    }
    # A last will or a retained status must not bring back a node that was removed.
    reports = [r for r in reports if r.node in known or r.heard_at is not None or r.measurements]
    motors.ensure(db, {report.motor for report in reports if report.node not in known})
    rows: dict[str, Row] = {}
    for report in reports:
        before = known.get(report.node) or (
            report.node,
            report.motor,
            report.end,
            None,
            None,
            None,
            0,
            None,
            0,
        )
        known[report.node] = rows[report.node] = _heard(before, report)
    upsert_tuples(db, nodes, list(rows.values()), _HEARD)


def _heard(before: Sequence[Any], report: NodeReport) -> Row:
    node, motor, end, status, last_seen, gone_at, interval_s, live_since, live_reports = before
    if report.status is not None:
        status = msgspec.json.encode(report.status).decode()
    if (heard_at := report.heard_at) is not None and heard_at != last_seen:
        gap_s = max(0.0, heard_at - (last_seen or heard_at))
        interval_s += (gap_s - interval_s) * gap_s / (gap_s + _INTERVAL_MEMORY_S)
        last_seen, gone_at = heard_at, None
        if report.measurements and abs(report.measurements[-1].time - heard_at) < _LIVE_WITHIN_S:
            live_since, live_reports = live_since or heard_at, live_reports + 1
    return (
        node,
        motor,
        end,
        status,
        last_seen,
        gone_at or report.gone_at,
        interval_s,
        live_since,
        live_reports,
    )
