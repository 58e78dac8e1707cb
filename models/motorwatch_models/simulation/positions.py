"""Where a simulated motor's accelerometers sit, and how much of a fault each of them feels."""

from typing import NamedTuple

from motorwatch_core.faults import Fault
from motorwatch_core.plant.points import DRIVE_END, NON_DRIVE_END


class Position(NamedTuple):
    """The motor lies flat, so x is horizontal, y is vertical and z is along the shaft."""

    point: str
    axis: str


ONE_SENSOR = (Position("", ""),)  # As our node does, it names neither. It feels every fault in full.
TRIAXIAL = tuple(Position(point, axis) for point in (DRIVE_END, NON_DRIVE_END) for axis in "xyz")

_FAR_END_SHARE = 1 / 3  # So much of a fault's vibration gets through the frame to the other bearing.
_FAN_END_SHARE = 0.85  # A sound motor shakes less at the end that has no coupling.
# Feet are stiffer up and down than sideways, and in a sound motor little pushes along the shaft.
_HEALTHY = {"x": 1.0, "y": 0.8, "z": 0.5}
_SIDEWAYS = {"x": 1.0, "y": 0.55, "z": 0.2}
_UPRIGHT = {"x": 0.5, "y": 1.0, "z": 0.3}  # A bearing's load zone and a loose foot both lie under the shaft.
_AXIAL = {"x": 0.45, "y": 0.35, "z": 1.0}


def healthy_share(position: Position) -> float:
    """Return how strongly a sound motor shakes there, beside its drive end's x axis."""
    return _HEALTHY.get(position.axis, 1.0) * (_FAN_END_SHARE if position.point == NON_DRIVE_END else 1.0)


def fault_share(position: Position, fault: Fault | None, point: str) -> float:
    """Return how strongly a fault at `point` shows there, beside where it shows most."""
    upright = fault and (fault.startswith("bearing") or fault == "looseness")
    axes = _AXIAL if fault == "misalignment" else _UPRIGHT if upright else _SIDEWAYS
    return axes.get(position.axis, 1.0) * (1.0 if position.point in ("", point) else _FAR_END_SHARE)
