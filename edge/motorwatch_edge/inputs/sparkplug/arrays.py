"""Reads an array metric as a waveform, by the same rules as a list in a mapped message."""

import numpy as np

from motorwatch_core.data.measurement import Record
from motorwatch_core.protocol.wire import WireError
from motorwatch_edge.inputs.mapping.gathering import Gathering
from motorwatch_edge.inputs.mapping.labels import Compiler, Scope
from motorwatch_edge.inputs.mapping.schema import MappedField
from motorwatch_edge.inputs.mapping.waveforms import WaveformField
from motorwatch_edge.inputs.scaling import Scaling
from motorwatch_edge.inputs.sparkplug.payloads import Metric

# These are the data types of the arrays of numbers, which are packed with the lowest byte first.
ARRAYS = dict(enumerate(["i1", "<i2", "<i4", "<i8", "u1", "<u2", "<u4", "<u8", "<f4", "<f8"], start=22))


class ArrayField:
    def __init__(self, name: str, scaling: Scaling, rate_hz: float) -> None:
        """It raises `InputError` for a name, unit or rate that no waveform can have."""
        own = scaling.model_dump(include=set(Scaling.model_fields))
        self._compiler = Compiler(wildcards=0)
        self._field = WaveformField(name, MappedField(path="@", rate=rate_hz, **own), self._compiler)

    def read(
        self, node: str, metric: Metric, datatype: int, time: float | None, arrived: float
    ) -> list[Record]:
        """`time` is that of the message."""
        if metric.doubt:
            raise WireError("bad_quality", f"the metric {metric.name!r} {metric.doubt}")
        if metric.raw is None:  # Only a property has changed.
            return []
        if not isinstance(metric.raw, bytes) or len(metric.raw) % np.dtype(ARRAYS[datatype]).itemsize:
            raise WireError(
                "malformed", f"the metric {metric.name!r} is not the array that its birth declares"
            )
        if metric.is_historical and not metric.time:
            raise WireError("malformed", f"the historical metric {metric.name!r} has no time")
        into, samples = Gathering(), np.frombuffer(metric.raw, ARRAYS[datatype]).tolist()
        into.node, into.time = node, metric.time or time or arrived
        into.stamp = "kept" if metric.is_historical else "plain" if metric.time or time else "none"
        self._compiler.interpreter.start(len(metric.raw))
        self._field.read(Scope((), samples, samples), into)
        return into.records
