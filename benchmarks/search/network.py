"""A short real search: the IInception network on the paper's six CWRU classes, in noise."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmarks.papers import cwru
from benchmarks.papers.scoring import accuracy
from benchmarks.search.methods import search
from optuna.distributions import IntDistribution

from motorwatch_models.signal import Array
from motorwatch_models.training import classifier, tuning
from motorwatch_models.training.info import value_at
from motorwatch_models.training.recipe import Recipe

TRIALS, POPULATION = 25, 5
_SNR_DB = -10  # Without noise, every setting scores 100%.
_SPACE = tuning.SPACE | {"epochs": IntDistribution(4, 10)}  # A fifth of the paper's, to keep it short.
_RECIPE = Recipe("iinception", noise_db=(_SNR_DB, _SNR_DB), batch=64, epoch_size=1024)
_split = cache(cwru.time_split)


def trials(data: Path, work: Path, method: str, seed: int) -> list[dict[str, float]]:
    """Each training is noted as it ends. A seeded search asks for the same again, and so catches up."""
    path = work / "search" / "network" / f"{method} {seed}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    noted, done = map(json.loads, path.read_text().splitlines()), []

    def cost(x: Array) -> float:
        params = {name: value_at(span, at) for (name, span), at in zip(_SPACE.items(), x, strict=True)}
        if not (trial := next(noted, None)):
            parts, test = _split(data, "spectrum", _SNR_DB, True)
            trained = classifier.fit(tuning.recipe_with(replace(_RECIPE, seed=seed), params), parts)
            trial = params | {
                "cost": tuning.cost(trained.accuracy, trained.loss),
                "validation": trained.accuracy,
                "test": accuracy(trained, test)["accuracy"],
            }
            with path.open("a") as file:
                print(json.dumps(trial), file=file)
        done.append(trial)
        return trial["cost"]

    search(method, cost, len(_SPACE), TRIALS, POPULATION, seed)
    return done
