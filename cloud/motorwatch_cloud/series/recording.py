"""Stores the measurements of a batch. Readings that are alike are handled together, whatever their node."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from motorwatch_cloud.series import (
    blocks,
    latest,
    layout,
    motor_days,
    newest,
    repeats,
    sources,
    tallies,
    waveforms,
)
from motorwatch_cloud.series.high_water import HighWater, HighWaters
from motorwatch_cloud.series.latest import Present
from motorwatch_cloud.series.newest import Newest
from motorwatch_cloud.series.sources import SourceKey
from motorwatch_cloud.series.tallies import Tally
from motorwatch_core.data.columns import NO_SEQUENCE, Readings
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.times import DAY_S, HOUR_S, SAME_MOMENT_S
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_SERIES, MAX_TIME_S
from motorwatch_core.plant.historian import is_imported
from motorwatch_core.protocol.batch import NodeReport, Rejection
from motorwatch_core.protocol.wire import PREFIX

LONGEST_WAIT_S = HOUR_S  # In the head. Sealing sooner would mostly compress a slow sensor's last chunk again.
# A present that is less far ahead may be a simulation's. It gives way to recent data, but not to history.
_SIMULATED_S = 30 * DAY_S
_NAMES_SHOWN = 8  # In a rejection.


class _Arrival(NamedTuple):
    tally: Tally
    readings: Readings
    horizon: float
    strays: tuple[float, ...]

    @property
    def is_stray(self) -> bool:
        return bool(self.strays) and bool(np.isin(self.readings.times, self.strays).all())


def record(
    db: sa.Connection, reports: Sequence[NodeReport], now: float, sealed: bool = False
) -> list[Rejection]:
    """Store what is new, and return a rejection for each node some of whose fields found no room.

    With `sealed`, the readings go straight into chunks. That is for a migration, which brings each source's
    readings once and in the order of their times; nothing is then looked up, merged or refused.
    """
    spans = [(report.motor, span) for report in reports for span in report.runs]
    reports = [report for report in reports if report.measurements or report.indicators]
    sent = [(r, one) for r in reports for one in r.measurements if isinstance(one, Readings)]
    indicators = [(report, one) for report in reports for one in report.indicators]
    captured = [(r, one) for r in reports for one in r.measurements if isinstance(one, Waveform)]
    loaded = tallies.near(db, _ids(reports), indicators=False)
    loaded += tallies.near(db, _ids([report for report in reports if report.indicators]), indicators=True)
    known, refused = {tally.key: tally for tally in loaded}, list[Rejection]()
    presents = latest.presents(db, {report.motor for report in reports})
    horizons = {id(report): _horizon(report, presents[report.motor]) for report in reports}
    arrivals = [
        _Arrival(tally, one, horizons[id(report)], report.strays)
        for report, tally, one in _admitted(db, sent + indicators, known, refused, now, limited=not sealed)
    ]
    if not sealed:
        arrivals = _new(db, arrivals, known.values())
    hours = _new_hours(arrivals)
    _store(db, arrivals, now, sealed)

    if not all(0 <= one.time <= MAX_TIME_S for _, one in captured):
        raise InputError("a waveform's time is out of range")
    stored = waveforms.record(db, [(report.motor, one) for report, one in captured])
    captured = list(compress(captured, stored))
    motor_days.note(db, hours | {(r.motor, int(one.time // HOUR_S)) for r, one in captured}, spans)
    changed = {r.motor for r, _ in captured} | {one.tally.key.motor for one in arrivals}
    presents = {motor: presents[motor] for motor in changed}
    for report, one in captured:
        if one.time not in report.strays:
            presents[report.motor].advance(one.time, horizons[id(report)], waveform=True)
    for arrival in arrivals:
        if not arrival.is_stray:
            presents[arrival.tally.key.motor].advance(arrival.tally.newest.time, arrival.horizon)
    indicated = {report.motor for report, _ in indicators}  # Of other motors, only a moved node's are known.
    latest.save(
        db, presents, [one for key, one in known.items() if not key.capture or key.motor in indicated]
    )
    return refused


def _ids(reports: Sequence[NodeReport]) -> set[str]:
    return {report.node for report in reports} | {report.motor for report in reports}


def _new_hours(arrivals: Sequence[_Arrival]) -> set[tuple[str, int]]:
    """Return each motor's hours with a reading, but for that of a source's newest, which is noted already."""
    sent = [one for one in arrivals if not one.tally.key.capture and not is_imported(one.tally.key.node)]
    if not sent:
        return set()
    times = [one.readings.times for one in sent]
    hours, owners = np.concatenate(times) // HOUR_S, np.repeat(np.arange(len(sent)), list(map(len, times)))
    is_new = hours != (np.array([one.tally.newest.time for one in sent]) // HOUR_S)[owners]
    pairs = set(zip(owners[is_new].tolist(), hours[is_new].astype(int).tolist(), strict=True))
    return {(sent[owner].tally.key.motor, hour) for owner, hour in pairs}


def _horizon(report: NodeReport, present: Present) -> float:
    """Return the time beyond which a stamp is wrong, and gives way to the report's others."""
    if report.strays and (present.time in report.strays or present.time < min(report.strays)):
        return math.nextafter(min(report.strays), 0)
    if report.heard_at is None:
        return math.inf
    horizon = report.heard_at + SAME_MOMENT_S
    if horizon < present.time < horizon + _SIMULATED_S:
        times = [one.time if isinstance(one, Waveform) else one.times.max() for one in report.measurements]
        if max(times, default=horizon) < horizon - DAY_S:
            return present.time
    return horizon


def _admitted(
    db: sa.Connection,
    given: Sequence[tuple[NodeReport, Readings]],
    known: dict[SourceKey, Tally],
    refused: list[Rejection],
    now: float,
    limited: bool,
) -> Iterator[tuple[NodeReport, Tally, Readings]]:
    """Yield the readings with the fields that have a series, and add new sources to `known`."""
    wanted, waiting = defaultdict[SourceKey, list[str]](list), []
    for report, one in given:
        key = SourceKey(report.motor, one.node, one.point or report.point, one.capture, one.axis)
        tally = known.get(key)
        if not one.values.size:
            continue
        if tally and (one.fields == tally.fields.names or tally.fields.slots.keys() >= set(one.fields)):
            yield report, tally, one
        else:
            used = [name for name, row in zip(one.fields, one.values, strict=True) if not np.isnan(row).all()]
            wanted[key] += used
            waiting.append((report, key, one, used))
    at_own_point = {key for report, key, _, _ in waiting if key.point == report.point}
    for key, source in sources.admit(db, wanted, limited, at_own_point).items() if wanted else ():
        known.setdefault(key, Tally(source.id, key, source.fields, 0, None, HighWater(), Newest()))
        known[key].fields = source.fields
    tallies.save(db, [known[key] for key in wanted if key in known])  # Its readings may all be repeats.
    for report, key, one, used in waiting:
        slots = known[key].fields.slots if key in known else {}
        if names := [name for name in used if name in slots]:
            yield report, known[key], blocks.with_only(one, names)
        if left_out := [name for name in used if name not in slots]:
            listed = ", ".join(left_out[:_NAMES_SHOWN]) + (
                " and more" if len(left_out) > _NAMES_SHOWN else ""
            )
            detail = f"Node {key.node!r} has {MAX_SERIES:,} series, so these fields are not stored: {listed}."
            topic = f"{PREFIX}/{key.node}/readings"
            refused.append(
                Rejection(report.heard_at or now, key.node, topic, "too_many_series", detail, listed)
            )


def _new(db: sa.Connection, arrivals: Sequence[_Arrival], known: Iterable[Tally]) -> list[_Arrival]:
    """A reading is compared with all that its node has sent, and an indicator with those of its kind."""
    high_waters: dict[tuple[str, str], dict[str, HighWaters]] = defaultdict(dict)
    for tally in known:
        high_waters[tally.key[3:]].setdefault(tally.key.node, {})[tally.source, tally.key.point] = (
            tally.high_water
        )
    by_kind = defaultdict(list)
    for arrival in arrivals:
        by_kind[arrival.tally.key[3:]].append(arrival)
    new = []
    for kind, own in by_kind.items():
        sifted = repeats.sift(
            lambda: nullcontext(db), [arrival.readings for arrival in own], high_waters[kind]
        )
        for arrival, readings in zip(own, sifted, strict=True):
            if readings is not None:
                new.append(arrival if readings is arrival.readings else arrival._replace(readings=readings))
    return new


def _store(db: sa.Connection, arrivals: Sequence[_Arrival], now: float, sealed: bool) -> None:
    groups, rows = defaultdict(list), []
    for arrival in arrivals:
        groups[arrival.tally.fields, arrival.readings.fields].append(arrival)
    for (fields, names), group in groups.items():
        readings, slots = (
            blocks.joined([one.readings for one in group]),
            [fields.slots[name] for name in names],
        )
        if (
            np.isinf(readings.values).any()
            or not 0 <= readings.times.min() <= readings.times.max() <= MAX_TIME_S
        ):
            raise InputError("a value is infinite, or a time is out of range")
        bounds, parts = list(accumulate((len(one.readings.times) for one in group), initial=0)), []
        for (tally, _, _, _), start, stop in zip(group, bounds, bounds[1:], strict=False):
            tally.written += 0 if sealed else stop - start
            if sealed or tally.due_at is None:
                tally.due_at = 0.0 if sealed else now + LONGEST_WAIT_S
            parts.append((tally.source, tally.written, start, stop))
        rows += [] if sealed else layout.head_rows(readings, slots, parts)
        horizons = [one.horizon for one in group]
        _raise_high_waters(group, readings, bounds)
        followed = [Newest() if one.is_stray else one.tally.newest for one in group]
        newest.update(followed, horizons, readings, bounds, slots, fields.meanings)
    layout.append(db, rows)
    if sealed:
        _write_chunks(db, arrivals)
    tallies.save(db, {arrival.tally for arrival in arrivals})


def _raise_high_waters(group: Sequence[_Arrival], readings: Readings, bounds: Sequence[int]) -> None:
    starts = bounds[:-1]
    columns = readings.boots, readings.seqs, readings.times
    highest = [np.maximum.reduceat(column, starts).tolist() for column in columns]
    least = [np.minimum.reduceat(column, starts).tolist() for column in (readings.boots, readings.times)]
    for arrival, least_boot, first, boot, seq, time in zip(group, *least, *highest, strict=True):
        tally, own, horizon, _ = arrival
        if least_boot == NO_SEQUENCE:
            tally.high_water.note_span(first, time)
        if least_boot == boot and (seq != NO_SEQUENCE or time <= horizon):
            tally.high_water.raise_to(boot, seq, time)
        else:
            for stamp in zip(own.boots.tolist(), own.seqs.tolist(), own.times.tolist(), strict=True):
                tally.high_water.raise_to(*stamp, horizon)


def _write_chunks(db: sa.Connection, arrivals: Sequence[_Arrival]) -> None:
    by_source = defaultdict(list)
    for tally, readings, _, _ in arrivals:
        by_source[tally.source].append(readings)
    for source in sources.get(db, by_source):
        layout.rewrite(db, layout.Rewrite([], layout.as_chunks(source, blocks.joined(by_source[source.id]))))
