"""How far each series may stray from its baseline on a healthy motor. About two sigma is a finding."""

import math
from dataclasses import dataclass
from functools import lru_cache

from motorwatch_core.data.quantities import Worry, kin_of
from motorwatch_core.plant.series import Meaning
from motorwatch_models.state.baseline import FREEZE_ALL_S, FREEZE_S, THIRD_SIGMAS, load_slope, top_of, wander
from motorwatch_models.state.saved import Baseline, Normal, OperatingState, Pair

_NOISE_SHARE = 0.25  # Of the variance from reading to reading; the rest averages out over a window.
# For a user's own channels:
_DRIFT = (0.005, 0.05)  # Share of the level, beside a new baseline and beside one a day old.
# A slow series shows only a dozen independent levels in a week. Beside so few, a finding needs four of their
# standard deviations to come by chance only a few times a year. This factor on their variance gives that.
_WANDER = 4
_LEAVING_WANDER = 2  # This takes its place for a change that has lasted a day, which chance makes seldom.
_YOUNG_WANDER = 8  # More times the variance, to cover a steady trend for twice the baseline's length.
_WANDERING_SHARE = 0.02  # Of the level. A series that moves less needs no more than the drift allows it.
_TOP_SHARE = 0.25  # Of its top. Twice this is more than a process adds to the highest that it has shown.
_SIGNED_SIGMAS = 0.5  # A mean that is no further over 0 is that of a signed series, whose top is no measure.
_MAGNETISING_SHARE = 0.65  # Of the highest current seen, which is seldom the full rated one.
_CURRENT_BLUR = 0.02  # What the supply voltage alone does to the current.
_DUTY_S = 7200
_SPEED_POWER = 1.5  # Flow goes with the speed, and pressure with its square.
_STEADY = Normal(0, count=1)  # This is a series with no scatter of its own.


@dataclass(frozen=True)
class Leeway:
    steady: float  # In the very state that was learned.
    by_speed: float = 0.0  # Added for the distance from that state; see `sigma`.
    by_load: float = 0.0

    def sigma(self, normal: Normal, gap: Pair) -> float:
        """The root of the gap is used, since a resonance can be a few percent of speed away."""
        variance = self.steady * self.steady + _NOISE_SHARE * normal.noise + 2 * wander(normal)
        if gap[0] or gap[1]:
            variance += self.by_speed**2 * gap[0] + self.by_load**2 * gap[1]
        return math.sqrt(variance)

    def top(self, normal: Normal, gap: Pair) -> Pair | None:
        """Return the series' top and the sigma over it, if a rise must be measured from there."""
        if (top := top_of(normal)) is None:
            return None
        return _if_needed((top, self.sigma(_STEADY, gap)), normal, self.sigma(normal, gap))


@dataclass(frozen=True)
class Traits:
    """This is how a series is compared with its baseline. The fields are those of `Quantity`."""

    worry: Worry = "change"
    thermal: bool = False
    log_offset: float | None = None
    leeway: Leeway | None = None
    ratio: Leeway | None = None  # For a known kind of channel in a unit that we do not know.

    def from_scale(self, level: float) -> float:
        if self.log_offset is None:
            return level
        value = math.exp(level if level < 50 else 50) - self.log_offset
        return value if value > 0 else 0.0

    def range(self, level: float, reach: float) -> Pair:
        """In the channel's unit."""
        return self.from_scale(level - reach), self.from_scale(level + reach)

    def excess(self, score: float) -> float:
        """How much of a z-score speaks against the motor."""
        return score if self.worry == "rise" else abs(score) if self.worry == "change" else 0.0


@lru_cache(maxsize=4096)
def traits(meaning: Meaning) -> Traits:
    like = meaning.quantity or kin_of(meaning.channel)
    worry: Worry = (
        "never" if meaning.role == "duty" else like.worry if like and like.worry != "never" else "change"
    )
    if like is None:
        return Traits(worry)
    leeway = Leeway(*like.leeway) if like.leeway else None
    if meaning.quantity:
        return Traits(worry, like.thermal, like.log_offset, leeway)
    return Traits(worry, like.thermal, ratio=leeway if like.log_offset else None)


def learns_for_a_week(kind: Traits, baseline: Baseline, normal: Normal, aside_s: float) -> bool:
    """Say whether a series wanders so that one day cannot show its range, and its first week is not over.

    One that has stayed on one side of its mean for a day is not wandering but leaving, as a slow fault does.
    """
    if kind.ratio or baseline.seconds >= FREEZE_ALL_S or abs(aside_s) >= FREEZE_S:
        return False
    return wander(normal) > (_WANDERING_SHARE * normal.mean) ** 2


def sigma_from_past(
    name: str, kind: Traits, baseline: Baseline, state: OperatingState, gap: Pair, doubt: Pair, aside_s: float
) -> float:
    """Return the sigma of a series that has no leeway of its own."""
    normal = state.normals[name]
    # Nothing is known but its past. If it wandered during a short baseline it will
    # wander further, and the older the baseline the further the process may have drifted.
    wanders = learns_for_a_week(kind, baseline, normal, aside_s)
    age = baseline.seconds / FREEZE_ALL_S if wanders and not state.accepted else 1
    times = _LEAVING_WANDER if abs(aside_s) >= FREEZE_S else _WANDER
    variance = wander(normal) * (times + _YOUNG_WANDER * (1 - min(age, state.seconds / FREEZE_S)))
    drift = _DRIFT[0] + (_DRIFT[1] - _DRIFT[0]) * min(1, baseline.seconds / FREEZE_S)
    if ratio := kind.ratio:
        variance, drift = wander(normal), ratio.sigma(_STEADY, gap)
    else:
        drift += _SPEED_POWER * gap[0] + _unseen_load(baseline, state, gap[1] + doubt[1])
    size = abs(normal.mean)
    # A noisy current's errors come in runs, which must not pass for another load and hide all that is wrong.
    load_gap = max(0.0, gap[1] - doubt[1])
    slope = load_slope(baseline, name, state) if load_gap else None
    stray = size * drift + load_gap * (size if slope is None else min(size, 2 * slope))
    return math.sqrt(_NOISE_SHARE * normal.noise + variance + stray**2) or 1.0


def top_from_past(kind: Traits, normal: Normal, gap: Pair, sigma: float) -> Pair | None:
    """Do as `Leeway.top` does, for a series whose `sigma` is from its past."""
    if (top := top_of(normal)) is None or normal.mean <= _SIGNED_SIGMAS * math.sqrt(normal.variance):
        return None
    share = kind.ratio.sigma(_STEADY, gap) if kind.ratio else _TOP_SHARE + _SPEED_POWER * gap[0] + gap[1]
    return _if_needed((top, share * top), normal, sigma)


def _if_needed(top: Pair, normal: Normal, sigma: float) -> Pair | None:
    """Low levels, as of stops that nothing shows, widen the usual `sigma` until it would hide any rise.

    Where they pass for noise instead, they pull the mean down until the upper level would be a rise.
    """
    (level, over), spread = top, math.sqrt(normal.variance)
    has_two_levels = spread > 2 * over and level - normal.mean < THIRD_SIGMAS * spread
    return top if has_two_levels or level + 2 * over < normal.mean + 2 * sigma else None


def _unseen_load(baseline: Baseline, state: OperatingState, current_doubt: float) -> float:
    """How far, as a share, the load may have moved within what the current leaves open.

    At light load nearly all of the current magnetises, so it hardly follows the load. The duty is taken to
    be the same in the first minutes after learning, and where the user has vouched for the baseline.
    """
    if state.accepted or math.isnan(state.at[1]):
        return 0.0
    share = math.exp(
        state.at[1] - max(other.at[1] for other in baseline.states if other.at[1] >= state.at[1])
    )
    working = max(0.05, 1 - (_MAGNETISING_SHARE / max(share, _MAGNETISING_SHARE)) ** 2)
    return min(1, baseline.seconds / _DUTY_S) ** 2 * (_CURRENT_BLUR + current_doubt) / working
