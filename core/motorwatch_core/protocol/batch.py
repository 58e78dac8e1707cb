"""The one write path: what an edge commits, and what it needs from the place that it commits to."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import msgspec

from motorwatch_core.availability.presence import Presence
from motorwatch_core.data.columns import Measurement, Readings
from motorwatch_core.data.measurement import Status
from motorwatch_core.data.run_span import RunSpan
from motorwatch_core.finding import Condition, Finding
from motorwatch_core.plant.settings import Settings

BROKER_GAP = "broker_gap"  # This reason of a rejection stands for messages that never arrived.
UNREAD_TOPIC = "unread_topic"  # This one stands for a topic that is mistyped, or of no use to us.


class NodeReport(msgspec.Struct):
    """What came from one node. `heard_at` and `gone_at` are arrival times."""

    node: str
    motor: str
    point: str  # Where the node sits. Each measurement names its own point, which may be another.
    measurements: list[Measurement] = []
    status: Status | None = None
    heard_at: float | None = None  # Its last sign of life.
    gone_at: float | None = None  # Its last will, if no sign of life came after that.
    indicators: list[Readings] = []  # Of its waveforms.
    # Its clock is this far ahead, and its live measurements are dated by their arrival. It is 0 for a clock
    # that is right, and None where this report does not tell.
    clock_offset_s: float | None = None
    strays: tuple[float, ...] = ()  # Lone stamps that lie ahead of its stream. They are not its present.
    presence: Presence | None = None  # It is given when it has changed, and again now and then.
    input: str = ""  # It was heard through this input of a user's, or else on our own topics.
    runs: list[RunSpan] = []  # Its motor ran or stood then, as the monitor has seen by now.

    @property
    def is_heard(self) -> bool:
        """Say whether the node itself is behind this report, and not just its will or its silence."""
        return self.heard_at is not None or bool(self.measurements)

    def place(self, motor: str, point: str) -> None:
        """Put the node on a motor, and its measurements that name no point at its own."""
        self.motor, self.point = motor, point
        for measurement in self.measurements:
            if not measurement.point:
                measurement.point = point
                if isinstance(measurement, Readings):
                    measurement.placed = True


class MotorReport(msgspec.Struct):
    """This is all that holds for one motor now. It is sent when it changes, and again now and then."""

    motor: str
    condition: Condition
    findings: list[Finding] = []  # All that are open.
    memory: bytes | None = None
    ended: list[Finding] = []  # Since the last report, in order. A backlog's may never have been open.
    partial: bool = False  # The monitor cannot vouch that a fault which it does not name is gone.
    revision: str | None = None  # Of the motor's settings that it was judged by, if that is known.


class Rejection(msgspec.Struct):
    arrived: float
    node: str  # Empty where the topic names no valid node.
    topic: str
    reason: str
    detail: str
    sample: str  # How the payload begins.


class JournalEntry(NamedTuple):
    """Measurements that the monitors have seen but not saved. Seeing them again undoes a crash."""

    number: int
    body: bytes
    first_needed: int | None  # The saved memories now hold all of the entries before this one.


class Batch(msgspec.Struct):
    nodes: list[NodeReport] = []
    motors: list[MotorReport] = []
    rejections: list[Rejection] = []
    journal: JournalEntry | None = None


class Sink(Protocol):
    """Any method may raise while the storage is down or full; the caller tries again."""

    def settings(self, known_revision: str) -> Settings | None:
        """Return the plant's settings, or None if they still have that revision."""

    def memory(self, motor: str) -> bytes | None:
        """The last committed memory of the motor's monitor."""

    def remembered(self) -> list[str]:
        """Return the motors of this pipeline that have a memory."""

    def presences(self) -> dict[str, Presence]:
        """Return the last committed presence of each of this pipeline's nodes."""

    def journal(self) -> dict[int, bytes]:
        """The bodies of the entries that are still needed, by number and in order."""

    def unseen(self, reports: Sequence[NodeReport]) -> list[list[Measurement]]:
        """For each report, its measurements in order, less repeats and those committed before."""

    def commit(self, batch: Batch) -> None:
        """Make the batch durable in one transaction. Committing it again changes nothing.

        A part that can never be stored is set aside as a rejection, and does not hold up the rest.
        """
