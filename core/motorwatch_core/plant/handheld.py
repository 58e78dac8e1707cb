"""A handheld is carried from motor to motor on a route. Its recordings of one motor count as those of a node.

That node is in no list of nodes, and nobody waits to hear it. Its name is no id, so nothing can send as it.
"""

from motorwatch_core.data.times import DAY_S

ROUTE_S = 31 * DAY_S  # Routes are mostly walked monthly, so a recording stands for this long,
HOLDS_S = 2 * ROUTE_S  # and speaks for its motor until a second route has been missed.
_PREFIX = "handheld/"


def node_of(motor: str) -> str:
    return _PREFIX + motor


def motor_of(node: str) -> str | None:
    """Return the motor of a handheld's node, and None for any other node."""
    return node.removeprefix(_PREFIX) if is_handheld(node) else None


def is_handheld(node: str) -> bool:
    return node.startswith(_PREFIX)
