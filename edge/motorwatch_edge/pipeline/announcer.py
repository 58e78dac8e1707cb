"""Tells the broker's other subscribers of a motor's state, and Home Assistant of a node, when they change."""

from collections.abc import Callable, Iterator

import msgspec

from motorwatch_core.plant.motor import Motor
from motorwatch_core.protocol.batch import NodeReport
from motorwatch_core.protocol.wire import PREFIX
from motorwatch_edge.inputs.inbox import Reply
from motorwatch_edge.pipeline.watch import Watch

Discovery = Callable[[str, Motor], list[Reply]]


class Announcer:
    def __init__(self, watch: Watch, discovery: Discovery | None) -> None:
        self._watch, self._discovery = watch, discovery
        self._announced: dict[str, object] = {}
        self._discovered: dict[str, Motor] = {}

    def news(self, reports: list[NodeReport]) -> Iterator[Reply]:
        """For each of these nodes, what its topics have not yet carried."""
        for report in reports:
            node, watched = report.node, self._watch.motors[report.motor]
            if self._discovery and self._discovered.get(node) is not watched.motor:
                self._discovered[node] = watched.motor
                yield from self._discovery(node, watched.motor)
            current = {"motor": report.motor, "state": watched.condition.state, "findings": watched.findings}
            if report.measurements and self._announced.get(node) != current:
                self._announced[node] = current
                yield Reply(f"{PREFIX}/{node}/findings", msgspec.json.encode(current), True)
