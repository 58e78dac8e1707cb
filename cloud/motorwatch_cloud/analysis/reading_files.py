"""Readings as JSON objects, and as a table that `motorwatch diagnose` reads back."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import repeat

import msgspec
import numpy as np

from motorwatch_cloud.analysis.csv_text import csv_lines
from motorwatch_cloud.series import blocks
from motorwatch_cloud.series.readings import Merged, Selection
from motorwatch_core.data.columns import NO_SEQUENCE
from motorwatch_core.data.measurement import Reading
from motorwatch_core.data.quantities import NODE_CHANNELS
from motorwatch_core.data.times import iso

_ROWS_AT_ONCE = 20_000
_RENAMED = {"node": "sent_node", "point": "sent_point"}  # A number that was sent under one of our names.


def as_fields(reading: Reading) -> dict[str, object]:
    values = {_RENAMED.get(name, name): value for name, value in reading.values.items()}
    numbers = {} if reading.seq is None else {"boot": reading.boot, "seq": reading.seq}
    return {"time": iso(reading.time), **values, **numbers, "node": reading.node, "point": reading.point}


def as_csv(selection: Selection) -> Iterator[str | bytes]:
    found = selection.fields()
    names = [*(name for name in NODE_CHANNELS if name in found), *sorted(found.difference(NODE_CHANNELS))]
    header = ["time", *(_RENAMED.get(name, name) for name in names), "boot", "seq", "node", "point"]
    yield "\N{BYTE ORDER MARK}" + csv_lines([header])  # Without the mark, Excel misreads UTF-8.
    for block in selection.blocks(_ROWS_AT_ONCE):
        for at in range(0, len(block.readings), _ROWS_AT_ONCE):
            yield _lines(block.cut(slice(at, at + _ROWS_AT_ONCE)), names)


def _lines(block: Merged, names: list[str]) -> bytes:
    """Times and numbers need no quoting, so their CSV is their JSON with other punctuation."""
    readings = block.readings
    times = map(datetime.fromtimestamp, readings.times.tolist(), repeat(UTC))
    values = (blocks.column(readings, name).tolist() for name in names)
    numbers = (np.ma.masked_equal(own, NO_SEQUENCE).tolist() for own in (readings.boots, readings.seqs))
    encoded = msgspec.json.Encoder().encode_lines(zip(times, *values, *numbers, strict=True))
    ends = [csv_lines([["", *place]]).encode() for place in block.places]
    lines = encoded.translate(None, b'[]"null').splitlines()
    return b"".join([line + ends[place] for line, place in zip(lines, block.place_of.tolist(), strict=True)])
