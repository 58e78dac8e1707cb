import numpy as np
import pytest
import soundfile
from scipy.io import savemat
from tests import needs
from tests.models.files.test_recordings import PHASES, TIME, TONE, text

from motorwatch_core.errors import InputError
from motorwatch_models.files import Hints, read_file, read_manifest

XYZ = ["x", "y", "z"]


def read(path, **hints):
    return read_file(path, Hints(**hints)).measurements("n")


def axes(path, **hints):
    return [waveform.axis for waveform in read(path, **hints)]


@pytest.fixture
def wav(tmp_path):
    soundfile.write(tmp_path / "a.wav", PHASES, 2000)
    return tmp_path / "a.wav"


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("t,x (g),y (g),z (g)", XYZ),
        ("t,Accel Z (g),Accel X (g),Accel Y (g)", ["z", "x", "y"]),
        ("t,accX,accY,accZ", XYZ),
        ("t,ax,ay,az", XYZ),
        ("t,a_x,a_y,a_z", XYZ),
        ("t,X-axis,Y-axis,Z-axis", XYZ),
        ("t,vibration_horizontal,vibration_vertical,vibration_axial", ["horizontal", "vertical", "axial"]),
        ("t,Vib H,Vib V,Vib A", ["horizontal", "vertical", "axial"]),
        ("", XYZ),
    ],
)
def test_each_axis_of_a_table_is_a_waveform(tmp_path, header, expected):
    waveforms = read(text(tmp_path / "a.csv", header, TIME, PHASES))
    assert [waveform.axis for waveform in waveforms] == expected
    assert np.hstack([waveform.values() for waveform in waveforms]) == pytest.approx(PHASES, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.wav", lambda path: soundfile.write(path, PHASES, 2000)),
        ("a.npy", lambda path: np.save(path, PHASES.T)),
        ("a.mat", lambda path: savemat(path, {"data": PHASES})),
        ("a.npz", lambda path: np.savez(path, x=TONE, y=TONE, z=TONE)),
    ],
)
def test_three_tracks_of_vibration_are_three_axes(tmp_path, name, write):
    write(tmp_path / name)
    assert axes(tmp_path / name, rate_hz=2000) == XYZ


def test_a_name_gives_the_end_and_the_unit_too(tmp_path):
    waveforms = read(text(tmp_path / "a.csv", "t,DE_x_mm_s,DE_y_mm_s,NDE_x_mm_s", TIME, PHASES))
    assert [waveform.point for waveform in waveforms] == ["drive_end", "drive_end", "non_drive_end"]
    assert {waveform.unit for waveform in waveforms} == {"mm/s"}


def test_a_magnitude_beside_the_axes_is_left_out(tmp_path):
    path = text(tmp_path / "a.csv", "t,Acc x,Acc y,Acc z,Absolute acceleration", TIME, PHASES, abs(TONE))
    assert axes(path) == XYZ


def test_rows_that_take_turns_by_axis_are_parted(tmp_path):
    rows = [
        f"{t},{axis},{value}"
        for t, row in zip(TIME, PHASES, strict=True)
        for axis, value in zip("XYZ", row, strict=True)
    ]
    (tmp_path / "a.csv").write_text("\n".join(["time,axis,accel", *rows]))
    waveforms = read(tmp_path / "a.csv")
    assert [waveform.axis for waveform in waveforms] == XYZ
    assert {waveform.rate_hz for waveform in waveforms} == {2000}
    assert waveforms[1].values()[:, 0] == pytest.approx(PHASES[:, 1], abs=1e-4)


@pytest.mark.parametrize(
    ("hints", "axis"),
    [
        ({"channel": "1"}, "y"),
        ({"channel": "y"}, "y"),
        ({"channel": "1", "axis": "axial"}, "axial"),
        ({"channel": "vertical", "axis": "H, V, A"}, "vertical"),
    ],
)
def test_a_channel_picks_one_axis(wav, hints, axis):
    [waveform] = read(wav, **hints)
    assert waveform.axis == axis
    assert waveform.values()[:, 0] == pytest.approx(PHASES[:, 1], abs=1e-4)


@pytest.mark.parametrize("axis", ["x", "x y", "x y z axial"])
def test_too_few_or_too_many_axes_are_refused(wav, axis):
    with pytest.raises(InputError, match="holds 3 signals; name each in order"):
        read(wav, axis=axis)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("t,DE,FE", (TIME, TONE, TONE)),
        ("t,acc_x,acc_y,force_x", (TIME, PHASES)),
        ("t,x,y,current", (TIME, PHASES)),
        ("t,x,y,pump", (TIME, PHASES)),
        ("x,y", (TIME, TONE)),
        ("", (PHASES, TONE)),
    ],
)
def test_signals_that_are_not_one_sensors_axes_must_be_chosen_from(tmp_path, header, columns):
    with pytest.raises(InputError, match="choose with --channel"):
        read(text(tmp_path / "a.csv", header, *columns), rate_hz=2000)


def test_an_axis_with_no_samples_is_not_passed_over(tmp_path):
    path = text(tmp_path / "a.csv", "t,x,y,z", TIME, TONE, TONE * np.nan, TONE)
    with pytest.raises(InputError, match="axis y: the signal holds no numbers"):
        read(path)
    assert axes(path, channel="z") == ["z"]


def test_an_arrays_column_of_times_is_not_an_axis(tmp_path):
    np.save(tmp_path / "a.npy", np.column_stack([TIME, TONE]))
    with pytest.raises(InputError, match="choose with --channel"):
        read(tmp_path / "a.npy", rate_hz=2000)


def test_the_tracks_of_a_sound_are_not_axes(wav):
    with pytest.raises(InputError, match="choose with --channel"):
        read(wav, quantity="acoustic")


@pytest.mark.parametrize("name", ["105.mat", "H_H_1_0.mat", "2004.02.17.07.12.39"])
def test_downloads_with_several_sensors_must_be_chosen_from(name):
    with pytest.raises(InputError, match="choose with --channel"):
        read(needs.data("originals") / name, rate_hz=12_000)


@pytest.mark.parametrize(
    ("header", "axis"), [("t,x", ""), ("t,vibration x (g)", "x"), ("t,acceleration", "")]
)
def test_a_lone_signal_has_an_axis_only_if_its_name_is_clear(tmp_path, header, axis):
    assert axes(text(tmp_path / "a.csv", header, TIME, TONE)) == [axis]


def test_an_exported_wav_says_where_it_was_measured_and_an_option_wins(tmp_path):
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 2000, 1, "FLOAT") as file:
        file.comment = "quantity=vibration unit=g point=fan_inboard axis=axial"
        file.write(TONE)
    [own], [told] = read(tmp_path / "a.wav"), read(tmp_path / "a.wav", point="NDE", axis="V")
    assert (own.point, own.axis) == ("fan_inboard", "axial")
    assert (told.point, told.axis) == ("non_drive_end", "vertical")


def test_a_manifest_names_the_tracks_in_order():
    source = read_manifest(needs.data("femto") / "manifest.csv")[0]
    assert [waveform.axis for waveform in source.measurements("n")] == ["horizontal", "vertical"]
