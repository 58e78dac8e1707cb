import contextlib
import random
import tracemalloc

import numpy as np
import pytest
import soundfile
from scipy.io import savemat
from tests import needs

from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_FILE_BYTES
from motorwatch_models.files import Hints, read_file

TIME = np.arange(400) / 2000
TONE = 0.5 * np.sin(2 * np.pi * 50 * TIME + 1)
PHASES = np.column_stack([np.roll(TONE, shift) for shift in (0, 13, 27)])


def text(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), "%.6f", ",", header=header, comments="")
    return path


def read(path, **hints):
    [waveform] = read_file(path, Hints(**hints)).measurements("n", time=9.0)
    return waveform


WRITERS = {
    "16.wav": lambda path: soundfile.write(path, TONE, 2000, "PCM_16"),
    "24.WAV": lambda path: soundfile.write(path, TONE, 2000, "PCM_24"),
    "plain.mat": lambda path: savemat(path, {"x": TONE, "Fs": 2000}),
    "nested.mat": lambda path: savemat(path, {"run": {"de": {"gs": TONE}, "sr": 2000, "rate": 25}}),
    "timed.npz": lambda path: np.savez(path, t=TIME, x=TONE),
    "fields.npy": lambda path: np.save(path, np.rec.fromarrays([TIME, TONE], names="time,x")),
    "timed.csv": lambda path: text(path, "Time (ms),Accel", TIME * 1000, TONE),
    "bare": lambda path: text(path, "", TIME, TONE),
    "commas.txt": lambda path: text(path, "Sample rate:,2,000 Hz", TONE),
    "titled.txt": lambda path: text(path, "Sample rate: 2 kHz\nvibration", TONE),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_its_samples_and_rate_with_no_option(tmp_path, name):
    WRITERS[name](tmp_path / name)
    waveform = read(tmp_path / name)
    assert (waveform.channel, waveform.rate_hz, waveform.time) == ("vibration", 2000, 9)
    assert waveform.values()[:, 0] == pytest.approx(TONE, abs=1e-4)
    assert read(tmp_path / name, rate_hz=3000).rate_hz == 3000


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.filterwarnings("ignore")
def test_a_file_cut_short_or_overwritten_never_gives_a_traceback(tmp_path, name):
    path, chance = tmp_path / name, random.Random(1)
    WRITERS[name](path)
    whole = path.read_bytes()
    for size in (1, 20, 100, len(whole) // 2):
        path.write_bytes(whole[:size])
        with contextlib.suppress(InputError):
            read(path)
    for junk in (b"", chance.randbytes(2000)):
        path.write_bytes(junk)
        with pytest.raises(InputError, match=name):
            read(path)


def test_a_16_bit_wav_keeps_its_own_samples(tmp_path):
    counts = np.array([1, -2, 300, -32768], "int16")
    soundfile.write(tmp_path / "a.wav", counts, 8000)
    assert read(tmp_path / "a.wav").counts()[:, 0].tolist() == counts.tolist()


def test_several_signals_are_listed_and_one_is_chosen_with_its_own_speed(tmp_path):
    path = tmp_path / "99.mat"
    savemat(path, {"X098_DE_time": TONE, "X099_DE_time": 2 * TONE, "X099_NDE_time": TONE, "X099RPM": 1750})
    with pytest.raises(InputError, match=r"--channel.*from 0: 0 X098_DE_time, 1 X099_DE_time, 2 X099_NDE"):
        read(path)
    with pytest.raises(InputError, match="2 signals match 'de'"):
        read(path, channel="de")
    with pytest.raises(InputError, match="--rate"):
        read(path, channel="1")
    for channel in ("X099_DE_time", "099_de", "1", 1):
        waveform = read(path, channel=channel, rate_hz=2000)
        assert (waveform.rpm, waveform.values().max()) == (1750, pytest.approx(2 * TONE.max()))
    assert read(path, channel="098", rate_hz=2000).rpm is None
    assert read(path, channel="nde", rate_hz=2000, rpm=900).rpm == 900


@pytest.mark.parametrize(
    ("header", "hints", "channel"),
    [
        ("t,Ia,Ib,Ic", {}, "current"),
        ("t,L1 (A),L2 (A),L3 (A)", {}, "current"),
        ("t,U12,U23,U31", {}, "voltage"),
        ("", {"quantity": "current"}, "current"),
    ],
)
def test_three_electrical_columns_are_one_signal(tmp_path, header, hints, channel):
    waveform = read(text(tmp_path / "a.csv", header, TIME, PHASES), **hints)
    assert waveform.channel == channel
    assert waveform.values() == pytest.approx(PHASES, abs=1e-4)


def test_unit_speed_and_time_come_from_the_file_and_its_name(tmp_path):
    path = text(tmp_path / "pump_2024-03-13_10-00-00.csv", "t,Accel (m/s^2),RPM", TIME, TONE, TIME * 0 + 1468)
    waveform = read(path)
    assert (waveform.unit, waveform.rpm, waveform.time) == ("m/s2", 1468, 1710324000)
    assert read(path, unit="G").unit == "g"


def test_a_clock_that_ticks_more_slowly_than_the_samples_still_gives_the_rate(tmp_path):
    path = text(tmp_path / "a.csv", "time,x", 1710324000 + np.arange(400) // 20 / 100, TONE)
    assert (read(path).rate_hz, read(path).time) == (pytest.approx(2000), 1710324000)


def test_a_few_missing_samples_are_bridged(tmp_path):
    holed = np.where(np.arange(400) == 7, np.nan, TONE)
    assert read(text(tmp_path / "a.csv", "t,x", TIME, holed)).values()[:, 0] == pytest.approx(TONE, abs=0.01)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.csv", lambda path: text(path, "vibration", TONE), "--rate"),
        ("a.csv", lambda path: text(path, "t,x", TIME + (TIME > 0.1), TONE), "line 203: time jumps by 1"),
        ("a.csv", lambda path: text(path, "t,x", TIME, np.where(TONE > 0, TONE, np.nan)), "are missing"),
        ("a.csv", lambda path: text(path, "t,ch1 (V)", TIME, TONE), "--quantity"),
        ("a.npy", lambda path: np.save(path, np.array([{}], object)), "pickles are never loaded"),
        ("a.mat", lambda path: path.write_bytes(b"MATLAB 7.3 MAT".ljust(124) + b"\0\2IM"), "-v7"),
        ("a.xlsx", lambda path: path.write_bytes(b"PK\3\4"), "not a workbook"),
        ("a.wav", lambda path: None, "No such file"),
        ("folder", lambda path: path.mkdir(), "not a file"),
    ],
)
def test_what_cannot_be_read_says_what_to_do(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than"):
        read_file(tmp_path / "a.csv")


def test_untouched_downloads_are_read():
    originals = needs.data("originals")
    cwru = read(originals / "105.mat", channel="DE", rate_hz=12_000)
    assert (cwru.rpm, len(cwru.counts())) == (1797, 121_265)
    ims = read(originals / "2004.02.17.07.12.39", channel="0", rate_hz=20_480)
    assert (ims.time, ims.duration_s, ims.values()[0, 0]) == (1077001959, 1, pytest.approx(-0.098, abs=1e-4))
    assert read(originals / "H_H_1_0.mat", channel="0", rate_hz=42_000).duration_s == 10


@pytest.mark.parametrize(("subtype", "bytes_per_sample"), [("PCM_16", 2), ("PCM_24", 4)])
def test_a_long_recording_is_held_only_as_read_and_as_counts(tmp_path, subtype, bytes_per_sample):
    samples = np.tile(TONE, 5000)
    soundfile.write(tmp_path / "long.wav", samples, 48_000, subtype)
    tracemalloc.start()
    waveform = read(tmp_path / "long.wav")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (bytes_per_sample + 3.5) * len(samples)
    assert np.abs(waveform.values()[:, 0] - samples).max() < 1e-4
