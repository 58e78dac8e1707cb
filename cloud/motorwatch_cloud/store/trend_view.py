"""The view `motor_trends`, which shows other programs the hourly rollups in each channel's own unit.

It holds no data, so it is no part of a revision. It lets go of the tables while they are changed or replaced,
and is then made anew from the present tables of quantities and units.
"""

from collections.abc import Iterator

import sqlalchemy as sa

from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.data.units import UNITS, conversion

_NAME = "motor_trends"
_CONVERTED = "({}) * COALESCE(u.factor, 1) + COALESCE(u.addend, 0)"
# These are each column's type and value. PostgreSQL lets a later version add columns only at the end.
_COLUMNS = {
    "time": ("BIGINT", "r.time"),
    "motor": ("TEXT", "o.motor"),
    "point": ("TEXT", "COALESCE(s.point, o.point)"),
    "axis": ("TEXT", "s.axis"),
    "channel": ("TEXT", "s.channel"),
    "unit": ("TEXT", "COALESCE(u.wanted, s.unit)"),
    "least": ("DOUBLE PRECISION", _CONVERTED.format("r.least")),
    "mean": ("DOUBLE PRECISION", _CONVERTED.format("r.total / r.count")),
    "most": ("DOUBLE PRECISION", _CONVERTED.format("r.most")),
    "count": ("BIGINT", "r.count"),
    "node": ("TEXT", "o.node"),
    "series": ("INTEGER", "s.id"),
}
# As in a trend, an hour is left out if a corrected meaning has made one of its values impossible.
_QUERY = """
WITH units (channel, given, wanted, factor, addend, low, high) AS (VALUES {units})
SELECT {columns}
FROM sources o
JOIN series s ON s.source = o.id
LEFT JOIN units u ON s.understood AND u.channel = s.channel AND u.given = s.unit
JOIN rollups r ON r.series = s.id AND r.period_s = {period_s}
WHERE u.channel IS NULL OR (r.least * u.factor + u.addend >= u.low AND r.most * u.factor + u.addend <= u.high)
"""


def attach(db: sa.Connection) -> None:
    columns = ", ".join(f'{value} AS "{name}"' for name, (_, value) in _COLUMNS.items())
    _define(db, _QUERY.format(units=", ".join(_unit_rows()), columns=columns, period_s=HOUR_S))


def detach(db: sa.Connection) -> None:
    """The view is emptied. To drop it would lose the rights that PostgreSQL's users were granted on it."""
    columns = ", ".join(f'CAST(NULL AS {kind}) AS "{name}"' for name, (kind, _) in _COLUMNS.items())
    if _NAME in sa.inspect(db).get_view_names():
        _define(db, f"SELECT {columns} WHERE false")


def _define(db: sa.Connection, query: str) -> None:
    if db.dialect.name == "sqlite":
        db.execute(sa.text(f"DROP VIEW IF EXISTS {_NAME}"))
        db.execute(sa.text(f"CREATE VIEW {_NAME} AS {query}"))
    else:
        db.execute(sa.text(f"CREATE OR REPLACE VIEW {_NAME} AS {query}"))


def _unit_rows() -> Iterator[str]:
    for quantity in QUANTITIES.values():
        for unit in UNITS:
            if converts := conversion(unit.symbol, quantity.unit):
                numbers = (f"CAST({one!r} AS DOUBLE PRECISION)" for one in (*converts, *quantity.plausible))
                yield f"('{quantity.name}', '{unit.symbol}', '{quantity.unit}', {', '.join(numbers)})"
