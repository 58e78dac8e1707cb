"""What a motor drives: belts, gears, a pump or a fan, and their shafts and bearings."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from motorwatch_core.errors import InputError
from motorwatch_core.plant.bearings import Millimetres
from motorwatch_core.plant.catalogue import Bearing
from motorwatch_core.plant.points import point_name, shaft_name

MOTOR = "motor"  # The motor's own shaft, and all that is coupled straight to it.
_SPEED_RATIOS = (1e-5, 100.0)  # Of any shaft to the motor's.

ShaftName = Annotated[str, AfterValidator(shaft_name)]
PointName = Annotated[str, AfterValidator(point_name)]
_Teeth = Annotated[int, Field(ge=1, le=2_000)]


class OnShaft(BaseModel):
    """This is a point or a part, and the shaft that it is on."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    shaft: ShaftName = MOTOR


class Belt(OnShaft):
    kind: Literal["belt"]
    to: ShaftName
    ratio: float | None = Field(None, gt=0, le=100, description="The driven over the driving speed.")
    belt_order: float | None = Field(
        None, gt=0, lt=1, description="Turns of the belt to one turn of the driving shaft."
    )
    pulleys_mm: tuple[Millimetres, Millimetres] | None = Field(
        None, description="The pitch diameters of the driving and the driven pulley."
    )
    belt_length_mm: float | None = Field(None, gt=0, le=100_000)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.ratio and not self.pulleys_mm:
            raise InputError(
                "a belt needs its ratio or its pulleys_mm", sentence="Give both pulleys, or the speed ratio."
            )
        if self.belt_length_mm and self.belt_length_mm <= math.pi * max(self.pulleys_mm or [math.inf]):
            raise InputError(
                "belt_length_mm needs pulleys_mm, and must reach round the larger pulley",
                sentence="The belt's length needs both pulleys, and must reach round the larger one.",
            )
        return self

    @property
    def speed_ratio(self) -> float:
        driving, driven = (self.ratio, 1.0) if self.ratio else self.pulleys_mm or (1.0, 1.0)
        return driving / driven

    @property
    def order(self) -> float | None:
        """This is `belt_order`, as given or as the sizes make it."""
        if not self.belt_order and self.pulleys_mm and self.belt_length_mm:
            return math.pi * self.pulleys_mm[0] / self.belt_length_mm
        return self.belt_order


class Gear(OnShaft):
    kind: Literal["gear"]
    to: ShaftName
    teeth: tuple[_Teeth, _Teeth] = Field(description="Of the driving and of the driven wheel.")

    @property
    def speed_ratio(self) -> float:
        return self.teeth[0] / self.teeth[1]


class DrivenMachine(OnShaft):
    """Its kind also chooses the default limits of vibration."""

    kind: Literal["pump", "fan", "compressor"]
    vanes: int | None = Field(None, ge=1, le=1_000)


class ShaftBearing(OnShaft):
    kind: Literal["bearing"]
    bearing: Bearing
    point: PointName | None = Field(None, description="It tells apart the bearings of one shaft.")


Part = Annotated[Belt | Gear | DrivenMachine | ShaftBearing, Field(discriminator="kind")]


def drives_in_order(train: Sequence[Part]) -> list[Belt | Gear]:
    """Return the belts and gears that the motor turns, each after the one that drives it."""
    found: list[Belt | Gear] = []
    shafts = [MOTOR]
    for shaft in shafts:
        for at, part in enumerate(train):
            if isinstance(part, Belt | Gear) and part.shaft == shaft:
                if part.to in shafts:
                    raise InputError(
                        f"the shaft {part.to} is driven twice; give each shaft its own name",
                        field=f"train.{at}.to",
                    )
                shafts.append(part.to)
                found.append(part)
    return found


def check_shafts(train: Sequence[Part], points: Sequence[OnShaft]) -> None:
    """Raise InputError unless the motor turns every shaft that is named, at a speed that can be."""
    ratios = {MOTOR: 1.0}
    for drive in drives_in_order(train):
        ratios[drive.to] = ratio = ratios[drive.shaft] * drive.speed_ratio
        if not _SPEED_RATIOS[0] <= ratio <= _SPEED_RATIOS[1]:
            raise InputError(
                f"the shaft {drive.to} would turn at {ratio:.3g} times the motor's speed",
                field=f"train.{train.index(drive)}",
            )
    for at, one in enumerate((*train, *points)):
        if one.shaft not in ratios:
            raise InputError(
                f"no belt or gear leads from the motor to the shaft {one.shaft}; add one, or use the shaft "
                f"{MOTOR} for what is coupled straight to the motor",
                field=f"train.{at}.shaft" if at < len(train) else "points",
            )
