"""Reads a waveform whose samples are a JSON array."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from motorwatch_core import limits
from motorwatch_core.data.headers import Header
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.quantities import ELECTRICAL, SHAKING, WAVEFORM_CHANNELS, waveform_unit
from motorwatch_core.data.spelling import split_unit
from motorwatch_core.data.units import conversion
from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.labels import axis_in
from motorwatch_core.plant.points import AXES, PHASES
from motorwatch_core.protocol import wire
from motorwatch_core.protocol.fields import number, wrong
from motorwatch_edge.inputs.mapping.gathering import Gathering
from motorwatch_edge.inputs.mapping.labels import Compiler, Scope, is_template
from motorwatch_edge.inputs.mapping.paths import Path
from motorwatch_edge.inputs.mapping.schema import MappedField
from motorwatch_edge.inputs.mapping.values import axes_in

_PROJECTION = re.compile(r"""([\w."@-]+)\[\*?\].*""")  # As in `samples[*].x`.
_THREE_AXES = ("x", "y", "z")
_PHASES = {"a": "l1", "b": "l2", "c": "l3"}
_FEWEST_SAMPLES = limits.MAX_AXES + 1  # With fewer, rows could not be told from columns.


class WaveformField:
    """Its name gives the channel, and may give an axis and an end, as `vibration_de_x_waveform` does."""

    def __init__(self, name: str, field: MappedField, compiler: Compiler) -> None:
        header = Header.parse(name)
        key = header.key.replace("waveform", "").strip("_")
        # Without a unit, `acceleration` is not understood, and `x` is an axis of a vibration.
        meanings = [meaning_of(one) for one in (key, f"{key} (g)", f"vibration_{key}")]
        self._meaning = next((one for one in meanings if one.quantity), meanings[0])
        self._channel = "vibration" if self._meaning.channel in SHAKING else self._meaning.channel
        if self._channel not in WAVEFORM_CHANNELS or is_template(name):
            raise InputError(f"a waveform is named for one of {', '.join(WAVEFORM_CHANNELS)}, as vibration_x")
        endings = (key.split("_", words)[-1] for words in range(1, key.count("_") + 1))
        in_name = next((one for one in endings if waveform_unit(self._channel, one)), header.unit)
        unit = field.unit or in_name
        if unit and not is_template(unit) and not waveform_unit(self._channel, unit):
            raise InputError(f"a waveform of {self._channel} cannot be in {unit!r}; for raw counts give none")
        rate = field.rate
        if isinstance(rate, float) and not 1 <= rate <= limits.MAX_RATE_HZ:
            raise InputError(f"`rate` is from 1 to {limits.MAX_RATE_HZ} samples a second")
        axis = self._meaning.axis or ""
        self._axis = _PHASES.get(axis, axis)  # In a header, `a` would be the axial direction.
        self._name, self._field, self._axes = name, field, axes_in(field.axes)
        self._unit, self._interpreter = compiler.template(unit, "unit"), compiler.interpreter
        self._rate = compiler.path(rate) if isinstance(rate, str) else float(rate or 0)
        self._rpm = Path(field.rpm, compiler.interpreter) if field.rpm else None  # * reads its key too.
        self._path = compiler.path(field.path)
        # A projection leaves out what is null, so its samples are counted against the list that they are in.
        steps = _PROJECTION.fullmatch(field.path.strip())
        self._list = Path(steps[1], compiler.interpreter) if steps else None

    def read(self, scope: Scope, into: Gathering) -> None:
        if (raw := self._path.find(scope.record)) is None:
            return
        self._interpreter.check()
        listed = self._list.find(scope.record) if self._list else None
        if type(listed) is type(raw) is list and len(listed) > len(raw) >= _FEWEST_SAMPLES:
            raise wrong(self._name, raw, "has a sample that is missing or invalid")
        values, axes = self._tracks(raw)
        header = {
            "channel": self._channel,
            "unit": self._unit(scope),
            "rate": self._rate if isinstance(self._rate, float) else _rate_hz(self._rate, scope),
            "rpm": scope.find(self._rpm) if self._rpm else None,
            "point": self._meaning.point or into.point,
        }
        if values.shape[1] == 1:
            header["axis"] = axes[0] if axes else self._axis or into.axis
        elif self._channel in ELECTRICAL:
            header["phases"] = values.shape[1]
        else:
            header["axes"] = axes or _THREE_AXES
        # In the form that our own nodes send, it is held to the same rules.
        counts = Waveform.from_values(into.node, into.time, self._channel, "", 1, values)
        payload = msgspec.json.encode(header | {"scale": counts.scale}) + b"\n" + counts.samples
        into.add_capture(wire.decode_waveforms(into.node, payload, into.time))

    def _tracks(self, raw: Any) -> tuple[NDArray[np.float64], tuple[str, ...]]:
        """Return the samples with a column for each axis or phase, and the axes if they are named."""
        axes = self._axes
        if type(raw) is list and raw and type(raw[0]) is dict:
            axes, keys = self._named_tracks(raw[0], raw)
            raw = [[one.get(key) if type(one) is dict else None for one in raw] for key in keys]
        elif type(raw) is dict:
            axes, keys = self._named_tracks([key for key, one in raw.items() if type(one) is list], raw)
            raw = [raw.get(key) for key in keys]
        try:
            values = np.array(raw, float)
            if values.ndim == 1:
                values = values.reshape(-1, len(axes) or 1)
        except (ValueError, TypeError, OverflowError):
            raise wrong(self._name, raw, "must be a list of numbers, as many for each axis") from None
        values = values.T if values.ndim == 2 and len(values) < values.shape[1] else values
        if values.ndim != 2 or len(values) < _FEWEST_SAMPLES or not values.size:
            raise wrong(self._name, raw, f"must be a list of at least {_FEWEST_SAMPLES} samples")
        if values.shape[1] not in ((len(axes),) if axes else (1, len(_THREE_AXES))):
            raise wrong(self._name, raw, f"has {values.shape[1]} tracks; name each in `axes`")
        has_gap = np.isin(values, self._field.invalid).any()
        with np.errstate(over="ignore"):
            values = values * self._field.scale + self._field.offset
        if has_gap or not (np.abs(values) <= limits.MAX_VALUE).all():
            raise wrong(self._name, raw, "has a sample that is missing or invalid")
        return values, axes

    def _named_tracks(self, keys: Iterable[str], raw: Any) -> tuple[tuple[str, ...], list[str]]:
        """Return the axes and their keys. Any other key, such as that of the times, is no track."""
        by_axis = {axis_in(key): key for key in islice(keys, limits.MAX_MAPPING_FIELDS)}
        known = PHASES if self._channel in ELECTRICAL else AXES
        axes = self._axes or tuple(axis for axis in by_axis if axis in known and axis != "t")
        if not axes or not by_axis.keys() >= set(axes):
            raise wrong(self._name, raw, "has no key for each axis; name them in `axes`, or in the path")
        return axes, [by_axis[axis] for axis in axes]


def _rate_hz(path: Path, scope: Scope) -> Any:
    if (rate := scope.find(path)) is None:
        raise wire.WireError("not_found", f"the message has no sample rate at `{path.text:.80}`")
    digits, unit = split_unit(rate.strip()) if type(rate) is str else ("", "")
    to_hz = conversion(unit, "Hz") if unit else None
    return (number("rate", digits) or 0) * to_hz[0] if to_hz else rate
