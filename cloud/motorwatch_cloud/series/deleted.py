"""Says what the hourly rollups know of the readings that retention has deleted."""

import math
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from motorwatch_cloud.series import blocks, layout, rollups
from motorwatch_cloud.series.rollups import FINE_S, Summaries
from motorwatch_cloud.series.sources import Source
from motorwatch_core.data.times import HOUR_S


def only_in_hours(
    db: sa.Connection, source: Source, start: float, end: float, names: Sequence[str]
) -> dict[int, Summaries]:
    """Return by slot what a span's hours hold beyond their readings and their five-minute rollups."""
    if not (span := _hours(start, end, rollups.deleted_before(db, source))):
        return {}
    fine = rollups.still_valid(source, rollups.stored(db, source, FINE_S, *span, exact=False))
    return {
        slot: _less(own, [fine.get(slot, rollups.NOTHING)])
        for slot, own in _beyond_readings(db, source, span, names).items()
    }


def among(db: sa.Connection, source: Source, times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return those of the times that retention has passed, and from whose hours it has deleted readings."""
    before = rollups.deleted_before(db, source)
    if not (span := _hours(float(times.min()), float(times.max()), before)):
        return times[:0]
    hours = [own[0] for own in _beyond_readings(db, source, span, source.fields.names).values()]
    return times[(times < before) & np.isin(times // HOUR_S * HOUR_S, np.concatenate([[], *hours]))]


def _hours(start: float, end: float, before: float) -> tuple[float, float] | None:
    """Return the whole hours around the part of a span that lies before a time, if there is such a part."""
    if max(start, 0) >= before:
        return None
    return start // HOUR_S * HOUR_S, (min(end, before) // HOUR_S + 1) * HOUR_S


def _beyond_readings(
    db: sa.Connection, source: Source, span: tuple[float, float], names: Sequence[str]
) -> dict[int, Summaries]:
    hours = rollups.still_valid(source, rollups.stored(db, source, HOUR_S, *span, exact=False))
    start, end = span[0], math.nextafter(span[1], 0)
    sealed = layout.read_chunks(db, source, layout.extents(db, source, start, end), names)
    kept = rollups.summarise(source, (blocks.between(one, start, end) for one in sealed), HOUR_S)
    wanted = {source.fields.slots[name] for name in names}
    return {slot: _less(own, kept.get(slot, [])) for slot, own in hours.items() if slot in wanted}


def _less(hours: Summaries, parts: Sequence[Summaries]) -> Summaries:
    """Take parts out of the hours. What is left of an hour keeps its least and its most."""
    negated = [own * np.array([[1], [-1], [1], [1], [-1]]) for own in parts]
    left = rollups.by_period([hours, *negated], HOUR_S)
    return left[:, left[4] > 0]
