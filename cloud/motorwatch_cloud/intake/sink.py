"""The store as the sink of a pipeline."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa
from msgspec.structs import replace

from motorwatch_cloud.alerts import reconciling
from motorwatch_cloud.intake import journal, unstorable
from motorwatch_cloud.plant import motors, nodes, revision, settings, sites
from motorwatch_cloud.series import recording, rejections, repeats
from motorwatch_cloud.store.database import Database
from motorwatch_core.availability.presence import Presence
from motorwatch_core.data.columns import Measurement
from motorwatch_core.plant.settings import Settings
from motorwatch_core.protocol.batch import Batch, NodeReport, Rejection


@dataclass(frozen=True)
class StoreSink:
    database: Database
    clock: Callable[[], float] = time.time

    def settings(self, known_revision: str) -> Settings | None:
        with self.database.read() as db:
            return None if revision.revision(db) == known_revision else settings.of_site(db, None)

    def memory(self, motor: str) -> bytes | None:
        with self.database.read() as db:
            return motors.memory(db, motor)

    def remembered(self) -> list[str]:
        with self.database.read() as db:
            return sites.remembered_without_site(db)

    def presences(self) -> dict[str, Presence]:
        with self.database.read() as db:
            return sites.presences(db, None)

    def journal(self) -> dict[int, bytes]:
        with self.database.read() as db:
            return journal.entries(db)

    def unseen(self, reports: Sequence[NodeReport]) -> list[list[Measurement]]:
        with self.database.read() as db:
            return repeats.unseen(db, reports, self.database.snapshot)

    def commit(self, batch: Batch) -> None:
        """The first try goes without a savepoint, which would cost every batch two round trips."""
        try:
            with self.database.write() as db:
                batch = _less_those_of_sites(db, batch)
                _write(db, self.clock(), batch)
        except Exception as error:
            if not unstorable.is_lasting(error):
                raise
            with self.database.write() as db:
                apply(db, batch, self.clock())


def apply(db: sa.Connection, batch: Batch, now: float) -> None:
    """Write a batch in the caller's transaction. What can never be stored becomes a rejection."""
    rejections.record(db, unstorable.write_what_fits(db, batch, partial(_write, db, now), now), now)


def _less_those_of_sites(db: sa.Connection, batch: Batch) -> Batch:
    """This server must not speak for a motor that has gone to a site, nor miss its nodes.

    Nor may a user's input write to one, since any device behind it can name any motor.
    """
    heard = {report.motor for report in batch.nodes if report.is_heard and not report.input}
    others = ({one.motor for one in batch.motors} | {one.motor for one in batch.nodes}) - heard
    gone = sites.owners(db, others) if others else {}
    if not gone:
        return batch
    refused = [
        Rejection(
            one.heard_at,
            one.node,
            one.input,
            "other_site",
            f"Input {one.input!r} sent motor {one.motor!r}, which belongs to site {gone[one.motor]!r}.",
            "",
        )
        for one in batch.nodes
        if one.motor in gone and one.heard_at is not None
    ]
    return replace(
        batch,
        nodes=[one for one in batch.nodes if one.motor not in gone],
        motors=[one for one in batch.motors if one.motor not in gone],
        rejections=batch.rejections + refused,
    )


def _write(db: sa.Connection, now: float, batch: Batch) -> None:
    nodes.record(db, batch.nodes, now)
    refused = recording.record(db, batch.nodes, now)
    motors.record(db, batch.motors)
    reconciling.reconcile(db, list(map(reconciling.Statement.of_motor, batch.motors)), now)
    rejections.record(db, [*batch.rejections, *refused], now)
    journal.record(db, batch.journal)
