"""The one write path: what an edge commits, and what it needs from the place that it commits to."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

import msgspec

from motorwatch_core.data.measurement import Measurement, Status
from motorwatch_core.finding import Condition, Finding
from motorwatch_core.plant.motor import End, Motor


class Placement(NamedTuple):
    motor: Motor
    end: End


class NodeReport(msgspec.Struct):
    """What came from one node. `heard_at` and `gone_at` are arrival times."""

    node: str
    motor: str
    end: End
    measurements: list[Measurement] = []
    status: Status | None = None
    heard_at: float | None = None  # Its last sign of life.
    gone_at: float | None = None  # Its last will, if no sign of life came after that.


class MotorReport(msgspec.Struct):
    """What the monitor made of one motor's measurements. There is none while nothing has changed."""

    motor: str
    condition: Condition
    findings: list[Finding] = []
    memory: bytes | None = None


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

    def placements(self, ids: Collection[str]) -> dict[str, Placement]:
        """Where each node sits now. An unknown one is at the drive end of the motor with its id."""

    def memory(self, motor: str) -> bytes | None:
        """The last committed memory of the motor's monitor."""

    def journal(self) -> dict[int, bytes]:
        """The bodies of the entries that are still needed, by number and in order."""

    def unseen(self, reports: Sequence[NodeReport]) -> list[list[Measurement]]:
        """For each report, its measurements in order, less repeats and those committed before."""

    def commit(self, batch: Batch, waiting: Callable[[], None] = ...) -> None:
        """Make all of the batch durable, or none of it. Committing it again changes nothing.

        It calls `waiting` once the rest is the database's work, for which it hardly needs the interpreter.
        """
