"""The CNN-LSTM paper's check, on Ottawa's eight motors at 15 Hz: learn at one load, test at the other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from benchmarks.papers.scoring import accuracy, balanced
from sklearn.svm import SVC

from motorwatch_models.files import Source, read_manifest
from motorwatch_models.training import classifier, datasets
from motorwatch_models.training.architectures import Classifier
from motorwatch_models.training.examples import Examples
from motorwatch_models.training.fronts import build
from motorwatch_models.training.recipe import Recipe
from motorwatch_models.training.splits import Split, split

LOADS = ("unloaded", "loaded")
_RPM = 900  # The one speed at which the faulty motors were recorded.
_VARIANTS = 9


@dataclass(frozen=True)
class Task:
    two_way: bool = False  # Normal or fault, as in the paper; otherwise each motor's own condition.
    preset: str = "low-pass"
    sensor: str = "motor"
    length: int | None = None
    varied: bool = False  # Learn from copies at speeds up to 5% off and levels up to 3 dB off.

    def across(self, data: Path, load: str) -> tuple[Split, Examples]:
        """The last fifth of each training recording chooses the epoch."""
        sources = [
            replace(source, label="fault") if self.two_way and source.label != "healthy" else source
            for source in read_manifest(data / "ottawa" / "manifest.csv")
            if source.hints.rpm == _RPM and source.path.stem.endswith((self.sensor, "mic"))
        ]
        learned = [source for source in sources if source.columns["load"] == load]
        if self.varied:
            rng = np.random.default_rng(0)
            speeds = np.linspace(0.95, 1.05, _VARIANTS)
            learned = [_varied(one, speed, rng.uniform(-3, 3)) for speed in speeds for one in learned]
        tested = [source for source in sources if source.columns["load"] != load]
        found = datasets.examples(learned + tested, self.preset, ("vibration", "acoustic"), self.length)
        files = {source.file for source in learned}
        own = np.array([recording.file in files for recording in found.recordings])[found.origins]

        return _last_fifths(found[own]), found[~own]


def _last_fifths(examples: Examples) -> Split:
    """Each recording counts as a class here, so that no motor is held out whole."""
    parts = split(replace(examples, targets=examples.origins))
    training, validation = (
        np.isin(examples.starts, one.starts) for one in (parts.training, parts.validation)
    )
    return Split(examples[training], examples[validation], parts.method)


def _varied(source: Source, speed: float, gain_db: float) -> Source:
    hints = replace(source.hints, rate_hz=source.hints.rate_hz * speed)
    return replace(source, hints=hints, scale=source.scale * 10 ** (gain_db / 20))


def network(
    data: Path, load: str, task: Task, builder: Callable[..., Classifier] = build, *, seed: int
) -> dict[str, float]:
    parts, test = task.across(data, load)
    epochs = 5 if task.two_way else 20
    recipe = Recipe("cnn-lstm", epochs=epochs, patience=epochs, seed=seed)
    return accuracy(classifier.fit(recipe, parts, builder=builder), test)


def svm(data: Path, load: str, task: Task, levels: bool, *, seed: int) -> dict[str, float]:
    """On the same windows; with `levels`, on nothing but each channel's RMS. It has no use for a seed."""
    parts, test = task.across(data, load)
    conditioning = datasets.standardised(parts.training)

    def features(examples: Examples) -> np.ndarray:
        inputs = replace(examples, conditioning=conditioning).inputs()
        return np.log(inputs.std(axis=2)) if levels else inputs.reshape(len(inputs), -1)

    def score(machine: SVC, examples: Examples) -> float:
        return balanced(machine.predict(features(examples)), examples)

    learned = features(parts.training), parts.training.targets
    machines = [SVC(C=cost, class_weight="balanced").fit(*learned) for cost in (1, 10, 100)]
    best = max(machines, key=lambda machine: score(machine, parts.validation))
    return {"accuracy": score(best, test), "validation": score(best, parts.validation)}
