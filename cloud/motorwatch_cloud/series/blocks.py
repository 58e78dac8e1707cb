"""Cuts and joins blocks of readings."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from motorwatch_core.data.columns import Readings


def between(readings: Readings, start: float, end: float) -> Readings:
    """Return those of a span, with both of its ends."""
    inside = (readings.times >= start) & (readings.times <= end)
    return readings if inside.all() else readings[inside]


def joined(blocks: Sequence[Readings]) -> Readings:
    """Return the blocks one after the other, with the fields of all and the node and point of the first."""
    first = blocks[0]
    if len(blocks) == 1:
        return first
    if all(one.fields == first.fields for one in blocks):
        fields, values = first.fields, np.concatenate([one.values for one in blocks], axis=1)
    else:
        fields = tuple(dict.fromkeys(chain.from_iterable(one.fields for one in blocks)))
        rows = {name: row for row, name in enumerate(fields)}
        values, at = np.full((len(fields), sum(map(len, blocks))), np.nan), 0
        for one in blocks:
            values[[rows[name] for name in one.fields], at : at + len(one)] = one.values
            at += len(one)
    return replace(
        first,
        fields=fields,
        values=values,
        times=np.concatenate([one.times for one in blocks]),
        boots=np.concatenate([one.boots for one in blocks]),
        seqs=np.concatenate([one.seqs for one in blocks]),
    )


def column(readings: Readings, name: str) -> NDArray[np.float64]:
    """Return a field's values, which are all NaN if the block lacks it."""
    if name not in readings.fields:
        return np.full(len(readings), np.nan)
    return np.asarray(readings.values[readings.fields.index(name)])


def with_only(readings: Readings, names: Sequence[str]) -> Readings:
    """Return the readings that have a value of these fields, without the other fields."""
    values = readings.values[[readings.fields.index(name) for name in names]]
    own = replace(readings, fields=tuple(names), values=values)
    return own[np.flatnonzero(~np.isnan(values).all(axis=0))]
