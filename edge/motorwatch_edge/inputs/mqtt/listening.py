"""The base of the inputs that read MQTT, from the server's own broker or from another."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from copy import copy
from functools import partial
from typing import NamedTuple

from motorwatch_core import limits
from motorwatch_core.plant.inputs import trial_of
from motorwatch_core.protocol.wire import WireError
from motorwatch_edge.inputs.collector import Collector, Decoder
from motorwatch_edge.inputs.feed import Feed, Protocol
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt import timing
from motorwatch_edge.inputs.mqtt.device_login import DeviceLogin
from motorwatch_edge.inputs.mqtt.gaps import gap_error
from motorwatch_edge.inputs.mqtt.input_session import InputSession
from motorwatch_edge.inputs.mqtt.link import Reply, Subscription
from motorwatch_edge.inputs.mqtt.routes import Filters, Route, is_ours
from motorwatch_edge.inputs.mqtt.settings import BrokerSettings

LOOK_S = 0.1  # A connection is looked at this often, so its loss is shown at once.
_OUTDATED_FILTERS = 32  # This many are dropped at each login, since an earlier try may not have got through.
_END_S = 2.5  # An input that ends waits this long for its last acknowledgements to be sent.


class Listening(NamedTuple):
    publish: Callable[[Reply], None]  # It sends at QoS 0, or at 1 if the message is retained.
    check: Callable[[], object]  # It raises once the broker is lost.


class Will(NamedTuple):
    """It is published when the input ends, in whatever way."""

    message: Reply
    hear: Callable[[bytes], None]  # It gets what another broker has on the same topic.


class BrokerInput(BrokerSettings, Protocol):
    async def listen(self, feed: Feed, filters: Sequence[str], decoder: Decoder) -> None:
        """Decode what the filters match, and acknowledge it once stored. Raise if the broker is lost."""
        async with self.subscribed(feed, filters, decoder) as listening:
            while True:
                listening.check()
                await asyncio.sleep(LOOK_S)

    @asynccontextmanager
    async def subscribed(
        self,
        feed: Feed,
        filters: Sequence[str],
        decoder: Decoder,
        hears: Sequence[str] = (),
        will: Will | None = None,
    ) -> AsyncIterator[Listening]:
        """Do the same while the block runs. `hears` is what the devices get from the server's own broker."""
        own, key = feed.host.broker, trial_of(feed.name) if feed.is_trial else feed.name
        matching, bounded = Filters(filters), partial(_decode_if_whole, decoder)

        def read(message: Message, into: Collector) -> None:
            if will and message.topic == will.message.topic:
                will.hear(message.payload)
            elif message.dropped or (matching.match(message.topic) and (self.broker or not is_ours(message))):
                feed.read(copy(message), bounded, into)  # A decoder may change how it is shown.

        def missed(topic: str) -> None:
            feed.waiting(
                f"Nothing has come on {filters[0]}. A message came on {topic}, which it does not read."
            )

        if not self.broker:
            login = DeviceLogin(*self.device_login, (*filters,), (*hears,)) if self.device_login else None
            own.routes.attach(key, Route(self, matching, read, login, missed))
        if not (address := self.address or own.address):
            feed.connected()
            try:
                yield Listening(own.publish, lambda: None)
            finally:
                if will:
                    own.publish(will.message)
            return
        filters = [*filters, will.message.topic] if will else filters
        client_id = own.client_id_of(key)
        outdated = [name for name in own.sessions.filters(client_id) if name not in filters]
        if not feed.is_trial:
            own.sessions.note(client_id, [*filters, *outdated[:_OUTDATED_FILTERS]])
        subscription = Subscription(
            filters, outdated, not feed.is_trial, timing.INPUT_KEEP_ALIVE_S, will.message if will else None
        )
        session = InputSession(feed.host, address, client_id, subscription, read)
        try:
            while not session.is_listening():
                await asyncio.sleep(LOOK_S / 10)
            feed.connected()
            yield Listening(session.publish, session.is_listening)
        finally:
            if will:  # A broker drops the will of a client that says goodbye.
                session.publish(will.message)
            has_left = own.has_left(key, self.broker) and not feed.host.inbox.closed
            session.end(filters if has_left else ())
            await asyncio.to_thread(session.thread.join, _END_S)


def _decode_if_whole(decoder: Decoder, message: Message, into: Collector) -> None:
    if message.dropped:
        raise gap_error(message.dropped)
    if len(message.payload) > limits.MAX_MESSAGE_BYTES:
        raise WireError("oversized", f"a message has at most {limits.MAX_MESSAGE_BYTES} bytes")
    decoder(message, into)
