"""Gathers what the messages of a batch hold into a report for each node, whatever their protocol."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from motorwatch_core import limits
from motorwatch_core.data.columns import in_columns
from motorwatch_core.data.measurement import Record
from motorwatch_core.protocol import wire
from motorwatch_core.protocol.batch import NodeReport, Rejection
from motorwatch_core.protocol.wire import WireError
from motorwatch_core.quiet import QuietLog
from motorwatch_edge.inputs.dating.clocks import Clocks
from motorwatch_edge.inputs.inbox import AnyMessage, ReceivedMessages
from motorwatch_edge.inputs.message import Message

# It does no I/O. It raises `WireError` if nothing of the message can be used.
Decoder = Callable[[Message, "Collector"], None]

_SAMPLE_BYTES = 200
_CLOCK_SET_S = 1  # A clock that is further behind the last arrival has been set back, and is believed.
_log = QuietLog(__name__)


class Collector:
    """It lasts from batch to batch. A decoder calls `add`, `refuse`, `hear` and `lose`."""

    def __init__(self, clocks: Clocks) -> None:
        self.arrived = 0.0  # It rises from message to message, with room for each record.
        self.rejections: list[Rejection] = []
        self.latest: list[Record] = []  # These are the records of the message that was last decoded.
        self._clocks, self._uptime_s, self._input = clocks, 0.0, ""
        self._message, self._node = Message("", b""), ""
        self._nodes: set[str] = set()
        self._reports: dict[str, NodeReport] = {}
        self._records: dict[str, list[Record]] = defaultdict(list)

    def each(self, received: Sequence[ReceivedMessages[AnyMessage]]) -> Iterator[AnyMessage]:
        """Yield the messages in turn, with `arrived` set for each, even if the clock stands."""
        for arrived, messages, _, self._uptime_s in received:
            if not 0 < self.arrived - arrived < _CLOCK_SET_S:
                self.arrived = arrived
            for message in messages:
                before = len(self.rejections)
                yield message
                self.arrived += wire.TICK_S * (1 + len(self.latest) + len(self.rejections) - before)

    def decode(self, message: Message, decoder: Decoder, input: str = "") -> None:
        """Decode a message of the named input, or of our own topics. A failure becomes a rejection."""
        self._message, self._input, self._node, self.latest = message, input, "", []
        try:
            decoder(message, self)
        except WireError as error:
            self.refuse(self._node, error)
        except Exception as error:  # The message would come again after a restart, and stop us again.
            _log.warn(type(error).__name__, f"Cannot decode a message on {message.topic!r:.200}", error)
            self.refuse(self._node, WireError("malformed", f"it cannot be read ({type(error).__name__})"))

    def add(self, node: str, records: Sequence[Record]) -> None:
        """Take a node's records, and put the true time into them."""
        if records:
            self._clocks.date(records, self.hear(node), self.arrived, self._uptime_s)
            self._records[node] += records
            self.latest += records

    def refuse(self, node: str, error: WireError) -> None:
        """List a part of the message as dropped. The node is empty if it is not known."""
        sample = self._message.payload[:_SAMPLE_BYTES].decode(errors="backslashreplace")
        topic = self._message.topic[:_SAMPLE_BYTES]
        self.rejections.append(Rejection(self.arrived, node, topic, error.reason, str(error), sample))

    def hear(self, node: str) -> NodeReport:
        """Note a node's sign of life."""
        report = self._reports.get(node) or self.report(node)
        report.heard_at, report.gone_at, report.input = self.arrived, None, self._input
        return report

    def lose(self, node: str) -> None:
        """Note a node's last will."""
        self.report(node).gone_at = self.arrived

    def report(self, node: str) -> NodeReport:
        if node not in self._reports:
            self._reports[self.admit(node)] = NodeReport(node, motor="", point="")
        return self._reports[node]

    def admit(self, node: str) -> str:
        """Take the message to be this node's. Raise if that is no id, or one node too many."""
        if node not in self._nodes:
            if len(self._nodes) >= limits.MAX_NODES:
                raise WireError(
                    "oversized", f"more than {limits.MAX_NODES} nodes; add an edge for the others"
                )
            self._nodes.add(wire.check_id(node))
        self._node = node
        return node

    def finish(self) -> tuple[list[NodeReport], list[Rejection]]:
        """Return all that has been gathered, and begin the next batch."""
        for node, records in self._records.items():
            self._reports[node].measurements = in_columns(records)
        gathered = list(self._reports.values()), self.rejections
        self._reports, self._records, self.rejections = {}, defaultdict(list), []
        return gathered
