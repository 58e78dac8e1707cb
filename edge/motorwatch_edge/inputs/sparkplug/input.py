"""The settings of a Sparkplug input, and what joins its edge nodes to the broker and to the clock."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import ConfigDict, Field

from motorwatch_edge.inputs.collector import Collector
from motorwatch_edge.inputs.dating.clocks import Clocks
from motorwatch_edge.inputs.feed import Feed
from motorwatch_edge.inputs.inbox import Arrivals, ReceivedMessages
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt.link import Reply
from motorwatch_edge.inputs.mqtt.listening import BrokerInput, Will
from motorwatch_edge.inputs.sparkplug import payloads
from motorwatch_edge.inputs.sparkplug.births import BirthFile, Source
from motorwatch_edge.inputs.sparkplug.edge_nodes import EdgeNodes, Pace
from motorwatch_edge.inputs.sparkplug.naming import Id, Naming
from motorwatch_edge.inputs.sparkplug.primary_host import PrimaryHost

_NAMESPACE = "spBv1.0"
_LOOK_S = 0.25  # A request for a rebirth, and the saving of a birth, wait this long at most.


class Sparkplug(Naming, BrokerInput):
    """It reads the edge nodes and devices that speak Sparkplug B, and never changes a value of theirs."""

    model_config = ConfigDict(title="Sparkplug B")

    kind: Literal["sparkplug"]
    interval_s: float = Field(
        10, ge=1, le=3600, description="Values that do not change are stored again after so many seconds."
    )
    rebirth: bool = Field(True, description="Ask an edge node to send its births again when they are needed.")
    silence_s: float = Field(
        600, ge=1, le=86_400, description="An edge node that is silent for so long must answer that request."
    )

    host_id: Id | None = Field(
        None, description="The primary host's id, if the edge nodes wait for Motorwatch. Never your SCADA's."
    )

    async def run(self, feed: Feed) -> None:
        edges = EdgeNodes(self, Pace(self.interval_s, self.silence_s if self.rebirth else None))
        own = feed.host.broker
        path = feed.host.data / f"births-{own.client_id_of(feed.name)}.json"
        file = BirthFile(path, f"{self.broker} {self._topic('+')}")
        edges.restore(file.saved.items())
        if self.group and self.edge_node:
            edges.expect(Source(self.group, self.edge_node))
        saving = _Saving(edges, None if feed.is_trial else file)
        events = ("BIRTH", "DATA", "DEATH")
        filters = [self._topic(f"N{event}") for event in events]
        filters += [self._topic(f"D{event}") + "/+" for event in events]
        state = f"{_NAMESPACE}/STATE/{self.host_id}"
        hears = [self._topic("NCMD"), state] if self.host_id else [self._topic("NCMD")]
        primary = PrimaryHost(state) if self.host_id and not feed.is_trial else None
        will = Will(primary.will, primary.hear) if primary else None
        try:
            async with self.subscribed(feed, filters, edges.decode, hears, will) as listening:
                looks = _Looks(feed, edges, listening.publish)
                while True:
                    if primary:
                        primary.announce(listening.publish)
                    await asyncio.sleep(_LOOK_S)
                    listening.check()
                    looks.queue()
                    saving.save()
        finally:
            saving.save()
            if not feed.is_trial and own.has_left(feed.name, self.broker) and not feed.host.inbox.closed:
                file.delete()

    def _topic(self, kind: str) -> str:
        return f"{_NAMESPACE}/{self.group or '+'}/{kind}/{self.edge_node or '+'}"


class _Saving:
    def __init__(self, edges: EdgeNodes, file: BirthFile | None) -> None:
        self._edges, self._file, self._saved = edges, file, -1
        if file:
            edges.on_birth = file.check

    def save(self) -> None:
        if self._file and self._saved != self._edges.revision:
            self._saved = self._edges.revision
            self._file.save(self._edges.births)


class _Looks:
    """The edge nodes are looked over on the pipeline's thread, in turn with their messages."""

    def __init__(self, feed: Feed, edges: EdgeNodes, publish: Callable[[Reply], None]) -> None:
        self._feed, self._edges, self._publish = feed, edges, publish
        self._collector = Collector(Clocks() if feed.is_trial else feed.host.clocks)
        self._is_queued, self._to_ask = False, list[Source]()

    def queue(self) -> None:
        """While the inbox is full, changes wait at the broker, so no value is known to hold."""
        inbox = self._feed.host.inbox
        if not self._is_queued and inbox.has_room():
            self._is_queued = True
            inbox.put(self, [Message(_NAMESPACE, b"")], 0, lambda: None)

    def decode(self, received: Sequence[ReceivedMessages[Message]]) -> Arrivals:
        for message in self._collector.each(received):
            self._collector.decode(message, self._look, self._feed.name)
        reports, rejections = self._collector.finish()
        return Arrivals([] if self._feed.is_trial else reports, rejections, lambda _: self._ask())

    def _look(self, _: Message, into: Collector) -> None:
        self._to_ask = self._edges.look(into)

    def _ask(self) -> None:
        """This is the only command that the input ever sends."""
        while self._to_ask:
            source = self._to_ask.pop()
            topic = f"{_NAMESPACE}/{source.group}/NCMD/{source.edge_node}"
            self._publish(Reply(topic, payloads.rebirth_request(time.time())))
        self._feed.host.clocks.save()
        self._is_queued = False
