"""The shafts of a motor's train, how fast each turns, and the bearings that carry them."""

from dataclasses import dataclass

from motorwatch_core.plant.bearings import Orders
from motorwatch_core.plant.catalogue import orders_of
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.points import DRIVE_END, NON_DRIVE_END
from motorwatch_core.plant.train import MOTOR, Belt, DrivenMachine, ShaftBearing, drives_in_order

BELT_DOUBT = 0.03  # A belt creeps by 1 or 2%, and a pulley's pitch diameter is seldom known better.


@dataclass(frozen=True)
class Shaft:
    name: str
    ratio: float = 1.0  # Its speed over the motor's,
    doubt: float = 0.0  # and the share by which belts leave that open.
    machine: str | None = None  # The kind of driven machine that it carries.


@dataclass(frozen=True)
class FittedBearing:
    place: str  # An end of the motor, a point, or what it carries. Its component is `<place>_bearing`.
    shaft: Shaft
    orders: Orders  # To a turn of its own shaft.


def shafts(motor: Nameplate) -> dict[str, Shaft]:
    """Return each shaft by its name, the motor's first."""
    machines = {part.shaft: part.kind for part in motor.train if isinstance(part, DrivenMachine)}
    found = {MOTOR: Shaft(MOTOR, machine=machines.get(MOTOR))}
    for drive in drives_in_order(motor.train):
        driving = found[drive.shaft]
        doubt = driving.doubt + BELT_DOUBT * isinstance(drive, Belt)
        found[drive.to] = Shaft(drive.to, driving.ratio * drive.speed_ratio, doubt, machines.get(drive.to))
    return found


def shaft_at(motor: Nameplate, point: str) -> Shaft:
    """An unlisted point is on the shaft that its name says, or on that of its bearing, or on the motor's."""
    every = shafts(motor)
    if point in motor.points:
        return every[motor.points[point].shaft]
    named = (one for one in every.values() for name in (one.name, one.machine) if f"_{name}_" in f"_{point}_")
    carried = {part.shaft for part in motor.train if isinstance(part, ShaftBearing) and part.point == point}
    otherwise = every[carried.pop() if len(carried) == 1 else MOTOR]
    return every[MOTOR] if point in (DRIVE_END, NON_DRIVE_END) else next(named, otherwise)


def on_driven_machine(motor: Nameplate, point: str) -> bool:
    """Say whether a point is beyond the motor itself, as any is that is not named for the motor."""
    return bool(motor.train) and point not in (DRIVE_END, NON_DRIVE_END) and MOTOR not in point


def fitted_bearings(motor: Nameplate) -> list[FittedBearing]:
    """Return those whose orders are known, the motor's own first. No two share a place."""
    every = shafts(motor)
    found = {
        end: FittedBearing(end, every[MOTOR], orders)
        for end in (DRIVE_END, NON_DRIVE_END)
        if (orders := motor.orders(end))
    }
    for part in motor.train:
        if isinstance(part, ShaftBearing) and (orders := orders_of(part.bearing)):
            shaft = every[part.shaft]
            place = part.point or ((shaft.machine or "driven") if shaft.name == MOTOR else shaft.name)
            if place in found and (found[place].shaft, found[place].orders) != (shaft, orders):
                place += f"_{1 + sum(other.startswith(place) for other in found)}"
            found[place] = FittedBearing(place, shaft, orders)
    return list(found.values())
