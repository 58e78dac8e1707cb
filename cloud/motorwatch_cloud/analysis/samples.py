"""A waveform's samples for the eye, and its level."""

import math
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from motorwatch_cloud.analysis import thinning
from motorwatch_core.data.measurement import Waveform

_DIGITS = 6  # They tell all 16-bit samples apart.


class Level(BaseModel):
    """Both are of the highest phase, and taken from its mean, since an accelerometer also feels gravity."""

    rms: float
    peak: float

    @classmethod
    def of(cls, waveform: Waveform) -> Self:
        phases = waveform.counts().T.astype(np.float32, order="C")
        phases -= phases.mean(axis=1, keepdims=True)
        rms = np.sqrt(np.square(phases).mean(axis=1).max())
        scale = abs(waveform.scale)
        return cls(rms=float(rms) * scale, peak=float(np.abs(phases).max()) * scale)


class Samples(BaseModel):
    """These are samples of one phase, each at its own time from the start of the waveform."""

    unit: str
    times_s: list[float]
    values: list[float]
    is_thinned: bool = Field(description="If so, these are the highest and the lowest of each short span.")


def unit_of(waveform: Waveform) -> str:
    """A meter's `g pk` says how it shows levels. Its samples are in `g`."""
    return waveform.calibration.symbol if waveform.calibration else waveform.unit


def between(
    waveform: Waveform, start_s: float = 0, end_s: float = math.inf, most: int = thinning.MOST_POINTS
) -> list[Samples]:
    """Return the samples of each phase in a span of time."""
    step_s, counts = 1 / waveform.rate_hz, waveform.counts()
    part = thinning.covering(start_s, end_s, step_s, len(counts))
    found = []
    for phase in counts[part].T.astype(np.float32):
        kept = np.arange(len(phase))
        if len(phase) > most:
            joined = thinning.joined_for(len(phase), most // 2)
            kept = np.union1d(*(thinning.highest_of_each(side, joined) for side in (phase, -phase)))
        found.append(
            Samples(
                unit=unit_of(waveform),
                times_s=thinning.brief_places((part.start + kept) * np.float64(step_s), step_s),
                values=thinning.brief(phase[kept] * np.float64(waveform.scale), _DIGITS),
                is_thinned=len(kept) < len(phase),
            )
        )
    return found
