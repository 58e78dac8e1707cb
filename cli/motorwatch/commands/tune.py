import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from motorwatch.commands import train
from motorwatch.training_options import check_installed, examples, labelled, recipe_of

_OF_TRAIN = [option for option in train.command.params if option.name not in ("simulated", "work")]


@click.command("tune", params=_OF_TRAIN)
@click.option("--trials", type=click.IntRange(1, 10_000), default=60, help="In all, whoever runs them.")
@click.option("--population", type=click.IntRange(4, 1000), default=10, help="The first trials are random.")
@click.option(
    "--storage",
    default="runs/studies.db",
    metavar="FILE_OR_URL",
    help="Keeps the trials: an SQLite file, or postgresql://user:password@host/name for several machines.",
)
def command(
    out: Path,
    healthy: tuple[str, ...],
    folds: int,
    as_json: bool,
    trials: int,
    population: int,
    storage: str,
    **options: Any,
) -> None:
    """Search with INFO for the best hidden units, dropout, epochs and learning rate, and train by them.

    Any of the four that you give is held fixed. The same command goes on where a stopped one was, or joins
    one that is running.
    """
    check_installed("torch", "optuna")
    if options["preset"] == "shipped":
        raise click.UsageError("The preset `shipped` has fixed settings; tune a model with your own classes.")
    from motorwatch_models.training import classifier, fitting, summary, tuning

    source_of = click.get_current_context().get_parameter_source
    search = tuning.Search(
        storage, trials, population, [name for name in options if source_of(name) != ParameterSource.DEFAULT]
    )
    recipe = recipe_of(options)
    fitting.check_writable(out)
    found = examples(labelled(options), options)
    best = tuning.tune(recipe, found, search, partial(click.echo, err=as_json), folds, healthy)
    trained = classifier.train(best, found, folds, healthy)
    classifier.export(trained, out)
    facts = summary.facts(trained.card, found, out)
    facts["settings"] = asdict(best)
    facts["notes"].append("the validation examples chose the settings too, so `evaluate` it on other data")
    click.echo(json.dumps(facts) if as_json else summary.as_text(facts))
