"""For each motor and day in UTC: the hours in which it was measured, and when it ran and stood.

A row also holds the totals of all days before it, so any period takes two rows of each motor. Noting
something again changes nothing, and retention deletes none of this.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count, pairwise, repeat
from operator import add
from typing import Any

import msgspec
import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.series import day_states
from motorwatch_cloud.series.day_states import NO_TOTALS, RunState, Totals
from motorwatch_cloud.store.bulk import among, select_among, upsert_tuples
from motorwatch_cloud.store.database import metadata
from motorwatch_cloud.store.queries import WholeQuery
from motorwatch_core.data.run_span import RunSpan
from motorwatch_core.data.times import DAY_S, HOUR_S
from motorwatch_core.limits import MAX_TIME_S

_HOURS_A_DAY = DAY_S // HOUR_S
_MOST_LOOKED_UP = 1_000  # With more motors, reading a whole day is quicker than looking up each one's row.

# The day leads the key, so that the rows which a commit or a report needs lie together.
motor_days = sa.Table(
    "motor_days",
    metadata,
    sa.Column("day", sa.Integer, primary_key=True, autoincrement=False),  # It is counted from 1970.
    sa.Column("motor", sa.Text, primary_key=True),
    sa.Column("hours", sa.Integer, nullable=False),  # It has a bit for each hour with a measurement.
    sa.Column("changes", sa.Text, nullable=False),  # It is JSON, which `day_states` explains.
    *(sa.Column(f"{name}_before", sa.BigInteger, nullable=False) for name in Totals._fields),
    sa.Index("ix_motor_days_motor", "motor", "day"),
    sqlite_with_rowid=False,
)

_DAY, _ANY = sa.bindparam("day", type_=sa.Integer), motor_days.alias()
_COLUMNS = [motor_days.c.motor, motor_days.c.day, *list(motor_days.c)[2:]]
_FROM_DAY = sa.select(*_COLUMNS).where(among(motor_days.c.motor), motor_days.c.day >= _DAY)
_OF_DAY = WholeQuery(sa.select(*_COLUMNS).where(motor_days.c.day == _DAY))
_LAST_DAY = sa.select(sa.func.max(_ANY.c.day)).where(_ANY.c.motor == motors.c.id, _ANY.c.day < _DAY)
_IS_LAST = (motor_days.c.motor == motors.c.id) & (motor_days.c.day == _LAST_DAY.scalar_subquery())
_LAST_BEFORE = WholeQuery(
    sa.select(*_COLUMNS).join_from(motors, motor_days, _IS_LAST).where(among(motors.c.id))
)


@dataclass(slots=True)
class _Day:
    number: int
    hours: int = 0
    changes: str = "[0]"
    before: Sequence[int] = NO_TOTALS

    def cells(self) -> tuple[Any, ...]:
        return self.number, self.hours, self.changes, *self.before


_Days = dict[str, dict[int, _Day]]  # By motor and day.


def note(
    db: sa.Connection,
    hours: Iterable[tuple[str, int]] = (),
    spans: Iterable[tuple[str, RunSpan]] = (),
    measured: bool = True,
) -> None:
    """Note motors' spans, and the hours in which they were measured, or after a deletion were not."""
    bits, parts = defaultdict[tuple[str, int], int](int), defaultdict(list)
    for motor, hour in hours:
        bits[motor, hour // _HOURS_A_DAY] |= 1 << hour % _HOURS_A_DAY
    for motor, span in spans:
        if 0 <= span.start < span.end <= min(span.start + DAY_S, MAX_TIME_S):  # No monitor reports another.
            start, end = round(span.start), round(span.end)
            for number in range(start // DAY_S, (end - 1) // DAY_S + 1) if start < end else ():
                own = max(start - number * DAY_S, 0), min(end - number * DAY_S, DAY_S)
                parts[motor, number].append((*own, RunState.of(span)))
    touched = bits.keys() | parts.keys()
    if not touched:
        return
    days, stored = _load(db, touched)
    for motor, number in touched:
        day, own_bits = days[motor].setdefault(number, _Day(number)), bits[motor, number]
        day.hours = day.hours | own_bits if measured else day.hours & ~own_bits
        if own_parts := parts.get((motor, number)):
            changes = msgspec.json.decode(day.changes)
            for part in own_parts:
                day_states.overlay(changes, *part)
            day.changes = msgspec.json.encode(changes).decode()
    _carry_totals([sorted(own.values(), key=lambda day: day.number) for own in days.values() if len(own) > 1])
    rows = {(motor, *day.cells()) for motor, own in days.items() for day in own.values()} - stored
    upsert_tuples(db, motor_days, list(rows), tuple(column.name for column in _COLUMNS))


def totals_at(db: sa.Connection, ids: Sequence[str], time: float) -> tuple[Totals, NDArray[np.bool_]]:
    """Return these motors' totals up to a time, and whether each has a measurement in that time's hour."""
    day = int(time // DAY_S)
    parts = [[[cell] for cell in ("", *_Day(0).cells())]]  # Its one row is for motors that have none.
    if len(ids) > _MOST_LOOKED_UP:
        parts.append(_OF_DAY.columns(db, day=day))
    if missing := set(ids).difference(parts[-1][0]):
        parts.append(_LAST_BEFORE.columns(db, keys=_json(missing), day=day + 1))
    found, *days = (list(chain(*columns)) for columns in zip(*parts, strict=True))
    totals, has_hour = day_states.totals_at(days, int(time))
    order = np.fromiter(map(dict(zip(found, count())).get, ids, repeat(0)), np.intp)
    return Totals(*(column[order] for column in totals)), has_hour[order]


def _load(db: sa.Connection, touched: Collection[tuple[str, int]]) -> tuple[_Days, set[tuple[Any, ...]]]:
    """Return the touched days and all after them, and the day before if a motor's first is new."""
    by_first_day, rows = defaultdict(list), list[Sequence[Any]]()
    for motor, first in dict(sorted(touched, reverse=True)).items():
        by_first_day[first].append(motor)
    for first, ids in by_first_day.items():
        found = select_among(db, _FROM_DAY, ids, day=first)
        new = set(ids) - {row[0] for row in found if row[1] == first}
        rows += [*found, *(_LAST_BEFORE.rows(db, keys=_json(new), day=first) if new else ())]
    days: _Days = defaultdict(dict)
    for motor, number, hours, changes, *before in rows:
        days[motor][number] = _Day(number, hours, changes, before)
    return days, set(map(tuple, rows))


def _json(ids: Iterable[str]) -> str:
    return msgspec.json.encode(list(ids)).decode()


def _carry_totals(motors_days: list[list[_Day]]) -> None:
    """Each list is of one motor's days in order. Every day gets the totals at the end of the one before."""
    pairs = [pair for own in motors_days for pair in pairwise(own)]
    if not pairs:
        return
    # Whether a day begins with a start depends on the day before, so each is summed for both cases.
    ends, cases = np.array([day.number + 1 for day, _ in pairs]) * DAY_S, []
    for was_stopped in (0, 1):
        alone = [(day.number, day.hours, day.changes, *NO_TOTALS[:-1], was_stopped) for day, _ in pairs]
        cases.append(np.array(day_states.totals_at(zip(*alone, strict=True), ends)[0]).T.tolist())
    for (day, following), *gains in zip(pairs, *cases, strict=True):
        first_hour, *counts, was_stopped = gains[day.before[-1]]
        following.before = min(day.before[0], first_hour), *map(add, day.before[1:], counts), was_stopped
