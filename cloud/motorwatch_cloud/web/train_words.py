"""A motor's train and points as sentences."""

from dataclasses import asdict

from motorwatch_core.plant.catalogue import Bearing, orders_of
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.points import spoken
from motorwatch_core.plant.train import Belt, DrivenMachine, Gear, Part


def train(motor: Nameplate) -> list[str]:
    points = (f"The point {spoken(name)} is on {_shaft(on.shaft)}." for name, on in motor.points.items())
    return [*map(_part, motor.train), *points]


def bearing(given: Bearing | None) -> str:
    """Return it as it can be typed."""
    if isinstance(given, str):
        return given
    orders = orders_of(given)
    return ", ".join(f"{name}={order:.4g}" for name, order in asdict(orders).items()) if orders else ""


def _part(part: Part) -> str:
    on = _shaft(part.shaft)
    if isinstance(part, Belt):
        turns = f", and goes round {part.order:.3g} times a turn" if part.order else ""
        return f"A belt from {on} drives {_shaft(part.to)} at {part.speed_ratio:.3g} times its speed{turns}."
    if isinstance(part, Gear):
        return f"A gear of {part.teeth[0]} teeth on {on} drives one of {part.teeth[1]} on {_shaft(part.to)}."
    if isinstance(part, DrivenMachine):
        vanes = f" with {part.vanes} {'blades' if part.kind == 'fan' else 'vanes'}" if part.vanes else ""
        return f"A {part.kind}{vanes} is on {on}."
    at = f" at the point {spoken(part.point)}" if part.point else ""
    orders = orders_of(part.bearing)
    estimated = ", its orders estimated" if orders and orders.estimated else ""
    return f"A bearing ({bearing(part.bearing)}{estimated}) carries {on}{at}."


def _shaft(name: str) -> str:
    return f"the {spoken(name).removesuffix(' shaft')} shaft"
