"""INFO, the weighted mean of vectors, as an Optuna sampler.

Ahmadianfar et al., Expert Systems with Applications 195, 116516 (2022); equation numbers are theirs.
docs/tuning.md lists where the printed versions of the algorithm differ.
"""

import math
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.search_space import intersection_search_space
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from motorwatch_models.signal import Array

POPULATION = 10  # As in the IInception paper.
_FEWEST = 4  # A step takes the member that moves and three others.
_LEADERS = 5  # The "better" vector is one of these, the best aside.
_DRAWS = 10  # A step can land where a trial has been, which would waste a training; it is then drawn again.

Range = FloatDistribution | IntDistribution


class Vector(NamedTuple):
    x: Array  # Each setting's range is mapped to -1..1.
    cost: float


class InfoSampler(BaseSampler):
    """Holds no state, so any number of processes may work on a study, and stop at any moment.

    Trial n moves member n % population, and a member stands where its best finished trial was: that is the
    algorithm's greedy selection. Categorical settings have no mean, and are drawn at random.
    """

    def __init__(self, trials: int, population: int = POPULATION, seed: int = 0) -> None:
        """`trials` is the whole study's budget, over which the steps shrink."""
        if population < _FEWEST:
            raise ValueError(f"INFO needs a population of at least {_FEWEST}")
        self._trials, self._population, self._seed = trials, population, seed

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        shared = intersection_search_space(finished(study))
        return {name: span for name, span in shared.items() if not span.single()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        ranges = {name: span for name, span in search_space.items() if isinstance(span, Range)}
        # One that finished since the space was inferred may lack a setting.
        past = [other for other in finished(study) if ranges.keys() <= other.params.keys()]
        sign = -1 if study.direction == StudyDirection.MAXIMIZE else 1
        worst_first = sorted(past, key=lambda other: (sign * other.values[0], other.number), reverse=True)
        members = {other.number % self._population: other for other in worst_first}
        if not ranges or trial.number % self._population not in members or len(members) < _FEWEST:
            return {}

        def vector(member: FrozenTrial) -> Vector:
            x = [_position(span, member.params[name]) for name, span in ranges.items()]
            return Vector(np.array(x), sign * member.values[0])

        own = vector(members.pop(trial.number % self._population))
        others = [vector(members[place]) for place in sorted(members)]
        rng = np.random.default_rng([self._seed, trial.number])
        tried = [other.params for other in study.get_trials(deepcopy=False)]  # Running ones too.
        for _ in range(_DRAWS):
            x = step(rng, own, others, min(1, len(past) / self._trials))
            params = {name: value_at(span, at) for (name, span), at in zip(ranges.items(), x, strict=True)}
            if not np.array_equal(x, own.x) and params not in tried:
                break
        return params

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        seed = zlib.crc32(f"{self._seed} {trial.number} {param_name}".encode())
        return RandomSampler(seed).sample_independent(study, trial, param_name, param_distribution)


def finished(study: Study) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])


def step(rng: Generator, own: Vector, others: list[Vector], progress: float) -> Array:
    """The place that `own` tries next. `progress` runs from 0 to 1."""
    ranked = sorted([own, *others], key=lambda vector: vector.cost)
    best, better, worst = ranked[0], ranked[rng.integers(1, min(_LEADERS, len(ranked)))], ranked[-1]
    a, b, c = (others[index] for index in rng.choice(len(others), 3, replace=False))
    delta, sigma = 2 * math.exp(-4 * progress) * rng.uniform(-1, 1, 2)  # Eqs. 5 and 9.
    size = len(own.x)

    def updated(start: Vector, towards: Vector, away: Vector) -> Array:
        acceleration = (towards.x - away.x) / (towards.cost - away.cost + 1)
        return np.asarray(start.x + sigma * rng.random() * mean_rule + rng.normal() * acceleration)

    with np.errstate(all="ignore"):  # A divisor can be 0 and a cost infinite: see the last line.
        r = rng.uniform(0.1, 0.5)
        mean_rule = delta * (r * weighted_mean(a, b, c) + (1 - r) * weighted_mean(best, better, worst))
        if rng.random() < 0.5:  # Local search, eq. 11. It would overwrite the other two stages.
            each_alone = rng.random() < 0.5
            spread = rng.normal(size=size if each_alone else 1)
            if rng.random() < 0.5:
                centre, away = best.x, best.x - a.x
            else:
                phi = rng.random()
                centre = phi * (a.x + b.x + c.x) / 3 + (1 - phi) * (phi * better.x + (1 - phi) * best.x)
                v1, v2 = (1, rng.random()) if each_alone else (2 * rng.random(), 1)
                away = v1 * best.x - v2 * centre
            x = centre + spread * (mean_rule + rng.normal() * away)
        else:
            if rng.random() < 0.5:  # The updating rule, eq. 8.
                z1, z2 = updated(own, best, a), updated(best, a, b)
            else:
                z1, z2 = updated(a, b, c), updated(better, a, b)
            combined = np.where(rng.random(size) < 0.5, z1, z2) + rng.normal(0, 0.05, size) * abs(z1 - z2)
            x = np.where(rng.random(size) < 0.5, combined, own.x)  # Vector combining, eq. 10.
    return np.clip(np.where(np.isnan(x), rng.uniform(-1, 1, size), x), -1, 1)


def weighted_mean(*three: Vector) -> Array:
    """Of their differences, each weighted by a wavelet of the difference in cost. Eq. 4."""
    x, costs = np.array([vector.x for vector in three]), np.array([vector.cost for vector in three])
    first, second = [0, 0, 1], [1, 2, 2]
    gaps = costs[first] - costs[second]
    weights = np.cos(gaps + np.pi) * np.exp(-np.abs(gaps / (costs.max() or 1)))
    return np.asarray(weights @ (x[first] - x[second]) / (weights.sum() + 1))


def _position(span: Range, value: float) -> float:
    low, at, high = (math.log(v) if span.log else v for v in (span.low, value, span.high))
    return 2 * (at - low) / (high - low) - 1


def value_at(span: Range, position: float) -> float:
    share = (float(position) + 1) / 2
    low, high = span.low, span.high
    value = low * (high / low) ** share if span.log else low + share * (high - low)
    if span.step:
        value = low + round((value - low) / span.step) * span.step
    return float(min(value, high)) if isinstance(span, FloatDistribution) else int(value)
