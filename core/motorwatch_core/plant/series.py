"""A series is one quantity, on one axis, from one node at one point. This module says what one means."""

from bisect import bisect
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.quantities import QUANTITIES, Quantity, Role, unit_of
from motorwatch_core.data.units import CONVERTED_DECIMALS, SAME, Conversion, conversion

# Instruments put the largest number of a register, scaled like any other, where they have no value. A
# smaller one, such as 65.535, could be a sensor at the top of its range, and so it counts as measured.
_REGISTER_ENDS = (2**15 - 1, 2**15, 2**16 - 2, 2**16 - 1, 2**31 - 1, 2**32 - 1)
_NINES = (9999, 9999.9, 9999.99, 99999, 99999.9, 999999)  # Fewer would be the speed of a six-pole motor.
_ERROR_CODES = [*_NINES, *(end / 10**n for end in _REGISTER_ENDS for n in range(4) if end / 10**n > 300)]
_CODE_EDGES = np.outer(sorted(_ERROR_CODES), [1 - 1e-7, 1 + 1e-7]).ravel()  # A 32-bit float is this far off.
_EDGE_LIST = _CODE_EDGES.tolist()


class SeriesKey(NamedTuple):
    """This names a series that a node sends. The point is the one that its readings came under."""

    node: str
    point: str
    field: str


class Meaning(msgspec.Struct, frozen=True, cache_hash=True):
    channel: str  # A quantity of the table, or else a name of its own.
    unit: str = ""  # Of the values as they are sent and stored.
    role: Role = "condition"
    axis: str | None = None
    point: str | None = None  # Set where the field's name or the user puts it at another point.
    understood: bool = True  # If not, it is compared with its past, but cannot make a motor healthy.

    @property
    def quantity(self) -> Quantity | None:
        return QUANTITIES.get(self.channel) if self.understood else None

    @property
    def channel_unit(self) -> str:
        """This is the unit of its trend, which for a known quantity is that quantity's own."""
        return self.quantity.unit if self.quantity else self.unit

    @property
    def to_channel_unit(self) -> Conversion:
        """This turns its values into the unit of `unit_of(channel)`, in which limits and trends are."""
        return (self.quantity and conversion(self.unit, unit_of(self.channel))) or SAME

    def valid(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Say which values were measured, and are not missing, impossible or an instrument's error code."""
        if self.role == "recorded" and not self.quantity:
            return ~np.isnan(values)
        factor, offset = self.to_channel_unit
        low, high = self.quantity.plausible if self.quantity else (-np.inf, np.inf)
        converted = values * factor + offset
        return (converted >= low) & (converted <= high) & ~is_error_code(values)


def is_error_code(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    sizes = np.abs(values)
    # Most series have no such value, and the search takes ten times as long.
    is_large = sizes > _EDGE_LIST[0]
    return (_CODE_EDGES.searchsorted(sizes) & 1).astype(bool) if is_large.any() else is_large


def converted(values: NDArray[np.float64], by: Conversion) -> NDArray[np.float64]:
    """Return values in another unit. An error code stays as it is, or nothing would know it any more."""
    return values if by == SAME else np.where(is_error_code(values), values, values * by[0] + by[1])


def converted_value(value: float, by: Conversion) -> float:
    """Do the same for one value, for which NumPy is too slow."""
    is_code = bisect(_EDGE_LIST, abs(value)) & 1
    return value if is_code else round(value * by[0] + by[1], CONVERTED_DECIMALS)
