import numpy as np
import pytest
from tests.models.motors import waveform

from motorwatch_models.signal.presets import Sensor, SignalWindows

VIBRATION = (Sensor("vibration", "m/s2"),)


def tone(hz, rate_hz, size):
    return np.sin(2 * np.pi * hz * np.arange(size) / rate_hz)


def test_the_grey_image_has_256_shades_from_the_least_sample_to_the_greatest():
    image = SignalWindows("grey-image", VIBRATION, 12e3, 1024).inputs(np.linspace(3, 9, 1024)[None, None])
    assert (image.min(), image.max(), len(np.unique(image))) == (-1, 1, 256)


@pytest.mark.parametrize(("hz", "gain"), [(20, 1), (100, 0.707), (300, 0.012)])
def test_the_low_pass_is_a_butterworth_at_100_hz_after_resampling_to_1_khz(hz, gain):
    settings = SignalWindows("low-pass", VIBRATION, 1000.0, 1000, sigma=(2.0,))
    rows = settings.rows([waveform(1 + tone(hz, 42e3, 42_000), 42e3, unit="g")])
    assert settings.inputs(rows[None])[0, 0, 100:900].std() == pytest.approx(gain * 9.807 / 2**1.5, rel=0.03)


def test_the_low_pass_interpolates_over_an_outlier():
    window = tone(20, 1000, 512)
    window[250] += 40
    assert SignalWindows("low-pass", VIBRATION, 1000.0, 512).inputs(window[None, None]).max() < 3.5


@pytest.mark.parametrize("preset", ["spectrum", "filter-bank", "grey-image"])
@pytest.mark.parametrize("length", [256, 8192])
def test_level_and_offset_do_not_count(preset, length):
    settings = SignalWindows(preset, VIBRATION, 12e3, length)
    windows = np.random.default_rng(0).normal(size=(2, 1, length))
    assert settings.inputs(windows).shape == (2, *settings.shape)
    assert np.allclose(settings.inputs(windows), settings.inputs(50 * windows + 7))
    assert np.isfinite(settings.inputs(0 * windows)).all()


@pytest.mark.parametrize("preset", ["spectrum", "filter-bank", "grey-image", "low-pass"])
def test_a_window_gives_the_same_input_alone_as_in_a_batch(preset):
    settings = SignalWindows(preset, (*VIBRATION, Sensor("current", "A", 3)), 1000.0, 256)
    windows = np.random.default_rng(0).standard_cauchy(size=(5, 4, 256))
    assert np.allclose(settings.inputs(windows), [settings.inputs(one[None])[0] for one in windows])
