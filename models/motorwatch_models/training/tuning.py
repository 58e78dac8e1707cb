"""Searches for a recipe's hidden units, dropout, epochs and learning rate."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import optuna
import sqlalchemy as sa
from optuna.distributions import FloatDistribution, IntDistribution

from motorwatch_core.errors import InputError, MotorwatchError
from motorwatch_models.training import classifier
from motorwatch_models.training.examples import Examples
from motorwatch_models.training.info import POPULATION, InfoSampler, Range, finished
from motorwatch_models.training.recipe import Recipe
from motorwatch_models.training.studies import open_storage

# The IInception paper's. Its hidden units start at 0, which makes no network.
SPACE: dict[str, Range] = {
    "hidden_1": IntDistribution(4, 300),
    "hidden_2": IntDistribution(4, 300),
    "dropout": FloatDistribution(0.1, 0.5),
    "epochs": IntDistribution(20, 50),
    "learning_rate": FloatDistribution(5e-4, 5e-3, log=True),
}
_TIE_WEIGHT = 1e-4  # Of the loss. It is worth less than one validation window, so it only breaks ties.
_DIVERGED = 2.0  # A cost above that of any training that ends.


@dataclass(frozen=True)
class Search:
    storage: str  # A file or a URL.
    trials: int  # Of the whole study, whoever runs them.
    population: int = POPULATION
    fixed: Collection[str] = ()  # Fields of the recipe that are not searched.


def tune(
    recipe: Recipe,
    examples: Examples,
    search: Search,
    say: Callable[[str], None],
    fold_count: int = 1,
    healthy: Sequence[str] = (),
) -> Recipe:
    """The best settings, which are `recipe` itself unless a trial beats it."""
    space = {name: span for name, span in SPACE.items() if name.rstrip("_12") not in search.fixed}
    if not space:
        raise InputError("every setting is fixed, which leaves nothing to search; use `motorwatch train`")

    def cost_of(tried: Recipe) -> float:
        try:
            trained = classifier.train(tried, examples, fold_count, healthy)
        except InputError:
            raise
        except MotorwatchError:
            return _DIVERGED
        folds = trained.card.training and trained.card.training.fold_accuracies
        return cost(float(np.mean(folds or trained.accuracy)), trained.loss)

    try:
        study = optuna.create_study(
            storage=open_storage(search.storage),
            sampler=InfoSampler(search.trials, search.population, recipe.seed),
            study_name=_name(examples, recipe, fold_count, search.population, list(space)),
            load_if_exists=True,
        )
        say(f"Study {study.study_name}: {len(finished(study))} of {search.trials} trials are done.")
        if "untuned" not in study.user_attrs:
            study.set_user_attr("untuned", cost_of(recipe))
        say(f"Untuned: {_in_words(untuned := study.user_attrs['untuned'])}")
        while len(finished(study)) < search.trials:  # One that was cut off never finishes, so is not counted.
            trial = study.ask(dict(space))
            tried = recipe_with(recipe, trial.params)
            study.tell(trial, value := cost_of(tried))
            say(f"{len(finished(study))}/{search.trials}: {_in_words(value)} with {as_options(tried)}")
        best = study.best_trial
    except (sa.exc.DBAPIError, optuna.exceptions.StorageInternalError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise MotorwatchError(f"cannot use the study's database: {cause}") from error
    if best.values[0] < untuned:
        recipe = recipe_with(recipe, best.params)
        say(f"Best: {_in_words(best.values[0])} with {as_options(recipe)}")
    else:
        say("No trial beat the untuned settings, so they are kept.")
    return recipe


def as_options(recipe: Recipe) -> str:
    """As `motorwatch train` takes them."""
    hidden = f"--hidden {','.join(map(str, recipe.hidden))} " if recipe.hidden else ""
    return (
        f"{hidden}--dropout {recipe.dropout} --epochs {recipe.epochs} --learning-rate {recipe.learning_rate}"
    )


def recipe_with(recipe: Recipe, params: dict[str, Any]) -> Recipe:
    """Rounded, so that the settings as printed train the same model."""
    fields = {name: type(value)(float(f"{value:.3g}")) for name, value in params.items()}
    if "hidden_1" in fields:
        fields["hidden"] = fields.pop("hidden_1"), fields.pop("hidden_2")
    return replace(recipe, **fields)


def cost(accuracy: float, loss: float) -> float:
    return 1 - accuracy + _TIE_WEIGHT * loss / (1 + loss)


def _in_words(value: float) -> str:
    return "diverged" if value == _DIVERGED else f"validation accuracy {max(0, 1 - value):.1%}"


def _name(examples: Examples, *settings: object) -> str:
    """The same on any machine for the same data and settings, so that trials of others never mix in."""
    units = np.unique([recording.unit for recording in examples.recordings], return_inverse=True)[1]
    digest = hashlib.sha256(msgspec.json.encode([examples.conditioning, examples.labels, *settings]))
    coarse = examples.rows.view(np.uint32) >> 16  # Resampling differs in the last bits between processors.
    for array in (coarse, examples.starts, examples.targets, units[examples.origins]):
        digest.update(array.astype("<u4").tobytes())
    return f"motorwatch-{digest.hexdigest()[:12]}"
