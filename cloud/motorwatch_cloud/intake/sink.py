"""The store as the sink of an edge."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from motorwatch_cloud.alerts import alerts
from motorwatch_cloud.intake import journal
from motorwatch_cloud.plant import motors, nodes
from motorwatch_cloud.series import measurements, rejections, rollups
from motorwatch_cloud.store.database import Database
from motorwatch_core.data.measurement import Measurement
from motorwatch_core.protocol.batch import Batch, NodeReport, Placement


@dataclass(frozen=True)
class StoreSink:
    database: Database
    clock: Callable[[], float] = time.time

    def placements(self, ids: Collection[str]) -> dict[str, Placement]:
        with self.database.read() as db:
            return nodes.placements(db, ids)

    def memory(self, motor: str) -> bytes | None:
        with self.database.read() as db:
            return motors.memory(db, motor)

    def journal(self) -> dict[int, bytes]:
        with self.database.read() as db:
            return journal.entries(db)

    def unseen(self, reports: Sequence[NodeReport]) -> list[list[Measurement]]:
        with self.database.read() as db:
            return measurements.unseen(db, reports)

    def commit(self, batch: Batch, waiting: Callable[[], None] = lambda: None) -> None:
        with self.database.write() as db:
            apply(db, batch, self.clock(), waiting)


def apply(db: sa.Connection, batch: Batch, now: float, waiting: Callable[[], None] = lambda: None) -> None:
    nodes.record(db, batch.nodes)
    new = measurements.note(db, batch.nodes)
    rollups.record(db, new.by_motor)
    motors.record(db, batch.motors)
    for report in batch.motors:
        for finding in report.findings:
            alerts.apply(db, report.motor, finding, now)
    rejections.record(db, batch.rejections)
    waiting()
    measurements.insert(db, new)
    journal.record(db, batch.journal)
