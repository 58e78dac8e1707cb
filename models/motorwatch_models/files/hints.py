"""What a user says about a file, by an option or in a manifest."""

import re
from dataclasses import dataclass

from motorwatch_core.data.quantities import WAVEFORM_CHANNELS
from motorwatch_core.errors import InputError, about
from motorwatch_core.limits import MAX_AXES, MAX_VALUE
from motorwatch_core.plant.points import axis_name, point_name


@dataclass(frozen=True)
class Hints:
    """Each of these wins over what the file holds."""

    rate_hz: float | None = None
    rpm: float | None = None
    channel: str | int | None = None
    unit: str | None = None
    quantity: str | None = None
    point: str | None = None
    axis: str | None = None  # For several tracks it names each in order, as in `x y z`.

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not 0 < self.rate_hz < MAX_VALUE:
            raise InputError(f"the sample rate must be above 0, not {self.rate_hz:g}", field="rate")
        if self.rpm is not None and not 0 <= self.rpm < MAX_VALUE:
            raise InputError(f"the speed must be 0 or more, not {self.rpm:g}", field="rpm")
        if self.quantity is not None and self.quantity not in WAVEFORM_CHANNELS:
            raise InputError(
                f"the quantity must be one of {', '.join(WAVEFORM_CHANNELS)}, not {self.quantity!r}",
                field="quantity",
            )
        if self.point:
            with about("point"):
                point_name(self.point)
        with about("axis"):
            axes = set(map(axis_name, self.axes))
        if not len(axes) == len(self.axes) <= MAX_AXES:
            raise InputError(
                f"name up to {MAX_AXES} different axes, as in x y z, not {self.axis!r:.80}", field="axis"
            )

    @property
    def axes(self) -> list[str]:
        """These keep their spelling, since `a` is axial for a vibration and a phase for a current."""
        text = re.sub(r"[ _-]?axis\b", "", (self.axis or "").strip().lower())
        return list(text) if re.fullmatch("[xyz]+", text) else re.findall(r"[^\s,;/|]+", text)
