"""Puts posts into the inbox, and gives each its outcome once that is committed."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from weakref import WeakKeyDictionary

from motorwatch_core.data.columns import count_of
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.plant.inputs import name_in
from motorwatch_core.protocol import wire
from motorwatch_core.protocol.batch import NodeReport
from motorwatch_core.protocol.posts import (
    OTHER_NODE,
    InputPost,
    Measured,
    Outcome,
    Pending,
    Post,
    Refusal,
    Rejudged,
)
from motorwatch_core.protocol.wire import WireError
from motorwatch_edge.inputs.collector import Collector, Decoder
from motorwatch_edge.inputs.dating.clocks import Clocks
from motorwatch_edge.inputs.feed import Feed, Protocol
from motorwatch_edge.inputs.http.webhook import Webhook
from motorwatch_edge.inputs.inbox import Arrivals, Inbox, MotorSummary, ReceivedMessages
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt.decoding import OwnTopics


class _PostCollector(Collector):
    """It keeps what it has refused of the last post, for the answer."""

    def __init__(self, clocks: Clocks, logs_in_itself: Callable[[str], bool]) -> None:
        super().__init__(clocks)
        self.refused: list[Refusal] = []
        self._logs_in_itself = logs_in_itself

    def admit(self, node: str) -> str:
        """An input's secret must not stand in for a node's password."""
        if self._input and self._logs_in_itself(node):
            raise WireError(
                OTHER_NODE,
                f"node {node!r} sends with its own password; map this device to another id, or revoke that",
            )
        return super().admit(node)

    def refuse(self, node: str, error: WireError) -> None:
        super().refuse(node, error)
        self.refused.append(Refusal(error.reason, str(error), error.index))


class PostInput:
    def __init__(
        self,
        inbox: Inbox,
        clocks: Clocks | None = None,
        trouble: Callable[[], str | None] = lambda: None,
        find_input: Callable[[str], tuple[Protocol, Feed] | None] = lambda _: None,
        logs_in_itself: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """`trouble` says why the pipeline stores nothing."""
        self._inbox, self._clocks, self._trouble = inbox, clocks or Clocks(), trouble
        self._collector, self._own_topics = _PostCollector(self._clocks, logs_in_itself), OwnTopics()
        self._find_input = find_input
        self._decoders: WeakKeyDictionary[Feed, Decoder] = WeakKeyDictionary()
        self._waiting: list[Pending] = []  # These have found no room in the inbox.
        self._queueing, self._has_queued = threading.Lock(), False

    def take(self, pending: Pending) -> None:
        """Queue a post, or say at once why not. Any thread may call this."""
        if trouble := "The server is stopping." if self._inbox.closed else self._trouble():
            pending.settle(Outcome(trouble=trouble))
            return
        with self._queueing:
            self._waiting.append(pending)
            self._queue_what_fits()

    def decode(self, received: Sequence[ReceivedMessages[Pending]]) -> Arrivals:
        with self._queueing:
            self._has_queued = False
            self._queue_what_fits()
        measured: list[NodeReport] = []
        outcomes = [(one, self._read(one.post, measured)) for one in self._collector.each(received)]
        reports, rejections = self._collector.finish()
        self._own_topics.take_due()  # The answer takes the place of a receipt.

        def acknowledge(_: Mapping[str, MotorSummary]) -> None:
            self._clocks.save()
            for pending, outcome in outcomes:
                pending.settle(outcome)

        rejudged = [one.post for one, _ in outcomes if isinstance(one.post, Rejudged)]
        return Arrivals(reports + measured, rejections, acknowledge, rejudged)

    def _queue_what_fits(self) -> None:
        """One goes in however full the inbox is, so that `decode` is called and looks at the others again."""
        waiting, self._waiting, held_back = self._waiting, [], set()
        for pending in waiting:
            post = pending.post
            sender = self, post.keys[0] if isinstance(post, InputPost) else post.node
            if pending.left_s <= 0:
                pending.settle(Outcome(trouble="More is coming in than can be stored. Send it again later."))
            elif self._has_queued and (sender in held_back or not self._inbox.has_room(sender)):
                held_back.add(sender)
                self._waiting.append(pending)
            else:
                self._inbox.put(self, [pending], _size(post), lambda: None, sender, pending.age_s)
                self._has_queued = True

    def _read(self, post: Post, measured: list[NodeReport]) -> Outcome:
        into = self._collector
        into.latest, into.refused = [], []
        if isinstance(post, Rejudged):
            return Outcome(arrived=into.arrived)
        if isinstance(post, Measured):
            measured.append(NodeReport(post.node, motor="", point="", measurements=post.measurements))
            return Outcome({post.node: count_of(post.measurements)}, arrived=into.arrived)
        if not isinstance(post, InputPost):
            topic = f"{wire.PREFIX}/{post.node}/{post.kind}"
            into.decode(Message(topic, post.payload), self._own_topics.decode)
        elif not all(self._hand_to_input(key, Message(post.topic, post.payload)) for key in post.keys):
            return Outcome(trouble=f"Input {name_in(post.keys[0])!r} is not running at its site yet.")
        stored: Counter[str] = Counter()
        for record in into.latest:  # A reading without a value is only a sign of life.
            stored[record.node] += isinstance(record, Waveform) or bool(record.values)
        return Outcome(dict(stored), into.refused, into.arrived)

    def _hand_to_input(self, key: str, message: Message) -> bool:
        """Say whether the input got it. A trial that has just ended need not."""
        protocol, feed = self._find_input(key) or (None, None)
        if not (feed and protocol and protocol.kind):  # One whose settings cannot be read has no kind.
            return key != name_in(key)
        if feed not in self._decoders:
            self._decoders[feed] = (
                protocol.decoder(feed.is_trial) if isinstance(protocol, Webhook) else _refuse
            )
        feed.read(message, self._decoders[feed], self._collector)
        return True


def _refuse(message: Message, into: Collector) -> None:
    raise WireError("unknown_topic", "it was posted while the input was still of the kind `http`")


def _size(post: Post) -> int:
    if isinstance(post, Rejudged):
        return len(post.memory)
    if not isinstance(post, Measured):
        return len(post.payload)
    return sum(
        len(one.samples) if isinstance(one, Waveform) else one.values.nbytes for one in post.measurements
    )
