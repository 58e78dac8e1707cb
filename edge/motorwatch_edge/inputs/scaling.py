"""Turns a device's raw number into the value of a field, alike for every protocol."""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, field_validator

from motorwatch_core import limits
from motorwatch_core.data.headers import Header
from motorwatch_core.data.units import CONVERTED_DECIMALS, SAME, Conversion, conversion
from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.series import converted_value
from motorwatch_core.protocol.fields import is_channel_name
from motorwatch_models.files.field_naming import name_fields

_INVALID_VALUES = 16


class Scaling(BaseModel):
    """A value in `unit` is the raw number × `scale` + `offset`. Each protocol adds where the number is."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    unit: Annotated[str, Field(max_length=limits.MAX_NAME_LENGTH)] = Field(
        "", description="The unit once it is scaled, such as A, rpm or °F."
    )
    scale: float = Field(1.0, description="The raw number is multiplied by this, such as 0.1 for tenths.")
    offset: float = Field(0.0, description="This is added after the scale.")
    invalid: tuple[float, ...] = Field(
        (), max_length=_INVALID_VALUES, description="Raw numbers that mean no value, such as -999 or 0x8001."
    )

    @field_validator("invalid", mode="before")
    @classmethod
    def _may_be_hex(cls, given: object) -> object:
        """Manuals print these patterns in hex."""
        if not isinstance(given, list | tuple):
            return given
        return [int(one, 16) if str(one).lower().startswith("0x") else one for one in given]

    @field_validator("scale")
    @classmethod
    def _is_not_zero(cls, scale: float) -> float:
        if scale == 0:
            raise ValueError("must not be 0")
        return scale


class Converter(NamedTuple):
    field: str  # The value is stored under this name, which holds the unit if its meaning needs that.
    scaling: Scaling
    conversions: list[Conversion]

    def value(self, raw: float) -> float | None:
        """Return None for what is no measurement."""
        value = raw * self.scaling.scale + self.scaling.offset
        if raw in self.scaling.invalid or not math.isfinite(value) or abs(value) > limits.MAX_VALUE:
            return None
        value = round(value, CONVERTED_DECIMALS) if value != raw else value
        return reduce(converted_value, self.conversions, value)


def converters(fields: Mapping[str, Scaling]) -> dict[str, Converter]:
    """Return one for each field of a reading. A field means what a column with its name and unit would."""
    names, headers, to_own_unit = list(fields), [], {}
    for name, scaling in fields.items():
        header = Header.parse(name)
        if not is_channel_name(name) or not header.key:
            raise InputError(f"a field's name is 1 to {limits.MAX_NAME_LENGTH} characters, not {name!r:.80}")
        unit, meaning = scaling.unit or header.unit, meaning_of(header.key)
        if unit and meaning.quantity and (converts := conversion(unit, meaning.unit)):
            to_own_unit[name], unit = converts, meaning.unit
        headers.append(Header(name, header.key, unit))
    found = {}
    for field, (at, converts) in name_fields(headers).items():
        if meaning_of(headers[at].key).quantity and not meaning_of(field).quantity:
            raise InputError(f"{names[at]!r} cannot be measured in {headers[at].unit!r}")
        steps = [step for step in (to_own_unit.get(names[at], SAME), converts) if step != SAME]
        found[names[at]] = Converter(field, fields[names[at]], steps)
    return found
