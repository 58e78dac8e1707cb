"""Turns ragged readings into a clean window: glitch repair, one time grid, Butterworth low-pass."""

from functools import lru_cache

import numpy as np

from motorwatch_models.signal import Array

_GLITCH_SIGMAS = 3
_STEP_MEDIAN_IN_SIGMAS = 0.954  # The median difference between neighbours of Gaussian noise.
_BUTTERWORTH_ORDER = 4


def repair_glitches(values: Array) -> Array:
    """Interpolate over each lone point that is 3σ from both neighbours. Two in a row are real, and stay."""
    if values.shape[-1] < 3:
        return values
    steps = values[..., 1:] - values[..., :-1]
    sizes = np.abs(steps)
    middle = sizes.shape[-1] // 2
    limit = _GLITCH_SIGMAS * np.sort(sizes)[..., middle, None] / _STEP_MEDIAN_IN_SIGMAS
    lone = (steps[..., :-1] * steps[..., 1:] < 0) & (np.minimum(sizes[..., :-1], sizes[..., 1:]) > limit)
    repaired = values.copy()
    np.copyto(repaired[..., 1:-1], (values[..., :-2] + values[..., 2:]) / 2, where=lone)
    return repaired


def low_pass(values: Array, cutoff: float) -> Array:
    """Butterworth's response without its delay. `cutoff` is a share of the sample rate."""
    size = values.shape[-1]
    mirrored = np.concatenate([values, values[..., ::-1]], axis=-1)  # No jump at the ends to ring from.
    gain = 1 / np.sqrt(1 + (np.fft.rfftfreq(2 * size) / cutoff) ** (2 * _BUTTERWORTH_ORDER))
    return np.fft.irfft(np.fft.rfft(mirrored) * gain)[..., :size]


@lru_cache(maxsize=8)
def _low_pass_matrix(size: int, cutoff: float) -> Array:
    return low_pass(np.eye(size), cutoff)


def condition(times: Array, values: Array, length: int, cutoff: float) -> Array:
    """From (windows, channels, readings) to (windows, channels, `length`), evenly spaced in time.

    `times` is (windows, readings). NaN is no value, and a channel with none at all comes out as zeros.
    No window's result depends on the others, to the last bit.
    """
    windows, channels, count = values.shape
    grids = times[:, :1] + (times[:, -1:] - times[:, :1]) * (np.arange(length) / (length - 1))
    readings = np.arange(float(count))
    places = np.array([np.interp(grid, at, readings) for grid, at in zip(grids, times, strict=True)])[:, None]
    before = np.minimum(places.astype(int), count - 2)
    index = before + count * np.arange(windows * channels).reshape(windows, channels, 1)
    flat = repair_glitches(values).ravel()
    earlier = flat[index]
    even = earlier + (places - before) * (flat[index + 1] - earlier)
    for window, channel in np.argwhere(np.isnan(values.sum(axis=2))).tolist():
        known = ~np.isnan(values[window, channel])
        at, course = times[window, known], repair_glitches(values[window, channel, known])
        even[window, channel] = np.interp(grids[window], at, course) if len(at) else 0
    return np.asarray(even @ _low_pass_matrix(length, cutoff))
