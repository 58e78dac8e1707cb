"""Puts posts into the inbox, and gives each its outcome once that is committed."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from motorwatch_core.data.columns import count_of
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.protocol import wire
from motorwatch_core.protocol.batch import NodeReport
from motorwatch_core.protocol.posts import (
    OTHER_SITE,
    REPEAT_S,
    InputPost,
    Measured,
    NodePost,
    Outcome,
    Pending,
    Refusal,
)
from motorwatch_core.protocol.wire import WireError
from motorwatch_edge.inputs.collector import Collector
from motorwatch_edge.inputs.dating.clocks import Clocks
from motorwatch_edge.inputs.inbox import Arrivals, Inbox, MotorSummary, ReceivedMessages
from motorwatch_edge.inputs.mqtt.link import Message

_LATE_S = 0.1  # An outcome that comes less than this before its sender gives up may not reach it.


class _SiteCollector(Collector):
    """It refuses the nodes of other sites, and keeps what it has refused of the last message."""

    def __init__(self, clocks: Clocks, is_foreign: Callable[[str], bool]) -> None:
        super().__init__(clocks)
        self.refused: list[Refusal] = []
        self._is_foreign = is_foreign

    def admit(self, node: str) -> str:
        super().admit(node)
        if self._is_foreign(node):
            raise WireError(OTHER_SITE, f"node {node!r} is on a motor of another site")
        return node

    def refuse(self, node: str, error: WireError) -> None:
        super().refuse(node, error)
        self.refused.append(Refusal(error.reason, str(error), error.index))


class PostInput:
    def __init__(
        self,
        inbox: Inbox,
        clocks: Clocks | None = None,
        trouble: Callable[[], str | None] = lambda: None,
        is_foreign: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """`trouble` says why the pipeline stores nothing."""
        self._inbox, self._clocks, self._trouble = inbox, clocks or Clocks(), trouble
        self._collector = _SiteCollector(self._clocks, is_foreign)
        self._unanswered: dict[str, Pending] = {}  # By digest, these are under way or were answered too late.
        self._changing = threading.Lock()

    def take(self, pending: Pending) -> None:
        """Queue a post, or say at once why not. Any thread may call this."""
        post = pending.post
        sender = self, post.keys[0] if isinstance(post, InputPost) else post.node
        if trouble := "The server is stopping." if self._inbox.closed else self._trouble():
            pending.settle(Outcome(trouble=trouble))
        elif isinstance(post, Measured):  # Its caller is ours, and has only so much under way.
            size = sum(
                len(one.samples) if isinstance(one, Waveform) else one.values.nbytes
                for one in post.measurements
            )
            self._inbox.put(self, [pending], size, lambda: None, sender)
        elif first := self._first_try_of(pending):
            first.future.add_done_callback(lambda done: pending.settle(done.result()))
        elif not self._inbox.has_room(sender):
            pending.settle(Outcome(trouble="More is coming in than can be stored. Send it again shortly."))
        else:
            with self._changing:
                self._unanswered[pending.digest] = pending
            self._inbox.put(self, [pending], len(post.payload), lambda: None, sender)

    def decode(self, received: Sequence[ReceivedMessages[Pending]]) -> Arrivals:
        measured: list[NodeReport] = []
        outcomes = [(pending, self._read(pending, measured)) for pending in self._collector.each(received)]
        reports, rejections = self._collector.finish()

        def acknowledge(_: Mapping[str, MotorSummary]) -> None:
            self._clocks.save()
            for pending, outcome in outcomes:
                pending.settle(outcome)
            self._forget([pending for pending, _ in outcomes if not isinstance(pending.post, Measured)])

        return Arrivals(reports + measured, rejections, acknowledge)

    def _read(self, pending: Pending, measured: list[NodeReport]) -> Outcome:
        post, into = pending.post, self._collector
        arrived, into.latest, into.refused = into.arrived, [], []
        if isinstance(post, Measured):
            measured.append(NodeReport(post.node, motor="", point="", measurements=post.measurements))
            return Outcome({post.node: count_of(post.measurements)}, arrived=arrived)
        if isinstance(post, NodePost):
            message = Message(f"{wire.PREFIX}/{post.node}/{post.kind}", post.payload)
            into.decode(message, partial(_decode_own, post))
        return Outcome(dict(Counter(record.node for record in into.latest)), into.refused, arrived)

    def _first_try_of(self, repeat: Pending) -> Pending | None:
        """Return the post with the same bytes whose sender has lately been told to send it again."""
        with self._changing:
            first = self._unanswered.get(repeat.digest)
            if first is None or not -REPEAT_S < first.left_s <= 0:
                return None
            if first.future.done():
                del self._unanswered[repeat.digest]
            else:
                first.due = repeat.due
            return first

    def _forget(self, committed: Sequence[Pending]) -> None:
        with self._changing:
            for pending in committed:
                if pending.left_s > _LATE_S and self._unanswered.get(pending.digest) is pending:
                    del self._unanswered[pending.digest]
            self._unanswered = {
                digest: one for digest, one in self._unanswered.items() if one.left_s > -REPEAT_S
            }


def _decode_own(post: NodePost, message: Message, into: Collector) -> None:
    node = into.admit(post.node)
    if post.kind == "waveform":
        into.add(node, wire.decode_waveforms(node, message.payload, into.arrived))
        return
    readings, errors = wire.decode_readings(node, message.payload, into.arrived)
    into.add(node, readings)
    for error in errors:
        into.refuse(node, error)
