"""Learns what is normal for one sensor, in each operating state that its motor has been seen in."""

import math
from collections.abc import Collection, Iterable, Mapping

import msgspec
from msgspec.structs import replace

from motorwatch_core.data.times import DAY_S
from motorwatch_models.state.saved import Baseline, Normal, OperatingState, Pair

FREEZE_S = DAY_S  # Running time in a state after which it learns no more: one full cycle of the weather.
FREEZE_ALL_S = 7 * FREEZE_S  # In all states together; or a seldom used one would follow a slow fault.
USABLE_COUNT = 150  # Readings in a state before it is compared with;
_USABLE_SLOW = (24, 3600)  # or fewer, over this many seconds.
MIN_SAMPLES = 12  # Of a series in a state, before it is compared.
_MAX_STATES = 64
_CLIP_SIGMAS = 4  # A knock while learning moves the baseline no further than this.
_HIGHEST = 3  # A level counts as reached once so many steps have shown it, so that a knock does not.
# Of two levels, one that makes up about a third of a baseline is so many standard deviations from its mean.
THIRD_SIGMAS = 1.5

BAND: Pair = (0.02, 0.08)  # Half the width of a state, as shares of speed and current.


class OperatingPoint(msgspec.Struct, frozen=True, gc=False):
    """This is where a motor is working: the logarithms of its speed and current, NaN where not measured."""

    at: Pair
    doubt: Pair = (0.0, 0.0)  # What sensor noise alone could add to each.

    def gap(self, other: Pair) -> Pair:
        speed, load = abs(self.at[0] - other[0]) - self.doubt[0], abs(self.at[1] - other[1]) - self.doubt[1]
        return (speed if speed > 0 else 0.0, load if load > 0 else 0.0)


class Sample(msgspec.Struct, frozen=True, gc=False):
    """This is a series over one step."""

    level: float
    noise: float = 0.0  # The variance from one reading to the next.
    count: int = 1
    upper: float = 0.0  # Its upper quartile is so far over its level, as in the step of a start or a stop.


def wander(normal: Normal) -> float:
    """Return the variance of the levels that noise does not account for."""
    return max(0.0, normal.variance - 1.5 * normal.noise * normal.samples / normal.count)


def highest_of(levels: Iterable[float]) -> tuple[float, ...]:
    return tuple(sorted(levels)[-_HIGHEST:])


def top_of(normal: Normal) -> float | None:
    """Return the highest level that a series has been learned at, or None until that is known."""
    is_known = normal.ranked >= max(normal.samples, MIN_SAMPLES) and normal.highest[0] >= normal.mean
    return normal.highest[0] if is_known else None


def shifted(normal: Normal, by: float) -> Normal:
    """Return the normal with all of its levels moved."""
    return replace(normal, mean=normal.mean + by, highest=tuple(level + by for level in normal.highest))


def restrained(normal: Normal, sample: Sample, trusted: bool) -> Sample | None:
    """Return what may be learned of a series that is compared with its top.

    A long stop must not pull the mean down until the return is a rise. And the top may follow a rise only as
    fast as a mean does, or a slow fault would carry it along.
    """
    if 0 < normal.mean - sample.level < THIRD_SIGMAS * math.sqrt(normal.variance):
        return None
    rise = 0.0 if trusted else max(0.0, sample.level + sample.upper - normal.highest[0])
    return replace(sample, upper=sample.upper - rise * (1 - _HIGHEST / normal.samples))


def accept(baseline: Baseline) -> None:
    """Use each state that holds a fair share of the baseline, as it is."""
    most = max((state.count for state in baseline.states), default=0)
    for state in baseline.states:
        if state.count >= most / 2:
            state.accepted, state.progress, baseline.progress = True, 1.0, 1.0


def reach(baseline: Baseline, state: OperatingState, dimension: int) -> float:
    """Return how far from this state the motor has been seen to work, in speed (0) or in load (1)."""
    gaps = (abs(other.at[dimension] - state.at[dimension]) for other in baseline.states)
    return max((gap for gap in gaps if gap > 0), default=0)


def reference(baseline: Baseline, point: OperatingPoint) -> tuple[OperatingState, Pair] | None:
    """Return the nearest state that is learned, and how far the motor is from it."""
    return _nearest([state for state in baseline.states if state.progress == 1], point)


def load_slope(baseline: Baseline, name: str, state: OperatingState) -> float | None:
    """Return the most that a series has changed with the logarithm of the current, at this speed."""
    slopes = [
        abs(other.normals[name].mean - state.normals[name].mean) / step
        for other in baseline.states
        if name in other.normals
        and (step := abs(other.at[1] - state.at[1])) > 2 * BAND[1]
        and not abs(other.at[0] - state.at[0]) > 2 * BAND[0]
    ]
    return max(slopes, default=None)


def learn(
    baseline: Baseline,
    point: OperatingPoint,
    samples: Mapping[str, Sample],
    count: int,
    seconds: float,
    unfrozen: Collection[str] = (),
) -> OperatingState | None:
    """Return the state if it still learns. Series that are `unfrozen` are learned in a frozen one too."""
    found = _nearest(baseline.states, point)
    if found and within_band(found[1]):
        state = found[0]
    else:
        if len(baseline.states) >= _MAX_STATES:
            least = min(baseline.states, key=lambda state: state.count)
            if least.progress == 1:
                return None
            baseline.states.remove(least)
        baseline.states.append(state := OperatingState(point.at))
    frozen = state.progress == 1 and (state.seconds >= FREEZE_S or baseline.seconds >= FREEZE_ALL_S)
    state.count += count
    state.seconds += seconds
    if state.progress < 1:
        share = count / state.count
        state.at = (_blend(state.at[0], point.at[0], share), _blend(state.at[1], point.at[1], share))
        slow = min(state.count / _USABLE_SLOW[0], state.seconds / _USABLE_SLOW[1])
        state.progress = min(1.0, max(state.count / USABLE_COUNT, slow))
        baseline.progress = max(baseline.progress, state.progress)
    for name, sample in samples.items():
        normal = state.normals.get(name) or state.normals.setdefault(name, Normal(sample.level))
        # A sensor may be fitted later.
        if not frozen or name in unfrozen or normal.count < USABLE_COUNT or normal.samples < MIN_SAMPLES:
            _learn_sample(normal, sample)
            _rank(normal, sample)
        elif normal.ranked < normal.samples and sample.level > normal.mean:  # An earlier memory catches up.
            _rank(normal, sample)
    return None if frozen else state


def within_band(gap: Pair) -> bool:
    return gap[0] <= BAND[0] and gap[1] <= BAND[1]


def _learn_sample(normal: Normal, sample: Sample) -> None:
    deviation, noise = sample.level - normal.mean, sample.noise
    if normal.samples >= 8 and (normal.variance or normal.noise):
        most = _CLIP_SIGMAS * math.sqrt(normal.variance + normal.noise)
        if not -most <= deviation <= most:
            deviation = math.copysign(most, deviation)
        if noise > most * most / 4:
            noise = most * most / 4
    normal.samples += 1
    normal.count += sample.count
    share = 1 / normal.samples
    normal.mean += share * deviation
    normal.variance = (1 - share) * (normal.variance + share * deviation * deviation)
    normal.noise += share * (noise - normal.noise)


def _rank(normal: Normal, sample: Sample) -> None:
    normal.ranked += 1
    normal.highest = highest_of((*normal.highest, sample.level + sample.upper))


def _blend(old: float, new: float, share: float) -> float:
    return new if math.isnan(old) else old if math.isnan(new) else old + share * (new - old)


def _nearest(states: list[OperatingState], point: OperatingPoint) -> tuple[OperatingState, Pair] | None:
    nearest, least = None, math.inf
    for state in states:
        gap = point.gap(state.at)
        if gap[0] / BAND[0] < least and gap[1] / BAND[1] < least:
            nearest, least = (state, gap), max(gap[0] / BAND[0], gap[1] / BAND[1])
    return nearest
