"""Readings as JSON objects, as a table that `motorwatch diagnose` reads back, and the same as Parquet."""

import io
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
    header, names, changed = _layout(selection)
    yield "\N{BYTE ORDER MARK}" + csv_lines([header])  # Without the mark, Excel misreads UTF-8.
    for block in _blocks(selection):
        yield _lines(block, names, changed)


def as_parquet(selection: Selection) -> Iterator[bytes]:
    """Each block is a row group, which is sent as soon as it is written. A missing value is null."""
    import pyarrow as pa  # It is slow to load.
    from pyarrow.parquet import ParquetWriter

    header, names, changed = _layout(selection)
    kinds = pa.timestamp("us", "UTC"), *[pa.float64()] * len(names), *[pa.int64()] * 2, *[pa.string()] * 2
    schema, written = pa.schema(zip(header, kinds, strict=True)), io.BytesIO()
    with ParquetWriter(written, schema, compression="zstd") as writer:
        for block in _blocks(selection):
            readings = block.readings
            columns = [
                _microseconds(readings.times),
                *(pa.array(one, mask=np.isnan(one)) for one in _columns(block, names, changed)),
                *(pa.array(one, mask=one == NO_SEQUENCE) for one in (readings.boots, readings.seqs)),
                *(pa.array(one).take(block.place_of) for one in zip(*block.places, strict=True)),
            ]
            writer.write_batch(pa.record_batch(columns, schema=schema))
            yield _drained(written)
    yield _drained(written)


def _layout(selection: Selection) -> tuple[list[str], list[str], dict[SeriesKey, str]]:
    """Return the header, the names of the columns of values, and those of the series that are renamed."""
    series = selection.series()
    changed = changed_headers(series)
    found = {key.field for key in series if key not in changed}
    names = [*(name for name in NODE_CHANNELS if name in found), *sorted(found.difference(NODE_CHANNELS))]
    names += sorted(set(changed.values()) - found)
    header = ["time", *(_RENAMED.get(name, name) for name in names), "boot", "seq", "node", "point"]
    return header, names, changed


def _blocks(selection: Selection) -> Iterator[Merged]:
    for block in selection.blocks(_ROWS_AT_ONCE):
        for at in range(0, len(block.readings), _ROWS_AT_ONCE):
            yield block.cut(slice(at, at + _ROWS_AT_ONCE))


def _microseconds(times: NDArray[np.float64]) -> NDArray[np.int64]:
    """The fraction is rounded by itself, as it is for a time that is written as text."""
    fractions, seconds = np.modf(times)
    return np.asarray(seconds.astype(np.int64) * 10**6 + np.rint(fractions * 1e6).astype(np.int64))


def _drained(buffer: io.BytesIO) -> bytes:
    content = buffer.getvalue()
    buffer.seek(0)
    buffer.truncate()
    return content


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
