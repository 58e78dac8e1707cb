from dataclasses import replace

import pytest
from tests import needs
from tests.models.training.plant import TONES_HZ, manifest, table

from motorwatch_models.files import read_file
from motorwatch_models.training.datasets import examples
from motorwatch_models.training.recipe import Recipe

SMALL = Recipe("cnn-lstm", hidden=(8, 8), epochs=2, batch=8, epoch_size=8)


@pytest.fixture
def classifier():
    needs.module("torch", "train")
    from motorwatch_models.training import classifier

    return classifier


@pytest.fixture
def rows(tmp_path):
    return examples([read_file(table(tmp_path / "t.csv"))])


@pytest.mark.parametrize("network", ["iinception", "cnn-lstm"])
@pytest.mark.parametrize("preset", ["spectrum", "filter-bank", "grey-image", "low-pass", "readings"])
def test_either_network_takes_every_preset(classifier, tmp_path, rows, network, preset):
    import torch

    both = ("vibration", "acoustic")
    sources = manifest(tmp_path, [(label, label) for label in TONES_HZ], quantities=both)
    found = rows if preset == "readings" else examples(sources, preset, both)
    built = classifier.build(Recipe(network), found.conditioning, 3)
    assert built(torch.from_numpy(found[:2].inputs()).float()).shape == (2, 3)


def test_a_seed_repeats_a_run(classifier, rows):
    first, again, other = (classifier.train(replace(SMALL, seed=seed), rows).curves for seed in (1, 1, 2))
    assert first == again != other


def test_training_stops_early_and_keeps_the_best_epoch(classifier, rows):
    import torch

    from motorwatch_models.training.splits import split

    parts = split(rows)
    misled = replace(parts.validation, targets=1 - parts.validation.targets)
    recipe = replace(SMALL, epochs=30, patience=3, learning_rate=0.03)
    trained = classifier.fit(recipe, replace(parts, validation=misled))
    assert trained.card.training.best_epoch + 3 <= len(trained.curves) == 16
    inputs = torch.from_numpy(trained.card.conditioning.inputs(misled.windows())).float()
    logits, targets = classifier.predict(trained.network, inputs), torch.from_numpy(misled.targets)
    loss = torch.nn.functional.cross_entropy(logits, targets, weight=1 / targets.bincount())
    assert float(loss) == pytest.approx(trained.loss, abs=1e-3)
    assert trained.loss < trained.curves[-1].validation_loss - 0.1
