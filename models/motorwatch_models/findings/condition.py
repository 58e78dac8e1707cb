"""A motor at a glance, as its monitor's memory shows it. A motor is healthy only if something checked it."""

from collections.abc import Iterable

from motorwatch_core.data.times import SAME_MOMENT_S
from motorwatch_core.finding import Condition, ConditionState
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.series import Meaning
from motorwatch_models.findings.tracker import suspects
from motorwatch_models.state.counters import is_counter
from motorwatch_models.state.saved import Activity, LastCapture, Memory, ReadingsState

_RECENT_S = 1200  # Two of the longest intervals. Older readings say nothing of the motor's condition.
_PROGRESS_STEPS = 20
_NAMED_FIELDS = 8
_MAX_CAPTURES = 64  # Kinds of capture whose last outcome is kept.
_JUDGED = ("judged", "levels_only")


def condition_of(memory: Memory, motor: Nameplate) -> Condition:
    states = [station.readings for station in memory.stations]
    recent = [state for state in states if abs(state.live.judged_until - memory.time) <= _RECENT_S]
    checked = [state for state in states if _checks_the_motor(state, motor)]
    normal = {name: span for state in reversed(recent) for name, span in state.normal.items()}
    # A slow sensor still counts beside a chatty one that checks nothing.
    counted = [state for state in checked if any(state is other for other in recent)]
    counted = counted or ([] if memory.outcomes else checked)
    if counted:
        progress = max(state.baseline.progress for state in counted)
    else:
        captures = (capture for station in memory.stations for capture in station.waveforms.captures)
        progress = max((one.baseline.progress for one in captures), default=float(bool(memory.outcomes)))
    state, reason = _state(memory, _activities(memory, recent), bool(counted), progress == 1)
    if state in ("healthy", "learning") and (unknown := _listed(_not_understood(recent))):
        reason = f"{reason} These fields are not understood, and so have no limits: {unknown}.".strip()
    if refused := _listed(name for one in states for name in one.refused):
        reason = f"{reason} There are too many fields, so these are not judged: {refused}.".strip()
    return Condition(state, reason, int(progress * _PROGRESS_STEPS) / _PROGRESS_STEPS, normal)


def why_unchecked(memory: Memory, motor: Nameplate) -> str:
    """Return why none of the readings' fields could make the motor healthy. It is empty if one could."""
    checked = any(_checks_the_motor(station.readings, motor) for station in memory.stations)
    return "" if checked else _what_comes(memory)


def note_capture(memory: Memory, capture: LastCapture) -> None:
    kind = capture.point, capture.channel, capture.axis
    others = [one for one in memory.outcomes if (one.point, one.channel, one.axis) != kind]
    memory.outcomes = [*others, capture][-_MAX_CAPTURES:]


def _checks_the_motor(state: ReadingsState, motor: Nameplate) -> bool:
    """Say whether any field could show a fault. A current can, once there is a rating to hold it against."""
    for meaning in state.meanings:
        if meaning.understood and (
            not _tells_only_of_duty(meaning) or (meaning.channel == "current" and motor.rated_current_a)
        ):
            return True
    return False


def _tells_only_of_duty(meaning: Meaning) -> bool:
    """A voltage is judged, but a sound supply is no sign of a sound motor."""
    return meaning.role == "duty" or (meaning.channel, meaning.role) == ("voltage", "condition")


def _not_understood(states: list[ReadingsState]) -> Iterable[str]:
    for state in states:
        for name, meaning in zip(state.fields, state.meanings, strict=True):
            if not meaning.understood and not (name in state.habits and is_counter(state.habits[name])):
                yield name


def _activities(memory: Memory, recent: list[ReadingsState]) -> set[Activity]:
    """Return what the stations that can tell say the motor is doing. A later waveform may deny a stop."""
    telling = [state for state in recent if state.signs or state.activity == "stopped"]
    telling = telling or [state for state in recent if any(meaning.quantity for meaning in state.meanings)]
    activities = {state.activity for state in telling}
    if activities == {"stopped"}:
        since = max(memory.time - _RECENT_S, *(state.turned_at + SAME_MOMENT_S for state in telling))
        later = (one for one in memory.outcomes if one.channel == "vibration" and one.time > since)
        if any(one.state in _JUDGED for one in later):
            return {"running"}
    return activities


def _state(
    memory: Memory, activities: set[Activity], checked: bool, learned: bool
) -> tuple[ConditionState, str]:
    outcomes = memory.outcomes
    if activities == {"stopped"}:
        return "stopped", ""
    if not activities and _last_captures_show_a_stop(memory):
        return "stopped", outcomes[-1].reason
    if memory.open:
        return "fault" if suspects(memory) else "sensor_fault", memory.open[0].evidence.summary
    if "starting" in activities:
        return "starting", ""
    reason = next((one.reason for one in outcomes if one.reason and one.state != "stopped"), "")
    if checked or any(outcome.state in _JUDGED for outcome in outcomes):
        return "healthy" if learned else "learning", reason
    if reason := reason or _what_comes(memory):
        return "cannot_assess", reason
    return "learning", ""


def _last_captures_show_a_stop(memory: Memory) -> bool:
    """One quiet axis or point does not stop a motor that another, at the same moment, shows running."""
    if not memory.outcomes or (last := memory.outcomes[-1]).state != "stopped":
        return False
    beside = (one for one in memory.outcomes if abs(one.time - last.time) <= SAME_MOMENT_S)
    return not any(one.channel == last.channel and one.state in _JUDGED for one in beside)


def _what_comes(memory: Memory) -> str:
    states = [station.readings for station in memory.stations]
    judged = [pair for state in states for pair in zip(state.fields, state.meanings, strict=True)]
    fields = judged + [pair for state in states for pair in state.recorded.items()]
    if not fields:
        return ""
    groups = {
        "These fields are not understood, so say what they are": (
            name for name, one in fields if not one.understood
        ),
        "These only tell how it is run": (
            name for name, one in fields if one.understood and _tells_only_of_duty(one)
        ),
        "These are only recorded": (
            name for name, one in fields if one.understood and one.role == "recorded"
        ),
    }
    sentences = [f"{words}: {listed}." for words, names in groups.items() if (listed := _listed(names))]
    if any(meaning.channel == "current" for _, meaning in fields):
        sentences.append("With the rated current, overload would be checked.")
    return " ".join(["Nothing that comes is known to show the motor's condition.", *sentences])


def _listed(names: Iterable[str]) -> str:
    first = list(dict.fromkeys(names))
    more = len(first) - _NAMED_FIELDS
    return ", ".join(first[:_NAMED_FIELDS]) + f" and {more} more" * (more > 0)
