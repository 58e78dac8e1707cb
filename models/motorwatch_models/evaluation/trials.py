"""Cuts a labelled recording into what the monitor is shown in a test."""

import zlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec.structs import replace

from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.units import G_M_S2
from motorwatch_models.detectors.captures import cut
from motorwatch_models.detectors.classes import means_healthy

Capture = Literal["wide", "low"]


@dataclass(frozen=True)
class Protocol:
    burst_s: float | None = None  # Judge each burst of this length alone; by default, the whole recording.
    node: Capture | None = None  # Judge each of a node's captures alone.
    geometry: bool = True
    baseline_rows: int | None = None
    snr_db: float | None = None  # Of white noise that is added to each waveform.
    healthy: Collection[str] = ()  # The user's own labels that should raise nothing, beside the usual words.
    named_rows: bool = False  # A row's fault must be named; by default, any fault is right.

    def is_healthy(self, label: str) -> bool:
        return label in self.healthy or means_healthy(label)


def trials(waveform: Waveform, protocol: Protocol) -> list[Waveform]:
    if protocol.snr_db is not None:
        waveform = _noisy(waveform, protocol.snr_db)
    if protocol.node and waveform.channel == "vibration":
        return _node_captures(waveform, protocol.node)
    if protocol.burst_s and protocol.burst_s < waveform.duration_s:
        size = int(protocol.burst_s * waveform.rate_hz)
        return [cut(waveform, at, at + size) for at in range(0, len(waveform.counts()) - size + 1, size)]
    return [waveform]


def _node_captures(waveform: Waveform, capture: Capture) -> list[Waveform]:
    """At the node's rate, length, range and noise. A recording with no unit is taken to be in g."""
    from motorwatch_models.simulation import node  # It brings scipy.signal, which doubles the start-up time.

    to_g = unit.factor / G_M_S2 if (unit := waveform.calibration) else 1.0
    signal, rate_hz = node.resample(
        waveform.values()[:, 0] * to_g, waveform.rate_hz, node.NODE_RATES_HZ[capture == "low"]
    )
    samples = (
        node.node_counts(np.random.default_rng(int(waveform.time)), signal, rate_hz).astype("<i2").tobytes()
    )
    symbol, scale = "g" if waveform.unit else "", node.NODE_RANGE_G / 32768
    whole = replace(waveform, unit=symbol, rate_hz=rate_hz, scale=scale, samples=samples, phases=1)
    return trials(whole, Protocol(burst_s=(node.NODE_SAMPLES + 0.5) / rate_hz))


def _noisy(waveform: Waveform, snr_db: float) -> Waveform:
    values = waveform.values()
    noise = np.random.default_rng(zlib.crc32(waveform.samples)).standard_normal(values.shape)
    values += noise * values.std(axis=0) * 10 ** (-snr_db / 20)
    noisy = Waveform.from_values(waveform.node, waveform.time, waveform.channel, "", waveform.rate_hz, values)
    return replace(waveform, scale=noisy.scale, samples=noisy.samples)
