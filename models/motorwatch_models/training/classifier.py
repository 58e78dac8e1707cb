"""Trains either network on the user's own classes.

    found = datasets.examples(sources, preset="grey-image")   # `sources` from `motorwatch_models.files`
    parts = splits.split(found, seed=0)                       # or `splits.folds(found, 5)`
    trained = fit(Recipe("iinception", epochs=30), parts)     # .accuracy, .loss, .curves, .card
    export(trained, Path("model.onnx"))

`train` is the second and third step in one, with k-fold validation. `datasets`, `examples`, `splits` and
`recipe` need no torch, and nor does scoring a finished model:

    network = Network(Path("model.onnx"))
    held = datasets.examples_for(network.card, sources)       # .labels, .targets, .origins, .recordings
    network.chances(held.inputs()), network.features(held.noisy(snr_db=0).inputs())

`Examples` are indexed like an array, and thinned with `at_most`. The card's `healthy` lists the classes
that raise nothing, and its `training` holds the recipe, the split's method and the curves.
"""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from tqdm import tqdm

from motorwatch_core.errors import InputError, MotorwatchError
from motorwatch_models.detectors.classes import means_healthy
from motorwatch_models.files.readings import label_of
from motorwatch_models.networks import Epoch, ModelCard, Training
from motorwatch_models.signal import Array
from motorwatch_models.signal.presets import Preset, SignalWindows
from motorwatch_models.training import fitting
from motorwatch_models.training.architectures import Classifier
from motorwatch_models.training.datasets import standardised
from motorwatch_models.training.examples import Examples, Indices, with_noise
from motorwatch_models.training.fronts import build
from motorwatch_models.training.recipe import Recipe
from motorwatch_models.training.splits import Split, folds, split

_NAMES = {"iinception": "IInception-CBAM-IBiGRU", "cnn-lstm": "CNN-LSTM"}
_LEAST_BATCHES = 16  # In an epoch, so that a small table gets enough steps.
_VALIDATED = 2048  # Windows that are scored after each epoch.
_SCORED_AT_ONCE = 256
_LOSS_DIGITS = 2  # A smaller gain does not keep training going.
_NEARBY = 16  # Windows.


@dataclass(frozen=True)
class Trained:
    network: Classifier
    card: ModelCard
    curves: list[Epoch]
    accuracy: float  # On the validation examples at the best epoch, as the mean over the classes.
    loss: float


def train(recipe: Recipe, examples: Examples, fold_count: int = 1, healthy: Sequence[str] = ()) -> Trained:
    """With several folds, the model is the first fold's, and its card holds the score of each."""
    splits = folds(examples, fold_count, recipe.seed) if fold_count > 1 else [split(examples, recipe.seed)]
    first = fit(recipe, splits[0], healthy)
    if len(splits) == 1:
        return first
    scores = [first.accuracy, *(fit(recipe, part, healthy).accuracy for part in splits[1:])]
    assert first.card.training
    training = msgspec.structs.replace(first.card.training, fold_accuracies=scores)
    return replace(first, card=msgspec.structs.replace(first.card, training=training))


def fit(
    recipe: Recipe,
    parts: Split,
    healthy: Sequence[str] = (),
    builder: Callable[[Recipe, Preset, int], Classifier] = build,
) -> Trained:
    """On a GPU if there is one. `healthy` names classes that raise nothing, beside the usual words."""
    labels, conditioning = parts.training.labels, standardised(parts.training)
    healthy = list(map(label_of, healthy))
    for label in set(healthy) - set(labels):
        raise InputError(f"{label!r} is not among the classes: {', '.join(labels)}")
    training = replace(parts.training, conditioning=conditioning)
    validation = replace(parts.validation, conditioning=conditioning).at_most(_VALIDATED)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    fitting.seed_torch(recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    network = builder(recipe, conditioning, len(labels)).to(device)
    batches = max(_LEAST_BATCHES, math.ceil(min(len(training), recipe.epoch_size) / recipe.batch))
    descent = fitting.Descent(network, recipe.learning_rate, recipe.epochs * batches)
    held = _tensor(validation.inputs(), device), torch.from_numpy(validation.targets)
    rarity = 1 / np.bincount(training.targets)[training.targets]

    curves: list[Epoch] = []
    best, weights = 0, network.state_dict()
    with tqdm(range(recipe.epochs), "training", disable=None, leave=False, unit="epoch") as epochs:
        for epoch in epochs:
            drawn = rng.choice(len(training), (batches, recipe.batch), p=rarity / rarity.sum())
            network.train()
            rate, seen = descent.rate, []
            for chosen in drawn:
                logits = network(_tensor(_augmented(training, chosen, recipe, rng), device))
                targets = torch.from_numpy(training.targets[chosen]).to(device)
                descent.step(nn.functional.cross_entropy(logits, targets))
                seen.append(logits.detach())
            learned = _scores(torch.cat(seen).cpu(), torch.from_numpy(training.targets[drawn.ravel()]))
            curves.append(Epoch(*learned, *_scores(predict(network, held[0]), held[1]), rate))
            if not math.isfinite(curves[-1].loss + curves[-1].validation_loss):
                raise MotorwatchError("training diverged; try a lower learning rate")
            epochs.set_postfix_str(f"validation {curves[-1].validation_accuracy:.1%}")
            if not (epoch and recipe.patience) or _merit(curves[-1]) > _merit(curves[best]):
                best, weights = epoch, copy.deepcopy(network.state_dict())
            elif epoch - best >= recipe.patience and epoch >= recipe.epochs // 2:  # Some are slow to start.
                break
    network.load_state_dict(weights)
    card = ModelCard(
        _NAMES[recipe.network],
        labels,
        conditioning,
        training.units,
        healthy=[label for label in labels if label in healthy or means_healthy(label)],
        training=Training(asdict(recipe), parts.method, curves, best + 1),
    )
    return Trained(
        network.eval(), card, curves, curves[best].validation_accuracy, curves[best].validation_loss
    )


def export(trained: Trained, path: Path) -> None:
    settings = trained.card.conditioning
    assert isinstance(settings, Preset)
    fitting.export(trained.network.cpu(), settings.shape, trained.card, path)


def predict(network: Classifier, inputs: Tensor) -> Tensor:
    """Logits, on the CPU."""
    device = next(network.eval().parameters()).device
    with torch.no_grad():
        return torch.cat([network(part.to(device)) for part in torch.split(inputs, _SCORED_AT_ONCE)]).cpu()


def _augmented(training: Examples, chosen: Indices, recipe: Recipe, rng: Generator) -> Array:
    settings, windows = training.conditioning, training[chosen].windows()
    if isinstance(settings, SignalWindows) and len(settings.sensors) > 1:
        # A node captures its channels one after another, so their phase to each other must not count.
        near = np.clip(chosen + rng.integers(-_NEARBY, _NEARBY + 1, len(chosen)), 0, len(training) - 1)
        near = np.where(training.origins[near] == training.origins[chosen], near, chosen)
        first = settings.sensors[0].phases
        windows[:, first:] = training[near].windows()[:, first:]
    if recipe.noise_db:
        windows = with_noise(
            settings,
            windows,
            rng.uniform(min(recipe.noise_db), max(recipe.noise_db), (len(chosen), 1, 1)),
            rng,
        )
    return settings.inputs(windows)


def _tensor(inputs: Array, device: torch.device) -> Tensor:
    return torch.from_numpy(inputs.astype(np.float32)).to(device)


def _scores(logits: Tensor, targets: Tensor) -> tuple[float, float]:
    """Loss and accuracy, each as the mean over the classes."""
    losses = nn.functional.cross_entropy(logits, targets, reduction="none")
    each = torch.stack([losses, (logits.argmax(1) == targets).float()], dim=1)
    by_class = [each[targets == target].mean(0) for target in torch.unique(targets)]
    loss, accuracy = torch.stack(by_class).mean(0)
    return round(float(loss), 5), round(float(accuracy), 5)


def _merit(epoch: Epoch) -> tuple[float, float]:
    return epoch.validation_accuracy, -round(epoch.validation_loss, _LOSS_DIGITS)
