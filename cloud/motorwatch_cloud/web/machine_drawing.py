"""Lays out the drawing of a machine. Each shaft is a row, and a belt or a gear leads down to the next one.

Lengths are in the drawing's pixels. `machine_card.html` draws the shapes.
"""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from motorwatch_cloud.api.routes.points import PointView, list_points
from motorwatch_cloud.availability.point_status import PointState
from motorwatch_cloud.services import Services
from motorwatch_core.plant.catalogue import Bearing
from motorwatch_core.plant.motor import Motor, Nameplate
from motorwatch_core.plant.points import DRIVE_END, NON_DRIVE_END
from motorwatch_core.plant.train import MOTOR, Belt, DrivenMachine, Gear, ShaftBearing
from motorwatch_models.kinematics.train import on_driven_machine

_TOP, _ROW, _BOTTOM = 88, 136, 50  # The points' labels stand above a shaft, and the captions below it.
_LABEL = 104  # A point's label is this wide.
_WIDTHS = {"bearing": 50, "motor": 104, "coupling": 30, "machine": 72, "drive": 92}
_WHEEL = 22  # The radius of the larger pulley or wheel,
_LEAST_WHEEL = 7  # and the least of the smaller.


class Shape(NamedTuple):
    kind: Literal["bearing", "motor", "coupling", "machine"]
    x: float
    y: float
    text: str = ""


class Marker(NamedTuple):
    x: float
    y: float
    point: PointView
    on_bearing: bool


class Drive(NamedTuple):
    part: Belt | Gear
    x: float
    ys: tuple[float, float]  # These two are of the driving wheel, and then of the driven one.
    radii: tuple[float, float]


@dataclass
class Drawing:
    points: list[PointView]  # The worst come first.
    shafts: list[tuple[float, float, float]] = field(default_factory=list)  # Each has two ends and a height.
    shapes: list[Shape] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    drives: list[Drive] = field(default_factory=list)
    width: float = 0
    height: float = 0


def of_motor(services: Services, motor: Motor) -> Drawing:
    drawing = Drawing(list_points(motor.id, services).items)
    _Row(drawing, motor, MOTOR, 0).fill()
    drawing.points.sort(key=lambda one: get_args(PointState).index(one.state))
    return drawing


class _Row:
    """This places what is on one shaft from left to right. Labels may overhang the parts beside them."""

    def __init__(self, drawing: Drawing, motor: Nameplate, shaft: str, start: float) -> None:
        self._drawing, self._motor, self._shaft = drawing, motor, shaft
        self._parts = [part for part in motor.train if part.shaft == shaft]
        self._bearings = [part for part in self._parts if isinstance(part, ShaftBearing)]
        self._start, self.y = start, _TOP + _ROW * len(drawing.shafts)
        self._x = self._label_x = start + (4 if shaft == MOTOR else _WHEEL + 4)

    def fill(self) -> None:
        drawing = self._drawing
        points = {one.point: one for one in drawing.points if one.shaft == self._shaft}
        here = set(points)
        machines = [part for part in self._parts if isinstance(part, DrivenMachine)]
        if self._shaft == MOTOR:
            self._add_motor(points)
            if machines:
                self._add("coupling")
        outboard = [name for name in points if machines and "outboard" in name]
        for name in (name for name in points if name not in outboard):
            self._add_point(points[name])
        for bearing in (part.bearing for part in self._bearings if part.point not in here):
            self._add("bearing", _number(bearing))
        for machine in machines:
            self._add("machine", machine.kind)
        for name in outboard:
            self._add_point(points[name])
        drives = [(part, self._add_drive()) for part in self._parts if isinstance(part, Belt | Gear)]
        left = self._start if self._shaft != MOTOR else _LABEL / 2 - 14
        drawing.shafts.append(
            (
                left,
                drives[-1][1] if drives else max(self._x - 14 * bool(machines and not outboard), left + 40),
                self.y,
            )
        )
        drawing.width = max(drawing.width, self._x + 12, self._label_x + 4, left + 48)
        drawing.height = self.y + _BOTTOM
        # All that a drive turns lies to its right, so the drives on its left pass those rows by.
        for part, x in reversed(drives):
            driven = _Row(drawing, self._motor, part.to, x)
            drawing.drives.append(Drive(part, x, (self.y, driven.y), _radii(part.speed_ratio)))
            driven.fill()

    def _add_motor(self, points: dict[str, PointView]) -> None:
        """This takes the motor's own points out of `points`."""
        bearings = self._motor.bearings
        if NON_DRIVE_END in points:
            self._add_point(points.pop(NON_DRIVE_END), bearings.get("non_drive_end"))
        self._add("motor")
        if DRIVE_END in points:
            self._add_point(points.pop(DRIVE_END), bearings.get("drive_end"))
        for name in [name for name in points if not on_driven_machine(self._motor, name)]:
            self._add_point(points.pop(name))

    def _add(self, kind: Literal["bearing", "motor", "coupling", "machine"], text: str = "") -> None:
        self._drawing.shapes.append(Shape(kind, self._x + _WIDTHS[kind] / 2, self.y, text))
        self._x += _WIDTHS[kind]

    def _add_point(self, point: PointView, end_bearing: Bearing | None = None) -> None:
        own = [end_bearing] if end_bearing else []
        own += [part.bearing for part in self._bearings if part.point == point.point]
        half = _WIDTHS["bearing"] / 2 if own else 8
        x = max(self._x + half, self._label_x + _LABEL / 2)
        self._drawing.markers.append(Marker(x, self.y, point, bool(own)))
        self._x, self._label_x = x - half if own else x + half, x + _LABEL / 2
        for bearing in own:
            self._add("bearing", _number(bearing))

    def _add_drive(self) -> float:
        x = self._x + _WHEEL + 4
        self._x += _WIDTHS["drive"] + 12
        return x


def _number(bearing: Bearing) -> str:
    """There is no room for a maker or a suffix."""
    return max(re.findall(r"\w+", bearing), key=_digits, default="") if isinstance(bearing, str) else ""


def _digits(word: str) -> int:
    return sum(map(str.isdigit, word))


def _radii(speed_ratio: float) -> tuple[float, float]:
    smaller = max(_LEAST_WHEEL, _WHEEL * min(speed_ratio, 1 / speed_ratio))
    return (smaller, _WHEEL) if speed_ratio < 1 else (_WHEEL, smaller)
