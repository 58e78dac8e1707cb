"""Notices when a machine that has always been warm goes cold, and nothing else can show that it stopped."""

import math
from collections.abc import Iterator, Mapping, Sequence

from motorwatch_core.data.notches import moved
from motorwatch_core.data.quantities import unit_of
from motorwatch_core.data.times import DAY_S
from motorwatch_core.finding import Evidence, Figure
from motorwatch_core.plant.series import Meaning
from motorwatch_models.detectors.thermal import NEVER_STOPPED_C
from motorwatch_models.findings.symptom import DUTY_NOT_CHECKED, Symptom, in_field, rounded, size_name
from motorwatch_models.kinematics.running import WITNESSES
from motorwatch_models.state.baseline import FREEZE_ALL_S
from motorwatch_models.state.saved import Levels, ReadingsState, Thermal

_HABIT_S = 35 * DAY_S  # A machine that was cold within so long stops by plan, once a month or more often.
_HOLD_NOTCHES = 0.5  # A finding is raised from one notch under the coldest, and held from this.
_CONFIDENCE = 0.6  # A planned stop looks the same.


def cold_symptoms(
    state: ReadingsState,
    others: Sequence[ReadingsState],
    levels: Levels,
    meanings: Mapping[str, Meaning],
    trusted: bool,
) -> Iterator[Symptom]:
    """Learn the coldest of the first week, which holds a weekend, and of all that is vouched for."""
    if any(meaning.channel in WITNESSES for one in (state, *others) for meaning in one.meanings):
        return
    # An acceleration that includes gravity, or much noise, shows no stop. So it must have shown one.
    if any(one.goes_by_acceleration and one.live.stopped_at > -math.inf for one in (state, *others)):
        return
    seconds = state.baseline.seconds
    for name, own in state.thermals.items():
        if name not in levels:
            continue
        if trusted or seconds < FREEZE_ALL_S:
            own.floor = min(own.floor, levels[name])
        elif NEVER_STOPPED_C <= own.floor < math.inf and _is_news(own, levels[name], seconds):
            yield _symptom(name, meanings[name], levels[name], own.floor)


def _is_news(own: Thermal, level: float, seconds: float) -> bool:
    if level > moved("temperature", own.floor, -_HOLD_NOTCHES):
        own.cold_is_news = False
    elif level <= moved("temperature", own.floor, -1):
        own.cold_is_news |= seconds - own.cold_s >= _HABIT_S
        own.cold_s = seconds
    return own.cold_is_news


def _symptom(name: str, meaning: Meaning, level: float, floor: float) -> Symptom:
    limit, unit = moved("temperature", floor, -1), unit_of(meaning.channel) or meaning.unit
    summary = (
        f"{name.capitalize()} is {f'{level:.4g} {unit}'.strip()}, and was never under {floor:.4g} in its "
        f"baseline: the machine has stopped or lost its load, or the sensor has come off. {DUTY_NOT_CHECKED}"
    )
    figure = Figure(name, rounded(level), unit, rounded(limit), rounded(floor))
    symptom = Symptom(
        "anomaly",
        "warning" if level <= limit else None,
        _CONFIDENCE,
        Evidence(summary, (figure,), meaning.channel),
        sizes={size_name(name, meaning, low=True): -level / (floor - limit)},
    )
    return in_field(symptom, name, meaning)
