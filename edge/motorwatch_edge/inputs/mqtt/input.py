"""Joins a broker to the inbox, and answers the nodes with receipts, findings and commands."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import msgspec

from motorwatch_core.protocol.batch import NodeReport
from motorwatch_core.protocol.replies import Command
from motorwatch_core.protocol.wire import PREFIX
from motorwatch_edge.inputs.collector import Collector
from motorwatch_edge.inputs.dating.clocks import Clocks
from motorwatch_edge.inputs.inbox import Arrivals, Inbox, MotorSummary, ReceivedMessages
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt.announcer import Announcer
from motorwatch_edge.inputs.mqtt.decoding import OwnTopics, receipt_replies
from motorwatch_edge.inputs.mqtt.link import Link, Reply
from motorwatch_edge.inputs.mqtt.routes import Routes, is_ours


class MqttInput:
    def __init__(
        self,
        inbox: Inbox,
        link: Link,
        home_assistant: bool = False,
        clocks: Clocks | None = None,
        routes: Routes | None = None,
    ) -> None:
        """`routes` are to the users' inputs that read the embedded broker."""
        self._clocks, self._routes = clocks or Clocks(), routes or Routes()
        self._inbox, self._link = inbox, link
        self._announcer = Announcer(home_assistant)
        self._collector, self._own_topics = Collector(self._clocks), OwnTopics()

    def is_full(self, client: object = None) -> bool:
        return (self._routes.holds(client) or not self._inbox.has_room(client)) and not self._inbox.closed

    def receive(
        self, messages: list[Message], acknowledge: Callable[[], None], client: object = None
    ) -> None:
        size = sum([len(one.payload) for one in messages])
        self._routes.once_ready(
            messages, client, partial(self._inbox.put, self, messages, size, acknowledge, client)
        )

    def decode(self, received: Sequence[ReceivedMessages[Message]]) -> Arrivals:
        collector, decoder = self._collector, self._own_topics.decode
        for message in collector.each(received):
            if is_ours(message) or not self._routes.read(message, collector):
                collector.decode(message, decoder)
        (reports, rejections), due = collector.finish(), self._own_topics.take_due()

        def acknowledge(motors: Mapping[str, MotorSummary]) -> None:
            self._clocks.save()
            news = self._announcer.news(reports, motors)
            self._link.settle([one.acknowledge for one in received], receipt_replies(due, time.time()), news)

        return Arrivals(reports, rejections, acknowledge)

    def announce(self, motors: Mapping[str, MotorSummary], silent: Sequence[NodeReport]) -> None:
        if news := self._announcer.news(silent, motors) + self._announcer.changes(motors):
            self._link.settle([], [], news)

    def command(self, node: str, command: Command) -> None:
        self._link.settle([], [], [Reply(f"{PREFIX}/{node}/command", msgspec.json.encode(command))])
