"""Moves readings and waveforms of revision `first` into series. Each function takes rows of one motor."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.series import recording
from motorwatch_cloud.store.database import StoredRow
from motorwatch_cloud.upgrade import first_tables, summaries
from motorwatch_core.data.columns import NO_SEQUENCE, Measurement, Readings, in_columns
from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_core.protocol.batch import NodeReport

_decode_values = msgspec.json.Decoder(dict[str, float]).decode


def move_readings(db: sa.Connection, motor: str, rows: Sequence[StoredRow]) -> None:
    by_node = defaultdict(list)
    for _, time, seq, _, node, boot, channels in rows:
        by_node[node].append(Reading(node, time, _decode_values(channels), boot, seq))
    blocks = []
    for node, own in by_node.items():
        point = _point_of(db, motor, node)
        for block in in_columns(own):  # There are several only if the fields are very many.
            assert isinstance(block, Readings)
            block.point = point
            _record(db, motor, [block])
            blocks.append(block)
    summaries.take_out(db, motor, blocks)


def move_waveforms(db: sa.Connection, motor: str, rows: Sequence[StoredRow]) -> None:
    captures = []
    for row in rows:
        boot, seq = (None, None) if row.seq == NO_SEQUENCE else (row.boot, row.seq)
        described = row.channel, row.unit, row.rate_hz, row.scale, row.samples, row.phases, row.rpm
        captures.append(Waveform(row.node, row.time, *described, boot, seq, row.end))
    _record(db, motor, captures)


def _record(db: sa.Connection, motor: str, measurements: Sequence[Measurement]) -> None:
    present = first_tables.newest_time(db, motor)
    reports = [NodeReport(one.node, motor, one.point, [one], heard_at=present) for one in measurements]
    recording.record(db, reports, now=0.0, sealed=True)


def _point_of(db: sa.Connection, motor: str, node: str) -> str:
    """Readings had no end. It is where the node sits, or else where it last took a waveform on this motor."""
    old = first_tables.waveforms
    placed = sa.select(nodes.c.point).filter_by(id=node, motor=motor)
    captured = sa.select(old.c.end).filter_by(motor=motor, node=node).order_by(old.c.time.desc()).limit(1)
    return db.scalar(placed) or db.scalar(captured) or DRIVE_END
