"""Turns what a path finds into the values of a reading."""

import re
from functools import lru_cache, partial
from typing import Any

from motorwatch_core import limits
from motorwatch_core.data import spelling
from motorwatch_core.data.quantities import ELECTRICAL
from motorwatch_core.data.units import SAME, conversion, find_unit
from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.field_naming import on_axis
from motorwatch_core.plant.labels import axis_in
from motorwatch_core.plant.points import PHASES
from motorwatch_core.protocol.fields import WireError, is_channel_name, number, wrong
from motorwatch_edge.inputs.mapping.gathering import Gathering
from motorwatch_edge.inputs.mapping.labels import Compiler, Scope, is_template
from motorwatch_edge.inputs.mapping.paths import only_one
from motorwatch_edge.inputs.mapping.quality import VALUE_KEYS, flagged_bad
from motorwatch_edge.inputs.scaling import Converter, Scaling, converters

_PHASES = ("l1", "l2", "l3")
_REMEMBERED_NAMES = 4096
_LIKE_A_UNIT = re.compile(r"\D{1,7}")  # Such as µm or mils pk, which must not pass for mm/s.
_UNIT_KEYS = frozenset(("unit", "Unit", "UNIT", "units", "Units", "uom", "UOM"))


def axes_in(words: str) -> tuple[str, ...]:
    axes = tuple(map(axis_in, words.replace(",", " ").split()))
    if not all(axes) or not len(set(axes)) == len(axes) <= limits.MAX_AXES:
        raise InputError(f"`axes` names up to {limits.MAX_AXES} different axes, such as x y z")
    return axes


def unit_beside(holder: Any) -> str:
    """Return the unit that an object gives for its values. A plant has units too, such as `Line 2`."""
    if type(holder) is not dict or _UNIT_KEYS.isdisjoint(holder):
        return ""
    unit = holder[min(_UNIT_KEYS.intersection(holder))]
    if (
        type(unit) is not str
        or len(unit := unit.strip()) > limits.MAX_NAME_LENGTH
        or spelling.is_missing(unit)
    ):
        return ""
    return unit if find_unit(unit) or _LIKE_A_UNIT.fullmatch(unit) else ""


class Numbers:
    """It reads the raw values of one field of a mapping, or of one tag."""

    def __init__(self, scaling: Scaling, compiler: Compiler, axes: str = "") -> None:
        self._unit = compiler.template(scaling.unit, "unit") if is_template(scaling.unit) else None
        self.scaling = scaling.model_copy(update={"unit": ""}) if self._unit else scaling
        self._axes = axes_in(axes)
        self._is_unscaled = not self._unit and (scaling.scale, scaling.offset, scaling.invalid) == (1, 0, ())
        is_bare = (scaling.unit, scaling.scale, scaling.offset) == ("", 1, 0)
        self._heeds_unit_beside = is_bare and _UNIT_KEYS.isdisjoint(compiler.naming_keys)
        self.converter = lru_cache(_REMEMBERED_NAMES)(partial(_converter, self.scaling))

    def read(
        self, raw: Any, holder: Any, converter: Converter, scope: Scope, into: Gathering
    ) -> dict[str, float]:
        """Return nothing for a value that says that there is none, or that `into` is told to refuse."""
        if type(raw) is dict and (key := next(filter(raw.__contains__, VALUE_KEYS), "")):
            raw, holder = raw[key], raw
        try:
            if holder is not scope.record and (doubt := flagged_bad(holder)):
                raise doubt
            if self._heeds_unit_beside and (unit := unit_beside(holder)):
                converter = self._from_unit_beside(unit, only_one(raw), holder, converter)
            is_plain = type(raw) in (float, int) and abs(raw) <= limits.MAX_VALUE
            if is_plain and self._is_unscaled and not converter.conversions:
                return {converter.field: float(raw)}
            axes, raws = (self._axes_of(raw, converter.field), raw) if type(raw) is list else (("",), [raw])
        except WireError as error:
            into.refuse(error)
            return {}
        values: dict[str, float] = {}
        for axis, one in zip(axes, raws, strict=True):
            try:
                self._read_one(one, converter, scope, axis, values)
            except WireError as error:
                into.refuse(error)
        return values

    def _from_unit_beside(self, unit: str, raw: Any, holder: Any, converter: Converter) -> Converter:
        """Beside a key such as `value`, the unit must fit. Beside any other, it may be another key's."""
        field, meaning = converter.field, meaning_of(converter.field)
        if converter.conversions or _names_its_unit(field):
            return converter
        if not any(key in holder and holder[key] is raw for key in VALUE_KEYS):
            fits = meaning.quantity and conversion(unit, meaning.unit)
            return self.converter(field, unit) if fits else converter
        is_understood = meaning.quantity or meaning_of(f"{field} ({unit})").quantity
        return self.converter(field, unit) if is_understood else converter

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


@lru_cache(_REMEMBERED_NAMES)
def _names_its_unit(field: str) -> bool:
    words, meaning = field.split("_"), meaning_of(field)
    endings = {"_".join(words[at:]) for at in range(1, len(words))}
    units = endings - PHASES.keys() if meaning.channel in ELECTRICAL else endings
    return any(find_unit(one) and conversion(one, meaning.unit) for one in units)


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
