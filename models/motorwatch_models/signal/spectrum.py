"""Spectra, and how far their lines stand above the noise around them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from motorwatch_models.signal import Array, Floats


@dataclass(frozen=True)
class Spectrum:
    """Values along the last axis, from 0 Hz in steps of `step_hz`."""

    values: Floats
    step_hz: float

    @property
    def frequency_hz(self) -> Array:
        return np.arange(self.values.shape[-1]) * np.float64(self.step_hz)

    def at(self, frequency_hz: Floats) -> Floats:
        """The nearest value."""
        return self.values.take((frequency_hz / self.step_hz + 0.5).astype(np.intp), axis=-1, mode="clip")

    def mapped(self, function: Callable[[Floats], Floats], frequency_hz: Floats) -> Floats:
        """`function` of the nearest value, for more frequencies than there are values up to the highest."""
        reached = self.values[..., : int(frequency_hz.max() / self.step_hz) + 2]
        return Spectrum(function(reached), self.step_hz).at(frequency_hz)

    def peak(self, low_hz: float, high_hz: float) -> tuple[float, float]:
        """The frequency and value of the highest point in a range."""
        low = min(max(round(low_hz / self.step_hz), 0), len(self.values) - 1)
        index = low + int(self.values[low : max(round(high_hz / self.step_hz), low) + 1].argmax())
        return index * self.step_hz, float(self.values[index])


@lru_cache(maxsize=32)
def taper(size: int, share: float = 1.0) -> Array:
    """A Tukey window with a mean of 1; a `share` of 1 makes it Hann's."""
    edge = np.minimum(np.arange(size) + 0.5, size - np.arange(size) - 0.5) / (size * share / 2)
    window = np.sin(np.pi / 2 * np.minimum(edge, 1)) ** 2
    return np.asarray(window / window.mean())


def quick_part(signal: Array) -> Array:
    """All but the last few percent: a length with a large prime factor is slow to transform."""
    return signal[: fft.prev_fast_len(len(signal), real=True)]


def amplitude_spectrum(signal: Array, rate_hz: float, padding: int = 1) -> Spectrum:
    """A sine reads as its RMS value."""
    size = signal.shape[-1]
    centred = (signal - signal.mean(axis=-1, keepdims=True)) * taper(size)
    points = size if padding == 1 else fft.next_fast_len(size * padding, real=True)
    return Spectrum(np.abs(fft.rfft(centred, points)) * (np.sqrt(2) / size), rate_hz / points)


def local_floor(values: Floats, width: int) -> Floats:
    """The median of each block of `width` values, joined by straight lines."""
    *rows, size = values.shape
    width = min(width, size)
    count = size // width
    blocks = np.sort(values[..., : count * width].reshape(*rows, count, width))
    medians = blocks[..., width // 2] + 1e-20
    # Each line runs from the middle of a block to the middle of the next, and those at the ends are level.
    ends = medians.take(np.arange(-1, count + 1)[:, None] + [0, 1], axis=-1, mode="clip")
    way = (np.arange(width, dtype=values.dtype) + 0.5) / width
    floor: Floats = (ends.reshape(-1, 2) @ np.array([1 - way, way])).reshape(*rows, -1)
    return floor[..., width // 2 : width // 2 + size]
