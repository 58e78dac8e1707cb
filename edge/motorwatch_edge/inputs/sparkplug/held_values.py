"""Turns reports by exception into whole readings: a value holds until it changes, or is in doubt."""

import math
from collections.abc import Iterable, Mapping

from motorwatch_core.data.measurement import Reading, Status
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.protocol.wire import WireError
from motorwatch_edge.inputs.collector import Collector
from motorwatch_edge.inputs.scaling import Converter
from motorwatch_edge.inputs.sparkplug.arrays import ArrayField
from motorwatch_edge.inputs.sparkplug.births import Declared
from motorwatch_edge.inputs.sparkplug.payloads import Metric

_ONE_READING_S = 1.0  # Changes of different metrics that are dated this close in a message are one reading.
_JUST_AFTER_S = 0.001
# A gateway dates a change when it measures, and may send it this much later, behind a repeat of ours.
_OVERTAKEN_S = 60
# A device that has sent all of its values so many times in a row reports by the clock, and not by exception.
# That is as many as a frozen sensor is known by, so none of those is a repeat of ours.
_WHOLE_REPORTS = 40


class HeldValues:
    """These are the present values of one node. Their times are those of the edge node's clock."""

    def __init__(
        self,
        node: str,
        converters: dict[str, Converter],
        arrays: dict[str, ArrayField],
        declared: Mapping[str, Declared],
    ) -> None:
        self.node, self.converters, self.arrays, self._declared = node, converters, arrays, declared
        self.sent_s: float | None = None  # It was last heard or repeated then. It is None while in doubt.
        self._values: dict[str, float] = {}
        self._missing: set[str] = set()  # These fields are null, or of bad quality.
        self._told: list[str] | None = None
        self._repeated_at, self._whole_reports = -math.inf, 0

    def forget(self) -> None:
        self._values, self.sent_s = {}, None

    def take(self, metrics: Iterable[Metric], time: float | None, is_birth: bool, into: Collector) -> None:
        """Take a message's metrics. A birth's values are of its own time, however long ago they changed."""
        readings: list[Reading] = []
        history: dict[float, dict[str, float]] = {}
        captures: list[Metric] = []
        changed: set[str] = set()
        first = last = 0.0
        for metric in metrics:
            if metric.name in self.arrays:
                captures.append(metric)
                continue
            field, value = self.converters[metric.name].field, self._value(metric)
            if metric.is_historical:
                if not metric.time:
                    why = f"the historical metric {metric.name!r} has no time"
                    into.refuse(self.node, WireError("malformed", why))
                elif value is not None:
                    history.setdefault(metric.time, {})[field] = value
                continue
            if metric.raw is None and not (metric.doubt or is_birth):  # Only a property has changed.
                continue
            at = (None if is_birth else metric.time) or time or into.arrived
            if changed and (field in changed or abs(at - first) > _ONE_READING_S):
                readings += self._reading(last, time is not None, changed)
                changed.clear()
            first, last = (first, max(last, at)) if changed else (at, at)
            changed.add(field)
            self._set(field, value, metric, into)
        if changed:
            readings += self._reading(last, time is not None, set() if is_birth else changed)
        past = [Reading(self.node, at, history[at], stamp="kept", held=True) for at in sorted(history)]
        into.add(self.node, past)
        into.add(self.node, readings)  # They go first, since a capture is judged by their speed.
        for metric in () if is_birth else captures:  # A birth repeats the last one, which may be of any age.
            self._capture(metric, time, into)
        self._tell_of_sensors(into)

    def repeat(self, time: float | None, into: Collector) -> None:
        """Say that the node is still there, with the same values."""
        into.hear(self.node)
        into.add(self.node, self._reading(time or into.arrived, time is not None, set()))
        self._repeated_at = time or into.arrived

    def _capture(self, metric: Metric, time: float | None, into: Collector) -> None:
        array, datatype = self.arrays[metric.name], self._declared[metric.name].datatype
        try:
            into.add(self.node, array.read(self.node, metric, datatype, time, into.arrived))
        except WireError as error:
            into.refuse(self.node, error)

    def _value(self, metric: Metric) -> float | None:
        converter = self.converters[metric.name]
        number = None if metric.doubt else metric.number(self._declared[metric.name].datatype)
        value = None if number is None else converter.value(number)
        # A drive gives the direction as the sign.
        return abs(value) if value and meaning_of(converter.field).channel == "speed" else value

    def _set(self, field: str, value: float | None, metric: Metric, into: Collector) -> None:
        if value is not None:
            self._values[field] = value
            self._missing.discard(field)
            return
        self._values.pop(field, None)
        if field not in self._missing:
            self._missing.add(field)
            why = metric.doubt or f"is {metric.raw!r}, which means no value"
            into.refuse(self.node, WireError("bad_quality", f"the metric {metric.name!r} {why}"))

    def _reading(self, time: float, is_dated: bool, measured: set[str]) -> list[Reading]:
        if 0 <= self._repeated_at - time < _OVERTAKEN_S:
            time = self._repeated_at = self._repeated_at + _JUST_AFTER_S
        self._whole_reports = self._whole_reports + 1 if self._values.keys() <= measured else 0
        held = self._whole_reports < _WHOLE_REPORTS
        reading = Reading(
            self.node, time, dict(self._values), stamp="plain" if is_dated else "none", held=held
        )
        return [reading] if self._values else []

    def _tell_of_sensors(self, into: Collector) -> None:
        """A motor is not healthy while one of the quantities that it is judged by is missing."""
        report = into.hear(self.node)
        meanings = {field: meaning_of(field) for field in sorted(self._missing)}
        failed = [field for field, one in meanings.items() if one.quantity and one.role != "recorded"]
        if failed != self._told:
            report.status, self._told = Status(failed_sensors=failed), failed
