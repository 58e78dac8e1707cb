"""What passes between the MQTT input and a broker, be it the embedded one or another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from motorwatch_core.protocol.wire import FROM_NODE, PREFIX
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt import timing

FILTERS = tuple(f"{PREFIX}/+/{kind}" for kind in FROM_NODE)


class Reply(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False


@dataclass(frozen=True)
class Subscription:
    """This is what a subscriber asks of a broker."""

    filters: Sequence[str] = FILTERS
    outdated: Sequence[str] = ()  # The session may still have these filters, and is to drop them.
    persistent: bool = True  # The broker queues messages while the subscriber is away.
    keep_alive_s: int = field(default_factory=lambda: timing.KEEP_ALIVE_S)
    will: Reply | None = None  # The broker publishes it at QoS 1 if the connection breaks.


def less_replays(messages: list[Message], resumed: bool) -> list[Message]:
    """Drop the retained measurements that a resumed session has had. Without a time, they would be new."""
    return [one for one in messages if not (one.retained and resumed) or one.topic.endswith("/status")]


def by_qos(reply: Reply) -> tuple[list[Reply], list[Reply]]:
    """Return an input's message as `Link.settle` takes it: at QoS 1 if it is retained, and else at 0."""
    return ([], [reply]) if reply.retain else ([reply], [])


class Receiver(Protocol):
    """A link hands its messages to this."""

    def is_full(self, client: object = None) -> bool:
        """Say whether the link must wait before it reads more."""

    def receive(
        self, messages: list[Message], acknowledge: Callable[[], None], client: object = None
    ) -> None:
        """Take messages. Their `acknowledge` comes back to the link's `settle`."""


class Link(Protocol):
    """This is a broker, or a connection to one."""

    @property
    def trouble(self) -> str | None:
        """This says why no messages are coming."""

    def open(self, receiver: Receiver) -> None: ...

    def close(self) -> None: ...

    def settle(
        self,
        acknowledgements: Sequence[Callable[[], None]],
        receipts: Sequence[Reply],
        others: Sequence[Reply],
    ) -> None:
        """Acknowledge what is committed, in order, and publish the replies. A receipt may be lost."""
