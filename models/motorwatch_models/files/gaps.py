"""Fills in the samples that a recording lacks.

A straight line across a gap would leave a click wherever the signal is fast, and clicks look like a bearing.
So each gap gets the values that fit the recording's own spectrum best (autoregressive interpolation).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.errors import InputError

MAX_MISSING_SHARE = 1 / 8  # Noise cannot be restored, so its RMS then reads 6% low.
MAX_SHORT_GAP = 32  # Samples. It is also the model's order: across a longer gap, the tones fade.
MAX_LONG_GAP_SHARE = 0.01  # Longer gaps take this share of every tone's amplitude.

_ROUNDS = 4  # Each learns the spectrum from the last one's filling.
_LEARNT_SAMPLES = 1 << 16
_NOISE_FLOOR = 1e-7  # Of the signal's power. Without it, a pure tone has no stable model.


def worst_gap(lengths: NDArray[Any], total: float) -> int | None:
    """Return the index of the longest of these gaps, if they are too much to fill among `total` samples."""
    too_many = lengths.sum() > max(1, MAX_MISSING_SHARE * total)
    too_long = lengths[lengths > MAX_SHORT_GAP].sum() > MAX_LONG_GAP_SHARE * total
    return int(np.argmax(lengths)) if too_many or too_long else None


def without_gaps(phases: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Drop missing samples at the ends, and fill in those between."""
    known = np.flatnonzero(np.all([np.isfinite(phase) for phase in phases], axis=0))
    if not len(known):
        raise InputError("the signal holds no numbers")
    total, lengths = known[-1] + 1 - known[0], np.diff(known) - 1
    if (worst := worst_gap(lengths, total)) is not None:
        raise InputError(
            f"{total - len(known)} of {total} samples are missing, {lengths[worst]} of them after sample "
            f"{known[worst] + 1}; cut out an unbroken part"
        )
    return [filled(phase[known[0] : known[-1] + 1]) for phase in phases]


def filled(samples: NDArray[Any]) -> NDArray[np.float64]:
    """Return the samples with a value for each that is not finite."""
    from scipy.linalg import solveh_banded

    is_known = np.isfinite(samples)
    known = samples[is_known].astype(float)
    order = min(MAX_SHORT_GAP, len(known) // 4)
    peak = float(np.abs(known).max())
    if is_known.all() or not order or known.min() == known.max():
        return np.asarray(np.interp(np.arange(len(samples)), np.flatnonzero(is_known), known))
    # What lies beyond the ends is unknown too, and must not be taken for silence.
    is_known, mean = np.pad(is_known, order), float(np.mean(known / peak))
    given, missing = np.zeros(len(is_known)), np.flatnonzero(~is_known)
    given[is_known] = known / peak - mean
    whole = given.copy()
    for _ in range(_ROUNDS):
        weights = _error_weights(whole[order:-order][:_LEARNT_SAMPLES], order)
        by_distance = np.append(weights[order:], 0.0)
        bands = np.zeros((order + 1, len(missing)))
        for band, row in enumerate(bands):
            distances = missing[band:] - missing[: len(missing) - band]
            row[: len(distances)] = by_distance[np.minimum(distances, order + 1)]
        whole[missing] = solveh_banded(bands, -np.convolve(given, weights, "same")[missing], lower=True)
    return (whole[order:-order] + mean) * peak


def _error_weights(samples: NDArray[np.float64], order: int) -> NDArray[np.float64]:
    """Return what two samples add to the squared error of prediction, for each lag from -order to order."""
    from scipy.linalg import solve_toeplitz

    tapered = samples * np.hanning(len(samples))
    lags = np.array([tapered[lag:] @ tapered[: len(tapered) - lag] for lag in range(order + 1)])
    lags[0] = lags[0] * (1 + _NOISE_FLOOR) or 1.0
    predictor = np.append(1.0, -solve_toeplitz(lags[:-1], lags[1:]))
    return np.correlate(predictor, predictor, "full")
