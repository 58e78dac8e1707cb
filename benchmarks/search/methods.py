"""The five searches behind one signature. Each spends exactly `budget` calls of `cost` inside -1..1."""

from collections.abc import Callable
from functools import partial

import numpy as np
import optuna
from niapy.algorithms.algorithm import Algorithm
from niapy.algorithms.basic import GreyWolfOptimizer, ParticleSwarmAlgorithm
from niapy.problems import Problem
from niapy.task import Task
from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from motorwatch_models.signal import Array
from motorwatch_models.training.info import InfoSampler

Cost = Callable[[Array], float]

# Clerc and Kennedy's constriction. NiaPy's own defaults (pulls of 2 at inertia 0.7) hardly settle.
_SWARM = {"w": 0.7298, "c1": 1.49618, "c2": 1.49618, "min_velocity": -1, "max_velocity": 1}

METHODS: dict[str, Callable[[int, int, int], BaseSampler | Algorithm]] = {
    "INFO": InfoSampler,
    "random": lambda budget, population, seed: RandomSampler(seed),
    "TPE": lambda budget, population, seed: TPESampler(n_startup_trials=population, seed=seed),
    "PSO": lambda budget, population, seed: ParticleSwarmAlgorithm(population, seed=seed, **_SWARM),
    "GWO": lambda budget, population, seed: GreyWolfOptimizer(population, seed=seed),
}


class _Box(Problem):
    def __init__(self, cost: Cost, size: int) -> None:
        super().__init__(size, -1, 1)
        self._cost = cost

    def _evaluate(self, x: Array) -> float:
        return self._cost(x)


def search(method: str, cost: Cost, size: int, budget: int, population: int, seed: int) -> list[float]:
    """Every cost that the method saw, in order."""
    seen: list[float] = []

    def noted(x: Array) -> float:
        seen.append(float(cost(x)))
        return seen[-1]

    searcher = METHODS[method](budget, population, seed)
    if isinstance(searcher, BaseSampler):
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        optuna.create_study(sampler=searcher).optimize(partial(_suggested, noted, size), budget)
    else:
        searcher.run(Task(_Box(noted, size), max_evals=budget))
        if searcher.bad_run():
            raise searcher.exception
    assert len(seen) == budget, f"{method} made {len(seen)} of {budget} calls"
    return seen


def _suggested(cost: Cost, size: int, trial: optuna.Trial) -> float:
    return cost(np.array([trial.suggest_float(f"x{axis}", -1, 1) for axis in range(size)]))
