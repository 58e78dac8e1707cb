"""Tells whether unequal currents come from the winding or from the supply, as far as anything shows it."""

from dataclasses import replace
from typing import NamedTuple

from motorwatch_core.data.times import DAY_S, HOUR_S
from motorwatch_core.faults import Fault
from motorwatch_core.finding import Figure
from motorwatch_models.detectors.limits import over_limit
from motorwatch_models.findings.symptom import HOLD_SHARE, Symptom, rounded
from motorwatch_models.state.saved import UnbalanceCause, UnbalanceCourse

WARNING_PERCENT = 5  # Sound motors on a sound supply stay under this.
SAME_SUPPLY_S = HOUR_S  # Voltages speak for currents that were measured within so long of them.
_CRITICAL_SHORT_PERCENT = 15
_CRITICAL_PERCENT = 30  # Whatever the cause: it takes 5% of voltage unbalance, at which NEMA stops a motor.
_OWN_PERCENT = 4  # A sound winding and three sensors leave less than this that the supply does not explain.
# At full load the currents are 6 to 10 times as unbalanced as the voltages (NEMA MG 1). The supply drives the
# same amperes at any load, so their share is larger at a light one.
_TIMES_AT_FULL_LOAD = 10
_LEAST_LOAD = 0.3  # Of the rated current. A motor draws about so much with no load at all.
_UNKNOWN_LOAD = 0.5  # With the upper figure above, this covers an ordinary motor that runs idle.
_CLEAR_TIMES, _CLEAR_PERCENT = 1.25, 2  # A clear change is by this factor, and by so many points.
_PLANT_CYCLE_S = 7 * DAY_S  # A supply has shown its habits after a week.
_GROWTH_RISES = 3  # One step, or two, is as likely a load that was switched onto one phase.


class Unbalance(NamedTuple):
    """This is how unequal a motor's currents are, and what is known that bears on the cause."""

    percent: float  # The negative sequence, of the positive.
    positive: float  # The current, in any unit.
    load: float | None  # The current as a share of the rated one, if that is known.
    sensor_percent: float = 0.0  # So much more may come from sensors that nothing has checked.

    @property
    def negative(self) -> float:
        """The negative sequence as a current hardly moves with the load, unlike its share."""
        return self.percent / 100 * self.positive


def unbalance_symptoms(
    course: UnbalanceCourse, time: float, unbalance: Unbalance, supply_percent: float | None
) -> list[Symptom]:
    """Return none if the supply explains it, which is then judged by its voltages."""
    if time > course.time:
        _follow(course, time, unbalance)
        if supply_percent is not None:
            note_supply(course, time, supply_percent)
    if unbalance.percent < HOLD_SHARE * WARNING_PERCENT:
        return []
    if supply_percent is not None:
        return _by_voltages(unbalance, supply_percent)
    return [] if _remembered_cause(course, unbalance) == "supply" else [_by_course(course, unbalance)]


def lost_phase_symptom(before: float) -> Symptom:
    """With one phase lost, the negative sequence is as large as the positive."""
    why = f"One phase carries nothing, and the others rose from {before:.4g} A when that began: it is lost."
    return _symptom("current_unbalance", Unbalance(100, before, None), _CRITICAL_PERCENT, 1.0, why)


def note_supply(course: UnbalanceCourse, time: float, supply_percent: float) -> None:
    """Keep what voltages say of the last currents, since they may be measured later and less often."""
    if abs(time - course.time) <= SAME_SUPPLY_S:
        last = Unbalance(*course.last)
        is_unequal = last.percent >= HOLD_SHARE * WARNING_PERCENT
        course.cause, course.cause_mark = _cause(last, supply_percent) if is_unequal else None, last.negative


def _follow(course: UnbalanceCourse, time: float, unbalance: Unbalance) -> None:
    """The negative sequence's angle is not followed: a supply's can stay as fixed as that of a short."""
    course.time, course.last, course.cause = time, unbalance[:], _remembered_cause(course, unbalance)
    step = _clear_step(unbalance, course.mark)
    if course.rises and step < 0:
        course.has_fallen, course.mark, course.rises = True, unbalance.negative, 0
    elif unbalance.percent < WARNING_PERCENT and not course.rises:
        course.sound_at = time if course.sound_at is None else course.sound_at
        course.mark = unbalance.negative
    elif step > 0:
        course.unequal_at = course.unequal_at if course.rises else time
        course.mark, course.rises = unbalance.negative, course.rises + 1


def _clear_step(unbalance: Unbalance, mark: float) -> int:
    """Return 1 if the negative sequence is clearly over a mark, -1 if it is clearly under it, and else 0."""
    negative = unbalance.negative
    if abs(negative - mark) < _CLEAR_PERCENT / 100 * unbalance.positive:
        return 0
    return (negative > mark * _CLEAR_TIMES) - (negative < mark / _CLEAR_TIMES)


def _remembered_cause(course: UnbalanceCourse, unbalance: Unbalance) -> UnbalanceCause | None:
    """The last voltages hold until the currents change, and a winding that they showed may get worse."""
    step = _clear_step(unbalance, course.cause_mark)
    return course.cause if step == 0 or (step > 0 and course.cause == "winding") else None


def _from_supply(unbalance: Unbalance, supply_percent: float, guessed_load: float) -> float:
    return _TIMES_AT_FULL_LOAD * supply_percent / min(1, max(_LEAST_LOAD, unbalance.load or guessed_load))


def _cause(unbalance: Unbalance, supply_percent: float) -> UnbalanceCause | None:
    likely, most = (_from_supply(unbalance, supply_percent, load) for load in (1, _UNKNOWN_LOAD))
    if unbalance.percent - likely < _OWN_PERCENT:
        return "supply"
    return "winding" if unbalance.percent - most - unbalance.sensor_percent >= _OWN_PERCENT else None


def _by_voltages(unbalance: Unbalance, supply_percent: float) -> list[Symptom]:
    cause, most = _cause(unbalance, supply_percent), _from_supply(unbalance, supply_percent, _UNKNOWN_LOAD)
    if cause == "supply":
        return []
    why = f"The voltages are {supply_percent:.1f}% unbalanced, which accounts for"
    if cause == "winding":
        why += f" {most:.1f} points at most."
        symptom = _symptom("stator_winding", unbalance, _CRITICAL_SHORT_PERCENT + most, 0.9, why)
    else:
        why += (
            " that only if the motor runs nearly idle. Its rated current would tell."
            if unbalance.percent - most < _OWN_PERCENT
            else " that only if the clamps read a little apart. A waveform of the currents would tell."
        )
        symptom = _symptom("current_unbalance", unbalance, _CRITICAL_PERCENT, 1.0, why)
    figures = (*symptom.evidence.figures, Figure("voltage unbalance", rounded(supply_percent), "%"))
    return [replace(symptom, evidence=replace(symptom.evidence, figures=figures))]


def _by_course(course: UnbalanceCourse, unbalance: Unbalance) -> Symptom:
    """Shorted turns spread and never heal, while a supply's unbalance comes and goes with the plant's day."""
    if _remembered_cause(course, unbalance) == "winding":
        why = "The voltages did not account for it when they were last measured."
        return _symptom("stator_winding", unbalance, _CRITICAL_SHORT_PERCENT, 0.8, why)
    # A supply's unbalance can climb through a morning, and after a quiet weekend it has never done so before.
    is_no_habit = course.sound_at is not None and (
        course.time - course.unequal_at >= DAY_S or course.time - course.sound_at >= _PLANT_CYCLE_S
    )
    has_grown = course.rises >= _GROWTH_RISES and unbalance.percent >= _CRITICAL_SHORT_PERCENT
    why = "The supply was not checked: no voltages were measured"
    if is_no_habit and has_grown and not course.has_fallen:
        why += (
            ". But the currents were once equal, and have grown apart step by step without ever coming back, "
            "as with shorted turns or a failing connection."
        )
        return _symptom("stator_winding", unbalance, _CRITICAL_SHORT_PERCENT, 0.7, why)
    why += ", and its unbalance looks the same as shorted turns."
    why += " It has fallen back before, which shorted turns do not do by themselves." * course.has_fallen
    return _symptom("current_unbalance", unbalance, _CRITICAL_PERCENT, 1.0, why)


def _symptom(fault: Fault, unbalance: Unbalance, critical: float, confidence: float, why: str) -> Symptom:
    percent, limits = unbalance.percent, (WARNING_PERCENT, critical)
    limit = f" (limit {WARNING_PERCENT:g}%)" * (percent < critical)  # `over_limit` names the critical one.
    summary = f"Negative-sequence current is {percent:.1f}% of the positive{limit}. {why}"
    symptom = over_limit(fault, "current", "negative-sequence current", percent, "%", limits, summary)
    return replace(symptom, confidence=confidence)
