"""The order in which open alerts need someone.

Critical comes before warning. Then comes what is due within a day or a week, then the more critical motor,
then what nobody has acknowledged, then the earlier date to act by, and then the older. Shelved ones are last.
"""

from typing import Any

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import alerts
from motorwatch_cloud.plant import directory
from motorwatch_cloud.store.bulk import one_of
from motorwatch_core.data.times import DAY_S
from motorwatch_core.limits import MAX_TIME_S

# Such work cannot wait for the next morning's meeting, or for the next week's plan. A later date is too
# uncertain to outrank a motor that matters more.
DUE_WITHIN_S = {"a day": DAY_S, "a week": 7 * DAY_S}


def key(db: sa.Connection, now: float) -> list[sa.ColumnElement[Any]]:
    """Return what to order by. An alert on no one motor may concern many, and counts as highly critical."""
    column = alerts.c
    high, low = directory.chosen(db, criticality="high") | {""}, directory.chosen(db, criticality="low")
    due = [(column.act_by <= now + span_s, rank) for rank, span_s in enumerate(DUE_WITHIN_S.values())]
    undated = sa.and_(
        column.severity == "critical", column.act_by.is_(None)
    )  # Nothing says that it can wait.
    steps = [
        sa.case((column.state == "shelved", 1), else_=0),
        sa.case((column.severity == "critical", 0), else_=1),
        sa.case(*due, (undated, len(due) - 1), else_=len(due)),
        sa.case((one_of(column.motor, high), 0), (one_of(column.motor, low), 2), else_=1),
        sa.case((column.state == "active", 0), else_=1),
    ]
    date = sa.func.coalesce(column.act_by, float(MAX_TIME_S))
    return [*(step.cast(sa.BigInteger) for step in steps), date, column.started_at, column.id]
