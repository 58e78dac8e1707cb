"""Vibration velocity, as ISO 10816 and 20816 measure it."""

import numpy as np

from motorwatch_core.data.measurement import Waveform
from motorwatch_models.signal import Array
from motorwatch_models.signal.spectrum import Spectrum

ISO_BAND_HZ = (10.0, 1000.0)
_LEAST_CYCLES = 2.5  # In a capture. What is slower cannot be told from a drifting offset.
HANN_BINS = 1.5  # The Hann window's noise bandwidth.


def iso_band_hz(shaft_hz: float | None) -> tuple[float, float]:
    """Below 600 rpm it starts lower."""
    return (2.0, ISO_BAND_HZ[1]) if shaft_hz and shaft_hz < ISO_BAND_HZ[0] else ISO_BAND_HZ


def shown_band_hz(spectrum: Spectrum, shaft_hz: float | None) -> tuple[float, float]:
    """Return the part of the ISO band that an unpadded spectrum can show."""
    low_hz, high_hz = iso_band_hz(shaft_hz)
    return max(low_hz, _LEAST_CYCLES * spectrum.step_hz), min(
        high_hz, len(spectrum.values) * spectrum.step_hz
    )


def si_factor(waveform: Waveform) -> float | None:
    """How many SI units one of the waveform's is; none if it is uncalibrated."""
    return unit.factor if (unit := waveform.calibration) else None


def in_si(waveform: Waveform, signal: Array) -> Array:
    """Some of the waveform's values in SI units, if it has a unit; a velocity becomes an acceleration."""
    signal = signal * (si_factor(waveform) or 1)
    is_velocity = (unit := waveform.calibration) and unit.dimension == "velocity"
    return differentiate(signal, waveform.rate_hz) if is_velocity else signal


def to_velocity(spectrum: Spectrum) -> Spectrum:
    """From m/s² to mm/s."""
    return Spectrum(
        1000 * spectrum.values / (2 * np.pi * np.maximum(spectrum.frequency_hz, 1)), spectrum.step_hz
    )


def band_rms(spectrum: Spectrum, low_hz: float, high_hz: float) -> float:
    """The RMS value of a band of an unpadded `amplitude_spectrum`."""
    band = spectrum.values[int(np.ceil(low_hz / spectrum.step_hz)) : int(high_hz / spectrum.step_hz) + 1]
    return float(np.sqrt(band @ band / HANN_BINS))


def differentiate(signal: Array, rate_hz: float) -> Array:
    """Exact for every frequency, where a difference of samples would damp the high ones."""
    turn = 2j * np.pi * np.fft.rfftfreq(len(signal), 1 / rate_hz)
    return np.fft.irfft(np.fft.rfft(signal) * turn, len(signal))
