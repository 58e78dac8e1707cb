"""The seven searches behind one signature. Each spends exactly `budget` calls of `cost` inside -1..1."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import optuna
import pymetaheuristic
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


class _Job(NamedTuple):
    cost: Cost
    size: int
    budget: int
    population: int
    seed: int


class _Box(Problem):
    def __init__(self, cost: Cost, size: int) -> None:
        super().__init__(size, -1, 1)
        self._cost = cost

    def _evaluate(self, x: Array) -> float:
        return self._cost(x)


def _by_optuna(sampler: BaseSampler, job: _Job) -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    optuna.create_study(sampler=sampler).optimize(partial(_suggested, job), job.budget)


def _suggested(job: _Job, trial: optuna.Trial) -> float:
    return job.cost(np.array([trial.suggest_float(f"x{axis}", -1, 1) for axis in range(job.size)]))


def _by_niapy(algorithm: Algorithm, job: _Job) -> None:
    algorithm.run(Task(_Box(job.cost, job.size), max_evals=job.budget))
    if algorithm.bad_run():
        raise algorithm.exception


def _by_pymetaheuristic(algorithm: str, job: _Job, **settings: int) -> None:
    """It seeds NumPy's global generator. A cost that drew from that would not resume as it began."""
    pymetaheuristic.optimize(
        algorithm,
        target_function=lambda x: job.cost(np.array(x)),
        min_values=[-1] * job.size,
        max_values=[1] * job.size,
        max_steps=_generations(job),
        seed=job.seed,
        **settings,
    )


def _generations(job: _Job) -> int:
    """Return how many follow the first. WOA and SO turn from exploring to exploiting over these."""
    if job.budget % job.population:
        raise ValueError(f"{job.budget} calls are not whole generations of {job.population}")
    return job.budget // job.population - 1


METHODS: dict[str, Callable[[_Job], None]] = {
    "INFO": lambda job: _by_optuna(InfoSampler(job.budget, job.population, job.seed), job),
    "random": lambda job: _by_optuna(RandomSampler(job.seed), job),
    "TPE": lambda job: _by_optuna(TPESampler(n_startup_trials=job.population, seed=job.seed), job),
    "PSO": lambda job: _by_niapy(ParticleSwarmAlgorithm(job.population, seed=job.seed, **_SWARM), job),
    "GWO": lambda job: _by_niapy(GreyWolfOptimizer(job.population, seed=job.seed), job),
    "WOA": lambda job: _by_pymetaheuristic("woa", job, hunting_party=job.population),
    "SO": lambda job: _by_pymetaheuristic(
        "so_snake", job, population_size=job.population, max_iterations=_generations(job)
    ),
}


def search(method: str, cost: Cost, size: int, budget: int, population: int, seed: int) -> list[float]:
    """Every cost that the method saw, in order."""
    seen: list[float] = []

    def noted(x: Array) -> float:
        seen.append(float(cost(x)))
        return seen[-1]

    METHODS[method](_Job(noted, size, budget, population, seed))
    assert len(seen) == budget, f"{method} made {len(seen)} of {budget} calls"
    return seen
