"""Nodes that fall silent together, as when an access point fails, are one alert."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from motorwatch_cloud.alerts import alerts, episodes
from motorwatch_cloud.availability.overdue import MISSING_NODES, SweepTimes
from motorwatch_cloud.plant.motors import is_out_of_service, motors
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.finding import Evidence, Finding

LEAST_NODES = 5  # Fewer alerts are no flood, and each names its own motor.
TOGETHER_S = 60  # Between their last messages, beyond a node's usual interval.
RETURN_S = 120  # After one of them came back, the time that the last few get before they alert by themselves.
_NAMED_NODES = 10

_LEFT_AT = sa.func.coalesce(nodes.c.offline_since, nodes.c.last_seen)
_MEMBERS = (
    MISSING_NODES.join(motors, motors.c.id == nodes.c.motor)
    .where(motors.c.out_of_service.is_(None))
    .where(sa.func.abs(_LEFT_AT - sa.bindparam("since", type_=sa.Double)) <= TOGETHER_S + nodes.c.interval_s)
)
_FIRST_MEMBERS = _MEMBERS.order_by(nodes.c.id).limit(_NAMED_NODES)
_MEMBER_COUNT = _MEMBERS.with_only_columns(sa.func.count(nodes.c.id))
_MEMBER_MOTORS = _MEMBERS.with_only_columns(nodes.c.motor).correlate(None)


class Outage(NamedTuple):
    since: float
    motor: str  # Which bears its alert.
    changed_at: float

    @property
    def episode(self) -> str:
        return f"outage/{self.since!r}"

    def covers(self, node: StoredRow) -> bool:
        return bool(abs((node.offline_since or node.last_seen) - self.since) <= TOGETHER_S + node.interval_s)


def going_on(db: sa.Connection) -> list[Outage]:
    return [
        Outage(float(name.removeprefix("outage/")), *rest) for name, *rest in episodes.going_on(db, "outage")
    ]


def begin(db: sa.Connection, since: float, times: SweepTimes) -> Outage | None:
    """Raise its alert, or return None if too few fell silent at that time."""
    count = _count(db, since, times)
    motor = count >= LEAST_NODES and bearer(db, _MEMBER_MOTORS.params(since=since, **times))
    if not motor:
        return None
    outage = Outage(since, motor, times["now"])
    _tell(db, outage, count, times)
    return outage


def is_over(db: sa.Connection, outage: Outage, times: SweepTimes) -> bool:
    """It also counts as over if its motor is out of service, since its alert would notify nobody there."""
    settled = times["now"] - outage.changed_at > RETURN_S
    least = LEAST_NODES if settled else 1
    return _count(db, outage.since, times) < least or is_out_of_service(db, outage.motor)


def follow(
    db: sa.Connection, outage: Outage, changed: Sequence[StoredRow], times: SweepTimes
) -> list[StoredRow]:
    """Update or end its alert as nodes leave or come back. Returns the offline nodes that it leaves."""
    if news := any(map(outage.covers, changed)):
        outage = outage._replace(changed_at=times["now"])
    if not is_over(db, outage, times):
        if news:
            _tell(db, outage, _count(db, outage.since, times), times)
        return []
    episodes.end(db, outage.episode, times["now"])
    if begin(db, outage.since, times):
        return []
    return [node for node in db.execute(_MEMBERS, {"since": outage.since, **times}) if node.offline_since]


def bearer(db: sa.Connection, among: sa.Select[str]) -> str | None:
    """An alert needs a motor. On one that is out of service or has this alert, it would notify nobody."""
    column = alerts.alerts.c
    taken = sa.exists().where(column.motor == motors.c.id, column.fault == "node_offline", alerts.IS_OPEN)
    chosen = sa.select(motors.c.id).where(motors.c.id.in_(among))
    return db.scalars(
        chosen.order_by(motors.c.out_of_service.is_not(None), taken, motors.c.id).limit(1)
    ).first()


def offline(episode: str, summary: str, since: float, now: float, point: str | None = None) -> Finding:
    return Finding(episode, "node_offline", "warning", 1.0, Evidence(summary), since, now, now, point=point)


def listed(names: Sequence[str], count: int) -> str:
    """Name the first few, and count the rest."""
    return ", ".join(names[:_NAMED_NODES]) + f" and {count - _NAMED_NODES} more" * (count > _NAMED_NODES)


def _count(db: sa.Connection, since: float, times: SweepTimes) -> int:
    return db.scalars(_MEMBER_COUNT, {"since": since, **times}).one()


def _tell(db: sa.Connection, outage: Outage, count: int, times: SweepTimes) -> None:
    named = [node.id for node in db.execute(_FIRST_MEMBERS, {"since": outage.since, **times})]
    summary = (
        f"Several nodes fell silent together, so look first at their network or power. "
        f"Not heard ({count}): {listed(named, count)}."
    )
    finding = offline(outage.episode, summary, outage.since, times["now"])
    episodes.apply(db, outage.motor, finding, times["now"])
