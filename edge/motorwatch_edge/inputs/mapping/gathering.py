"""Gathers what the fields of a mapping find in one message."""

from collections.abc import Iterable, Sequence

from motorwatch_core.data.measurement import Reading, Record, Stamp, Waveform
from motorwatch_core.protocol.fields import WireError, values_on_axis
from motorwatch_core.protocol.wire import TICK_S

_MOST_ERRORS = 20  # That are listed for one message. A list of records tends to repeat one mistake.


class Gathering:
    # These describe the record that is being read.
    node = point = axis = ""
    time = 0.0
    stamp: Stamp = "none"
    doubt: WireError | None = None  # This says why its values must not be stored.
    has_values = False

    def __init__(self) -> None:
        self.records: list[Record] = []
        self.errors: dict[tuple[str, str], WireError] = {}  # The keys are each one's node and text.
        self.passed_over = ""  # This names a part that the mapping leaves out on purpose.
        self._open: dict[tuple[str, str, float], Reading] = {}

    def add(self, values: dict[str, float], node: str = "", point: str = "", axis: str = "") -> None:
        """Tags of one moment make one reading. One with no values still shows that its node is alive."""
        if self.doubt:
            self.refuse(self.doubt)
            values = {}
        self.has_values |= bool(values)
        if axis := axis or self.axis:
            values = values_on_axis(values, axis)
        key = node or self.node, point or self.point, self.time
        reading = self._open.get(key)
        if reading and reading.values.keys().isdisjoint(values):
            reading.values.update(values)
        else:
            self._open[key] = Reading(key[0], self._own_time(), values, None, None, key[1], self.stamp)
            self.records.append(self._open[key])

    def add_capture(self, axes: Sequence[Waveform]) -> None:
        if self.doubt:
            self.add({})
            return
        for waveform in axes:
            waveform.time, waveform.stamp = self._own_time(), self.stamp
        self.records += axes

    def refuse(self, error: WireError) -> None:
        if len(self.errors) < _MOST_ERRORS:
            self.errors[self.node, str(error)] = error

    def streams(self) -> Iterable[list[Record]]:
        """Return each node's readings and its waveforms, the oldest first, as `dating` expects them."""
        if len(self.records) == 1:
            return [self.records]
        streams: dict[tuple[str, type, bool], list[Record]] = {}
        for record in sorted(self.records, key=lambda one: one.time):
            streams.setdefault((record.node, type(record), record.stamp == "none"), []).append(record)
        return streams.values()

    def _own_time(self) -> float:
        """Records with no time keep their order, and none is taken for a repeat of another."""
        return self.time + TICK_S * len(self.records) if self.stamp == "none" else self.time
