"""Nodes that fall silent together, as when an access point fails, are one alert."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from motorwatch_cloud.alerts import alerts
from motorwatch_cloud.alerts.alerts import Row
from motorwatch_cloud.availability.overdue import MISSING_NODES, Look
from motorwatch_cloud.plant.motors import is_out_of_service, motors
from motorwatch_cloud.plant.nodes import nodes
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

    def covers(self, node: Row) -> bool:
        return bool(abs((node.offline_since or node.last_seen) - self.since) <= TOGETHER_S + node.interval_s)


def going_on(db: sa.Connection) -> list[Outage]:
    return [
        Outage(float(name.removeprefix("outage/")), *rest) for name, *rest in alerts.going_on(db, "outage")
    ]


def begin(db: sa.Connection, since: float, look: Look) -> Outage | None:
    """None if too few fell silent at that time."""
    count = _count(db, since, look)
    motor = count >= LEAST_NODES and bearer(db, _MEMBER_MOTORS.params(since=since, **look))
    if not motor:
        return None
    outage = Outage(since, motor, look["now"])
    _tell(db, outage, count, look)
    return outage


def is_over(db: sa.Connection, outage: Outage, look: Look) -> bool:
    """Or its alert calls nobody where it is."""
    settled = look["now"] - outage.changed_at > RETURN_S
    least = LEAST_NODES if settled else 1
    return _count(db, outage.since, look) < least or is_out_of_service(db, outage.motor)


def follow(db: sa.Connection, outage: Outage, turned: Sequence[Row], look: Look) -> list[Row]:
    """Update or end its alert as nodes leave or come back. Returns the offline nodes that it leaves."""
    if news := any(map(outage.covers, turned)):
        outage = outage._replace(changed_at=look["now"])
    if not is_over(db, outage, look):
        if news:
            _tell(db, outage, _count(db, outage.since, look), look)
        return []
    alerts.end(db, outage.episode, look["now"])
    if begin(db, outage.since, look):
        return []
    return [node for node in db.execute(_MEMBERS, {"since": outage.since, **look}) if node.offline_since]


def bearer(db: sa.Connection, among: sa.Select[str]) -> str | None:
    """An alert needs a motor. On one that is out of service or has this alert, it would call nobody."""
    column = alerts.alerts.c
    taken = sa.exists().where(column.motor == motors.c.id, column.fault == "node_offline", alerts.IS_OPEN)
    chosen = sa.select(motors.c.id).where(motors.c.id.in_(among))
    return db.scalars(
        chosen.order_by(motors.c.out_of_service.is_not(None), taken, motors.c.id).limit(1)
    ).first()


def offline(episode: str, summary: str, since: float, now: float, end: str | None = None) -> Finding:
    return Finding(episode, "node_offline", "warning", 1.0, Evidence(summary, end=end), since, now, now)


def listed(names: Sequence[str], count: int) -> str:
    """The first few of so many."""
    return ", ".join(names[:_NAMED_NODES]) + f" and {count - _NAMED_NODES} more" * (count > _NAMED_NODES)


def _count(db: sa.Connection, since: float, look: Look) -> int:
    return db.scalars(_MEMBER_COUNT, {"since": since, **look}).one()


def _tell(db: sa.Connection, outage: Outage, count: int, look: Look) -> None:
    named = [node.id for node in db.execute(_FIRST_MEMBERS, {"since": outage.since, **look})]
    summary = (
        f"Several nodes fell silent together, so look first at their network or power. "
        f"Not heard ({count}): {listed(named, count)}."
    )
    finding = offline(outage.episode, summary, outage.since, look["now"])
    alerts.apply(db, outage.motor, finding, look["now"])
