"""Gathers what the fields of a mapping find in one message."""

from collections.abc import Iterator

from motorwatch_core.data.measurement import Reading, Record, Stamp, Waveform
from motorwatch_core.protocol.fields import WireError, values_on_axis
from motorwatch_core.protocol.wire import TICK_S

_MOST_ERRORS = 20  # That are listed for one message. A list of records tends to repeat one mistake.


class Gathering:
    """`node`, `point`, `axis`, `time` and `stamp` are those of the record that is being read."""

    __slots__ = ("_open", "axis", "errors", "node", "point", "records", "stamp", "time", "unlisted")

    def __init__(self) -> None:
        self.node = self.point = self.axis = self.unlisted = ""  # The last is a tag that was passed over.
        self.time = 0.0
        self.stamp: Stamp = "none"
        self.records: list[Record] = []
        self.errors: dict[tuple[str, str], WireError] = {}  # The keys are each one's node and text.
        self._open: dict[tuple[str, str, float], Reading] = {}

    def beside(self) -> "Gathering":
        """Return an empty one at the same record, for values that are not to be kept."""
        other = Gathering()
        other.node, other.point = self.node, self.point
        return other

    def add(self, values: dict[str, float], node: str = "", point: str = "", axis: str = "") -> None:
        """Tags of one moment make one reading. One with no values still shows that its node is alive."""
        if axis := axis or self.axis:
            values = values_on_axis(values, axis)
        key = node, point, time = node or self.node, point or self.point, self.time
        reading = self._open.get(key)
        if reading and reading.values.keys().isdisjoint(values):
            reading.values.update(values)
            return
        if self.stamp == "none":
            time += TICK_S * len(self.records)
        self._open[key] = reading = Reading(node, time, values, None, None, point, self.stamp)
        self.records.append(reading)

    def add_waveform(self, waveform: Waveform, place: int) -> None:
        """`place` is the number of records before its capture, whose axes share one time."""
        waveform.time = self.time + TICK_S * place * (self.stamp == "none")
        waveform.stamp = self.stamp
        self.records.append(waveform)

    def refuse(self, error: WireError) -> None:
        if len(self.errors) < _MOST_ERRORS:
            self.errors[self.node, str(error)] = error

    def streams(self) -> Iterator[list[Record]]:
        """Yield each node's readings and its waveforms, the oldest first, as `dating` expects them."""
        streams: dict[tuple[str, type, bool], list[Record]] = {}
        for record in sorted(self.records, key=lambda one: one.time):
            streams.setdefault((record.node, type(record), record.stamp == "none"), []).append(record)
        return iter(streams.values())
