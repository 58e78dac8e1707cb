"""Stores what an edge delivers, as far as it is about that edge's own site."""

import math
from collections.abc import Collection, Sequence

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.intake import sink
from motorwatch_cloud.plant import sites
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.plant.sites import motor_sites
from motorwatch_cloud.series.measurements import latest
from motorwatch_cloud.store.bulk import among, select_among
from motorwatch_core.data.measurement import Reading
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_TIME_S
from motorwatch_core.protocol.batch import Batch, MotorReport, Rejection
from motorwatch_core.protocol.wire import PREFIX, check_id

_OWNERS = motor_sites.select().where(among(motor_sites.c.motor))
_MEASURED = sa.select(latest.c.motor).where(among(latest.c.motor))
_PLACES = sa.select(nodes.c.id, nodes.c.motor).where(among(nodes.c.id))


def decode(encoded: Sequence[msgspec.Raw]) -> Batch:
    """As one batch, which is stored much faster than its parts. Of a motor, the last memory counts."""
    whole = Batch()
    motors: dict[str, MotorReport] = {}
    try:
        for batch in (msgspec.msgpack.decode(one, type=Batch) for one in encoded):
            whole.nodes += batch.nodes
            whole.rejections += batch.rejections
            for report in batch.motors:
                if before := motors.get(report.motor):
                    report.findings = before.findings + report.findings
                    report.memory = report.memory or before.memory
                motors[check_id(report.motor)] = report
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"batches: {error}") from None
    whole.motors = list(motors.values())
    for heard in whole.nodes:
        check_id(heard.node), check_id(heard.motor)
        for m in heard.measurements:
            finite = not isinstance(m, Reading) or math.isfinite(sum(m.values.values()))
            if not (finite and m.node == heard.node and 0 <= m.time <= MAX_TIME_S):
                raise InputError(f"batches: node {heard.node!r} has a measurement that no edge accepts")
    return whole


def store(db: sa.Connection, site: str, batch: Batch, now: float, beside_intake: bool) -> Batch | None:
    """Returns what belongs to other sites. A motor that has no site yet becomes this one's.

    With `beside_intake`, a motor with measurements and no site is that of this server's own intake.
    """
    places = {row.id: row.motor for row in select_among(db, _PLACES, list({r.node for r in batch.nodes}))}
    named = list({r.motor for r in batch.nodes} | {r.motor for r in batch.motors} | set(places.values()))
    owners = {row.motor: row.site for row in select_among(db, _OWNERS, named)}
    free = {motor for motor in named if motor not in owners}
    if beside_intake:
        free -= {motor for (motor,) in select_among(db, _MEASURED, list(free))}
    allowed = free | {motor for motor, owner in owners.items() if owner == site}
    allowed -= {r.motor for r in batch.nodes if places.get(r.node, r.motor) not in allowed}
    own, refused = _part(batch, allowed), _part(batch, set(named) - allowed)
    sites.assign(db, site, free & ({r.motor for r in own.nodes} | {r.motor for r in own.motors}))
    own.rejections = batch.rejections + [
        Rejection(
            report.heard_at or now,
            report.node,
            f"{PREFIX}/{report.node}",
            "other_site",
            f"Site {site!r} sent motor {report.motor!r}, but it or its node belongs to another site.",
            "",
        )
        for report in refused.nodes
    ]
    sink.apply(db, own, now)
    return refused if refused.nodes or refused.motors else None


def _part(batch: Batch, motors: Collection[str]) -> Batch:
    return Batch(
        [r for r in batch.nodes if r.motor in motors], [r for r in batch.motors if r.motor in motors]
    )
