"""Picks, from the lines that a machine makes, those to mark in each spectrum of one point."""

from collections.abc import Collection
from typing import Literal, get_args

from pydantic import BaseModel

from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.points import DRIVE_END, NON_DRIVE_END
from motorwatch_core.plant.train import MOTOR
from motorwatch_models.kinematics.lines import Line, LineKind, expected_lines
from motorwatch_models.kinematics.train import fitted_bearings, shaft_at

View = Literal["envelope", "velocity", "spectrum", "envelope_amplitude"]

_OF_A_BEARING: dict[LineKind, str] = {
    "cage": "cage",
    "outer_race": "outer",
    "ball": "ball",
    "inner_race": "inner",
}
_MOTOR_BEARINGS = (f"{DRIVE_END}_bearing", f"{NON_DRIVE_END}_bearing")
_OF_THE_TRAIN: dict[View, tuple[LineKind, ...]] = {
    "envelope": ("shaft", "belt", *_OF_A_BEARING),
    "velocity": ("shaft", "belt", "mesh", "vane"),
    "spectrum": ("mesh", "vane"),
}


class MarkedLine(BaseModel):
    hz: float
    name: str


def marked_lines(
    motor: Nameplate, point: str, shaft_hz: float | None, blamed: Collection[str] = ()
) -> dict[View, list[MarkedLine]]:
    """The motor's speed and the point's own bearing have short names, and come before the train's lines.

    Of other bearings, those on the point's shaft have their races marked, and the `blamed` ones every part.
    """
    if not shaft_hz:
        return {view: [] for view in get_args(View)}
    every, nearest = expected_lines(motor, shaft_hz), _bearing_at(motor, point)
    estimated = {f"{one.place}_bearing" for one in fitted_bearings(motor) if one.orders.estimated}

    def mark(line: Line) -> MarkedLine:
        name = _OF_A_BEARING[line.kind] if line.part == nearest else line.name
        return MarkedLine(hz=line.hz, name=name + " (estimated)" * (line.part in estimated))

    turn = next(line for line in every if (line.kind, line.part) == ("shaft", MOTOR))
    harmonics = [MarkedLine(hz=order * turn.hz, name=f"{order}×") for order in (1, 2, 3)]
    parts = sorted((mark(line) for line in every if line.part == nearest), key=lambda one: one.hz)
    supply = [MarkedLine(hz=line.hz, name="2× line") for line in every if line.kind == "supply"]
    turns_a_wheel = any(line.kind == "mesh" and line.shaft.name == MOTOR for line in every)
    own: dict[View, list[MarkedLine]] = {
        "envelope": parts + harmonics[:1] * (turns_a_wheel or not parts),
        "velocity": harmonics + supply * (len(supply) == 1),  # Without `supply_hz`, it may be one of two.
        "spectrum": [],
    }
    train = [
        line
        for line in every
        if line.part not in (MOTOR, nearest) and (line.part in blamed or _is_heard(line, motor, point))
    ]
    marked = {
        view: own[view] + [mark(line) for line in train if line.kind in kinds]
        for view, kinds in _OF_THE_TRAIN.items()
    }
    return marked | {"envelope_amplitude": marked["envelope"]}


def _is_heard(line: Line, motor: Nameplate, point: str) -> bool:
    """A shaft shakes the whole train, but a bearing's ringing does not carry far."""
    if line.kind not in _OF_A_BEARING:
        return True
    is_near = line.shaft == shaft_at(motor, point) and line.part not in _MOTOR_BEARINGS
    return is_near and line.kind in ("outer_race", "inner_race")


def _bearing_at(motor: Nameplate, point: str) -> str | None:
    """Return the component that is fitted at a point, or else the only bearing of its driven shaft."""
    fitted, shaft = fitted_bearings(motor), shaft_at(motor, point)
    own = [one for one in fitted if one.place == point]
    own = own or [one for one in fitted if one.shaft == shaft and shaft.name != MOTOR]
    return f"{own[0].place}_bearing" if len(own) == 1 else None
