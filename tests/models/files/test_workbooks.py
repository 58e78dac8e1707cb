import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pytest
from tests.models.files.test_instruments import AXES, START, TIME, TONE, assert_axes, read

from motorwatch_cloud.plant.motor_import import read_motors
from motorwatch_core.errors import InputError
from motorwatch_models.files import is_manifest, read_manifest

NOTES = [["Measured on the pump"], ["Speed", 1468], ["Sensor", 352]]


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def table(header, *columns):
    return [header.split(","), *np.column_stack(columns).tolist()]


def log(degrees):
    times = [datetime(2024, 3, 13, 10, minute) for minute in range(3)]  # noqa: DTZ001 (cells have no zone)
    return [["Pump 1"], [], ["Time", "Temperature (°C)"], *([time, degrees] for time in times)]


def test_a_recording_is_found_behind_a_sheet_of_notes(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Notes=NOTES, Data=table("t,x (g),y (g),z (g)", TIME, *AXES.values()))
    assert_axes(read(path), "g")


def test_a_sheet_for_each_axis_gives_them_all(tmp_path):
    sheets = {axis: table("Time (s),Accel (g)", TIME, samples) for axis, samples in AXES.items()}
    assert_axes(read(workbook(tmp_path / "a.xlsx", **sheets)), "g")


def test_of_two_sheets_of_readings_neither_is_passed_over(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Pump=log(60), Fan=log(95.125))
    with pytest.raises(InputError, match="choose with --channel: Pump, Fan"):
        read(path)
    [readings] = read(path, channel="fan")
    assert readings.times.tolist() == [START, START + 60, START + 120]
    assert readings.values[0].tolist() == [95.125] * 3


def test_an_unnamed_column_of_times_may_start_at_midnight(tmp_path):
    times = [datetime(2024, 3, 13, hour) for hour in range(3)]  # noqa: DTZ001
    [readings] = read(workbook(tmp_path / "a.xlsx", Log=[[None, "Current (A)"], *([t, 37.5] for t in times)]))
    assert readings.times[0] == START - 36_000


def test_a_bad_cell_is_named_by_its_sheet_and_row(tmp_path):
    rows = table("t,x", TIME, TONE)
    rows[40][1] = "#DIV/0!"
    with pytest.raises(InputError, match="sheet 'Data': line 41, column x: '#DIV/0!'"):
        read(workbook(tmp_path / "a.xlsx", Data=rows))


def test_a_workbook_serves_as_a_manifest(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Notes=NOTES, Route=[["File", "RPM"], ["de.wav", 1468.5]])
    assert is_manifest(path)
    [source] = read_manifest(path)
    assert source.path == tmp_path / "de.wav"
    assert source.hints.rpm == 1468.5


def test_a_workbook_serves_as_a_list_of_nameplates(tmp_path):
    rows = [["id", "rated_rpm", "bearing_de"], ["pump-1", 1468, 6309]]
    from_workbook = read_motors(workbook(tmp_path / "a.xlsx", Notes=NOTES, Motors=rows).read_bytes())
    assert from_workbook == read_motors(b"id,rated_rpm,bearing_de\npump-1,1468,6309\n")


@pytest.mark.parametrize(
    "parts",
    [
        [b'<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'],
        [b"<row/>" * 2**20] * 12,
    ],
    ids=["far corners", "endless rows"],
)
def test_a_small_workbook_that_unpacks_to_too_much_is_refused(tmp_path, parts):
    sound = zipfile.ZipFile(workbook(tmp_path / "sound.xlsx", Data=[[1]]))
    with sound, zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
        for name in sound.namelist():
            swollen = [b"<worksheet><sheetData>", *parts, b"</sheetData></worksheet>"]
            with bomb.open(name, "w") as member:
                member.writelines(swollen if "worksheets" in name else [sound.read(name)])
    with pytest.raises(InputError, match="unpacks to too many cells"):
        read(tmp_path / "a.xlsx")
