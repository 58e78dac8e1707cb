"""What a detector sees in one look at a motor."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

import msgspec

from motorwatch_core.faults import Fault, Severity
from motorwatch_core.finding import Evidence
from motorwatch_core.plant.series import Meaning

OutcomeState = Literal["judged", "levels_only", "stopped", "cannot_assess", "sensor_fault"]

HOLD_SHARE = 0.9  # A value must fall this far below its limit before it counts as back to normal.


@dataclass(frozen=True)
class Impacts:
    """This says which bearing could be making a train of impacts."""

    order: float  # Impacts in a turn of the shaft.
    end: str | None = None  # The end whose bearing has that rate,
    only_there: bool = False  # and whether the other end's is known to have another.


@dataclass(frozen=True)
class Symptom:
    fault: Fault
    severity: Severity | None  # With none, it is too weak to raise a finding, and too strong to let one end.
    confidence: float
    evidence: Evidence
    next_limit: float | None = None  # For the first figure.
    span: tuple[float, float] | None = None  # When it showed, if that is known better than by the step.
    size: float = 0.0  # This tells which of two sensors shows the same fault more strongly.
    impacts: Impacts | None = None
    # A symptom in readings names its field, and what that field's meaning says of the place.
    field: str | None = None
    point: str | None = None
    axis: str | None = None
    component: str | None = None

    @property
    def shown_by(self) -> str | None:
        """The field, or the channel of a waveform."""
        return self.field or self.evidence.channel

    @property
    def subject(self) -> tuple[Fault, str | None]:
        """What persists from one observation to the next. An anomaly is one of all of a station's fields."""
        if self.impacts and self.impacts.only_there:
            return self.fault, f"{self.shown_by} {self.impacts.end}"
        return self.fault, None if self.fault == "anomaly" else self.shown_by


@dataclass(frozen=True)
class Persistence:
    """This is how many readings or bursts, over how long, raise a finding and end one."""

    raise_count: int
    raise_s: float
    clear_count: int
    clear_s: float
    miss_weight: float = 1.0  # Until it is raised, one without the symptom undoes so many with it.


class Observation(msgspec.Struct, frozen=True, gc=False):
    source: str  # Only the detector that saw a fault can say that it has gone,
    channels: Collection[str]  # and only while it can see the field or the waveform's channel that showed it.
    time: float
    count: int
    persistence: Persistence
    symptoms: list[Symptom]
    blind_to: Collection[Fault] = ()  # What could not be looked for has not been seen to be gone.
    axis: str = ""  # A waveform says nothing of the other axes.


@dataclass(frozen=True)
class Outcome:
    """This is what became of one stretch of a waveform."""

    state: OutcomeState
    reason: str = ""
    symptoms: list[Symptom] = field(default_factory=list)
    count: int = 1  # Bursts.
    log_odds: dict[str, float] = field(default_factory=dict)  # The bearing network's.
    indicators: dict[str, float] = field(default_factory=dict)


def in_field(symptom: Symptom, name: str, meaning: Meaning) -> Symptom:
    """Return the symptom as one of that field, at the place that its meaning gives."""
    component = meaning.quantity.component if meaning.quantity else None
    return replace(symptom, field=name, point=meaning.point, axis=meaning.axis, component=component)


def grade(value: float, warning: float, critical: float) -> Severity | None:
    return "critical" if value >= critical else "warning" if value >= warning else None


def rounded(value: float) -> float:
    return float(f"{value:.4g}")
