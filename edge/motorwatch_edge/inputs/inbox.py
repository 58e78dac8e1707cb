"""The bounded queue between the inputs and the pipeline, and all that the two know of each other.

An input queues messages as its protocol has them. The pipeline has it decode them, a batch at a time, and
has it acknowledge them once the batch is committed.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from motorwatch_core.finding import Condition, Finding
from motorwatch_core.protocol.batch import NodeReport, Rejection
from motorwatch_core.protocol.posts import Rejudged

# A batch is all that has queued, so this also bounds the work of one commit: some 15,000 readings.
MAX_BYTES = 3 << 20
SHARE_BYTES = MAX_BYTES // 4  # One client may queue this much, so that it cannot crowd out the others.
FULL_WAIT_S = 0.005  # An input waits this long before it tries a full inbox again.
_MESSAGE_BYTES = 100  # Even an empty message counts for this much.

AnyMessage = TypeVar("AnyMessage")


class ReceivedMessages(NamedTuple, Generic[AnyMessage]):
    """These messages came in one read, and are acknowledged in one write."""

    arrived: float
    messages: list[AnyMessage]
    acknowledge: Callable[[], None]
    uptime_s: float = 0.0  # This is their arrival on a monotonic clock.


class MotorSummary(NamedTuple):
    """This is how a motor stands after a batch. An input may pass it on to its nodes."""

    name: str
    condition: Condition
    findings: list[Finding]  # These are the open ones.


class Arrivals(NamedTuple):
    """This is what an input has made of its messages."""

    reports: list[NodeReport]  # The pipeline places each, and takes its repeats out.
    rejections: list[Rejection]
    acknowledge: Callable[[Mapping[str, MotorSummary]], None]  # It gets the reports' motors, by id.
    rejudged: Sequence[Rejudged] = ()


class Input(Protocol[AnyMessage]):
    def decode(self, received: Sequence[ReceivedMessages[AnyMessage]]) -> Arrivals:
        """Decode messages without any I/O. One that cannot be read becomes a rejection, never an error."""


class Inbox:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.closed = False
        self._clock = clock
        self._changed = threading.Condition()
        self._queued: dict[Input[Any], list[ReceivedMessages[Any]]] = {}
        self._bytes = 0
        self._shares: Counter[object] = Counter()

    def has_room(self, client: object = None) -> bool:
        """Say whether to read on. A client with nothing queued gets its turn unless the inbox is far over."""
        if client is None:
            return self._bytes < MAX_BYTES
        share = self._shares[client]
        return share < SHARE_BYTES and self._bytes < (MAX_BYTES if share else 2 * MAX_BYTES)

    def put(
        self,
        source: Input[AnyMessage],
        messages: list[AnyMessage],
        payload_bytes: int,
        acknowledge: Callable[[], None],
        client: object = None,
        age_s: float = 0.0,
    ) -> None:
        """Queue messages. Those that come after the close stay unacknowledged, and so with their sender.

        `age_s` is how long ago they reached Motorwatch.
        """
        size = payload_bytes + _MESSAGE_BYTES * len(messages)
        with self._changed:
            if not self.closed:
                arrived, uptime_s = self._clock() - age_s, time.monotonic() - age_s
                received = ReceivedMessages(arrived, messages, acknowledge, uptime_s)
                self._queued.setdefault(source, []).append(received)
                self._bytes += size
                self._shares[client] += size
                self._changed.notify()

    def take(self, wait_s: float | None = None) -> dict[Input[Any], list[ReceivedMessages[Any]]]:
        """Wait for messages, and return all by input. There are none if the wait or the inbox ends."""
        with self._changed:
            self._changed.wait_for(lambda: self._queued or self.closed, wait_s)
            taken, self._queued, self._bytes, self._shares = self._queued, {}, 0, Counter()
            return taken

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify()
