"""Readings as NumPy columns, which is how they are judged, sent on and stored."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.measurement import Reading, Record, Waveform
from motorwatch_core.data.times import SAME_MOMENT_S

NO_SEQUENCE = -1  # This stands for the `boot` and `seq` of a reading that has none.
_MOST_FIELDS = 128  # Readings with ever new fields would otherwise make one vast and empty table.


class Readings(msgspec.Struct, tag="readings", eq=False, gc=False):
    """These are readings of one node at one point, in the order in which they came."""

    node: str
    point: str  # It is empty until the pipeline has put in the point at which the node sits.
    fields: tuple[str, ...]
    times: NDArray[np.float64]
    values: NDArray[np.float64]  # It has a row for each field, in which NaN is no value.
    boots: NDArray[np.int64]
    seqs: NDArray[np.int64]
    # Indicators name the kind of waveform that they come from, such as `vibration wide`, and its axis.
    capture: str = ""
    axis: str = ""
    # These say what a resend may change, and the store does not keep them. See `protocol.duplicates`.
    timeless: bool = False  # Some have `boot` and `seq` but no time of their own.
    placed: bool = False  # The point is the one at which the node sits, and the messages named none.
    held: bool = False  # This is as in a `Reading`, and is not stored either.

    @classmethod
    def of(cls, records: Sequence[Reading]) -> Self:
        """Put readings of one node and point into columns."""
        first, rows = records[0], [record.values for record in records]
        fields = tuple(first.values)
        if tuple(chain.from_iterable(rows)) == fields * len(rows):
            cells: Iterable[float] = chain.from_iterable(map(dict.values, rows))
        else:
            fields = tuple(dict.fromkeys(chain.from_iterable(rows)))
            cells = (row.get(field, math.nan) for row in rows for field in fields)
        values = np.fromiter(cells, np.float64, len(rows) * len(fields)).reshape(len(rows), len(fields)).T
        times = np.array([record.time for record in records], np.float64)
        boots = np.array([NO_SEQUENCE if one.seq is None else one.boot for one in records], np.int64)
        seqs = np.array([NO_SEQUENCE if one.seq is None else one.seq for one in records], np.int64)
        timeless = True in [one.stamp == "none" for one in records if one.seq is not None]
        held = records[-1].held  # A sensor is judged to be frozen by its latest values.
        return cls(first.node, first.point, fields, times, values, boots, seqs, timeless=timeless, held=held)

    @classmethod
    def unnumbered(
        cls, node: str, point: str, fields: Sequence[str], times: NDArray[Any], values: NDArray[Any]
    ) -> Self:
        """Make readings that have no `boot` and `seq`, such as those of a file."""
        none = np.full(len(times), NO_SEQUENCE, np.int64)
        return cls(
            node, point, tuple(fields), np.asarray(times, float), np.asarray(values, float), none, none
        )

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        times, values, boots, seqs = self.times[rows], self.values[:, rows], self.boots[rows], self.seqs[rows]
        return msgspec.structs.replace(self, times=times, values=values, boots=boots, seqs=seqs)

    def records(self) -> list[Reading]:
        """Return them one by one, as they were sent."""
        columns = self.times.tolist(), self.values.T.tolist(), self.boots.tolist(), self.seqs.tolist()
        records = []
        for time, row, boot, seq in zip(*columns, strict=True):
            values = {
                field: cell for field, cell in zip(self.fields, row, strict=True) if not math.isnan(cell)
            }
            numbers = (None, None) if seq == NO_SEQUENCE else (boot, seq)
            records.append(Reading(self.node, time, values, numbers[0], numbers[1], self.point))
        return records


Measurement = Readings | Waveform


def in_columns(records: Iterable[Record]) -> list[Measurement]:
    """Gather each run of a node's readings into columns for each point. Waveforms keep their turn."""
    runs: list[list[Reading] | Waveform] = []
    open_runs: dict[str, list[Reading]] = {}  # By point.
    node, fields = "", set[str]()
    for record in records:
        if isinstance(record, Waveform):
            runs.append(record)
            open_runs = {}
            continue
        run = open_runs.get(record.point)
        fields.update(record.values)
        # Several points stay in step, since one may be judged by the speed that another measures.
        apart = run and len(open_runs) > 1 and abs(record.time - run[0].time) > SAME_MOMENT_S / 2
        if apart or record.node != node or len(fields) > _MOST_FIELDS:
            node, fields, open_runs, run = record.node, set(record.values), {}, None
        if run is None:
            runs.append(run := open_runs.setdefault(record.point, []))
        run.append(record)
    return [run if isinstance(run, Waveform) else Readings.of(run) for run in runs]


def count_of(measurements: Iterable[Measurement]) -> int:
    """Return the number of their readings and waveforms."""
    return sum([len(one) if isinstance(one, Readings) else 1 for one in measurements])
