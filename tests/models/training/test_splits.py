from itertools import product

import numpy as np
import pytest
from tests.models.training.plant import TONES_HZ, manifest, table

from motorwatch_core.errors import InputError
from motorwatch_models.files import read_file
from motorwatch_models.training.datasets import examples, standardised
from motorwatch_models.training.splits import folds, split


def samples(part):
    return set(np.add.outer(part.starts, np.arange(part.conditioning.length)).ravel())


@pytest.mark.parametrize("shared", [False, True])
def test_a_unit_stays_on_one_side_and_is_held_out_once(tmp_path, shared):
    units = [(label, f"{'motor' if shared else label}{unit}") for label, unit in product(TONES_HZ, range(4))]
    found = examples(manifest(tmp_path, units * 2))
    parts = folds(found, 4, seed=1)
    for part in parts:
        assert part.method == "by unit_id"
        assert not set(part.training.units) & set(part.validation.units)
        assert set(part.training.targets) == set(part.validation.targets) == {0, 1, 2}
    assert sorted(unit for part in parts for unit in part.validation.units) == sorted(found.units)


def test_with_one_unit_to_a_class_the_split_is_in_time_and_says_so(tmp_path):
    found = examples(manifest(tmp_path, [(label, label) for label in TONES_HZ], seconds=5))
    for part in folds(found, 5):
        assert part.method.startswith("in time")
        assert not samples(part.training) & samples(part.validation)
    part = split(found)
    for target in range(3):
        early, late = (side.starts[side.targets == target] for side in (part.training, part.validation))
        assert early.max() < late.min()


def test_only_the_unit_that_alone_shows_a_class_is_split_in_time(tmp_path):
    part = split(examples(manifest(tmp_path, [("healthy", "a"), ("healthy", "b"), ("unbalance", "c")])))
    assert set(part.training.units) & set(part.validation.units) == {"c"}
    assert "in time for c" in part.method


def test_recordings_of_a_single_window_can_be_split(tmp_path):
    part = split(examples(manifest(tmp_path, [(label, "m") for label in TONES_HZ] * 5, seconds=0.128)))
    assert (len(part.training), len(part.validation)) == (12, 3)


def test_a_class_too_small_to_split_is_named(tmp_path):
    sources = manifest(tmp_path, [("healthy", "a"), ("healthy", "b"), ("unbalance", "c")], seconds=0.128)
    with pytest.raises(InputError, match="too little of the class 'unbalance'"):
        split(examples(sources))


def test_z_scores_come_from_the_training_rows_alone(tmp_path):
    training = split(examples([read_file(table(tmp_path / "t.csv"))])).training
    inputs = standardised(training).inputs(training.windows())
    assert np.allclose(inputs.mean(axis=0), 0)
    assert np.allclose(inputs.std(axis=0), 1)
