"""What every waveform goes through before it is judged: checks of the sensor, and cutting into bursts."""

from dataclasses import replace

import msgspec
import numpy as np

from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.quantities import ELECTRICAL
from motorwatch_core.data.shares import percent
from motorwatch_core.finding import Evidence, Figure
from motorwatch_models.detectors.artefacts import SPOILT_SHARE, clipped_share, frozen_share
from motorwatch_models.findings.persistence import Persistence
from motorwatch_models.findings.symptom import Outcome, Symptom, rounded
from motorwatch_models.signal import Array

BURST_S = 2.0  # Longer, and a wandering speed smears the lines.
MIN_BURST_S = 0.45  # Half a second, on a sensor whose clock runs fast.
MIN_SAMPLES = 128
# A fault that shows in one burst out of two, three or four still comes through, only later.
BURSTS = Persistence(raise_count=3, raise_s=0, clear_count=8, clear_s=600, miss_weight=0.25, from_bursts=True)


def sensor_fault(channel: str, summary: str, *figures: Figure, count: int = 1) -> Outcome:
    symptom = Symptom("sensor_fault", "warning", 1.0, Evidence(summary, figures, channel))
    return Outcome("sensor_fault", summary, [symptom], count)


def with_remark(symptom: Symptom, sentence: str) -> Symptom:
    evidence = symptom.evidence
    return replace(symptom, evidence=replace(evidence, summary=f"{evidence.summary} {sentence}"))


def check_sensor(waveform: Waveform, signal: Array) -> Outcome | None:
    """What makes the signal, shaped (samples, phases), unfit to judge; none if nothing does."""
    channel, duration_s = waveform.channel, len(signal) / waveform.rate_hz
    count = max(1, int(duration_s / BURST_S))
    if len(signal) < MIN_SAMPLES:
        return Outcome("cannot_assess", f"The waveform has fewer than {MIN_SAMPLES} samples.")
    if channel not in ELECTRICAL and not np.ptp(signal[:, 0]):
        return sensor_fault(channel, f"Every sample of the {channel} waveform is the same.", count=count)
    for name, share, where in (
        ("clipped", clipped_share(waveform, signal), "at the end of the sensor's range"),
        ("frozen", frozen_share(signal), "in gaps where the signal stops dead"),
    ):
        if share > SPOILT_SHARE:
            figure = Figure(f"{name} samples", rounded(100 * share), "%", limit=100 * SPOILT_SHARE)
            return sensor_fault(
                channel, f"{percent(share)} of the {channel} samples are {where}.", figure, count=count
            )
    return None


def cut(waveform: Waveform, start: int, stop: int) -> Waveform:
    samples = waveform.counts()[start:stop].tobytes()
    return msgspec.structs.replace(waveform, time=waveform.time + start / waveform.rate_hz, samples=samples)


def pieces(signal: Array, at_least: float) -> list[Array]:
    """Equal pieces of at least so many samples; one, if the signal is shorter."""
    count = int(len(signal) / at_least + 0.02)
    return np.array_split(signal, count) if count > 1 else [signal]
