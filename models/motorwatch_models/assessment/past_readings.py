"""Learns a baseline from a motor's imported history.

One monitor judges the history, to find where it stops being sound. A second takes all before that for normal,
so it also learns a load at which the motor shakes more, which a live monitor would doubt.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from motorwatch_core.data.columns import Readings
from motorwatch_core.data.times import DAY_S, iso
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
_UNSEEN_S = 14 * DAY_S  # A fault may have been growing for so long before it was found.


@dataclass(frozen=True)
class Lesson:
    baseline: ImportedBaseline
    first: float
    last: float
    findings: list[Finding]  # The history showed these.


def learn_from(
    motor: Motor,
    series: Mapping[str, PlacedField],
    blocks: Iterable[Readings],
    only_a_week: bool,
    trusted: bool,
) -> Lesson:
    """`blocks` come in the order of time, with the keys of `series` as fields. The week is one of running.

    Unless the history is `trusted`, learning ends well before its first fault.
    """
    pieces, findings = _judged(_monitor(motor, series), blocks, only_a_week, trusted)
    faults = [] if trusted else [one for one in findings if one.fault != "sensor_fault"]
    first, end = float(pieces[0].times[0]), math.inf
    if faults:
        began = min(one.started_at for one in faults)
        end = began - min(_UNSEEN_S, (began - first) / 2)
    sound = [own for one in pieces if len(own := one[one.times < end])]
    learner = _monitor(motor, series)
    learner.trusted = True
    for piece in sound:  # One call for all would keep all that it saw.
        learner.observe([piece])
    if baseline := _baseline(_state(learner), series, trusted):
        return Lesson(baseline, first, float(sound[-1].times[-1]), findings)
    if faults:
        raise InputError(
            f"the history shows a fault from {iso(faults[0].started_at)}: {faults[0].evidence.summary} "
            "Choose another time, or say with `trusted` that the motor was sound."
        )
    raise InputError(
        f"that time has too little steady running for a baseline. {learner.why_unchecked}".strip()
    )


def _monitor(motor: Motor, series: Mapping[str, PlacedField]) -> Monitor:
    monitor = Monitor(motor, Networks.shipped())
    monitor.meanings = {SeriesKey(NODE, DRIVE_END, name): one.placed() for name, one in series.items()}
    return monitor


def _state(monitor: Monitor) -> ReadingsState:
    stations = recall(monitor.motor, monitor.checkpoint()).stations
    return stations[0].readings if stations else ReadingsState()


def _judged(
    monitor: Monitor, blocks: Iterable[Readings], only_a_week: bool, trusted: bool
) -> tuple[list[Readings], list[Finding]]:
    """Return as much of the history as is needed, and its findings."""
    pieces, findings, count = [], dict[str, Finding](), 0
    for piece in (
        one[at : at + _READINGS_A_LOOK] for one in blocks for at in range(0, len(one), _READINGS_A_LOOK)
    ):
        piece.node, piece.point = NODE, DRIVE_END
        pieces.append(piece)
        findings |= {one.episode: one for one in monitor.observe([piece]).changed}
        count += len(piece)
        has_failed = not trusted and any(one.fault != "sensor_fault" for one in findings.values())
        is_over = only_a_week and _state(monitor).baseline.seconds >= FREEZE_ALL_S
        if has_failed or is_over or count >= MAX_BASELINE_READINGS:
            break
    if not pieces:
        raise InputError("the motor has no imported history in that time")
    return pieces, list(findings.values())


def _baseline(
    state: ReadingsState, series: Mapping[str, PlacedField], trusted: bool
) -> ImportedBaseline | None:
    """Return None if nothing was learned that can show the motor's condition."""
    states = [one for one in state.baseline.states if one.progress == 1]
    thermals = {
        name: Thermal(one.ceiling, one.proven_heat, duty=one.duty, floor=one.floor)
        for name, one in state.thermals.items()
        if one.ceiling is not None
    }
    names = set(thermals).union(*(one.normals for one in states))
    learned = {name: one for name, one in series.items() if name in names}
    if not states or not any(one.meaning.role == "condition" for one in learned.values()):
        return None
    return ImportedBaseline(learned, Baseline(states, state.baseline.seconds, 1.0), thermals, trusted)
