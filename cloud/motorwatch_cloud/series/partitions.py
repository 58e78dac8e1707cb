"""On PostgreSQL, each quarter of a year has its own table of readings."""

from collections.abc import Iterable
from datetime import UTC, datetime

import sqlalchemy as sa

from motorwatch_core.data.times import DAY_S


def ensure(db: sa.Connection, times: Iterable[float]) -> None:
    if db.dialect.name != "postgresql":
        return
    days = [datetime.fromtimestamp(day * DAY_S, UTC) for day in {time // DAY_S for time in times}]
    for quarter in {day.year * 4 + (day.month - 1) // 3 for day in days}:
        name = f"readings_{quarter // 4}_q{quarter % 4 + 1}"
        if db.scalar(sa.select(sa.func.to_regclass(name))) is None:
            # Unlike CREATE TABLE ... PARTITION OF, this does not wait for readers, such as a backup.
            bounds = f"FROM ({_start(quarter)}) TO ({_start(quarter + 1)})"
            db.exec_driver_sql(f"CREATE TABLE {name} (LIKE readings)")
            db.exec_driver_sql(f"ALTER TABLE readings ATTACH PARTITION {name} FOR VALUES {bounds}")


def _start(quarter: int) -> float:
    return datetime(quarter // 4, quarter % 4 * 3 + 1, 1, tzinfo=UTC).timestamp()
