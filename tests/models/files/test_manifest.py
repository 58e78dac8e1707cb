import numpy as np
import pytest
import soundfile
from tests import needs

from motorwatch_core.errors import InputError
from motorwatch_core.plant.bearings import Orders
from motorwatch_core.plant.catalogue import look_up
from motorwatch_models.files import Hints, read_manifest

CLEAN = """file,label,unit_id,unit,scale,rate_hz,rpm,supply_hz,bearing,time,note
runs/a.wav,healthy,P1,g,4.5,12000,1796,60,6205,2024-03-13T10:00:00Z,cold; dry
"""
TYPED = """Route 7
File;Label;Unit ID;Unit;Scale;Rate (kHz);Speed;Supply (Hz);Bearing;Date;Note

runs\\a.wav;Healthy;P1;G;4,5;12;1.796;60;SKF 6205-2Z;13.03.2024 10:00;"cold; dry"
"""
FORMATTED = """file,label,unit_id,unit,scale,rate,rpm,supply,bearing,date,time,note
runs/a.wav,healthy,P1,g,4.5,12 kHz,"1,796 rpm",60 Hz,"6,205",3/13/2024,10:00 AM,cold; dry
Total,,,,4.5
"""


@pytest.fixture
def manifest(tmp_path):
    (tmp_path / "runs").mkdir()
    soundfile.write(tmp_path / "runs" / "a.wav", np.array([0.5, -0.25]), 8000)

    def write(text, **hints):
        (tmp_path / "list.csv").write_text(text, "utf-8")
        return read_manifest(tmp_path / "list.csv", Hints(**hints))

    return write


@pytest.mark.parametrize("text", [CLEAN, TYPED, FORMATTED])
def test_a_row_describes_its_recording(manifest, text):
    [source] = manifest(text)
    assert (source.label, source.unit_id, source.columns["note"]) == ("healthy", "P1", "cold; dry")
    assert (source.nameplate.supply_hz, source.nameplate.orders("drive_end")) == (60, look_up("6205"))
    [waveform] = source.measurements("n")
    assert (waveform.time, waveform.unit, waveform.rate_hz, waveform.rpm) == (1710324000, "g", 12000, 1796)
    assert waveform.values()[:, 0].tolist() == [2.25, -1.125]


def test_what_the_user_gives_wins_over_the_row(manifest):
    [waveform] = manifest(CLEAN, rpm=900, unit="m/s2")[0].measurements("n")
    assert (waveform.rpm, waveform.unit, waveform.rate_hz) == (900, "m/s2", 12000)


def test_only_the_file_is_needed_and_it_is_opened_only_when_asked_for(manifest):
    found, lost = manifest("file\nruns/a.wav\nlost one.wav\n")
    assert found.measurements("n")[0].rate_hz == 8000
    with pytest.raises(InputError, match=r"line 3, column file: lost one\.wav: No such file"):
        lost.measurements("n")


@pytest.mark.parametrize(
    ("column", "cell", "point", "end"),
    [
        ("point", "Fan inboard", "fan_inboard", "drive_end"),
        ("point", "NDE", "non_drive_end", "non_drive_end"),
        ("end", "non_drive_end", "non_drive_end", "non_drive_end"),
        ("end", "10:30", "", "drive_end"),
    ],
)
def test_a_row_places_its_recording_and_its_bearing(manifest, column, cell, point, end):
    [source] = manifest(f"file,{column},axis,bearing\nruns/a.wav,{cell},H,6205\n")
    [waveform] = source.measurements("n")
    assert waveform.point == point
    assert waveform.axis == "horizontal"
    assert list(source.nameplate.bearings) == [end]


@pytest.mark.parametrize(
    ("header", "cell"), [("speed (Hz)", "25"), ("speed", "25 Hz"), ("speed (rps)", "25")]
)
def test_a_speed_may_be_the_shafts_frequency(manifest, header, cell):
    assert manifest(f"file,{header}\na.wav,{cell}\n")[0].hints.rpm == 1500


def test_a_rows_own_orders_are_used(manifest):
    [source] = manifest("file,bpfo,bpfi,bsf,ftf\na.wav,7.09,8.91,4.2,0.44\n")
    assert source.nameplate.orders("drive_end") == Orders(7.09, 8.91, 4.2, 0.44)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,rpm\na.wav,1\n", "column named 'file'"),
        ("file,rpm\na.wav,1\n,2\n", "line 3, column file"),
        ("file,rpm\na.wav,fast\n", "line 2, column rpm: 'fast'"),
        ("file,rate (ms)\na.wav,2\n", "line 2, column rate .*is in ms; use Hz"),
        ("file,time\na.wav,10:00\n", "line 2, column time: '10:00' has no date"),
        ("file,rate_hz\na.wav,0\n", "line 2, column rate_hz: '0'"),
        ("file,supply_hz\na.wav,5000\n", "line 2, column supply_hz: '5000'"),
        ("file,quantity\na.wav,torque\n", "line 2, column quantity: .*'torque'"),
        ("file,point\na.wav,?\n", "line 2, column point: "),
        ("file,axis\na.wav,x x\n", "line 2, column axis: .*different axes"),
        ("file,bearing\na.wav,9999\n", "line 2, column bearing: .*bpfo="),
        ("file,bpfo,bpfi\na.wav,3.5,5.5\n", "line 2, column bsf"),
        ("file,bpfo,bpfi,bsf,ftf\na.wav,53,81,35,6\n", "line 2, .*per shaft turn, not per second"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_column(manifest, text, message):
    with pytest.raises(InputError, match=message):
        manifest(text)


def test_the_itsc_manifest_gives_three_phase_currents():
    sources = read_manifest(needs.data("itsc") / "manifest.csv")
    assert {(w.channel, w.unit, w.phases) for s in sources for w in s.measurements("n")} == {
        ("current", "A", 3)
    }
