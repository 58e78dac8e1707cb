"""The limits that users set for a motor's series."""

from itertools import pairwise
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_NAME_LENGTH, MAX_VALUE
from motorwatch_core.plant.points import axis_name, point_name


class Limit(BaseModel):
    """It replaces the default on the side, high or low, for which it gives a level."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)

    channel: str = Field(
        min_length=1,
        max_length=MAX_NAME_LENGTH,
        description="A channel, in whose unit the levels are; or a field, in the unit that it is sent in.",
    )
    point: str | None = Field(None, description="Without it, the limit holds at all points.")
    axis: str | None = Field(None, description="Without it, the limit holds on all axes and phases.")
    warning: float | None = Field(None, ge=-MAX_VALUE, le=MAX_VALUE)
    critical: float | None = Field(None, ge=-MAX_VALUE, le=MAX_VALUE)
    low_warning: float | None = Field(None, ge=-MAX_VALUE, le=MAX_VALUE)
    low_critical: float | None = Field(None, ge=-MAX_VALUE, le=MAX_VALUE)

    @field_validator("channel")
    @classmethod
    def _as_fields_are_spelled(cls, channel: str) -> str:
        if not channel.isprintable():
            raise ValueError("a channel's name has only printable characters")
        return channel.lower()

    @field_validator("point")
    @classmethod
    def _as_points_are_spelled(cls, point: str | None) -> str | None:
        return point_name(point) if point else None

    @field_validator("axis")
    @classmethod
    def _as_axes_are_spelled(cls, axis: str | None) -> str | None:
        return axis_name(axis) if axis else None

    @model_validator(mode="after")
    def _levels_rise(self) -> Self:
        every = self.low_critical, self.low_warning, self.warning, self.critical
        levels = [level for level in every if level is not None]
        if not levels:
            message = "give at least one of warning, critical, low_warning and low_critical"
            raise InputError(message, field="warning", sentence="Fill in at least one level.")
        if any(lower >= higher for lower, higher in pairwise(levels)):
            raise InputError(
                "the levels must rise in the order low_critical, low_warning, warning, critical",
                field="low_warning" if self.warning is None else "warning",
                sentence="The levels must rise in this order: low critical, low warning, warning, critical.",
            )
        return self

    @property
    def scope(self) -> tuple[str, str | None, str | None]:
        """A motor has one limit for each of these."""
        return self.channel, self.point, self.axis
