"""Tells which fields have no normal level: above all a counter, where its name does not say so."""

from itertools import pairwise

from motorwatch_core.data.quantities import kin_of
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.series import Meaning
from motorwatch_models.state.baseline import USABLE_COUNT
from motorwatch_models.state.saved import Habit

_COUNTED_STEPS = 10  # A counter has gone so many steps one way,
_STEPS_FOR_A_WRAP = 5  # and so many for each step back. Noise goes both ways equally often.


def is_counter(habit: Habit) -> bool:
    """Say whether a field of unknown meaning has done nothing but count, ever since it first came."""
    forwards, back = max(habit.rises, habit.falls), min(habit.rises, habit.falls)
    return habit.may_count and forwards >= max(_COUNTED_STEPS, _STEPS_FOR_A_WRAP * back)


def is_ever_compared(meaning: Meaning, motor: Nameplate) -> bool:
    """Say whether a field may have a baseline. A drive sets its voltage, and what is recorded has none."""
    return meaning.role != "recorded" and not (motor.inverter and meaning.channel == "voltage")


def count_steps(habit: Habit, meaning: Meaning, values: list[float]) -> None:
    for earlier, later in pairwise([habit.last, *values]):
        habit.rises, habit.falls = habit.rises + (later > earlier), habit.falls + (later < earlier)
    # What has not counted while it was being learned is no counter, however steadily a fault moves it later.
    learned = habit.count + habit.repeats >= USABLE_COUNT
    if meaning.understood or kin_of(meaning.channel) or (learned and not is_counter(habit)):
        habit.may_count, habit.rises, habit.falls = False, 0, 0
