"""The arithmetic behind the plotted spectra. It is in single precision, which is ample for 16 bits."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from motorwatch_models.signal import Array, Floats
from motorwatch_models.signal.spectrum import Spectrum

_LONG_SAMPLES = 1 << 17  # Beyond, a spectrum is always worked out coarsely.
_MOST_RAISED = 1.05  # A tone's top is at most 4% over its highest point. Beside a zero, more would come out.
_SPARE_LINES = 64  # What cutting a transform off does to its neighbours has died down so far away.


def centred(values: Floats | NDArray[np.int16]) -> Floats:
    """Return them less their mean. The first is taken off before, so that equal ones give exactly 0."""
    moved: Floats = np.subtract(values, values[0], dtype=np.float32)
    moved -= moved.mean()
    return moved


def fine_spectrum(signal: Floats, rate_hz: float, is_coarse: bool = False) -> Spectrum:
    """Return the spectrum under Hann's window, at four points to a line, or coarsely at two.

    With one point to a line, a tone between two lines would read 15% low.
    """
    size = signal.shape[-1]
    window = 1 - np.cos((np.arange(size, dtype=np.float32) + 0.5) * np.float32(2 * np.pi / size))
    means = np.asarray((signal * window).sum(axis=-1, keepdims=True) / window.sum())
    points = fft.next_fast_len(size * (2 if is_coarse or signal.size > _LONG_SAMPLES else 4), real=True)
    values = np.abs(fft.rfft((signal - means) * window, points))
    return Spectrum(values * np.float32(np.sqrt(2) / size), rate_hz / points)


def with_summits(values: Floats, part: slice) -> tuple[Array, Floats]:
    """Return the indices and values of a part, with each peak moved to its very top.

    Under Hann's window, the fourth root of a peak is all but a parabola.
    """
    first, own = max(part.start, 1), values[part].copy()
    around = values[first - 1 : part.stop + 1]
    peaks = first + np.flatnonzero((around[1:-1] > around[:-2]) & (around[1:-1] >= around[2:]))
    before, top, after = np.sqrt(np.sqrt(values[np.add.outer([-1, 0, 1], peaks)], dtype=np.float64))
    shifts = (after - before) / (2 * top - before - after) / 2
    places = np.arange(part.start, part.stop, dtype=np.float64)
    places[peaks - part.start] += shifts
    summits = np.square(np.square(top + (after - before) * shifts / 4))
    own[peaks - part.start] = np.minimum(summits, _MOST_RAISED * values[peaks])
    return places, own


def resampled(signal: Floats, rate_hz: float, top_hz: float, is_integrated: bool) -> tuple[Floats, float]:
    """Return a centred signal or its integral, and its rate, which is hardly more than `top_hz` needs.

    Dividing a finished spectrum by the frequency would pull its low peaks off their places.
    """
    points = fft.next_fast_len(len(signal), real=True)
    kept = min(points, fft.next_fast_len(2 * (int(top_hz / rate_hz * points) + _SPARE_LINES), real=True))
    if 2 * kept > points and not is_integrated:
        return signal, rate_hz
    lines = fft.rfft(signal, points, norm="forward")[: kept // 2 + 1]
    if is_integrated:
        lines[1:] /= 2j * np.pi * rate_hz / points * np.arange(1, len(lines))
    slow = fft.irfft(lines, kept, norm="forward")[: round(len(signal) * kept / points)]
    if is_integrated:  # The mean of a tone's broken cycle has become a ramp.
        ramp = np.linspace(-1, 1, len(slow), dtype=np.float32)
        slow -= ramp * (slow @ ramp / (ramp @ ramp))
    return slow, rate_hz * kept / points


def amplitude_in(signal: Floats, rate_hz: float, band_hz: tuple[float, float]) -> Floats:
    """Return the amplitude of a band at each sample."""
    points = fft.next_fast_len(len(signal), real=True)
    band = slice(*(int(hz / rate_hz * points) for hz in band_hz))
    return np.asarray(np.abs(fft.ifft(2 * fft.rfft(signal, points)[band], points)[: len(signal)]))
