"""Examines a model with the user's own classes, by the class that it names."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from motorwatch_core.errors import InputError
from motorwatch_models.detectors.classes import means_healthy
from motorwatch_models.evaluation.answers import Answer
from motorwatch_models.evaluation.curves import Curve
from motorwatch_models.evaluation.exam import AbsentError, Exam
from motorwatch_models.evaluation.trials import Protocol
from motorwatch_models.files import Source
from motorwatch_models.networks import Network
from motorwatch_models.signal import Array
from motorwatch_models.signal.presets import ReadingRows
from motorwatch_models.training.datasets import examples_for
from motorwatch_models.training.examples import Examples, Indices, with_noise

_AT_ONCE = 256  # Windows. Bounds the memory.
_NOISY_WINDOWS = 1000  # They put an accuracy within about three points.


class ClassExam(Exam):
    def __init__(self, sources: Sequence[Source], network: Network, protocol: Protocol) -> None:
        if protocol.node or protocol.baseline_rows:
            raise InputError("--as-node and --baseline-rows do not apply to a model with its own classes")
        card, self._network = network.card, network
        self._held = held = _in_own_words(examples_for(card, sources), network)
        self._chances = _through(network.chances, held)
        self._noun = "rows" if isinstance(held.conditioning, ReadingRows) else "windows"
        firsts = _first_windows(held, protocol.burst_s)
        said = np.add.reduceat(self._chances, firsts).argmax(axis=1)
        by_name = {(source.file, source.unit): source for source in sources}
        origins = [by_name[recording.file, recording.unit] for recording in held.recordings]
        healthy = [name in card.healthy or means_healthy(name) for name in held.labels]
        verdicts = ["healthy" if name in card.healthy else "fault" for name in card.labels]
        given = [
            Answer(origins[origin], held.labels[target], card.labels[best], healthy[target], verdicts[best])
            for origin, target, best in zip(held.origins[firsts], held.targets[firsts], said, strict=True)
        ]
        each = f"{'burst' if protocol.burst_s else 'recording'}, by the mean chances of its windows"
        scope = (
            f"The model names one of its classes for each {'row' if self._noun == 'rows' else each}. In "
            "service the shipped networks and the rules judge beside it, and may raise alerts of their own."
        )
        notes = list(held.notes)
        if unknown := [held.labels[at] for at in np.unique(held.targets) if at >= len(card.labels)]:
            notes.append(
                f"the model has no class for these labels, so it gets them wrong: {', '.join(unknown)}"
            )
        super().__init__([network], given, scope, notes)
        if self._noun == "windows":
            self.scores["window_accuracy"] = _accuracy(self._chances, held)

    def curves(self) -> tuple[dict[str, Curve], str]:
        curves = {
            label: curve
            for target, label in enumerate(self._network.card.labels)
            if (curve := Curve.of(self._held.targets == target, self._chances[:, target]))
        }
        if not curves:
            raise AbsentError("It takes examples of one of the model's classes and of some other class.")
        return curves, f"Each class against all the others, over {len(self._held):,} {self._noun}."

    def features(self, limit: int) -> tuple[list[str], Array, str]:
        chosen = self._held.at_most(limit)
        told = f"What the model's last layer sees in {len(chosen):,} {self._noun}."
        return [chosen.labels[at] for at in chosen.targets], _through(self._network.features, chosen), told

    def accuracies(self, levels_db: list[float | None]) -> tuple[list[float], str]:
        chosen = self._held.at_most(_NOISY_WINDOWS)
        found = [_accuracy(_through(self._network.chances, chosen, level), chosen) for level in levels_db]
        return found, f"{len(chosen):,} {self._noun}, spread over the classes, are each judged alone."


def _in_own_words(held: Examples, network: Network) -> Examples:
    """A file's `normal` is the model's `healthy`, where the model has one such class."""
    card, targets = network.card, np.arange(len(held.labels))
    if len(card.healthy) == 1:
        synonyms = [label not in card.labels and means_healthy(label) for label in held.labels]
        targets[synonyms] = card.labels.index(card.healthy[0])
    return replace(held, targets=targets[held.targets])


def _first_windows(held: Examples, burst_s: float | None) -> Indices:
    """Return where each answer's windows begin. All axes of a whole recording give one answer."""
    settings, every = held.conditioning, np.arange(len(held))
    if isinstance(settings, ReadingRows):
        return every
    place = every - np.searchsorted(held.origins, held.origins)
    if burst_s:
        return np.flatnonzero(place % max(1, int(burst_s * settings.rate_hz / settings.length)) == 0)
    further_axis = np.array([recording.track > 0 for recording in held.recordings])
    return np.flatnonzero((place == 0) & ~further_axis[held.origins])


def _through(output: Callable[[Array], Array], examples: Examples, snr_db: float | None = None) -> Array:
    settings, rng, parts = examples.conditioning, np.random.default_rng(0), []
    for at in range(0, len(examples), _AT_ONCE):
        windows = examples[at : at + _AT_ONCE].windows()
        parts.append(
            output(settings.inputs(windows if snr_db is None else with_noise(settings, windows, snr_db, rng)))
        )
    return np.concatenate(parts)


def _accuracy(chances: Array, examples: Examples) -> float:
    return round(float(np.mean(chances.argmax(axis=1) == examples.targets)), 4)
