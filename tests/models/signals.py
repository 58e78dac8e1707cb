"""Vibration and currents that a test can shape, and their judging as one file."""

import numpy as np
from tests.models.motors import START, waveform

from motorwatch_core.plant.catalogue import look_up
from motorwatch_core.plant.motor import Nameplate
from motorwatch_models.assessment import assess
from motorwatch_models.networks import Networks
from motorwatch_models.signal.spectrum import amplitude_spectrum
from motorwatch_models.signal.velocity import ISO_BAND_HZ, band_rms, to_velocity
from motorwatch_models.simulation.electrical import three_phase
from motorwatch_models.simulation.vibration import Shaft

RPM = 1470
FITTED = {"bearings": {"drive_end": "6205"}}
PARTS = ["bearing_outer_race", "bearing_inner_race", "bearing_ball"]


def signal(fault=None, rate_hz=12_000, seconds=1.2, rpm=RPM, bearing="6205", tones=None, seed=0):
    shaft = Shaft.turning(np.random.default_rng(seed), rpm / 60, rate_hz, int(seconds * rate_hz))
    modes = [(min(3000, rate_hz / 3), 0.05)]
    total = shaft.tones({1: 0.5, 2: 0.2, 3: 0.1} | (tones or {})) + 0.5 * shaft.ring(shaft.noise(), modes)
    return total + (shaft.ring(shaft.defect(fault, look_up(bearing)), modes) if fault else 0)


def judge(values, rate_hz=12_000, rpm=RPM, unit="m/s2", channel="vibration", **nameplate):
    recording = waveform(values, rate_hz, channel=channel, unit=unit, rpm=rpm)
    return assess([recording], Nameplate(**nameplate), Networks.shipped())


def bursts(count, first=0, gain=1, **shape):
    return [
        waveform(gain * signal(seed=n, **shape), 12_000, START + 600 * n, rpm=RPM)
        for n in range(first, first + count)
    ]


def velocity_rms_mm_s(acceleration_m_s2, rate_hz):
    return band_rms(to_velocity(amplitude_spectrum(acceleration_m_s2, rate_hz)), *ISO_BAND_HZ)


def currents(seconds=1, **shape):
    return three_phase(np.random.default_rng(0), 20, 50, 1000, seconds * 1000, **shape)
