"""Tells the broker's other subscribers of a motor's state, and Home Assistant of a node, when they change."""

from collections.abc import Mapping, Sequence

import msgspec

from motorwatch_core.protocol.batch import NodeReport
from motorwatch_core.protocol.wire import PREFIX
from motorwatch_core.quiet import QuietLog
from motorwatch_edge.inputs.inbox import MotorSummary
from motorwatch_edge.inputs.mqtt.home_assistant import discovery
from motorwatch_edge.inputs.mqtt.link import Reply


class Announcer:
    def __init__(self, home_assistant: bool) -> None:
        self._home_assistant = home_assistant
        self._announced: dict[str, object] = {}
        self._device_names: dict[str, str] = {}
        self._log = QuietLog(__name__)

    def news(self, reports: Sequence[NodeReport], motors: Mapping[str, MotorSummary]) -> list[Reply]:
        """Return what the topics of these nodes have not yet carried."""
        news = []
        for report in reports:
            node, motor = report.node, motors[report.motor]
            if self._home_assistant and self._device_names.get(node) != motor.name:
                self._device_names[node] = motor.name
                news += discovery(node, motor.name)
            current = {"motor": report.motor, "state": motor.condition.state, "findings": motor.findings}
            if report.measurements and self._announced.get(node) != current:
                self._announced[node] = current
                try:
                    news.append(Reply(f"{PREFIX}/{node}/findings", msgspec.json.encode(current), True))
                except (TypeError, ValueError) as error:
                    self._log.warn("findings", f"Cannot publish the findings of motor {report.motor}", error)
        return news
