"""Known tones under uneven time stamps keep their frequency and amplitude, or are refused at a line."""

import numpy as np
import pytest

from motorwatch_core.errors import InputError
from motorwatch_models.files import Hints, read_file

ROWS = 6000
EPOCH = 1_710_324_000


def chance():
    return np.random.default_rng(3)


def tones(rate_hz):
    return {71.0: 1.0, 0.31 * rate_hz: 0.5}


def write(path, rate_hz, true, stamps=None, digits=7):
    """The samples are taken at the `true` times, and are written with the `stamps`."""
    samples = sum(size * np.sin(2 * np.pi * hz * true + 1) for hz, size in tones(rate_hz).items())
    samples += chance().normal(0, 0.01, len(true))
    columns = np.column_stack([true if stamps is None else stamps, samples])
    np.savetxt(path, columns, [f"%.{digits}f", "%.5f"], ",", header="time,Accel (g)", comments="")
    return path


def read(path, **hints):
    [waveform] = read_file(path, Hints(**hints)).measurements("n")
    return waveform


def measured(waveform, near_hz):
    """Return the frequency and amplitude of the strongest line within a tenth of `near_hz`."""
    samples = waveform.values()[:, 0]
    window = np.hanning(len(samples))
    spectrum = 2 * np.abs(np.fft.rfft(samples * window, 32 * len(samples))) / window.sum()
    hz = np.fft.rfftfreq(32 * len(samples), 1 / waveform.rate_hz)
    at = np.argmax(spectrum * (np.abs(hz / near_hz - 1) < 0.1))
    return hz[at], spectrum[at]


def even(rate_hz):
    return np.arange(ROWS) / rate_hz


def dropped(times, share=0.05):
    return times[chance().random(len(times)) > share]


def jittered(rate_hz, share):
    return even(rate_hz) + chance().uniform(-share, share, ROWS) / rate_hz


def in_packets(rate_hz, rows):
    late = np.repeat(chance().uniform(0, 0.3 * rows, ROWS // rows), rows)
    return (np.arange(ROWS) // rows * rows + late + np.arange(ROWS) % rows * 0.01) / rate_hz


DRIFTING = np.cumsum(np.linspace(0.95, 1.05, ROWS)) / 2000

# Each has its rate, the times of the samples, the stamps if they differ, and the decimals of those.
READ = {
    "5% dropped": (2000, dropped(even(2000)), None, 7),
    "10% dropped": (2000, dropped(even(2000), 0.1), None, 7),
    "every 20th dropped": (1000, np.delete(even(1000), np.s_[7::20]), None, 3),
    "one dropped": (2000, np.delete(even(2000), 3000), None, 7),
    "packets dropped": (2000, dropped(even(2000).reshape(-1, 10)).ravel(), None, 7),
    "a short gap": (2000, np.delete(even(2000), np.s_[3000:3050]), None, 7),
    "dropped and rounded": (12_800, dropped(even(12_800)), None, 5),
    "dropped and dated": (2000, dropped(even(2000)), EPOCH + dropped(even(2000)), 6),
    "dropped and jittered": (2000, dropped(jittered(2000, 0.2)), None, 7),
    "dropped and stamped late": (2000, dropped(even(2000)), dropped(jittered(2000, 0.2)), 7),
    "sampled with jitter": (2000, jittered(2000, 0.3), None, 7),
    "stamped with jitter": (2000, even(2000), jittered(2000, 0.3), 7),
    "a loop of uneven length": (2000, np.cumsum(chance().uniform(0.8, 1.2, ROWS)) / 2000, None, 7),
    "a rate that drifts": (2000, DRIFTING, None, 7),
    "a rate that drifts under late stamps": (2000, DRIFTING, DRIFTING + jittered(2000, 0.3) - even(2000), 7),
    "600 Hz in milliseconds": (600, even(600), None, 3),
    "800 Hz in milliseconds": (800, even(800), None, 3),
    "950 Hz in milliseconds": (950, even(950), None, 3),
    "999 Hz in milliseconds": (999, even(999), None, 3),
    "1,024 Hz in milliseconds": (1024, even(1024), None, 3),
    "1,600 Hz in milliseconds": (1600, even(1600), None, 3),
    "12 kHz in milliseconds": (12_000, even(12_000), None, 3),
    "1 kHz in seconds": (1000, even(1000), EPOCH + np.floor(even(1000) + 0.4), 0),
    "stamped as packets arrive": (1000, even(1000), in_packets(1000, 20), 7),
}


@pytest.mark.parametrize("case", READ)
def test_tones_keep_their_frequency_and_amplitude(tmp_path, case):
    waveform = read(write(tmp_path / "a.csv", *READ[case]))
    for hz, size in tones(READ[case][0]).items():
        found_hz, found_size = measured(waveform, hz)
        assert found_hz == pytest.approx(hz, rel=0.001)
        assert found_size == pytest.approx(size, rel=0.02)


@pytest.mark.parametrize("hints", [{}, {"rate_hz": 2000}])
def test_dropped_rows_leave_no_clicks_even_with_a_stated_rate(tmp_path, hints):
    kept = np.union1d(dropped(even(2000)), even(2000)[[0, -1]])
    whole = read(write(tmp_path / "whole.csv", 2000, even(2000))).values()
    waveform = read(write(tmp_path / "a.csv", 2000, kept), **hints)
    assert waveform.rate_hz == 2000
    assert waveform.values() == pytest.approx(whole, abs=0.08)


def halved(at, ratio=2):
    return np.cumsum(np.where(np.arange(ROWS) < at, 1, ratio)) / 2000


@pytest.mark.parametrize("hints", [{}, {"rate_hz": 2000}])
@pytest.mark.parametrize(
    ("times", "digits", "message"),
    [
        (halved(3000), 7, "line 3002: the rate changes from 2000 to 1000 Hz"),
        (halved(5700), 7, "line 5702: the rate changes from 2000 to 1000 Hz"),
        (halved(2000, 0.5), 7, "line 2002: the rate changes from 2000 to 4000 Hz"),
        (halved(3000, 10), 7, "line 3002: the rate changes from 2000 to 200 Hz"),
        (halved(3000), 2, r"line 30\d\d: rows are missing or the rate changes"),
        (even(2000) + (np.arange(ROWS) >= 4000), 7, "line 4002: time jumps by 1.0005 s"),
        (even(2000) + 3600 * (np.arange(ROWS) >= 4000), 7, "line 4002: time jumps by 3600 s"),
        (even(2000) + (np.arange(ROWS) >= 4000), 2, "line 4002: time jumps by 1"),
        (even(2000) + np.arange(ROWS) // 20 * 0.005, 7, r"line \d+2: time jumps by 0.0055 s"),
        (even(2000) + np.arange(ROWS) // 20 * 0.1, 7, r"line \d+2: time jumps by 0.1005 s"),
        (even(2000) + np.arange(ROWS) // 20 * 0.1, 3, r"line \d+: rows are missing"),
        (dropped(even(2000), 0.2), 7, r"line \d+: .* of all rows are missing"),
        (dropped(even(2000)), 3, r"line \d+: rows are missing .* too coarse"),
    ],
)
def test_what_no_grid_fits_is_refused_at_its_line(tmp_path, times, digits, message, hints):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "a.csv", 2000, times, None, digits), **hints)


@pytest.mark.parametrize(
    ("rate_hz", "times", "digits"),
    [
        (1024, dropped(even(1024), 0.01), 3),
        (1024, dropped(even(1024), 0.1), 3),
        (25_600, dropped(even(25_600), 0.1)[:300], 3),
        (2000, halved(30)[:300], 7),
    ],
)
def test_rows_that_their_stamps_cannot_place_are_refused(tmp_path, rate_hz, times, digits):
    with pytest.raises(InputError, match=r"line \d+: "):
        read(write(tmp_path / "a.csv", rate_hz, times, None, digits))


def test_time_that_goes_back_is_refused_unless_a_rate_stands_in_for_it(tmp_path):
    path = write(tmp_path / "a.csv", 2000, even(2000), even(2000) % 1)
    with pytest.raises(InputError, match="line 2002: time goes back"):
        read(path)
    assert measured(read(path, rate_hz=2000), 71)[1] == pytest.approx(1, rel=0.01)


def test_an_array_of_times_is_treated_as_a_column_is(tmp_path):
    times = dropped(even(2000))
    np.savez(tmp_path / "a.npz", t=times, x=np.sin(2 * np.pi * 71 * times))
    np.savez(tmp_path / "b.npz", t=halved(3000), x=np.sin(2 * np.pi * 71 * halved(3000)))
    assert measured(read(tmp_path / "a.npz"), 71) == pytest.approx((71, 1), rel=0.002)
    with pytest.raises(InputError, match="sample 3001: the rate changes"):
        read(tmp_path / "b.npz")


def test_each_channel_goes_by_the_time_column_beside_it(tmp_path):
    columns = np.column_stack([even(2000), np.sin(even(2000) * 446), even(500), np.sin(even(500) * 446)])
    np.savetxt(tmp_path / "a.csv", columns, "%.6f", ",", header="Time (s),DE,Time (s),FE", comments="")
    assert read(tmp_path / "a.csv", channel="DE").rate_hz == 2000
    assert read(tmp_path / "a.csv", channel="FE").rate_hz == 500
