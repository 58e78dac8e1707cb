import numpy as np
import pytest
from tests.models.motors import HOUR, START, failing
from tests.models.signals import velocity_rms_mm_s

from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_models.simulation.plant import simulated_motor


def course(measurements, channel):
    return np.array([m.values[channel] for m in measurements if isinstance(m, Reading)])


def test_a_seed_gives_the_same_motor_however_it_is_advanced():
    whole, parts = (simulated_motor("m", START, 3) for _ in range(2))
    measurements = whole.advance(START + HOUR)
    assert measurements == parts.advance(START + 77) + parts.advance(START + HOUR)
    assert [m.time for m in measurements] == sorted(m.time for m in measurements)


def test_under_more_load_slip_and_current_rise_at_once_and_the_temperature_lags():
    motor = failing("overload", thermal_lag_s=3600, daily_swing_k=0)
    before, during, after = (motor.advance(START + hours * HOUR) for hours in (2, 3, 8))
    slip_before, slip_after = (
        motor.design.synchronous_rpm - np.median(course(m, "speed")) for m in (before, after)
    )
    assert slip_after / slip_before == pytest.approx(1.4 / 0.825, rel=0.1)
    assert np.median(course(after, "current")) > 1.25 * motor.motor.rated_current_a
    cold, warm, hot = (course(part, "temperature")[-1] for part in (before, during, after))
    assert 0.2 < (warm - cold) / (hot - cold) < 0.5


def test_waveforms_agree_with_the_vibration_reading():
    motor = failing("misalignment", bumps_per_day=0)
    motor.advance(START + 3 * HOUR)
    last = motor.advance(START + 3.5 * HOUR)
    burst = next(m for m in last if isinstance(m, Waveform) and m.channel == "vibration")
    velocity = velocity_rms_mm_s(9.81 * burst.values()[:, 0], burst.rate_hz)
    assert velocity == pytest.approx(np.median(course(last, "vibration")), rel=0.1)
