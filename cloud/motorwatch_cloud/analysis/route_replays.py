"""Judges a handheld's recordings of a point from the first, since one is deleted, corrected or late.

A fresh monitor sees them by their dates, and its memory then goes to the motor's own. So the trend and the
alerts are those that the right recordings would have given in the right order.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from heapq import merge
from typing import NamedTuple

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import alerts
from motorwatch_cloud.analysis.captures import Capture
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import erasing, waveforms
from motorwatch_cloud.services import Services
from motorwatch_core.data.columns import Readings
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.plant import handheld
from motorwatch_core.plant.settings import Intervention, InterventionKind
from motorwatch_core.protocol.batch import NodeReport
from motorwatch_core.protocol.posts import Rejudged
from motorwatch_models.monitor import Monitor
from motorwatch_models.networks import Networks


class _Verdict(NamedTuple):
    """A person closed an alert of this fault, when the motor had been measured up to this time."""

    time: float
    fault: str
    kind: InterventionKind


class _Relearn(NamedTuple):
    time: float


def recordings_of(motor: str) -> sa.Select[*tuple[object, ...]]:
    """Return a query for the captures that a handheld has taken of a motor, the oldest first."""
    own = waveforms.captures(motor).filter_by(node=handheld.node_of(motor))
    return own.order_by(*waveforms.waveforms.c["time", "point", "axis", "mark"])


def replay(
    services: Services, motor: str, point: str, deleted: Sequence[Capture], added: Sequence[Waveform] = ()
) -> None:
    """The store changes last, so that after an error the same request can be made again."""
    node, at_point = handheld.node_of(motor), recordings_of(motor).filter_by(point=point)
    added = sorted(added, key=lambda one: one.time)
    while True:
        with services.database.read() as db:
            kept = db.execute(at_point).all()
        left = _loaded(services, [one for one in kept if one not in deleted])
        memory, indicators = _judge(services, motor, point, merge(left, added, key=lambda one: one.time))
        services.post(Rejudged(node, point, memory)).result()
        report = NodeReport(node, motor, point, measurements=list(added), indicators=indicators)
        with services.database.write() as db:
            if db.execute(at_point).all() == kept:  # If not, another request has changed them meanwhile.
                erasing.replace(db, deleted, report, services.clock())
                return


def _loaded(services: Services, captures: Sequence[Capture]) -> Iterator[Waveform]:
    for capture in captures:
        with services.database.read() as db:
            waveform = waveforms.load(db, capture)
        yield waveform


def _judge(
    services: Services, id: str, point: str, recordings: Iterator[Waveform]
) -> tuple[bytes, list[Readings]]:
    """Return the monitor's memory, and the recordings' indicators."""
    with services.database.read() as db:
        motor, acts = motors.get(db, id), _acts(db, id, point)
    monitor = Monitor(motor, reduce(Networks.using, services.models_of(id), Networks.shipped()))
    indicators = []
    for one in merge(recordings, acts, key=lambda one: one.time):
        if isinstance(one, Waveform):
            indicators += monitor.observe([one]).indicators
        elif isinstance(one, _Relearn):
            motor = motor.model_copy(update={"baseline_generation": motor.baseline_generation + 1})
            monitor.reconfigure(motor, {})
        else:
            episodes = [finding.episode for finding in monitor.findings if finding.fault == one.fault]
            monitor.reconfigure(motor, {}, [Intervention(f"{one} {own}", one.kind, own) for own in episodes])
    return monitor.checkpoint(), indicators


def _acts(db: sa.Connection, motor: str, point: str) -> list[_Verdict | _Relearn]:
    """Return what people have done, so that a fault which was mended or accepted does not come back."""
    acts: list[_Verdict | _Relearn] = []
    for alert in db.execute(alerts.select().filter_by(motor=motor, subject_kind="motor", state="closed")):
        no_fault: InterventionKind = "dismissal" if alert.goes_on else "acceptance"
        if alert.point in (None, point):
            kind = no_fault if alert.verdict == "false_alarm" else "repair"
            acts.append(_Verdict(alert.measured_at_close or -math.inf, alert.fault, kind))
    if relearned_at := db.scalar(sa.select(motors.motors.c.relearned_at).filter_by(id=motor)):
        acts.append(_Relearn(relearned_at))
    return sorted(acts, key=lambda act: act.time)
