"""Picks stored waveforms: by time and kind, as an alert's evidence, or as the healthy reference."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import alerts
from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.series.latest import newest_time
from motorwatch_cloud.series.waveforms import captures, waveforms
from motorwatch_cloud.store.database import NotFoundError, StoredRow
from motorwatch_core.data.quantities import ELECTRICAL

Capture = StoredRow

ROUND_S = 60  # A node takes all of its kinds of capture within this.
_RATE_SHARE = 0.1  # Measured rates of one kind of capture differ by less.
_SPEED_SHARE = 0.02  # At speeds this close, a reference is as good as any.
_CANDIDATES = 100  # Of the earliest captures; later ones may hold a fault that no alert shows yet.
ISO_STEP_S = 1e-6  # A time that was written as text is rounded to this.
_SHOWN_STEPS_S = (0.001, 1, 60)  # A displayed time is cut off at one of these.

_TIME = waveforms.c.time


class Kind(NamedTuple):
    """Captures of one kind can be compared. None stands for any, and an empty axis for none."""

    channel: str | None = None
    point: str | None = None
    axis: str | None = None
    phases: int | None = None
    rate_hz: float | None = None

    @classmethod
    def of(cls, capture: Capture) -> "Kind":
        return cls(capture.channel, capture.point, capture.axis, capture.phases, capture.rate_hz)

    def among(self, motor: str) -> sa.Select[*tuple[Any, ...]]:
        equal = {name: value for name in ("channel", "point", "phases") if (value := getattr(self, name))}
        query = captures(motor).filter_by(**equal)
        if self.axis is not None:  # A finding names one phase, but its capture may hold all three.
            whole = waveforms.c.channel.in_(ELECTRICAL) & (waveforms.c.axis == "")
            query = query.where((waveforms.c.axis == self.axis) | whole)
        if self.rate_hz:
            query = query.where(sa.func.abs(waveforms.c.rate_hz - self.rate_hz) <= _RATE_SHARE * self.rate_hz)
        return query


def id_of(capture: Capture) -> str:
    """A capture's mark is its id. As text, it also survives a reader that takes all numbers for floats."""
    mark: int = capture.mark
    return mark.to_bytes(8, signed=True).hex()


def _mark_of(id: str) -> int:
    return int.from_bytes(bytes.fromhex(id), signed=True)


def with_id(db: sa.Connection, motor: str, id: str) -> Capture:
    found = db.execute(captures(motor).filter_by(mark=_mark_of(id))).first()
    if found is None:
        raise NotFoundError(f"Motor {motor!r} has no such waveform.")
    return found


def up_to(db: sa.Connection, motor: str, kind: Kind, time: float | None, count: int = 1) -> Sequence[Capture]:
    """Return those that were taken by then, the newest first. By default, that is the motor's present."""
    query = kind.among(motor).order_by(_TIME.desc(), waveforms.c.axis, waveforms.c.mark).limit(count)
    until = (newest_time(db, motor) or 0.0) if time is None else time
    found = db.execute(query.where(until + ISO_STEP_S >= _TIME)).all()
    return db.execute(query).all() if time is None and not found else found


def shown_as(db: sa.Connection, motor: str, kind: Kind, time: float, shown: str | None) -> Capture | None:
    """Return a capture whose time is displayed so, be it to the minute, the second or finer.

    Of several, it is the one with the id `shown`, or else the first. Failing any, it is the last before
    that time, or the very first.
    """
    query = kind.among(motor).order_by(_TIME, waveforms.c.axis, waveforms.c.mark)
    micros, start = round(time / ISO_STEP_S), time - ISO_STEP_S / 2
    for step_s in (ISO_STEP_S, *_SHOWN_STEPS_S):
        if micros % round(step_s / ISO_STEP_S) == 0:
            within = query.where(start <= _TIME, start + step_s > _TIME)
            own = shown and db.execute(within.filter_by(mark=_mark_of(shown))).first()
            if found := own or db.execute(within.limit(1)).first():
                return found
    return next(iter(up_to(db, motor, kind, time)), None) or db.execute(query.limit(1)).first()


def beside(db: sa.Connection, capture: Capture, side: Literal[-1, 1]) -> Capture | None:
    """Return the one of its kind that was taken before it or after it."""
    beyond, order = (capture.time < _TIME, _TIME.asc()) if side > 0 else (capture.time > _TIME, _TIME.desc())
    return db.execute(Kind.of(capture).among(capture.motor).where(beyond).order_by(order).limit(1)).first()


def one_of_each_kind(db: sa.Connection, motor: str, time: float | None) -> list[Capture]:
    """Return the last capture of each kind, vibration first. Points that have long had none come last."""
    until = time and time + ROUND_S
    found = _unlike(up_to(db, motor, Kind(), until, _CANDIDATES))
    # Asking for one point after the other seeks in the index, where DISTINCT would read all of it.
    least = sa.select(sa.func.min(waveforms.c.point)).where(waveforms.c.motor == motor)
    point: str | None = ""
    while point := db.scalar(least.where(waveforms.c.point > point)):
        if all(one.point != point for one in found):
            found += _unlike(up_to(db, motor, Kind(point=point), until, _CANDIDATES))
    return found


def _unlike(newest_first: Sequence[Capture]) -> list[Capture]:
    kinds: dict[Kind, Capture] = {}
    for capture in newest_first:
        kind = Kind.of(capture)
        alike = (other for known, other in kinds.items() if known[:4] == kind[:4])
        if all(abs(other.rate_hz / capture.rate_hz - 1) > _RATE_SHARE for other in alike):
            kinds[kind] = capture
    return sorted(
        kinds.values(),
        key=lambda one: (one.channel != "vibration", one.channel, one.point, one.axis, -one.rate_hz),
    )


def evidence(db: sa.Connection, motor: str, kind: Kind, seen_at: float, impacts: bool) -> Capture | None:
    """Of the last round, return for impacts the one that was judged, and else the finest spectrum."""
    recent = up_to(db, motor, kind, seen_at, 10)
    if impacts or not recent:
        return next(iter(recent), None)
    last_round = [capture for capture in recent if capture.time >= recent[0].time - ROUND_S]
    return max(last_round, key=lambda capture: capture.sample_count / capture.phases / capture.rate_hz)


def healthy_reference(db: sa.Connection, capture: Capture) -> Capture | None:
    """Return an early capture of the present baseline, from outside any alert and at the nearest speed."""
    column = alerts.c
    ailing = sa.exists().where(
        column.motor == capture.motor,
        column.fault != "node_offline",
        column.verdict.is_distinct_from("false_alarm"),
        _TIME.between(column.started_at, sa.func.coalesce(column.ended_at, column.measured_at_close, _TIME)),
    )
    since = db.scalar(sa.select(motors.c.relearned_at).where(motors.c.id == capture.motor)) or 0
    query = Kind.of(capture).among(capture.motor).where(~ailing, since < _TIME, capture.time != _TIME)
    early = db.execute(query.where(waveforms.c.unit == capture.unit).order_by(_TIME).limit(_CANDIDATES)).all()

    def speed_gap(other: Capture) -> float:
        return (
            max(_SPEED_SHARE, abs(other.rpm / capture.rpm - 1))
            if capture.rpm and other.rpm is not None
            else 1
        )

    return min(early, key=speed_gap, default=None)
