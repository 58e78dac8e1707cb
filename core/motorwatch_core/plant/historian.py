"""Imported history counts as the readings of a node that is in no list of nodes, and that no monitor hears.

Its name is no id, so nothing can send as it.
"""

PREFIX = "history/"


def node_of(origin: str) -> str:
    """`origin` is the node that the table names, or else the motor."""
    return PREFIX + origin


def is_imported(node: str) -> bool:
    return node.startswith(PREFIX)
