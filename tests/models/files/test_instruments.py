"""Files as analysers, LabVIEW, scopes and phones write them."""

import struct

import numpy as np
import pytest
from nptdms import ChannelObject, TdmsWriter
from tests import needs

from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_models.files import Hints, is_manifest, read_file

RATE_HZ = 1024
TIME = np.arange(600) / RATE_HZ
TONE = np.sin(2 * np.pi * 71 * TIME + 1)
AXES = {"x": TONE, "y": 2 * TONE, "z": 3 * TONE}
START = 1_710_324_000  # 13 March 2024, 10:00.


def read(path, **hints):
    assert not is_manifest(path)
    return read_file(path, Hints(**hints)).measurements("n")


def assert_axes(waveforms, unit, rate_hz=RATE_HZ):
    assert sorted(waveform.axis for waveform in waveforms) == list(AXES)
    for waveform in waveforms:
        assert waveform.channel == "vibration"
        assert waveform.unit == unit
        assert waveform.rate_hz == pytest.approx(rate_hz, rel=1e-5)
        assert waveform.values()[:, 0] == pytest.approx(AXES[waveform.axis], abs=1e-3)


def rows(*columns, separator=","):
    return "".join(separator.join(f"{cell:.6f}" for cell in row) + "\n" for row in zip(*columns, strict=True))


def dataset(samples, direction=1, *, binary="", kind=1, across=(17, "s"), unit="g", times=None, place="NDE"):
    """Return a dataset 58. A `binary` one has that byte order."""
    values = samples if times is None else np.column_stack([times, samples]).ravel()
    if binary:
        body = struct.pack(f"{binary}{len(values)}f", *values)
        number = f"    58b{'<>'.index(binary) + 1:6}{2:6}{11:12}{len(body):12}{0:6}{0:6}{0:12}{0:12}"
    else:
        lines = (
            "".join(f"{value:13.5E}" for value in values[at : at + 6]) for at in range(0, len(values), 6)
        )
        number, body = "    58", "".join(f"{line}\n" for line in lines).encode()
    axes = (across, (12, unit), (0, "NONE"), (0, "NONE"))
    head = [
        *("    -1", number, "Pump", "NONE", "13-Mar-24 10:00:00", "NONE", "NONE"),
        f"{kind:5}{0:10}{0:5}{0:10} {place:10}{1:10}{direction:4} {'NONE':10}{0:10}{0:4}",
        f"{2:10}{len(samples):10}{int(times is None):10}{0:13.5E}{1 / RATE_HZ:13.5E}{0:13.5E}",
        *(f"{code:10}{0:5}{0:5}{0:5} {'NONE':20} {label:20}" for code, label in axes),
    ]
    return "".join(f"{line}\n" for line in head).encode("cp1252") + body + b"    -1\n"


def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(("name", "binary"), [("a.uff", ""), ("a.asc", ""), ("a.unv", "<"), ("a.bin", ">")])
def test_a_uff_file_gives_each_direction_and_passes_over_its_spectra(tmp_path, name, binary):
    spectrum = dataset(np.abs(TONE), binary=binary, kind=12, across=(18, "Hz"))
    responses = (dataset(samples, at + 1, binary=binary) for at, samples in enumerate(AXES.values()))
    waveforms = read(saved(tmp_path / name, spectrum + b"".join(responses)))
    assert_axes(waveforms, "g")
    assert waveforms[0].rate_hz == RATE_HZ
    assert waveforms[0].point == "non_drive_end"
    assert waveforms[0].time == START


@pytest.mark.parametrize(
    ("kind", "across"),
    [(12, (18, "Hz")), (2, (0, "NONE")), (1, (18, "NONE")), (1, (0, "Hz")), (0, (0, "NONE")), (7, (17, "s"))],
)
def test_a_uff_spectrum_is_never_a_waveform(tmp_path, kind, across):
    with pytest.raises(InputError, match="no time waveform"):
        read(saved(tmp_path / "a.uff", dataset(TONE, kind=kind, across=across)), rate_hz=RATE_HZ)


def test_a_uff_unit_comes_from_its_label_or_else_from_the_files_units(tmp_path):
    millimetres = (
        f"    -1\n   164\n{5:10}{'mm':20}{2:10}\n1.0D+03 1.0D+03 1.0D+00\n2.7315D+02\n    -1\n".encode()
    )
    [labelled] = read(saved(tmp_path / "a.uff", dataset(TONE, unit="m/s²")))
    [unlabelled] = read(saved(tmp_path / "b.uff", millimetres + dataset(1000 * TONE, unit="NONE")))
    assert labelled.unit == "m/s2"
    assert unlabelled.unit == "m/s2"
    assert unlabelled.values()[:, 0] == pytest.approx(TONE, abs=1e-3)


def test_a_uff_with_its_own_times_is_put_on_their_grid(tmp_path):
    kept = np.arange(len(TIME)) % 25 != 7
    [waveform] = read(saved(tmp_path / "a.uff", dataset(TONE[kept], times=TIME[kept])))
    assert waveform.values()[:, 0] == pytest.approx(TONE, abs=0.02)


def test_no_uff_dataset_is_lost_to_the_spaces_behind_its_marks(tmp_path):
    content = b"".join(dataset(samples, at + 1) for at, samples in enumerate(AXES.values()))
    assert_axes(read(saved(tmp_path / "a.uff", content.replace(b"    -1\n", b"    -1   \r\n")[:-2])), "g")


def test_a_uff_that_has_lost_its_end_or_a_line_is_refused(tmp_path):
    lines = dataset(TONE, 2).splitlines(keepends=True)
    for damaged in (lines[:40], lines[:40] + lines[41:]):
        with pytest.raises(InputError, match="damaged"):
            read(saved(tmp_path / "a.uff", dataset(TONE) + b"".join(damaged)))


def tdms(path, channels, group="Run", **properties):
    with TdmsWriter(path, "a") as writer:
        for part in (slice(100), slice(100, None)):
            writer.write_segment(
                [ChannelObject(group, name, values[part], properties) for name, values in channels.items()]
            )
    return path


def test_a_tdms_file_gives_its_axes_with_the_speed_that_was_logged_beside_them(tmp_path):
    facts = {
        "wf_increment": 1 / RATE_HZ,
        "unit_string": "g",
        "wf_start_time": np.datetime64(START * 10**6, "us"),
    }
    tdms(tmp_path / "a.tdms", {f"Accel {axis}": samples for axis, samples in AXES.items()}, **facts)
    tdms(tmp_path / "a.tdms", {"Speed": np.full(200, 1468.0)}, "Slow", wf_increment=1.0, unit_string="rpm")
    tdms(tmp_path / "a.tdms", {"Accel x": np.abs(TONE)}, "FFT", wf_increment=0.01, wf_xunit_string="Hz")
    waveforms = read(tmp_path / "a.tdms")
    assert_axes(waveforms, "g")
    assert waveforms[0].time == START
    assert waveforms[0].rpm == 1468


def test_a_tdms_time_channel_gives_the_rate(tmp_path):
    channels = {"Time (ms)": 1000 * TIME} | {f"{axis} (g)": samples for axis, samples in AXES.items()}
    assert_axes(read(tdms(tmp_path / "a.tdms", channels)), "g")


def test_slow_tdms_channels_are_readings(tmp_path):
    times = np.datetime64(START * 10**6, "us") + np.arange(200) * np.timedelta64(60, "s")
    [readings] = read(tdms(tmp_path / "a.tdms", {"Stamp": times, "Temperature (°F)": np.full(200, 140.0)}))
    assert readings.times[:2].tolist() == [START, START + 60]
    assert readings.values[0, 0] == pytest.approx(60)


def test_a_tdms_spectrum_is_never_a_waveform(tmp_path):
    with pytest.raises(InputError, match="only spectra"):
        read(tdms(tmp_path / "a.tdms", {"Accel": np.abs(TONE)}, wf_increment=0.01, wf_xname="Frequency"))


def lvm(starts, x_columns="No", dimension="Time", step="0.000977"):
    """Return a file of the three axes, in as many segments as there are `starts`."""
    text = f"LabVIEW Measurement\t\nWriter_Version\t2\nX_Columns\t{x_columns}\n***End_of_Header***\t\n\t\n"
    for start, part in zip(starts, np.array_split(np.arange(len(TIME)), len(starts)), strict=True):
        wide = x_columns == "Multi"
        fields = {"Samples": len(part), "Date": "2024/03/13", "Time": f"10:00:{start:09.6f}"}
        fields |= {"Y_Unit_Label": "g", "X_Dimension": dimension, "X0": "0.0E+0", "Delta_X": step}
        text += "Channels\t3\t\t\t\n"
        text += "".join(f"{key}\t" + f"{value}\t{chr(9) * wide}" * 3 + "\n" for key, value in fields.items())
        names = ("\tX_Value\t" if wide else "\t").join(f"Accel {axis}" for axis in AXES)
        text += f"***End_of_Header***\t\t\t\t\nX_Value\t{names}\tComment\n"
        for row in part:
            time = "" if x_columns == "No" else f"{TIME[row]:.6f}"
            cells = (f"{samples[row]:.6f}" for samples in AXES.values())
            text += time + "\t" + (f"\t{time}\t" if wide else "\t").join(cells) + "\n"
        text += "\t\n"
    return text


@pytest.mark.parametrize("x_columns", ["No", "One", "Multi"])
@pytest.mark.parametrize("starts", [[0], [0, 300 / RATE_HZ]])
@pytest.mark.parametrize("spelling", [{}, {".": ","}, {"\t": ","}])
def test_an_lvm_file_gives_its_axes_with_their_unit_rate_and_start(tmp_path, starts, x_columns, spelling):
    waveforms = read(saved(tmp_path / "a.lvm", lvm(starts, x_columns).translate(str.maketrans(spelling))))
    assert_axes(waveforms, "g")
    assert waveforms[0].time == START


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lvm([0, 5]), "line 317: this segment starts 5 s after"),
        (lvm([0], dimension="Frequency"), "spectrum"),
        (lvm([0]).replace(f"{TONE[5]:.6f}", "oops", 1), "line 21, column Accel x"),
    ],
    ids=["two captures", "spectrum", "bad cell"],
)
def test_an_lvm_file_that_is_not_one_waveform_says_why(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path / "a.lvm", text))


def test_a_slow_lvm_file_holds_readings(tmp_path):
    text = "LabVIEW Measurement\t\nChannels\t1\nDate\t2024/03/13\nTime\t10:00:00\nY_Unit_Label\tDeg F\n"
    [readings] = read(saved(tmp_path / "a.lvm", text + "Delta_X\t5.0\nX_Value\tTemperature\n\t140\n\t149\n"))
    assert readings.times.tolist() == [START, START + 5]
    assert readings.values[0].tolist() == pytest.approx([60, 65])


FAST = np.arange(len(TONE)) / 5000 - 0.01
SETTINGS = ["Record Length,600", "Sample Interval,2e-4", ",", "Source,CH2", "Vertical Units,V"]
SCOPES = {
    "Rigol": "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-1.0e-02,2.000000e-04\n"
    + "".join(f"{at},0.0,{value:.4e},\n" for at, value in enumerate(TONE)),
    "Rigol with no numbers": "CH1,CH2,Start,Increment,\nVolt,Volt,-1.0e-02,2.0e-04\n" + rows(0 * TONE, TONE),
    "Keysight": "x-axis,1,2\nsecond,Volt,Volt\n" + rows(FAST, 0 * TONE, TONE),
    "Siglent": "Record Length,Analog:600\nSource,CH1,CH2\nSecond,Value,Value\n" + rows(FAST, 0 * TONE, TONE),
    "Siglent with no names": "Record Length,Analog:600\nHorizontal Scale, 0.01\nSecond,Volt,Volt\n"
    + rows(FAST, 0 * TONE, TONE),
    "old Siglent": "Record Length,600,,Source,CH1,CH2\nSample Interval,CH1:2e-4,,Second,Volt,Volt\n"
    + "".join(f",,,{line}\n" for line in rows(FAST, 0 * TONE, TONE).split()),
    "Tektronix MSO": "Model,MSO2024\nVertical Units,V\nLabel,\nTIME,CH2\n" + rows(FAST, TONE),
    "Keysight reordered": "2,x-axis\nVolt,second\n" + rows(TONE, FAST),
    "Rigol reordered": "CH2,X,Increment,Start\nVolt,Sequence,2e-4,0\n" + rows(TONE, range(600)),
    "Pico in French": "Temps,CH2\n(ms),(V)\n\n" + rows(1000 * FAST, TONE),
    "Tektronix": "".join(
        f"{setting},,{time:.9f},{value:.5f},\n"
        for setting, time, value in zip(SETTINGS + [","] * 600, FAST, TONE, strict=False)
    ),
    "old Rigol": ",CH1,CH2\nSecond,Volt,Volt\n" + rows(FAST, 0 * TONE, TONE).replace("\n", ", \n"),
    "Pico": "Time,CH1,CH2\n(ms),(V),(V)\n\n" + rows(1000 * FAST, 0 * TONE, TONE),
}


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("spelling", [{}, {",": ";", ".": ","}])
def test_a_scopes_file_is_a_waveform_in_volts(tmp_path, scope, spelling):
    path = saved(tmp_path / "a.csv", SCOPES[scope].translate(str.maketrans(spelling)))
    [waveform] = read(path, channel="CH2", quantity="vibration")
    assert waveform.rate_hz == 5000
    assert waveform.unit == "V"
    assert waveform.values()[:, 0] == pytest.approx(TONE, abs=1e-3)
    with pytest.raises(InputError, match="any sensor can give volts"):
        read(path, channel="CH2")


@pytest.mark.parametrize("word", ["∞", "Infinity"])
def test_an_impact_beyond_a_scopes_range_is_not_smoothed_away(tmp_path, word):
    samples = TONE / 10
    samples[[50, 300]] = 1, np.inf
    [waveform] = read(
        saved(tmp_path / "a.csv", "Time,A\n(s),(g)\n" + rows(FAST, samples).replace("inf", word))
    )
    assert waveform.values()[300, 0] == pytest.approx(1)


def test_a_letter_in_a_uff_title_does_not_outweigh_the_direction(tmp_path):
    content = b"".join(dataset(one, at + 1, place="Pump A") for at, one in enumerate(AXES.values()))
    assert_axes(read(saved(tmp_path / "a.uff", content)), "g")


@pytest.mark.parametrize("days", ['"March {}, 2024"', "{}-Mar-2024", "2024-03-{}", "453{}.25"])
def test_a_meters_table_keeps_its_unnamed_dates_and_the_units_in_its_cells(tmp_path, days):
    body = "".join(f"{days.format(day)},45.5,{day}.7 kWh\n" for day in range(13, 23))
    [readings] = read(saved(tmp_path / "a.csv", ",Corrente (A),Energia\n" + body))
    assert readings.times[0] > 1.7e9
    assert readings.times[1] - readings.times[0] == 86_400
    assert readings.values[:, 0].tolist() == [45.5, 13.7]
    assert [meaning_of(field).role for field in readings.fields] == ["duty", "recorded"]


def test_a_first_row_at_midnight_may_have_a_bare_date(tmp_path):
    [readings] = read(saved(tmp_path / "a.csv", ",Vibration\n13 Mar 2024,1.5\n13 Mar 2024 10:00:00,1.6\n"))
    assert readings.times.tolist() == [START - 36_000, START]


@pytest.mark.parametrize(("cell", "message"), [("{:.3f} gSE", "unit that is not known"), ("OVL", "column y")])
def test_an_axis_that_is_not_numbers_is_not_passed_over(tmp_path, cell, message):
    body = "".join(f"{time},{value},{cell.format(value)}\n" for time, value in zip(TIME, TONE, strict=True))
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path / "a.csv", "t,x,y\n" + body))


SLOW = np.arange(len(TONE)) / 100
SIZE = np.sqrt(14) * np.abs(TONE)
PHYPHOX = ",".join(['"Time (s)"', *(f'"Acceleration {axis} (m/s^2)"' for axis in AXES), '"Absolute (m/s^2)"'])
PHONES = {
    "phyphox": (PHYPHOX, [SLOW, *AXES.values(), SIZE], "m/s2"),
    "Physics Toolbox": ("time,gFx,gFy,gFz,TgF", [SLOW, *AXES.values(), SIZE], "g"),
    "Sensor Logger": (
        "time,seconds_elapsed,z,y,x",
        [(START + SLOW) * 1e9, SLOW, 3 * TONE, 2 * TONE, TONE],
        "",
    ),
    "Edge Impulse": ("timestamp,accX,accY,accZ", [1000 * SLOW, *AXES.values()], ""),
    "beside a gyroscope": ("millis,ax,ay,az,gx,gy,gz,temp", [1000 * SLOW, *[*AXES.values()] * 2, SIZE], ""),
}


@pytest.mark.parametrize("phone", PHONES)
def test_a_phones_or_a_loggers_file_gives_all_three_axes(tmp_path, phone):
    header, columns, unit = PHONES[phone]
    assert_axes(read(saved(tmp_path / "a.csv", f"{header}\n{rows(*columns)}")), unit, 100)


@pytest.mark.parametrize(
    ("header", "first", "message"),
    [
        ("time,accX,accY,accZ", 10 * SLOW, "0.1 s apart, and a waveform needs 50 a second"),
        ("time,accX,accY,accZ", START + 10 * SLOW, "0.1 s apart"),
        ("timestamp,accX,accY,accZ", 100 * SLOW, "name their unit"),
        ("Frequency (Hz),Velocity x (mm/s),Velocity y (mm/s),Velocity z (mm/s)", 100 * SLOW, "spectrum"),
    ],
)
def test_slow_samples_and_spectra_are_not_taken_for_readings(tmp_path, header, first, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path / "a.csv", f"{header}\n{rows(first, TONE - 9, TONE + 2, TONE + 2)}"))


def test_an_axis_with_negative_numbers_in_brackets_is_not_passed_over(tmp_path):
    with pytest.raises(InputError, match="line 2, column z"):
        read(saved(tmp_path / "a.csv", "t,x,z\n" + "".join(f"{time},0.5,(9.81)\n" for time in SLOW)))


@pytest.mark.parametrize(
    ("name", "hints", "rate_hz", "shape"),
    [
        ("Sample_UFF58_ascii.uff", {}, 65_536, (1, 79_292)),
        ("time-history-not-all-columns-filled.uff", {}, 20_000, (1, 13)),
        ("raw1.tdms", {"channel": "first", "quantity": "vibration"}, 50_000, (1, 2000)),
        ("long_single_header_multi_ch.lvm", {"channel": "m_1"}, 1024, (1, 16_384)),
        ("rigol_NewFile1.csv", {"channel": "CH1", "quantity": "voltage"}, 50_000, (1, 1200)),
        ("rigol_b_NewFile1.csv", {"channel": "CH1", "quantity": "voltage"}, 5e8, (1, 30_000)),
        ("tektronix_TEK0001.CSV", {"quantity": "voltage"}, 250_000, (1, 2500)),
        ("edge_impulse.csv", {}, 100, (3, 100)),
        ("phyphox_Raw_Data.csv", {}, 100, (3, 2273)),
    ],
)
def test_instruments_own_files_are_waveforms(name, hints, rate_hz, shape):
    waveforms = read(needs.data("formats") / name, **hints)
    assert (len(waveforms), len(waveforms[0].counts())) == shape
    assert waveforms[0].rate_hz == pytest.approx(rate_hz, rel=1e-4)
