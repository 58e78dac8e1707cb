"""Turns what a path finds into the values of a reading."""

from functools import lru_cache, partial
from typing import Any

from motorwatch_core import limits
from motorwatch_core.data import spelling
from motorwatch_core.data.quantities import ELECTRICAL
from motorwatch_core.data.units import SAME, conversion
from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.field_naming import on_axis
from motorwatch_core.plant.labels import axis_in
from motorwatch_core.protocol.fields import WireError, is_channel_name, number, wrong
from motorwatch_edge.inputs.mapping.labels import Compiler, Scope, is_template
from motorwatch_edge.inputs.scaling import Converter, Scaling, converters

_PHASES = ("l1", "l2", "l3")
_REMEMBERED_NAMES = 4096


def axes_in(words: str) -> tuple[str, ...]:
    axes = tuple(map(axis_in, words.replace(",", " ").split()))
    if not all(axes) or not len(set(axes)) == len(axes) <= limits.MAX_AXES:
        raise InputError(f"`axes` names up to {limits.MAX_AXES} different axes, such as x y z")
    return axes


class Numbers:
    """It reads the raw values of one field of a mapping, or of one tag."""

    def __init__(self, scaling: Scaling, compiler: Compiler, axes: str = "") -> None:
        self._unit = compiler.template(scaling.unit, "unit") if is_template(scaling.unit) else None
        self.scaling = scaling.model_copy(update={"unit": ""}) if self._unit else scaling
        self._axes = axes_in(axes)
        self._is_unscaled = not self._unit and (scaling.scale, scaling.offset, scaling.invalid) == (1, 0, ())
        self.converter = lru_cache(_REMEMBERED_NAMES)(partial(_converter, self.scaling))

    def read(self, raw: Any, converter: Converter, scope: Scope, values: dict[str, float]) -> None:
        """Add nothing for a value that says that there is none."""
        is_plain = type(raw) in (float, int) and abs(raw) <= limits.MAX_VALUE
        if is_plain and self._is_unscaled and not converter.conversions:
            values[converter.field] = float(raw)
        elif type(raw) is not list:
            self._read_one(raw, converter, scope, "", values)
        else:
            for axis, one in zip(self._axes_of(raw, converter.field), raw, strict=True):
                self._read_one(one, converter, scope, axis, values)

    def _axes_of(self, raw: list[Any], field: str) -> tuple[str, ...]:
        meaning = meaning_of(field)
        has_phases = meaning.channel in ELECTRICAL and not meaning.axis and len(raw) > 1
        axes = self._axes or (_PHASES if has_phases else ("",))
        if len(raw) != len(axes):
            advice = "pick one, as with [0], or give the field `axes`, or a `rate` if it is a waveform"
            raise wrong(field, raw, f"is a list of {len(raw)}; {advice}")
        return axes

    def _read_one(
        self, raw: Any, converter: Converter, scope: Scope, axis: str, values: dict[str, float]
    ) -> None:
        field, unit = converter.field, ""
        if type(raw) is str:
            digits, unit = spelling.split_unit(raw.strip())
            raw = digits or raw
        elif type(raw) is bool and not meaning_of(field).quantity:
            raw = int(raw)
        if (found := number(field, raw)) is None:
            return
        if unit := unit or self._unit_in(scope, field):
            converter = self.converter(field, unit[: limits.MAX_NAME_LENGTH])
        if (value := converter.value(found)) is not None:
            values[on_axis(converter.field, axis) if axis else converter.field] = value

    def _unit_in(self, scope: Scope, field: str) -> str:
        try:
            return self._unit(scope) if self._unit else ""
        except WireError:
            if meaning_of(field).quantity:  # To guess its unit could make a hot motor look cool.
                raise
            return ""


def _converter(scaling: Scaling, field: str, unit: str = "") -> Converter:
    """A field keeps its name where it can, since `temp` and `motor_temp` may be two sensors."""
    if not is_channel_name(field):
        raise wrong("tag", field, f"must name a field in 1 to {limits.MAX_NAME_LENGTH} characters")
    meaning, unit = meaning_of(field), unit or scaling.unit
    if (meaning.quantity or not unit) and (converts := conversion(unit, meaning.unit)):
        return Converter(field, scaling, [] if converts == SAME else [converts])
    try:
        return converters({field: scaling.model_copy(update={"unit": unit})})[field]
    except InputError as error:
        raise WireError("wrong_type", str(error)) from None
