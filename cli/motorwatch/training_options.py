"""What `train`, `tune` and `retrain` share: the options that say what a network learns from, and how."""

from collections.abc import Callable
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from motorwatch.reading_options import Command
from motorwatch_core.data.quantities import WAVEFORM_CHANNELS
from motorwatch_core.errors import MotorwatchError
from motorwatch_models.training.recipe import Recipe

if TYPE_CHECKING:
    from motorwatch_models.files import Source
    from motorwatch_models.training.examples import Examples

_HZ = click.FloatRange(1, 1_000_000)
_OPTIONS = (
    click.argument("files", nargs=-1, type=click.Path()),
    click.option(
        "--manifest",
        "manifests",
        multiple=True,
        type=click.Path(path_type=Path),
        help="Labelled recordings, or a labelled table of readings. May be given several times.",
    ),
    click.option("--network", type=click.Choice(["iinception", "cnn-lstm"]), required=True),
    click.option(
        "--preset",
        type=click.Choice(["spectrum", "filter-bank", "grey-image", "low-pass", "readings", "shipped"]),
        help="The network's input. By default `spectrum` for waveforms, and `readings` for tables.",
    ),
    click.option("--channels", metavar="NAME,...", help="Such as vibration,acoustic, or a table's columns."),
    click.option("--window", type=click.IntRange(1, 65_536), help="Samples or readings in one input."),
    click.option("--model-rate", type=_HZ, metavar="HZ", help="Waveforms are resampled to this."),
    click.option("--rate", type=_HZ, metavar="HZ", help="Sample rate, if the files do not hold it."),
    click.option("--channel", metavar="NAME_OR_INDEX", help="Which of each file's signals."),
    click.option("--unit", help="The samples' unit, if the files do not hold it."),
    click.option("--quantity", type=click.Choice(WAVEFORM_CHANNELS, case_sensitive=False)),
)


def example_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def numbers(
    kind: click.IntRange | click.FloatRange,
) -> Callable[[click.Context, click.Parameter, str | None], tuple[Any, ...]]:
    """A callback that reads two numbers with a comma between them, or one for both."""

    def read(context: click.Context, option: click.Parameter, text: str | None) -> tuple[Any, ...]:
        if not text or text.lower() == "none":
            return ()
        parts = [kind(part, option, context) for part in text.split(",", 1)]
        return parts[0], parts[-1]

    return read


def check_installed(*modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise MotorwatchError("training needs the `train` extra: in the checkout, run pip install '.[train]'")


def recipe_of(options: dict[str, Any]) -> Recipe:
    return Recipe(**{field.name: options[field.name] for field in fields(Recipe)})


def labelled(options: dict[str, Any]) -> "list[Source]":
    from motorwatch_models.files import Hints, is_manifest, read_file, read_manifest

    hints = Hints(options["rate"], None, options["channel"], options["unit"], options["quantity"])
    found = [read_file(Path(file), hints) for file in options["files"]]
    for path in options["manifests"]:
        found += read_manifest(path, hints) if is_manifest(path) else [read_file(path, hints)]
    return found


def examples(found: "list[Source]", options: dict[str, Any]) -> "Examples":
    from motorwatch_models.training import datasets

    channels = (options["channels"] or "").lower().replace(",", " ").split()
    return datasets.examples(found, options["preset"], channels, options["window"], options["model_rate"])
