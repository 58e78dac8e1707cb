import numpy as np
import pytest
from scipy.signal import butter, freqz

from motorwatch_models.signal.conditioning import condition, low_pass, repair_glitches


def noise(size=64):
    return np.random.default_rng(0).normal(10, 0.1, size)


def test_a_lone_glitch_is_interpolated():
    values = noise()
    values[20] = 50
    assert repair_glitches(values)[20] == pytest.approx((values[19] + values[21]) / 2)


@pytest.mark.parametrize("length", [2, 10, 44])
def test_a_sustained_excursion_is_left_alone(length):
    values = noise()
    values[20 : 20 + length] = 50
    assert (repair_glitches(values)[20 : 20 + length] == 50).all()


@pytest.mark.parametrize("frequency", [0.01, 0.05, 0.1])
def test_the_low_pass_has_butterworths_gain_and_no_delay(frequency):
    tone = np.sin(2 * np.pi * frequency * np.arange(2000))
    gain = abs(freqz(*butter(4, 0.05, fs=1), [frequency], fs=1)[1][0])
    assert low_pass(tone, 0.05)[200:-200] == pytest.approx(gain * tone[200:-200], abs=0.01)


def test_channels_with_other_rates_and_gaps_meet_on_one_grid():
    times = np.sort(np.r_[0, np.random.default_rng(0).uniform(0, 100, 38), 100])
    slow = np.where(np.arange(40) % 3 == 0, 2 * times, np.nan)
    window = condition(times[None], np.array([[times, slow, np.full(40, np.nan)]]), 32, 0.25)[0]
    assert window[0] == pytest.approx(np.linspace(0, 100, 32), abs=1)
    assert window[1] == pytest.approx(2 * window[0], abs=0.01)
    assert not window[2].any()
