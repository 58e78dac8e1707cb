"""Unbalance, misalignment and looseness, from how a high vibration is shared among the shaft's harmonics."""

import math
from dataclasses import dataclass

from motorwatch_core.faults import Fault
from motorwatch_models.findings.symptom import rounded
from motorwatch_models.signal.phasors import supplies_hz
from motorwatch_models.signal.spectrum import Spectrum
from motorwatch_models.signal.velocity import ISO_BAND_HZ, band_rms

_HARMONICS = range(1, 11)
_RESOLVED_BINS = 5  # Harmonics that are closer run into each other.
_SYNCHRONOUS_SHARE = 0.7  # Of the overall level; with less, the shaft is not the main cause.
_UNBALANCE_SHARE = 0.8
_MISALIGNED_RATIO = 0.75  # Twice a turn over once a turn.
_LOOSE_RATIO, _LOOSE_COUNT = 0.25, 4  # This many of harmonics 3 to 10, this high beside the largest.
_HUM_BINS = 0.6  # A line this close to twice the supply frequency may be magnetic.


@dataclass(frozen=True)
class Pattern:
    fault: Fault
    summary: str
    lines_hz: tuple[float, ...]
    confidence: float


def order_pattern(velocity: Spectrum, shaft_hz: float, supply_hz: float | None) -> Pattern | None:
    step = velocity.step_hz
    if shaft_hz < _RESOLVED_BINS * step:
        return None
    overall = band_rms(velocity, min(ISO_BAND_HZ[0], shaft_hz - 2 * step), ISO_BAND_HZ[1])
    reach = [2 * step + 0.003 * harmonic * shaft_hz for harmonic in _HARMONICS]
    levels = [
        band_rms(velocity, h * shaft_hz - r, h * shaft_hz + r) for h, r in zip(_HARMONICS, reach, strict=True)
    ]
    share = min(1.0, math.hypot(*levels) / (overall or math.inf))
    if share < _SYNCHRONOUS_SHARE:
        return None
    once, twice, *higher = levels

    def lines(*harmonics: int) -> tuple[float, ...]:
        return tuple(rounded(harmonic * shaft_hz) for harmonic in harmonics)

    raised = [
        h for h, level in zip(_HARMONICS[2:], higher, strict=True) if level >= _LOOSE_RATIO * max(levels)
    ]
    if len(raised) >= _LOOSE_COUNT:
        listed = ", ".join(f"{harmonic}×" for harmonic in raised)
        summary = f"The vibration is spread over the shaft's harmonics: {listed} are all high."
        return Pattern("looseness", summary, lines(1, 2, *raised), share)
    if twice >= max(_MISALIGNED_RATIO * once, *higher):
        # On a two-pole motor, the hum of the supply lies only twice the slip away.
        supplies = supplies_hz(supply_hz)
        if any(
            abs(_centre_hz(velocity, 2 * shaft_hz) - 2 * supply) < _HUM_BINS * step for supply in supplies
        ):
            return None
        return Pattern(
            "misalignment",
            f"The vibration at twice a turn is {twice / once:.1f} times that at once a turn.",
            lines(1, 2),
            share,
        )
    if once >= _UNBALANCE_SHARE * overall:
        return Pattern(
            "unbalance", f"{min(1, once / overall):.0%} of the vibration is at once a turn.", lines(1), share
        )
    return None


def _centre_hz(spectrum: Spectrum, near_hz: float) -> float:
    middle = round(near_hz / spectrum.step_hz)
    power = spectrum.values[middle - 2 : middle + 3] ** 2
    return float(power @ spectrum.frequency_hz[middle - 2 : middle + 3] / power.sum())
