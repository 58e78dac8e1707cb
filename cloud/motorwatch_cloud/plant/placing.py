"""Says what adding or moving a node would do that its sender may not expect."""

import sqlalchemy as sa

from motorwatch_cloud.plant.look_alikes import LookAlikes
from motorwatch_cloud.plant.motors import motors
from motorwatch_cloud.plant.nodes import nodes
from motorwatch_core.plant.points import spoken


def place_in_words(motor: str, point: str) -> str:
    return f"the {spoken(point)} of {motor}"


def doubt_of_node(db: sa.Connection, node: str, motor: str | None, point: str | None) -> str | None:
    """Return a sentence if a node that is to be added exists, or one that looks like it."""
    if row := db.execute(sa.select(nodes.c.motor, nodes.c.point).filter_by(id=node)).first():
        wanted = motor or row.motor, point or row.point
        moves = f", and it moves to {place_in_words(*wanted)}" if wanted != tuple(row) else ""
        return f"Node {node} exists, at {place_in_words(*row)}. Its password will stop working{moves}."
    if alike := LookAlikes(db.scalars(sa.select(nodes.c.id))).of(node):
        return f"There is a node {alike} already, and {node} would be another one."
    return None


def doubt_of_motor(db: sa.Connection, node: str, named: str | None) -> str | None:
    """Return a sentence if the motor that a node is to be put on is retired, or does not exist.

    If none is named, a new node is expected to bring a motor of its own id, unless another looks like that.
    """
    if not named and db.scalar(sa.select(nodes.c.id).filter_by(id=node)):
        return None
    motor = named or node
    retired = db.scalar(sa.select(motors.c.retired).filter_by(id=motor))
    if retired is not None:
        return f"Motor {motor} is retired, so its alerts notify nobody." if retired else None
    if alike := like_motor(db, motor):
        return f"There is no motor {motor}, but there is {alike}. A new motor {motor} will be added."
    return f"There is no motor {motor}. A new motor with that id will be added." if named else None


def like_motor(db: sa.Connection, motor: str) -> str | None:
    return LookAlikes(db.scalars(sa.select(motors.c.id).order_by(motors.c.id))).of(motor)
