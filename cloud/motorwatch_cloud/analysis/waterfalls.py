"""Picks the captures that a waterfall shows: the newest, the strongest, and others evenly spread."""

import heapq
from collections.abc import Iterator
from itertools import pairwise

import sqlalchemy as sa

from motorwatch_cloud.analysis import captures
from motorwatch_cloud.analysis.captures import ISO_STEP_S, Capture, Kind
from motorwatch_cloud.series import sources, tiers
from motorwatch_cloud.series.sources import Source
from motorwatch_cloud.series.waveforms import waveforms
from motorwatch_core.data.times import DAY_S
from motorwatch_core.limits import MAX_PLOTTED_SAMPLES
from motorwatch_models.kinematics.running import STOPPED_RPM

POINTS = 400  # Of each row.
_ROWS = 33
_USUAL_S = 14 * DAY_S  # The last week of a bearing then takes half of the rows.
# These indicators say how strong a capture is, as does the one that is named like its channel.
_LEVELS = ("acceleration", "acceleration_peak", "uncalibrated_rms")
_STEPS = 10**12  # In so many steps of a period, each value has its own.

_TIME = waveforms.c.time
_AFTER, _BEFORE = (sa.bindparam(name, type_=sa.Double[float]()) for name in ("after", "before"))


def rows(db: sa.Connection, last: Capture, start: float | None) -> list[Capture]:
    """Return captures of the kind of `last`, from `start` up to it, the oldest first. This needs a snapshot.

    Without `start` they cover two weeks, or more where those hold too few. Long captures make few rows.
    """
    if start is None:
        latest = captures.up_to(db, last.motor, Kind.of(last), last.time, _ROWS)
        start = min(last.time - _USUAL_S, latest[-1].time)
    if start > last.time + ISO_STEP_S:
        return []
    picked, samples = list[Capture](), 0
    for capture in _by_importance(db, last, start):
        samples += capture.sample_count
        if len(picked) == _ROWS or samples > MAX_PLOTTED_SAMPLES:
            break
        picked.append(capture)
    return sorted(picked, key=lambda one: one.time)


def _by_importance(db: sa.Connection, last: Capture, start: float) -> Iterator[Capture]:
    """Yield the last, the strongest and the first, and then halve the widest gap again and again.

    So a long stop costs no rows, and a year no more queries than a day. Standstills are passed over.
    """
    is_running = waveforms.c.rpm.is_(None) | (waveforms.c.rpm > STOPPED_RPM)
    inside = Kind.of(last).among(last.motor).filter_by(axis=last.axis, unit=last.unit).where(is_running)
    inside = inside.where(_AFTER < _TIME, _BEFORE > _TIME).limit(1)
    earliest, latest = inside.order_by(_TIME), inside.order_by(_TIME.desc())

    def between(query: sa.Executable, after: float, before: float) -> Capture | None:
        return db.execute(query, {"after": after, "before": before}).first()

    fixed = {last.time: last}
    if first := between(earliest, start - ISO_STEP_S, last.time):
        times = _times_of_highest_levels(db, last, first.time)
        strongest = [between(earliest, time - ISO_STEP_S, time + ISO_STEP_S) for time in times]
        for one in filter(None, [*strongest, first]):
            fixed.setdefault(one.time, one)
    yield from fixed.values()
    gaps = sorted((after - before, after, before) for after, before in pairwise(sorted(fixed)))
    while gaps:
        _, after, before = heapq.heappop(gaps)
        middle = (after + before) / 2
        found = between(earliest, middle, before)
        if found := found or between(latest, after, min(middle + ISO_STEP_S, before)):
            yield found
            heapq.heappush(gaps, (after - found.time, after, found.time))
            heapq.heappush(gaps, (found.time - before, found.time, before))


def _times_of_highest_levels(db: sa.Connection, last: Capture, start: float) -> Iterator[float]:
    """The indicators say this without a sample being read: their rollups the day, and that day the time."""
    for source in sources.of_motor(db, last.motor):
        key = source.key
        if (key.point, key.axis) == (last.point, last.axis) and key.capture.startswith(last.channel):
            names = [name for name in (last.channel, *_LEVELS) if name in source.fields.slots]
            for name, span in _highest(db, source, names, (start, last.time), DAY_S).items():
                closer = _highest(db, source, [name], span, 0) if span[0] < span[1] else {}
                yield closer.get(name, span)[0]


def _highest(
    db: sa.Connection, source: Source, names: list[str], span: tiers.Span, period_s: int
) -> dict[str, tiers.Span]:
    """Return for each of these fields from when to when its highest value lies."""
    found: dict[str, tuple[float, tiers.Span]] = {}
    for name, own in tiers.summaries(db, source, tiers.Grid(*span, _STEPS), names, period_s, tiers.QUICK):
        if own.size:
            start, _, _, most, _, end = own[:, own[3].argmax()].tolist()
            highest = most, (max(start, span[0]), min(end, span[1]))
            found[name] = max(found.get(name, highest), highest)
    return {name: found[name][1] for name in names if name in found}
