"""These are the tables of revision `first` that revision `series` sets aside, and how far each is moved."""

from typing import Any

import sqlalchemy as sa

from motorwatch_cloud.store.database import UNFINISHED_UPGRADE

_metadata = sa.MetaData()


def _stamped(name: str, *more: sa.Column[Any]) -> sa.Table:
    return sa.Table(
        name,
        _metadata,
        sa.Column("motor", sa.Text, primary_key=True),
        sa.Column("time", sa.Double, primary_key=True),
        sa.Column("seq", sa.BigInteger, primary_key=True),
        sa.Column("digest", sa.BigInteger, primary_key=True),
        sa.Column("node", sa.Text),
        sa.Column("boot", sa.BigInteger),
        *more,
    )


readings = _stamped("first_readings", sa.Column("channels", sa.Text))  # It is JSON: {field: value}.
waveforms = _stamped(
    "first_waveforms",
    *(sa.Column(name, sa.Text) for name in ("end", "channel", "unit")),
    *(sa.Column(name, sa.Double[float]()) for name in ("rate_hz", "scale", "rpm")),
    sa.Column("phases", sa.Integer),
    sa.Column("samples", sa.LargeBinary),
)
rollups = sa.Table(
    "first_rollups",
    _metadata,
    sa.Column("motor", sa.Text, primary_key=True),
    sa.Column("period_s", sa.Integer, primary_key=True),
    sa.Column("time", sa.Double, primary_key=True),
    sa.Column("channels", sa.Text),  # It is JSON: {field: [count, total, least, most]}.
)
rollup_marks = sa.Table(
    "first_rollup_marks",
    _metadata,
    sa.Column("motor", sa.Text, primary_key=True),
    sa.Column("time", sa.Double),  # The readings up to and at this time are in the rollups.
)
latest = sa.Table(
    "first_latest",
    _metadata,
    sa.Column("motor", sa.Text, primary_key=True),
    sa.Column("time", sa.Double),  # Of the motor's newest measurement. A later one came from a wrong clock.
    sa.Column("channels", sa.Text),  # It is JSON: {field: [time, value]}.
)
SET_ASIDE = readings, waveforms, rollups, rollup_marks, latest

progress = sa.Table(
    UNFINISHED_UPGRADE,
    _metadata,
    sa.Column("part", sa.Text, primary_key=True),
    sa.Column("total", sa.BigInteger),
    sa.Column("moved", sa.BigInteger),
    sa.Column("last_key", sa.Text),  # It is JSON: the primary key of the last row that was moved.
)


def newest_time(db: sa.Connection, motor: str) -> float | None:
    return db.scalars(sa.select(latest.c.time).filter_by(motor=motor)).first()


def drop(db: sa.Connection) -> None:
    """Drop those that are set aside. Some builds of SQLite would first write zeros over all of them."""
    sqlite = db.dialect.name == "sqlite"
    overwrites = sqlite and db.exec_driver_sql("PRAGMA secure_delete").scalar() == 1
    if overwrites:
        db.exec_driver_sql("PRAGMA secure_delete=OFF").close()
    for table in SET_ASIDE:
        table.drop(db, checkfirst=True)
    if overwrites:
        db.exec_driver_sql("PRAGMA secure_delete=ON").close()
