"""Stores what an edge delivers, as far as it is about that edge's own site."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import msgspec
import numpy as np
import sqlalchemy as sa

from motorwatch_cloud.intake import sink
from motorwatch_cloud.plant import clashes, revision, settings, sites
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_cloud.series.latest import latest
from motorwatch_cloud.store.bulk import among, select_among
from motorwatch_core.data.columns import NO_SEQUENCE, Measurement, Readings
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.quantities import WAVEFORM_CHANNELS
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_NAME_LENGTH, MAX_RATE_HZ, MAX_TIME_S
from motorwatch_core.plant import handheld
from motorwatch_core.protocol import packing
from motorwatch_core.protocol.batch import Batch, MotorReport, Rejection
from motorwatch_core.protocol.fields import is_channel_name
from motorwatch_core.protocol.wire import PREFIX, check_id

_MEASURED = sa.select(latest.c.motor).where(among(latest.c.motor), ~latest.c.imported)
_PLACES = sa.select(nodes.c.id, nodes.c.motor).where(among(nodes.c.id))


def decode(encoded: Sequence[msgspec.Raw]) -> Batch:
    """Return one batch, which is stored much faster than its parts. Of a motor, the last report counts."""
    whole = Batch()
    motors: dict[str, MotorReport] = {}
    try:
        for batch in (packing.decode(one, Batch) for one in encoded):
            whole.nodes += batch.nodes
            whole.rejections += batch.rejections
            for report in batch.motors:
                if before := motors.get(report.motor):
                    report.ended = before.ended + report.ended
                    if report.partial:
                        named = {one.episode for one in (*report.findings, *report.ended)}
                        report.findings += [one for one in before.findings if one.episode not in named]
                    report.memory = report.memory or before.memory
                motors[check_id(report.motor)] = report
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"batches: {error}") from None
    whole.motors = list(motors.values())
    for heard in whole.nodes:
        check_id(handheld.motor_of(heard.node) or heard.node), check_id(heard.motor)
        sent_is_sound = all(_is_sound(one, heard.node) and not _capture_of(one) for one in heard.measurements)
        if not (
            sent_is_sound and all(_is_sound(one, heard.node) and one.capture for one in heard.indicators)
        ):
            raise InputError(f"batches: node {heard.node!r} has a measurement that no edge accepts")
    blocks = [
        one for r in whole.nodes for one in (*r.measurements, *r.indicators) if isinstance(one, Readings)
    ]
    if blocks and not _hold_numbers(blocks):
        raise InputError("batches: a reading has a time, a value or a number that no edge accepts")
    return whole


def _capture_of(one: Measurement) -> str:
    return one.capture or one.axis if isinstance(one, Readings) else ""


def _is_sound(one: Measurement, node: str) -> bool:
    if one.node != node or max(len(one.point), len(one.axis)) > MAX_NAME_LENGTH:
        return False
    if isinstance(one, Waveform):
        whole = one.phases > 0 and one.samples and len(one.samples) % (2 * one.phases) == 0
        finite = np.isfinite([one.scale, one.rpm or 0]).all() and 0 < one.rate_hz <= MAX_RATE_HZ
        known = one.channel in WAVEFORM_CHANNELS and (one.boot is None) == (one.seq is None)
        return bool(whole and finite and known and 0 <= one.time <= MAX_TIME_S)
    arrays, shape = (one.times, one.boots, one.seqs, one.values), one.times.shape
    return (
        len(shape) == 1
        and [array.shape for array in arrays] == [shape, shape, shape, (len(one.fields), *shape)]
        and [array.dtype.kind for array in arrays] == ["f", "i", "i", "f"]
        and len(one.capture) <= MAX_NAME_LENGTH
        and _are_names(one.fields)
    )


@lru_cache(maxsize=1024)
def _are_names(fields: tuple[str, ...]) -> bool:
    return len(set(fields)) == len(fields) and all(map(is_channel_name, fields))


def _hold_numbers(blocks: Sequence[Readings]) -> bool:
    """All are checked together, which is far cheaper than one block at a time."""
    times, boots, seqs, values = (
        np.concatenate([getattr(one, name) for one in blocks], axis=None)
        for name in ("times", "boots", "seqs", "values")
    )
    numbered = ((boots >= 0) & (seqs >= 0)) | ((boots == NO_SEQUENCE) & (seqs == NO_SEQUENCE))
    return bool((numbered & (times >= 0) & (times <= MAX_TIME_S)).all() and not np.isinf(values).any())


def store(db: sa.Connection, site: str, batch: Batch, now: float, beside_intake: bool) -> Batch | None:
    """Return what belongs to other sites. A motor that has no site yet becomes this one's.

    With `beside_intake`, a motor with measurements and no site is that of this server's own intake.
    """
    places = {row.id: row.motor for row in select_among(db, _PLACES, list({r.node for r in batch.nodes}))}
    named = list({r.motor for r in batch.nodes} | {r.motor for r in batch.motors} | set(places.values()))
    owners = sites.owners(db, named)
    free = {motor for motor in named if motor not in owners}
    if beside_intake:
        free -= {motor for (motor,) in select_among(db, _MEASURED, list(free))}
    allowed = free | {motor for motor, owner in owners.items() if owner == site}
    allowed -= {r.motor for r in batch.nodes if places.get(r.node, r.motor) not in allowed}
    own, refused = _part(batch, allowed), _part(batch, set(named) - allowed)
    # An edge goes on missing a node that has left it, which is no claim and no clash.
    refused.nodes = [report for report in refused.nodes if report.is_heard]
    if refused.nodes or refused.motors:
        clashes.record(db, site, refused)
    claimed = free & ({r.motor for r in own.nodes if r.is_heard} | {r.motor for r in own.motors})
    sites.assign(db, site, claimed)
    if settings.exist_for(db, claimed):
        revision.changed(db)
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
    # An edge reports a motor again with its next measurement, so what it said is not kept to grow old.
    return Batch(refused.nodes) if refused.nodes else None


def _part(batch: Batch, motors: Collection[str]) -> Batch:
    return Batch(
        [r for r in batch.nodes if r.motor in motors], [r for r in batch.motors if r.motor in motors]
    )
