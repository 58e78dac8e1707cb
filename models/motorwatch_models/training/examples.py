"""Labelled windows, ready to be made into a network's inputs. Needs no torch."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray

from motorwatch_models.signal import Array
from motorwatch_models.signal.presets import Preset, ReadingRows

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Recording:
    file: str
    unit: str  # Its `unit_id`; where it has none, its file.
    time: float | None = None
    track: int = 0  # The axes of one file follow each other, and count from 0.


@dataclass(frozen=True)
class Examples:
    """Windows in order of time. The last three arrays have one entry for each."""

    conditioning: Preset
    labels: list[str]
    recordings: list[Recording]
    rows: NDArray[np.float32]  # (rows, samples) of all the recordings, end to end.
    starts: Indices
    targets: Indices  # Into `labels`.
    origins: Indices  # Into `recordings`.
    notes: tuple[str, ...] = ()  # What was left out, and why.
    snr_db: float | None = None  # Of white noise that `inputs` adds, the same at each call.

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: NDArray[Any] | slice) -> Self:
        return replace(
            self, starts=self.starts[chosen], targets=self.targets[chosen], origins=self.origins[chosen]
        )

    @property
    def units(self) -> list[str]:
        return list(dict.fromkeys(self.recordings[origin].unit for origin in np.unique(self.origins)))

    def at_most(self, count: int) -> Self:
        """Spread evenly over each class, of which a rare one loses nothing before a common one."""
        if len(self) <= count:
            return self
        classes = [np.flatnonzero(self.targets == target) for target in np.unique(self.targets)]
        share = max(1, count // len(classes))
        kept = [own[np.linspace(0, len(own) - 1, min(len(own), share)).astype(int)] for own in classes]
        return self[np.sort(np.concatenate(kept))]

    def noisy(self, snr_db: float | None) -> Self:
        return replace(self, snr_db=snr_db)

    def windows(self) -> Array:
        every = sliding_window_view(self.rows, self.conditioning.length, axis=1).swapaxes(0, 1)
        return np.asarray(every[self.starts], np.float64)

    def inputs(self) -> Array:
        """Shaped (examples, *conditioning.shape), as the monitor would make them."""
        windows = self.windows()
        if self.snr_db is not None:
            windows = with_noise(self.conditioning, windows, self.snr_db, np.random.default_rng(len(self)))
        return self.conditioning.inputs(windows)


def with_noise(conditioning: Preset, windows: Array, snr_db: Array | float, rng: Generator) -> Array:
    """The signal's power is that of each row of each window; for readings, that of the table's column."""
    if isinstance(conditioning, ReadingRows):
        sigma = np.c_[list(conditioning.sigma)]
    else:
        sigma = windows.std(axis=2, keepdims=True)
    return np.asarray(windows + rng.standard_normal(windows.shape) * (sigma * 10 ** (-snr_db / 20)))
