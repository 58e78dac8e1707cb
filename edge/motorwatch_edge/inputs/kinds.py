"""The protocols that users can set an input for."""

from motorwatch_edge.inputs.feed import Protocol

KINDS: dict[str, type[Protocol]] = {}
