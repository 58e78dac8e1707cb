"""Draws trends from the readings and the rollups, of single series and of whole channels."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from motorwatch_cloud.series import blocks, deleted, layout, meanings, rollups, sources, worst
from motorwatch_cloud.series.meanings import Series
from motorwatch_cloud.series.rollups import FINE_S, Summaries
from motorwatch_cloud.series.sources import Source
from motorwatch_cloud.store.database import Database
from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_core.data.times import DAY_S, HOUR_S
from motorwatch_core.data.units import CONVERTED_DECIMALS, SAME, Conversion

_EXACT_S = 2 * DAY_S  # Over a span up to this, whole hours would blur the ends.
_MOST_READINGS = 700_000  # Of a source: over a week at one a second. More are slow to draw from.
_HOURLY_S = 120 * DAY_S  # Over a longer span, the hourly rollups are slow to draw from.
# This is the step from one ISO zone to the next. For less, a few captures do not displace many readings.
_CLEARLY_HIGHER = 1.6


class TrendPoint(NamedTuple):
    time: float
    mean: float
    min: float
    max: float


Curve = NDArray[np.float64]  # Its rows are those of a `TrendPoint`.


class _Grid(NamedTuple):
    """This is a span, cut into so many steps."""

    start: float
    end: float
    points: int

    @property
    def step_s(self) -> float:
        return (self.end - self.start) / self.points or 1.0

    def steps(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.floor((times - self.start) / self.step_s).clip(0, self.points - 1)


def of_series(
    database: Database, motor: str, start: float, end: float, points: int, chosen: Sequence[Series]
) -> dict[int, list[TrendPoint]]:
    """Return by id at most so many evenly spaced points, in the channel's unit. A gap has no points."""
    with database.snapshot() as db:
        curves = _curves(db, motor, _Grid(start, end, points), chosen)
    return {one.id: _points(_converted(curve, one.meaning.to_channel_unit)) for one, curve in curves.items()}


def of_channels(
    database: Database,
    motor: str,
    start: float,
    end: float,
    points: int,
    point: str | None = None,
    axis: str | None = None,
    node: str | None = None,
    own_names: bool = True,
    among: Sequence[Series] | None = None,
) -> dict[str, list[TrendPoint]]:
    """Return the same for each channel's worst series, and with `own_names` for each field as it was sent."""
    with database.snapshot() as db:
        among = meanings.series_of(db, motor) if among is None else among
        chosen = [one for one in among if one.is_at(point, axis, node)]
        curves = _curves(db, motor, _Grid(start, end, points), chosen)
    by_name: dict[str, dict[Series, Curve]] = defaultdict(dict)
    for one, curve in curves.items():
        by_name[one.meaning.channel][one] = _converted(curve, one.meaning.to_channel_unit)
        if own_names and not one.capture and (name := worst.own_name(one.field, one.meaning)):
            by_name[name][one] = curve
    return {name: _points(_worst(name, own)) for name, own in by_name.items()}


def _curves(db: sa.Connection, motor: str, grid: _Grid, chosen: Sequence[Series]) -> dict[Series, Curve]:
    """All series give a step the same time, the earliest that any has in it, so that they can be compared."""
    by_source, found = defaultdict[int, dict[str, Series]](dict), {}
    for one in chosen:
        by_source[one.source][one.field] = one
    for source in sources.of_motor(db, motor):
        wanted, parts = by_source[source.id], defaultdict(list)
        for name, summaries in _summaries(db, source, grid, list(wanted)) if wanted else ():
            if name in wanted and summaries.size:
                parts[name].append(rollups.merged(summaries, grid.steps(summaries[0])))
        for name, own in parts.items():
            summaries = np.concatenate(own, axis=1)
            found[wanted[name]] = rollups.merged(summaries, grid.steps(summaries[0]))
    times = np.full(grid.points, np.inf)
    steps = {one: grid.steps(summaries[0]).astype(int) for one, summaries in found.items()}
    for one, summaries in found.items():
        times[steps[one]] = np.minimum(times[steps[one]], summaries[0])
    times = times.clip(grid.start)
    return {
        one: np.array([times[steps[one]], (total / count).clip(least, most), least, most])
        for one, (_, total, least, most, count) in sorted(found.items(), key=lambda item: item[0].id)
    }


def _summaries(
    db: sa.Connection, source: Source, grid: _Grid, names: list[str]
) -> Iterator[tuple[str, Summaries]]:
    """Yield by field summaries that together hold each of the span's values once."""
    start, end, _ = grid
    chunks, stop = layout.extents(db, source, start, end), math.nextafter(end, math.inf)
    fine = end - start <= _EXACT_S or 2 * grid.step_s < HOUR_S
    hours_until = (
        0.0 if fine and sum(one.readings for one in chunks) <= _MOST_READINGS else source.rolled_until
    )
    days_until = hours_until // DAY_S * DAY_S if end - start > _HOURLY_S and 2 * grid.step_s >= DAY_S else 0.0
    spans = (DAY_S, 0.0, days_until), (HOUR_S, days_until, hours_until), (FINE_S, hours_until, stop)
    for period_s, since, until in spans:
        touching = max(since, start // period_s * period_s), min(until, stop)
        found = rollups.stored(db, source, period_s, *touching, exact=False)
        for slot, summaries in rollups.still_valid(source, found).items():
            yield source.fields.names[slot], summaries
    if not hours_until:
        for slot, summaries in deleted.only_in_hours(db, source, start, end, names).items():
            yield source.fields.names[slot], summaries
    unrolled = layout.read_chunks(db, source, [one for one in chunks if one.last >= hours_until], names)
    sealed = (blocks.between(one, max(start, hours_until), end) for one in unrolled)
    for block in chain(sealed, layout.read_head(db, source, start, end)):
        for name in set(block.fields).intersection(names):
            yield name, rollups.of_values(block, name, source.fields.meanings[source.fields.slots[name]])


def _worst(name: str, curves: dict[Series, Curve]) -> Curve:
    """The worst comes first. At one place, that is what was sent, unless an indicator is clearly higher."""
    if len(curves) == 1:
        return next(iter(curves.values()))
    blends = [curve for one, curve in curves.items() if one.node == sources.BLENDED]
    if 0 < len(blends) < len(curves):  # A blend fills every gap, since retention leaves some readings in it.
        own = _worst(name, {one: curve for one, curve in curves.items() if one.node != sources.BLENDED})
        both = np.concatenate([own, *blends], axis=1)
        return both[:, np.unique(both[0], return_index=True)[1]]
    badness = dict(
        zip(curves, worst.badness(name, [curve[1].tolist() for curve in curves.values()]), strict=True)
    )
    by_place, rises = defaultdict(list), name in QUANTITIES and QUANTITIES[name].worry == "rise"
    if rises:
        badness = {one: own / _CLEARLY_HIGHER if one.capture else own for one, own in badness.items()}
    for one in sorted(curves, key=lambda one: (bool(one.capture) and not rises, -badness[one])):
        by_place[one.point, one.meaning.axis].append(curves[one])
    places = [_pieced(own) for own in by_place.values()]
    return _pieced(
        [places[at] for at in np.argsort(worst.badness(name, [own[1].tolist() for own in places]))[::-1]]
    )


def _pieced(curves: Sequence[Curve]) -> Curve:
    """Return the first curve, which the next ones continue only before it began and after it had stopped."""
    whole = curves[0]
    for other in curves[1:]:
        first, last, times = whole[0, 0], whole[0, -1], other[0]
        side_by_side = (times[0] < last and first < times[-1]) or whole.shape[1] == 1
        margin_s = worst.fresh_for_s((last - first) / max(1, whole.shape[1] - 1)) if side_by_side else 0.0
        before = other[:, times < first] if times[0] < first - margin_s else other[:, :0]
        after = other[:, times > last] if times[-1] > last + margin_s else other[:, :0]
        whole = np.concatenate([before, whole, after], axis=1)
    return whole


def _converted(curve: Curve, conversion: Conversion) -> Curve:
    if conversion == SAME:
        return curve
    return np.vstack([curve[0], (curve[1:] * conversion[0] + conversion[1]).round(CONVERTED_DECIMALS)])


def _points(curve: Curve) -> list[TrendPoint]:
    return list(map(TrendPoint._make, curve.T.tolist()))
