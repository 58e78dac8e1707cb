"""Goes through the tables that an upgrade needs, in steps. A step and the note of it are one transaction."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.series import measured_hours, motor_days
from motorwatch_cloud.store.database import StoredRow
from motorwatch_cloud.upgrade import first_tables, measurements, summaries
from motorwatch_cloud.upgrade.first_tables import progress
from motorwatch_core.limits import MAX_TIME_S

_LOG_EVERY_S = 10.0
log = logging.getLogger(__name__)

Transaction = Callable[[], AbstractContextManager[sa.Connection]]


class Part(NamedTuple):
    name: str
    table: sa.Table
    move: Callable[[sa.Connection, str, Sequence[StoredRow]], None]
    rows_a_step: int  # This bounds the memory. A waveform may take 4 MB.
    deleted: bool = False  # Its rows go as they are moved, since the new ones need about as much room.


# The readings come first, since they need the old waveforms, and leave in the old rollups what is to be kept.
PARTS = (
    Part("readings", first_tables.readings, measurements.move_readings, 32_768),
    Part("waveforms", first_tables.waveforms, measurements.move_waveforms, 32, deleted=True),
    Part("rollups", first_tables.rollups, summaries.move_rollups, 4_096, deleted=True),
    Part("latest values", first_tables.latest, summaries.move_latest, 100),
)


def _note_hours(db: sa.Connection, motor: str, _: Sequence[StoredRow]) -> None:
    motor_days.note(db, [(motor, hour) for hour in measured_hours.between(db, motor, 0, MAX_TIME_S)])


_COVERAGE = Part("motors' coverage", motors, _note_hours, 10)


def move_all(transaction: Transaction) -> Iterator[str]:
    """Move what is left and drop the old tables. After each step, this yields how far it has got."""
    with transaction() as db:
        if not sa.inspect(db).has_table(progress.name):
            return
        parts = PARTS if sa.inspect(db).has_table(first_tables.readings.name) else ()
    for part in (*parts, _COVERAGE):
        logged = time.monotonic()
        for step, report in enumerate(_move(transaction, part)):
            if not step or time.monotonic() - logged >= _LOG_EVERY_S:
                log.info(report)
                logged = time.monotonic()
            yield report
    with transaction() as db:
        first_tables.drop(db)


def _move(transaction: Transaction, part: Part) -> Iterator[str]:
    noted = progress.select().filter_by(part=part.name)
    with transaction() as db:
        if not db.execute(noted).first():
            total = db.scalar(sa.select(sa.func.count()).select_from(part.table))
            db.execute(progress.insert().values(part=part.name, total=total, moved=0, last_key="[]"))
    started, moved_now = time.monotonic(), 0
    while True:
        with transaction() as db:
            _, total, moved, last_key = db.execute(noted).one()
            if moved >= total:
                return
            count, last_key = _step(db, part, msgspec.json.decode(last_key))
            changes = {"moved": moved + count, "last_key": msgspec.json.encode(last_key).decode()}
            db.execute(progress.update().filter_by(part=part.name).values(changes))
        moved, moved_now = moved + count, moved_now + count
        left_s = (total - moved) * (time.monotonic() - started) / moved_now
        left = f"{left_s:.0f} s" if left_s < 120 else f"{left_s / 60:.0f} min"
        yield f"Upgrading the store: {100 * moved // total}% of {total:,} {part.name}, about {left} left."


def _step(db: sa.Connection, part: Part, after: list[Any]) -> tuple[int, list[Any]]:
    """Move the rows that follow a key. Return their number and the key of the last."""
    key = list(part.table.primary_key)
    later = sa.tuple_(*key) > tuple(after) if after else sa.true()
    rows = db.execute(part.table.select().where(later).order_by(*key).limit(part.rows_a_step)).all()
    for motor, own in groupby(rows, itemgetter(0)):
        part.move(db, motor, list(own))
    last = rows[-1][: len(key)]
    if part.deleted:
        db.execute(part.table.delete().where(later, sa.tuple_(*key) <= last))
    return len(rows), list(last)
