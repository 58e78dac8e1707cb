"""What is normal for one motor, in each operating state that it has been seen in."""

import math
from collections.abc import Mapping

import msgspec

from motorwatch_core.data.times import DAY_S

FREEZE_S = DAY_S  # Running time in a state after which it learns no more: one full cycle of the weather.
_FREEZE_ALL_S = 7 * FREEZE_S  # In all states together; or a seldom used one would follow a slow fault.
_USABLE_COUNT = 150  # Readings in a state before it is compared with;
_USABLE_SLOW = (24, 3600)  # or fewer, over this many seconds.
MIN_SAMPLES = 12  # Of a channel in a state, before it is compared.
_MAX_STATES = 64
_CLIP_SIGMAS = 4  # A knock while learning moves the baseline no further than this.

Pair = tuple[float, float]
BAND: Pair = (0.02, 0.08)  # Half the width of a state, as shares of speed and current.


class OperatingPoint(msgspec.Struct, frozen=True, gc=False):
    """Where a motor is working: the logarithms of its speed and current, NaN where not measured."""

    at: Pair
    doubt: Pair = (0.0, 0.0)  # What sensor noise alone could add to each.

    def gap(self, other: Pair) -> Pair:
        speed, load = abs(self.at[0] - other[0]) - self.doubt[0], abs(self.at[1] - other[1]) - self.doubt[1]
        return (speed if speed > 0 else 0.0, load if load > 0 else 0.0)


class Sample(msgspec.Struct, frozen=True, gc=False):
    """A channel over a short stretch."""

    level: float
    noise: float = 0.0  # The variance from one reading to the next.
    count: int = 1


class Normal(msgspec.Struct, array_like=True, gc=False):
    mean: float
    variance: float = 0.0  # Of the stretches' levels.
    noise: float = 0.0
    samples: int = 0
    count: int = 0

    def learn(self, sample: Sample) -> None:
        deviation, noise = sample.level - self.mean, sample.noise
        if self.samples >= 8 and (self.variance or self.noise):
            reach = _CLIP_SIGMAS * math.sqrt(self.variance + self.noise)
            if not -reach <= deviation <= reach:
                deviation = math.copysign(reach, deviation)
            if noise > reach * reach / 4:
                noise = reach * reach / 4
        self.samples += 1
        self.count += sample.count
        share = 1 / self.samples
        self.mean += share * deviation
        self.variance = (1 - share) * (self.variance + share * deviation * deviation)
        self.noise += share * (noise - self.noise)

    @property
    def wander(self) -> float:
        """The variance of the levels that noise does not account for."""
        wander = self.variance - 1.5 * self.noise * self.samples / self.count
        return wander if wander > 0 else 0.0


class OperatingState(msgspec.Struct, array_like=True):
    at: Pair
    count: int = 0
    seconds: float = 0.0
    normals: dict[str, Normal] = {}
    accepted: bool = False  # By the user's word, as long enough.
    progress: float = 0.0  # At 1 it is learned, and is compared with.


class Baseline(msgspec.Struct):
    states: list[OperatingState] = []
    seconds: float = 0.0  # Running time seen, learned from or not.
    progress: float = 0.0  # Of the state that is furthest on.

    def accept(self) -> None:
        """Use each state that holds a fair share of the baseline, as it is."""
        most = max((state.count for state in self.states), default=0)
        for state in self.states:
            if state.count >= most / 2:
                state.accepted, state.progress, self.progress = True, 1.0, 1.0

    def reach(self, state: OperatingState, axis: int) -> float:
        """How far from this state the motor has been seen to work, in speed or in load."""
        return max(
            (far for other in self.states if (far := abs(other.at[axis] - state.at[axis])) > 0), default=0
        )

    def reference(self, point: OperatingPoint) -> tuple[OperatingState, Pair] | None:
        """The nearest state that is learned, and how far the motor is from it."""
        return _nearest([state for state in self.states if state.progress == 1], point)

    def load_slope(self, name: str, state: OperatingState) -> float | None:
        """The most that a channel has changed with the logarithm of the current, at this speed."""
        slopes = [
            abs(other.normals[name].mean - state.normals[name].mean) / step
            for other in self.states
            if name in other.normals
            and (step := abs(other.at[1] - state.at[1])) > 2 * BAND[1]
            and not abs(other.at[0] - state.at[0]) > 2 * BAND[0]
        ]
        return max(slopes, default=None)

    def learn(self, point: OperatingPoint, samples: Mapping[str, Sample], count: int, seconds: float) -> None:
        found = _nearest(self.states, point)
        if found and within_band(found[1]):
            state = found[0]
        else:
            if len(self.states) >= _MAX_STATES:
                least = min(self.states, key=lambda state: state.count)
                if least.progress == 1:
                    return
                self.states.remove(least)
            self.states.append(state := OperatingState(point.at))
        frozen = state.progress == 1 and (state.seconds >= FREEZE_S or self.seconds >= _FREEZE_ALL_S)
        state.count += count
        state.seconds += seconds
        if state.progress < 1:
            share = count / state.count
            state.at = (_blend(state.at[0], point.at[0], share), _blend(state.at[1], point.at[1], share))
            slow = min(state.count / _USABLE_SLOW[0], state.seconds / _USABLE_SLOW[1])
            state.progress = min(1.0, max(state.count / _USABLE_COUNT, slow))
            self.progress = max(self.progress, state.progress)
        for name, sample in samples.items():
            normal = state.normals.get(name) or state.normals.setdefault(name, Normal(sample.level))
            # A sensor may be fitted later.
            if not frozen or normal.count < _USABLE_COUNT or normal.samples < MIN_SAMPLES:
                normal.learn(sample)


def within_band(gap: Pair) -> bool:
    return gap[0] <= BAND[0] and gap[1] <= BAND[1]


def _blend(old: float, new: float, share: float) -> float:
    return new if math.isnan(old) else old if math.isnan(new) else old + share * (new - old)


def _nearest(states: list[OperatingState], point: OperatingPoint) -> tuple[OperatingState, Pair] | None:
    nearest, least = None, math.inf
    for state in states:
        gap = point.gap(state.at)
        if gap[0] / BAND[0] < least and gap[1] / BAND[1] < least:
            nearest, least = (state, gap), max(gap[0] / BAND[0], gap[1] / BAND[1])
    return nearest
