"""Makes either shipped network again."""

from pathlib import Path

from motorwatch_core.errors import InputError
from motorwatch_models.files import Source
from motorwatch_models.training.bearings import train_bearings
from motorwatch_models.training.readings import train_readings
from motorwatch_models.training.recipe import Architecture


def train(
    network: Architecture, sources: list[Source], out: Path, work: Path, seed: int, simulated: int | None
) -> None:
    if network == "iinception":
        train_bearings(sources, out, work, seed, simulated)
    elif sources:
        raise InputError("the shipped `cnn-lstm` learns from simulation alone, so it takes no files")
    else:
        train_readings(out, work, seed, simulated)
