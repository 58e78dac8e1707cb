"""How a waveform's spectrum changes along it."""

import math

import numpy as np
from pydantic import BaseModel, Field

from motorwatch_cloud.analysis import samples, thinning
from motorwatch_cloud.analysis.spectra import LEAST_SAMPLES
from motorwatch_cloud.analysis.transforms import centred, fine_spectrum
from motorwatch_core.data.measurement import Waveform

_FRAMES, _MOST_ROWS = 60, 128
_LEAST_FRAME = 32  # Samples.
_FLOOR = 1e-6  # This is 120 dB down, which 16 bits do not reach.


class Spectrogram(BaseModel):
    step_s: float
    step_hz: float
    levels_db: list[list[int]] = Field(description="Below the strongest; a row for each frequency.")
    start_s: float = Field(description="The middle of the first column.")
    start_hz: float = Field(description="The middle of the first row.")
    strongest: float = Field(description="The RMS value of 0 dB.")
    unit: str


def spectrogram(
    waveform: Waveform,
    span_s: tuple[float, float] = (0, math.inf),
    range_hz: tuple[float, float] = (0, math.inf),
) -> Spectrogram | None:
    """Each cell is the highest line in it. A waveform that is too short has no spectrogram."""
    counts, rate_hz = waveform.counts()[:, 0], waveform.rate_hz
    if len(counts) < LEAST_SAMPLES:
        return None
    part = thinning.covering(*span_s, 1 / rate_hz, len(counts))
    first = min(part.start, len(counts) - _LEAST_FRAME)
    signal = centred(counts[first : max(part.stop, first + _LEAST_FRAME)])
    hop = max(_LEAST_FRAME // 2, len(signal) // _FRAMES)
    frames = np.lib.stride_tricks.sliding_window_view(signal, 2 * hop)[::hop]
    spectra = fine_spectrum(frames, rate_hz)
    rows = thinning.covering(*range_hz, spectra.step_hz, spectra.values.shape[1])
    joined = thinning.joined_for(rows.stop - rows.start, _MOST_ROWS)
    values = np.array([one[thinning.highest_of_each(one, joined)] for one in spectra.values[:, rows]])
    return Spectrogram(
        step_s=hop / rate_hz,
        step_hz=spectra.step_hz * joined,
        levels_db=(20 * np.log10(values.T / (values.max() or 1) + _FLOOR)).round().astype(int).tolist(),
        start_s=(first + hop) / rate_hz,
        start_hz=spectra.step_hz * rows.start,
        strongest=float(values.max()) * abs(waveform.scale),
        unit=samples.unit_of(waveform),
    )
