"""The bounded queue between the network and the intake, and what passes through it."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import msgspec

# A batch is all that has queued, so this also bounds the work of one commit: some 15,000 readings.
MAX_BYTES = 3 << 20
SHARE_BYTES = MAX_BYTES // 8  # For one client of the embedded broker, which so cannot crowd out the others.
FULL_WAIT_S = 0.005  # Before a full inbox is tried again.
_MESSAGE_BYTES = 100  # What even an empty one counts for.


class Message(msgspec.Struct, gc=False):
    topic: str
    payload: bytes
    retained: bool = False  # An old message that the broker repeats to a new subscription.


class Parcel(NamedTuple):
    """Messages that came in one read, and are acknowledged in one write."""

    arrived: float
    messages: list[Message]
    acknowledge: Callable[[], None]


class Reply(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False


class Link(Protocol):
    """A broker, which fills the inbox."""

    @property
    def trouble(self) -> str | None: ...

    def settle(self, parcels: Sequence[Parcel], receipts: Sequence[Reply], others: Sequence[Reply]) -> None:
        """Acknowledge what is committed, in order, and publish the replies. A receipt may be lost."""


class Inbox:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.closed = False
        self._clock = clock
        self._changed = threading.Condition()
        self._queued: list[Parcel] = []
        self._bytes = 0
        self._shares: Counter[object] = Counter()

    def has_room(self, client: object = None) -> bool:
        """Asked before a read. A client with nothing queued gets its turn unless the inbox is far over."""
        if client is None:
            return self._bytes < MAX_BYTES
        share = self._shares[client]
        return share < SHARE_BYTES and self._bytes < (MAX_BYTES if share else 2 * MAX_BYTES)

    def put(self, messages: list[Message], acknowledge: Callable[[], None], client: object = None) -> None:
        """What comes after the close stays unacknowledged, so its publisher still has it."""
        size = sum([len(message.payload) for message in messages]) + _MESSAGE_BYTES * len(messages)
        with self._changed:
            if not self.closed:
                self._queued.append(Parcel(self._clock(), messages, acknowledge))
                self._bytes += size
                self._shares[client] += size
                self._changed.notify()

    def take(self) -> list[Parcel]:
        """All that has queued, once there is anything. Empty when closed and drained."""
        with self._changed:
            self._changed.wait_for(lambda: self._queued or self.closed)
            taken, self._queued, self._bytes, self._shares = self._queued, [], 0, Counter()
            return taken

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify()
