"""The input of the kind `mqtt`, which reads any topic of any broker by a mapping."""

from functools import cached_property
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from motorwatch_edge.inputs.collector import Collector
from motorwatch_edge.inputs.feed import Feed
from motorwatch_edge.inputs.mapping.presets import OVER_MQTT
from motorwatch_edge.inputs.mapping.redeliveries import Redeliveries
from motorwatch_edge.inputs.mapping.settings import MappedProtocol
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt.listening import BrokerInput
from motorwatch_edge.inputs.mqtt.settings import TopicFilter


class MappedMqtt(MappedProtocol, BrokerInput):
    """It reads the JSON or the bare numbers that devices and gateways publish on their own topics."""

    model_config = ConfigDict(title="MQTT with a mapping")
    presets = OVER_MQTT

    kind: Literal["mqtt"]
    topic: TopicFilter = Field(description="The topics to read. + is any one level, and # all further ones.")

    @model_validator(mode="after")
    def _leaves_our_topics_alone(self) -> Self:
        if not self.broker and self.topic.startswith("motorwatch/"):
            raise ValueError("topic: those under motorwatch/ are for Motorwatch's own nodes")
        return self

    @cached_property
    def _redeliveries(self) -> Redeliveries:
        """It outlasts a run, since messages come again on the next connection."""
        return Redeliveries()

    async def run(self, feed: Feed) -> None:
        decode, redeliveries = self.decoder(feed.is_trial), self._redeliveries

        def read(message: Message, into: Collector) -> None:
            # An empty payload only clears what the broker has retained.
            if message.payload and not redeliveries.has_come_before(message):
                decode(message, into)

        await self.listen(feed, [self.topic], read)
