"""Learns a baseline from a motor's imported history, as a monitor would have if it had been there."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from motorwatch_core.data.columns import Readings
from motorwatch_core.errors import InputError
from motorwatch_core.finding import Finding
from motorwatch_core.limits import MAX_BASELINE_READINGS
from motorwatch_core.plant.motor import Motor
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_core.plant.series import SeriesKey
from motorwatch_models.assessment.watching import NODE
from motorwatch_models.monitor import Monitor
from motorwatch_models.networks import Networks
from motorwatch_models.state.baseline import FREEZE_ALL_S
from motorwatch_models.state.memory import recall
from motorwatch_models.state.saved import Baseline, ImportedBaseline, PlacedField, ReadingsState, Thermal

_READINGS_A_LOOK = 256  # After so many, it is asked whether a week is over.


@dataclass(frozen=True)
class Lesson:
    baseline: ImportedBaseline
    first: float
    last: float
    findings: list[Finding]  # While one lasts, a monitor does not learn what it shows.


def learn_from(
    motor: Motor, series: Mapping[str, PlacedField], blocks: Iterable[Readings], only_a_week: bool
) -> Lesson:
    """`blocks` come in the order of time, with the keys of `series` as fields. The week is one of running."""
    monitor, findings, times = Monitor(motor, Networks.shipped()), dict[str, Finding](), list[float]()
    monitor.meanings = {SeriesKey(NODE, DRIVE_END, name): one.placed() for name, one in series.items()}
    count, state = 0, ReadingsState()
    pieces = (
        one[at : at + _READINGS_A_LOOK] for one in blocks for at in range(0, len(one), _READINGS_A_LOOK)
    )
    for piece in pieces:
        piece.node, piece.point = NODE, DRIVE_END
        findings |= {finding.episode: finding for finding in monitor.observe([piece]).changed}
        count, times = count + len(piece), [*(times or piece.times)[:1], piece.times[-1]]
        state = recall(motor, monitor.checkpoint()).stations[0].readings
        if count >= MAX_BASELINE_READINGS or (only_a_week and state.baseline.seconds >= FREEZE_ALL_S):
            break
    if not count:
        raise InputError("the motor has no imported history in that time")
    states = [one for one in state.baseline.states if one.progress == 1]
    thermals = {
        name: Thermal(one.ceiling, one.proven_heat, duty=one.duty, floor=one.floor)
        for name, one in state.thermals.items()
        if one.ceiling is not None
    }
    learned = {
        name: one
        for name, one in series.items()
        if name in thermals or any(name in s.normals for s in states)
    }
    if not states or not any(one.meaning.role == "condition" for one in learned.values()):
        why = next((one.evidence.summary for one in findings.values()), monitor.why_unchecked)
        raise InputError(
            f"a baseline takes an hour of steady and sound running; choose another time. {why}".strip()
        )
    baseline = ImportedBaseline(learned, Baseline(states, state.baseline.seconds, 1.0), thermals)
    return Lesson(baseline, float(times[0]), float(times[-1]), list(findings.values()))
