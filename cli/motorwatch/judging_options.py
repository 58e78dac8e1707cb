"""The options that `diagnose` and `evaluate` share."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

import click

from motorwatch.reading_options import Command, reading_options

if TYPE_CHECKING:
    from motorwatch_models.networks import Networks

_OPTIONS = (
    click.option(
        "--baseline-rows",
        type=click.IntRange(min=10),
        metavar="N",
        help="In a table of readings, learn from the first N rows and judge the rest.",
    ),
    click.option(
        "--model",
        "models",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="An ONNX file from `motorwatch train` or `tune`.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print JSON."),
)


def judging_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return reading_options(command)


def networks(models: Sequence[Path]) -> "Networks":
    from motorwatch_models.networks import Networks

    return reduce(Networks.using, models, Networks.shipped())
