"""Puts what a capture's lines show into symptoms and words."""

import math
from dataclasses import replace

from motorwatch_core.data.notches import notches
from motorwatch_core.data.shares import percent
from motorwatch_core.faults import Fault
from motorwatch_core.finding import Evidence, Figure
from motorwatch_core.plant.points import spoken
from motorwatch_core.plant.train import MOTOR
from motorwatch_models.detectors.capture import Capture
from motorwatch_models.detectors.line_causes import Cause, components_of
from motorwatch_models.detectors.line_growth import SeenLine
from motorwatch_models.findings.symptom import GENERAL, OF_THE_SHAFT, Symptom, rounded

_LISTED_LINES = 4
_WORTH_TELLING = 0.2  # Of the whole. In a noise, the strongest line is a chance one.


def line_symptom(fault: Fault, cause: Cause, capture: Capture, limit_db: float | None = None) -> Symptom:
    """With a limit, the lines have grown past it. Without, they make most of a vibration that is too high."""
    parts, unit = components_of(cause, capture), "mm/s" * bool(capture.waveform.calibration)
    largest = sorted(cause.seen, key=lambda one: -one.growth)[:_LISTED_LINES]
    level = math.hypot(*(one.level for one in cause.seen))
    share = min(1.0, math.hypot(*map(cause.share_of, cause.seen)))
    name = f"lines of {cause.line.name}" if cause.line else "strongest line"
    if limit_db:
        before, changes = (
            math.hypot(*(one.before for one in cause.seen)),
            (_change(one, unit) for one in largest),
        )
        summary = f"Grown over this sensor's baseline: {'; '.join(changes)}."
        figure = Figure(name, rounded(level), unit, rounded(before * 10 ** (limit_db / 20)), rounded(before))
    else:
        summary = f"{percent(share)} of the vibration is at {'; '.join(map(_place, largest))}."
        figure = Figure(name, rounded(level), unit)
    if len(parts) > 1:
        summary += f" It could be the {' or the '.join(map(spoken, parts))}."
    lines_hz, is_named = tuple(sorted(rounded(one.hz) for one in largest)), fault not in GENERAL
    return Symptom(
        fault,
        "warning",
        share if is_named else 1.0,
        Evidence(summary, (figure,), "vibration", lines_hz, candidates=tuple(parts) * (len(parts) > 1)),
        size=cause.growth,
        sizes={name: notches("vibration", level)},
        component=parts[0] if is_named else None,
        shaft=cause.line.shaft.name if cause.line and fault in OF_THE_SHAFT else MOTOR,
        grown=bool(limit_db),
    )


def past_limit(named: Symptom, high: Symptom) -> Symptom:
    """A fault that takes the velocity past its limit has that limit's severity, and its figure first."""
    if named.grown and not (high.severity and named.severity):
        return named
    evidence = replace(named.evidence, figures=(*high.evidence.figures, *named.evidence.figures))
    of_the_lines = {
        name: getattr(named, name) for name in ("confidence", "size", "component", "shaft", "grown")
    }
    return replace(high, fault=named.fault, evidence=evidence, **of_the_lines)


def with_strongest_line(general: Symptom, causes: list[Cause], capture: Capture) -> Symptom:
    """With no name for it, an analyst still wants the strongest line and its order."""
    if not causes or general.fault not in GENERAL:
        return general
    lead = max((cause.lead for cause in causes), key=lambda one: one.growth)
    if max(lead.share, lead.acceleration_share) < _WORTH_TELLING:
        return general
    if lead.before:
        sentence = (
            f"The line that has grown most is {_change(lead, 'mm/s' * bool(capture.waveform.calibration))}."
        )
    else:
        sentence = f"The strongest line, with {percent(lead.share)} of it, is at {_place(lead)}."
    parts = tuple(dict.fromkeys(source.line.part for source in lead.sources))
    evidence = replace(
        general.evidence,
        summary=f"{general.evidence.summary} {sentence}",
        figures=(*general.evidence.figures, Figure("order of the strongest line", rounded(lead.order), "×")),
        lines_hz=(rounded(lead.hz),),
        candidates=parts * (len(parts) > 1),
    )
    return replace(general, evidence=evidence)


def _place(line: SeenLine) -> str:
    """Return such as `35.1 Hz (order 1.42, 2× fan speed)`."""
    names = " or ".join(f"{one.harmonic:g}× " * (one.harmonic != 1) + one.line.name for one in line.sources)
    return f"{line.hz:.1f} Hz (order {line.order:.2f}{', ' * bool(names)}{names})"


def _change(line: SeenLine, unit: str) -> str:
    change = f"from {line.before:.2f} to {line.level:.2f} {unit}" if unit else f"by {line.rise_db:.0f} dB"
    return f"{_place(line)} {change}"
