"""Tells a failed sensor, and a stopped motor, from a running one."""

import math
from dataclasses import replace
from operator import ne

import msgspec

from motorwatch_core.data.quantities import CHANNELS, unit_of
from motorwatch_core.finding import Evidence, Figure
from motorwatch_core.plant.motor import Nameplate
from motorwatch_models.findings.symptom import Symptom, rounded

STOPPED_RPM = 30
_STOPPED_A = 0.05
_STOPPED_CURRENT_SHARE = 0.1  # Of the rated or usual current; magnetising current alone is over 0.2.
_STOPPED_MM_S = 0.1
_QUIET_SHARE = 0.12  # Of the usual vibration.
_DOUBTED_REPEATS = 3  # From here a channel is not judged,
_FROZEN_REPEATS = 40  # and from here it is reported.
_LIVELY = 0.8  # A channel that changes this often will not repeat itself so often by chance.
_LIVELY_READINGS = (20, 500)  # The least and the most that liveliness is a mean over.
_SILENT_READINGS = 30  # Of other channels, and ten times the channel's usual pause.
_USUAL_PULL = (0.1, 0.002)  # How far a step moves the usual level down, and up.
_WITNESSES = ("current", "speed", "vibration")


class Habit(msgspec.Struct, array_like=True, gc=False):
    last: float
    count: int = 0
    liveliness: float = 0.0  # The share of readings that differed from the one before.
    repeats: int = 0
    missed: int = 0
    longest_pause: int = 0
    usual: float = 0.0  # Of a witness, while running.

    def follow(self, values: list[float]) -> None:
        if self.missed:
            if self.count + self.repeats < _SILENT_READINGS or self.missed < _SILENT_READINGS:
                self.longest_pause = max(self.longest_pause, self.missed)
            self.missed = 0
        changes = sum(map(ne, [self.last, *values], values))
        if not changes:
            self.repeats += len(values)
            return
        self.last, repeats = values[-1], 0
        while repeats + 1 < len(values) and values[-2 - repeats] == self.last:
            repeats += 1
        # A run of repeats counts once it has ended, so that a freeze does not excuse itself.
        ended = len(values) - repeats + (self.repeats and min(self.repeats, _FROZEN_REPEATS))
        self.count += ended
        least, most = _LIVELY_READINGS
        over = most if self.count > most else max(self.count, least)
        self.liveliness += (changes - ended * self.liveliness) / over
        self.repeats = repeats


class Sensors(msgspec.Struct, array_like=True):
    habits: dict[str, Habit] = {}

    def witness(self, motor: Nameplate, levels: dict[str, float]) -> tuple[str, float]:
        """The channel that best tells whether the motor runs, and the level above which it says so."""
        for name in _WITNESSES:
            if name in levels:
                return name, self._floor(motor, name)
        return "", -math.inf

    def running(self, motor: Nameplate, levels: dict[str, float]) -> bool:
        """A stopped motor can coast or be shaken, so the first witness decides, unless outvoted."""
        first, floor = self.witness(motor, levels)
        if not first or levels[first] > floor:
            return True
        return sum(levels[name] > self._floor(motor, name) for name in _WITNESSES if name in levels) == 2

    def check(
        self, motor: Nameplate, columns: dict[str, list[float]], levels: dict[str, float], rows: int
    ) -> dict[str, Symptom]:
        """What is wrong with each channel that cannot be trusted."""
        faults = {
            name: _symptom(name, levels[name], "which no motor can give")
            for name, channel in CHANNELS.items()
            if name in levels and not channel.plausible[0] <= levels[name] <= channel.plausible[1]
        }
        trusted = {name: levels[name] for name in levels if name not in faults} if faults else levels
        if not self.running(motor, trusted):
            return faults
        for name, level in trusted.items():
            habit = self.habits.get(name) or self.habits.setdefault(name, Habit(columns[name][0]))
            habit.follow(columns[name])
            if name in _WITNESSES and level <= self._floor(motor, name):
                faults[name] = _symptom(
                    name, level, "although the motor is running; the sensor may have come off"
                )
            elif habit.repeats >= _DOUBTED_REPEATS and self._should_move(name):
                faults[name] = _symptom(name, habit.last, f"and has not changed in {habit.repeats} readings")
                if habit.repeats < _FROZEN_REPEATS:
                    faults[name] = replace(faults[name], severity=None)
            elif name in _WITNESSES:
                # The lowest running level, found slowly, so that neither a fault nor a start moves it.
                usual = habit.usual or level
                habit.usual = usual + _USUAL_PULL[level >= usual] * (min(level, 1.5 * usual) - usual)
        for name, habit in self.habits.items():
            if name not in levels:
                habit.missed += rows
                heard = habit.count + habit.repeats >= _SILENT_READINGS
                if heard and habit.missed >= max(_SILENT_READINGS, 10 * habit.longest_pause):
                    summary = f"The last {habit.missed} readings had no {name}."
                    faults[name] = Symptom("sensor_fault", "warning", 1.0, Evidence(summary, channel=name))
        return faults

    def _floor(self, motor: Nameplate, witness: str) -> float:
        """Above this, the one channel shows a running motor."""
        if witness == "speed":
            return STOPPED_RPM
        usual = self.habits[witness].usual if witness in self.habits else 0
        if witness == "current":
            return max(_STOPPED_A, _STOPPED_CURRENT_SHARE * (motor.rated_current_a or usual))
        return _QUIET_SHARE * usual or _STOPPED_MM_S

    def _should_move(self, name: str) -> bool:
        """A user's own channel may be a set point. Fine vibration figures never repeat while others move."""
        habit = self.habits[name]
        if habit.liveliness > _LIVELY:
            return name in CHANNELS
        return (
            name == "vibration"
            and rounded(habit.last) != round(habit.last, 1)
            and any(other.liveliness > _LIVELY for other in self.habits.values())
        )


def _symptom(name: str, value: float, why: str) -> Symptom:
    summary = f"{name.capitalize()} reads {value:.4g} {unit_of(name)}, {why}."
    return Symptom(
        "sensor_fault",
        "warning",
        1.0,
        Evidence(summary, (Figure(name, rounded(value), unit_of(name)),), name),
    )
