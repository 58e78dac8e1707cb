"""The kernel extreme learning machine: ridge regression from an RBF kernel to the classes, in closed form."""

from itertools import product
from pathlib import Path

import numpy as np
from benchmarks.papers import cwru
from benchmarks.papers.scoring import balanced
from sklearn.kernel_ridge import KernelRidge

from motorwatch_models.training.examples import Examples

WINDOWS = cwru.PAPER.epoch_size  # The kernel of all that a network sees in 30 epochs would fill 64 GB.
_GAMMAS = (0.3, 1, 3, 10, 30)  # Each is divided by the mean squared distance between two windows.
_RIDGES = (0.01, 1)


def greys(examples: Examples) -> np.ndarray:
    return examples.inputs().reshape(len(examples), -1).astype(np.float32)


def fitted(inputs: np.ndarray, targets: np.ndarray, gamma: float, ridge: float) -> KernelRidge:
    machine = KernelRidge(ridge, kernel="rbf", gamma=gamma / (2 * inputs.var(0).sum()))
    return machine.fit(inputs, 2 * np.eye(targets.max() + 1, dtype=np.float32)[targets] - 1)


def in_time(data: Path, snr_db: float, *, seed: int) -> dict[str, float]:
    """The validation part chooses the kernel's width and the ridge, as it chooses a network's epoch."""
    parts, test = cwru.time_split(data, "grey-image", snr_db, fresh=True)
    chosen = np.random.default_rng(seed).choice(len(parts.training), WINDOWS, replace=False)
    training = parts.training[chosen].noisy(snr_db)
    inputs = greys(training)

    def accuracy(machine: KernelRidge, examples: Examples) -> float:
        return balanced(machine.predict(greys(examples)).argmax(1), examples)

    machines = (fitted(inputs, training.targets, *settings) for settings in product(_GAMMAS, _RIDGES))
    best = max(machines, key=lambda machine: accuracy(machine, parts.validation))
    return {"accuracy": accuracy(best, test), "validation": accuracy(best, parts.validation)}
