"""What the monitor says about a motor. Times are measurement times, in epoch seconds."""

from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Literal

from motorwatch_core.faults import Fault, Severity

RULES = f"rules {version('motorwatch')}"  # They change only with a release.


@dataclass(frozen=True)
class Figure:
    """One measured value, beside what it was compared with."""

    name: str
    value: float
    unit: str
    limit: float | None = None
    baseline: float | None = None


@dataclass(frozen=True)
class Trend:
    """The course of a finding's first figure. `days_to_limit` is set only where the course supports it."""

    direction: Literal["rising", "steady", "falling"]
    change_per_day: float
    next_limit: float | None = None
    days_to_limit: float | None = None
    days_to_limit_range: tuple[float, float] | None = None  # 90% interval.


@dataclass(frozen=True)
class Evidence:
    summary: str
    figures: tuple[Figure, ...] = ()
    channel: str | None = None  # The reading or waveform channel that shows the fault best.
    lines_hz: tuple[float, ...] = ()  # Spectral lines to mark in a plot.
    trend: Trend | None = None
    model: str = RULES  # Name and version of what judged.


@dataclass(frozen=True)
class Finding:
    """A fault that has persisted, as of `seen_at`.

    The monitor sends it again whenever it changes, and at last with `ended_at`. All of these share one
    `episode`, unique within the motor. Within an episode, `fault` can become more specific, and the place
    at which it shows best can change.
    """

    episode: str
    fault: Fault
    severity: Severity
    confidence: float
    evidence: Evidence
    started_at: float
    raised_at: float
    seen_at: float
    ended_at: float | None = None
    point: str | None = None  # Where it was measured best,
    axis: str | None = None  # and on which axis or phase.
    component: str | None = None  # The part at fault, such as `drive_end_bearing` or `winding`.


ConditionState = Literal[
    "learning", "healthy", "fault", "starting", "stopped", "sensor_fault", "cannot_assess"
]


@dataclass(frozen=True)
class Condition:
    """A motor at a glance. Only the store, which has the clock, can add that it is offline."""

    state: ConditionState
    reason: str = ""
    learned: float = 0.0  # Progress of the baseline, 0 to 1.
    normal: dict[str, tuple[float, float]] = field(default_factory=dict)  # Baseline range by channel.
