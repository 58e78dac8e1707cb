"""What a judge sees in one look at a motor."""

from collections.abc import Collection
from dataclasses import dataclass

import msgspec

from motorwatch_core.faults import Fault, Severity
from motorwatch_core.finding import Evidence

HOLD_SHARE = 0.9  # A value must fall this far below its limit before it counts as back to normal.


@dataclass(frozen=True)
class Symptom:
    fault: Fault
    severity: Severity | None  # None: too weak to raise a finding, too strong to let one end.
    confidence: float
    evidence: Evidence
    next_limit: float | None = None  # For the first figure.
    span: tuple[float, float] | None = (
        None  # When it showed, if that is known better than the observation's time.
    )


@dataclass(frozen=True)
class Persistence:
    """How many readings or bursts, over how long, raise a finding and end one."""

    raise_count: int
    raise_s: float
    clear_count: int
    clear_s: float


class Observation(msgspec.Struct, frozen=True, gc=False):
    source: str  # Only the source that saw a fault can say that it has gone,
    channels: Collection[str]  # and only while it can see the channel that showed it.
    time: float
    count: int
    persistence: Persistence
    symptoms: list[Symptom]
    blind_to: Collection[Fault] = ()  # What could not be looked for has not been seen to be gone.


def grade(value: float, warning: float, critical: float) -> Severity | None:
    return "critical" if value >= critical else "warning" if value >= warning else None


def rounded(value: float) -> float:
    return float(f"{value:.4g}")
