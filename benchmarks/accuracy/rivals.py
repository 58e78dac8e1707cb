"""What the shipped networks are compared with. The two rules take a network's place inside the monitor."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from motorwatch_core.data.measurement import Waveform
from motorwatch_models.detectors.bearings import BEARING_FAULTS, PLAIN_LOG_ODDS
from motorwatch_models.files import Source
from motorwatch_models.networks import ModelCard, OrderImages, ReadingWindows
from motorwatch_models.signal import Array
from motorwatch_models.simulation.node import resample
from motorwatch_models.training.architectures import IInceptionCbamIBiGru
from motorwatch_models.training.bearings import unit_examples
from motorwatch_models.training.cache import Arrays, cached, joined
from motorwatch_models.training.fitting import cross_entropy, fit, load

_RAW_RATE_HZ, _RAW_SIZE = 12_000, 1024
_RAW_CLASSES = ("healthy", *BEARING_FAULTS[:3])
_RAW_WINDOWS_PER_CLASS = 1200


class EnvelopeRule:
    """The mean height of three harmonics in the best band, against one threshold.

    The threshold is the one that accuses 1% of the sound bursts in `sources`.
    """

    card, version = ModelCard("envelope rule", list(BEARING_FAULTS), OrderImages(), []), "envelope rule"

    def __init__(self, sources: list[Source], work: Path) -> None:
        examples = joined(unit_examples(sources, work, seed=0))
        heights = self._heights(examples["inputs"][examples["targets"].sum(axis=1) == 0].astype(np.float64))
        named, unnamed = np.quantile(heights[:, :3].max(axis=1), 0.99), np.quantile(heights[:, 3], 0.99)
        self._thresholds = np.array([named, named, named, unnamed])

    def logits(self, inputs: Array) -> Array:
        return PLAIN_LOG_ODDS + 10 * (self._heights(inputs)[:, None] - self._thresholds)

    @staticmethod
    def _heights(images: Array) -> Array:
        return images[..., :3, :].mean(axis=-2).max(axis=-1)


class MeanRule:
    """The window's mean z-score, in the worst channel, against two sigma."""

    card, version = ModelCard("mean rule", ["normal", "fault"], ReadingWindows(), []), "mean rule"

    def logits(self, inputs: Array) -> Array:
        vibration, temperature, _, acoustic, _, voltage, _, own, _ = np.sinh(inputs[0]).mean(axis=1)
        return np.array([[0, 1 + 4 * (max(vibration, temperature, acoustic, abs(voltage), own) - 2)]])


class RawInputNetwork:
    """The same architecture on the paper's input: 1,024 samples at 12 kHz, folded into a grey image."""

    def __init__(self, sources: list[Source], work: Path) -> None:
        torch.manual_seed(0)
        self._network = IInceptionCbamIBiGru(len(_RAW_CLASSES))
        load(
            self._network,
            cached(work, "raw-weights", [s.file for s in sources], lambda: self._train(sources)),
        )
        self._network.eval()

    def say(self, burst: Waveform) -> str:
        signal = _at_raw_rate(burst)
        windows = signal[: len(signal) // _RAW_SIZE * _RAW_SIZE].reshape(-1, _RAW_SIZE)
        with torch.no_grad():
            return _RAW_CLASSES[
                int(self._network(torch.from_numpy(_grey(windows))).softmax(1).mean(0).argmax())
            ]

    def _train(self, sources: list[Source]) -> Arrays:
        rng, parts = np.random.default_rng(0), []
        for index, label in enumerate(_RAW_CLASSES):
            own = [
                s
                for s in sources
                if s.label == label or (label == "healthy" and s.label not in BEARING_FAULTS)
            ]
            units = [[s for s in own if s.unit_id == unit] for unit in sorted({str(s.unit_id) for s in own})]
            for unit in units * (_RAW_WINDOWS_PER_CLASS // 20 // max(1, len(units))):
                windows = _windows(rng, unit[rng.integers(len(unit))], 20)
                parts.append({"inputs": windows, "targets": np.full(len(windows), index)})
        return fit(self._network, joined(parts), cross_entropy, epochs=6, rate=2e-3, batch=128, seed=0)


def _windows(rng: Generator, source: Source, count: int) -> Array:
    signal = _at_raw_rate(source.measurements("")[0])
    return _grey(signal[rng.integers(len(signal) - _RAW_SIZE, size=(count, 1)) + np.arange(_RAW_SIZE)])


def _at_raw_rate(waveform: Waveform) -> Array:
    return resample(waveform.values()[:, 0], waveform.rate_hz, _RAW_RATE_HZ)[0]


def _grey(windows: Array) -> Array:
    shades = (windows - windows.min(axis=1, keepdims=True)) / (np.ptp(windows, axis=1, keepdims=True) + 1e-12)
    return shades.reshape(-1, 32, 32).astype(np.float32)
