"""Nameplates as the store holds them."""

from functools import lru_cache
from zlib import crc32

import msgspec

from motorwatch_core.errors import InputError
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.train import check_shafts

MOST_REMEMBERED = 20_000  # Each list of a plant asks for all of its nameplates, so all should fit.


@lru_cache(maxsize=MOST_REMEMBERED)  # Validating takes longer than all else in a motor's row of a list.
def parse(stored: str) -> Nameplate:
    return Nameplate.model_validate_json(stored)


def train_version(motor: Nameplate) -> str:
    """Return a text that changes with the train and the points, and with nothing else."""
    described = msgspec.json.encode(motor.model_dump(include={"train", "points"}), order="sorted")
    return f"{crc32(described):08x}"


def check_train(had: Nameplate, changes: Nameplate) -> None:
    """Raise InputError unless the train and the points fit each other once the changes are made."""
    given = changes.model_fields_set
    train, points = (
        (changes if "train" in given else had).train,
        (changes if "points" in given else had).points,
    )
    try:
        check_shafts(train, [])
    except InputError as error:
        raise InputError(
            f"train: {error}", field=error.field, sentence=f"{str(error).capitalize()}."
        ) from None
    for name, point in points.items():
        try:
            check_shafts(train, [point])
        except ValueError as error:
            raise InputError(f"points.{name}: {error}") from None
