"""Readings as JSON objects, and as a table that `motorwatch diagnose` reads back."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import repeat

import msgspec
import numpy as np
from numpy.typing import NDArray

from motorwatch_cloud.analysis.csv_text import csv_lines
from motorwatch_cloud.analysis.reading_headers import changed_headers
from motorwatch_cloud.series import blocks
from motorwatch_cloud.series.readings import Merged, Selection
from motorwatch_core.data.columns import NO_SEQUENCE
from motorwatch_core.data.measurement import Reading
from motorwatch_core.data.quantities import NODE_CHANNELS
from motorwatch_core.data.times import iso
from motorwatch_core.plant.series import SeriesKey

_ROWS_AT_ONCE = 20_000
_RENAMED = {"node": "sent_node", "point": "sent_point"}  # A number that was sent under one of our names.


def as_fields(reading: Reading) -> dict[str, object]:
    values = {_RENAMED.get(name, name): value for name, value in reading.values.items()}
    numbers = {} if reading.seq is None else {"boot": reading.boot, "seq": reading.seq}
    return {"time": iso(reading.time), **values, **numbers, "node": reading.node, "point": reading.point}


def as_csv(selection: Selection) -> Iterator[str | bytes]:
    series = selection.series()
    changed = changed_headers(series)
    found = {key.field for key in series if key not in changed}
    names = [*(name for name in NODE_CHANNELS if name in found), *sorted(found.difference(NODE_CHANNELS))]
    names += sorted(set(changed.values()) - found)
    header = ["time", *(_RENAMED.get(name, name) for name in names), "boot", "seq", "node", "point"]
    yield "\N{BYTE ORDER MARK}" + csv_lines([header])  # Without the mark, Excel misreads UTF-8.
    for block in selection.blocks(_ROWS_AT_ONCE):
        for at in range(0, len(block.readings), _ROWS_AT_ONCE):
            yield _lines(block.cut(slice(at, at + _ROWS_AT_ONCE)), names, changed)


def _columns(block: Merged, names: list[str], changed: dict[SeriesKey, str]) -> list[NDArray[np.float64]]:
    """Return the values under each header, where those of a changed series have left their field's column."""
    columns = {name: blocks.column(block.readings, name).copy() for name in names}
    own_rows = {
        key: block.place_of == block.places.index(key[:2]) for key in changed if key[:2] in block.places
    }
    for key, rows in own_rows.items():
        if key.field in columns:
            columns[key.field][rows] = np.nan
    for key, rows in own_rows.items():
        columns[changed[key]][rows] = blocks.column(block.readings, key.field)[rows]
    return list(columns.values())


def _lines(block: Merged, names: list[str], changed: dict[SeriesKey, str]) -> bytes:
    """Times and numbers need no quoting, so their CSV is their JSON with other punctuation."""
    readings = block.readings
    times = map(datetime.fromtimestamp, readings.times.tolist(), repeat(UTC))
    values = (column.tolist() for column in _columns(block, names, changed))
    numbers = (np.ma.masked_equal(own, NO_SEQUENCE).tolist() for own in (readings.boots, readings.seqs))
    encoded = msgspec.json.Encoder().encode_lines(zip(times, *values, *numbers, strict=True))
    ends = [csv_lines([["", *place]]).encode() for place in block.places]
    lines = encoded.translate(None, b'[]"null').splitlines()
    return b"".join([line + ends[place] for line, place in zip(lines, block.place_of.tolist(), strict=True)])
