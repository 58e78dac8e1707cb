"""Decodes the messages on our own topics, and keeps count of the receipts that are due for them."""

import re
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from motorwatch_core.data.measurement import Record
from motorwatch_core.protocol import wire
from motorwatch_core.protocol.replies import receipts
from motorwatch_core.protocol.wire import WireError
from motorwatch_edge.inputs.collector import Collector
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt.gaps import gap_error
from motorwatch_edge.inputs.mqtt.link import Reply

_PREFIX = f"{wire.PREFIX}/"
_MEANT_FOR_US = re.compile(r"\W*motorwatch/.*", re.IGNORECASE)  # Others, such as Home Assistant's, are not.

# For each node and boot, these are the sequence numbers that are kept, and those that are refused.
DueReceipts = dict[tuple[str, int], tuple[list[int], list[int]]]


class OwnTopics:
    def __init__(self) -> None:
        self._boots: dict[str, list[int]] = defaultdict(list)  # These are of each node's last logins.
        self._due: DueReceipts = defaultdict(lambda: ([], []))

    def decode(self, message: Message, into: Collector) -> None:
        if message.dropped:
            raise gap_error(message.dropped)
        if message.refusal:
            raise WireError("forbidden_topic", message.refusal)
        node, kind = _route(message.topic)
        if kind is None:
            return
        into.admit(node)
        records: Sequence[Record] = ()
        errors: Sequence[WireError] = ()
        try:
            if kind == "readings":
                records, errors = wire.decode_readings(node, message.payload, into.arrived)
            elif kind == "waveform":
                records = wire.decode_waveforms(node, message.payload, into.arrived)
            elif kind != "status":
                raise WireError("unknown_topic", f"a node's topics end in {', '.join(wire.FROM_NODE)}")
            elif message.payload:  # An empty one only clears the retained status.
                self._status(node, message, into)
        except WireError as error:
            errors = [error]
        into.add(node, records)
        for record in records:
            if record.boot is not None and record.seq is not None:
                self._due[node, record.boot][0].append(record.seq)
        for refusal in errors:
            into.refuse(node, refusal)
            if refusal.boot is not None and refusal.seq is not None:
                self._due[node, refusal.boot][1].append(refusal.seq)

    def take_due(self) -> DueReceipts:
        """Duplicates are receipted too: a node resends because the first receipt did not reach it."""
        due, self._due = self._due, defaultdict(lambda: ([], []))
        return due

    def _status(self, node: str, message: Message, into: Collector) -> None:
        status = wire.decode_status(message.payload)
        report = into.report(node)
        if not status.online:
            if not message.retained:  # A retained will may be of any age.
                into.lose(node)
            return
        report.status = status
        self._due.setdefault((node, status.boot or 0), ([], []))
        if not message.retained:
            into.hear(node)
            self._look_for_twin(node, status.boot)

    def _look_for_twin(self, node: str, boot: int | None) -> None:
        """Two boards with one id push each other off the broker, so their boots take turns."""
        boots = self._boots[node]
        if boot is not None and boots[-1:] != [boot]:
            boots[:] = [*boots[-3:], boot]
            if boots[:2] == boots[2:]:
                raise WireError(
                    "same_id",
                    f"two boards seem to share the id {node!r}, with boots {boots[-2]} and {boot}. "
                    "Their measurements are stored, mixed as one node's. Flash one with another id.",
                )


def receipt_replies(due: DueReceipts, now: float) -> list[Reply]:
    return [
        Reply(f"{wire.PREFIX}/{node}/receipt", msgspec.json.encode(receipt))
        for (node, boot), (stored, rejected) in due.items()
        for receipt in receipts(boot, now, stored, rejected)
    ]


def _route(topic: str) -> tuple[str, str | None]:
    """Return the node and the kind of a topic. There is no kind for one that is not for us."""
    node, _, kind = topic.removeprefix(_PREFIX).rpartition("/")
    if not topic.startswith(_PREFIX):
        if _MEANT_FOR_US.fullmatch(topic):
            raise WireError("unknown_topic", f"a node's topics are {_PREFIX}<node>/readings and the like")
        return "", None
    return node, None if kind in wire.TO_NODE else kind
