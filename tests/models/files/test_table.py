import csv
import io
from datetime import UTC, datetime
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motorwatch_core.errors import InputError
from motorwatch_models.files import rows
from motorwatch_models.files.table import Table
from motorwatch_models.files.timeline import read_times

CLEAN = "temp (°C),speed\n60.5,1468\n-1.25,980\n"
SAVED_AS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r").encode(),
    "decimal commas": "Temp [°C];SPEED\n60,5;1468\n-1,25;980".encode(),
    "thousands points": "temp (°C);speed\n60,5;1.468\n-1,25;980".encode(),
    "thousands commas": 'temp (°C),speed\n60.5,"1,468"\n−1.25,980'.encode(),
    "quoted decimal commas": 'temp (°C),speed\n"60,5",1468\n"-1,25",980'.encode(),
    "spaces": "# temp (°C) speed\n 60.5   1468\n-1.25    980\n".encode(),
    "titles and empty rows": "Plant 3, line 2\n\ntemp (°C);speed\n;\n60,5;1468\n\n-1,25;980\n;\n".encode(),
    "row of units": "temp,speed\n°C,rpm\n60.5,1468\n-1.25,980\n".encode(),
    "units in cells": "temp,speed\n60.5 °C,1468 rpm\n-1.25 °C,980rpm\n".encode(),
    "sums below": f"{CLEAN}\n----\nTotal,2448\nAverage:,1224\n".encode(),
    "two files joined": CLEAN.replace("1468\n", "1468\n\ufefftemp (°C),speed\n").encode(),
    "a logger's power cut": CLEAN.encode() + bytes(50),
    "wide digits": CLEAN.replace("980", "\uff19\uff18\uff10").encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(way):
    table = Table(SAVED_AS[way])
    assert [header.key for header in table.headers[:2]] == ["temp", "speed"]
    assert table.headers[0].unit == "°C"
    assert [table.numbers(column).tolist() for column in (0, 1)] == [[60.5, -1.25], [1468, 980]]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("0,5\n-0,25\n1,05\n", [[0.5, -0.25, 1.05]]),
        ("accel\n1,5\n2,25\n", [[1.5, 2.25]]),
        ("1,5\n2,25\n", [[1, 2], [5, 25]]),
        ("0,5 1,5\n2,5 3,5\n", [[0.5, 2.5], [1.5, 3.5]]),
        ("Rig report\n0.5\t1.5\n2.5\t3.5\n", [[0.5, 2.5], [1.5, 3.5]]),
        ("Serial,123\nChannels,2\n0.5,1.5\n2.5,3.5\n", [[0.5, 2.5], [1.5, 3.5]]),
        ("# rpm,1797\n0.5,1.5\n2.5,3.5\n", [[0.5, 2.5], [1.5, 3.5]]),
        ("time,1,2\n0.5,1.5,2\n2.5,3.5,2\n", [[0.5, 2.5], [1.5, 3.5], [2, 2]]),
        ("0,1\n0.5,1.5\n2.5,3.5\n", [[0.5, 2.5], [1.5, 3.5]]),
    ],
)
def test_columns_without_names_are_found(text, columns):
    table = Table(text.encode())
    assert [table.numbers(column).tolist() for column in range(len(table.headers))] == columns


@pytest.mark.parametrize(
    "spelled",
    [
        "2024-03-13T14:30:00Z",
        "2024-03-13 15:30:00+01:00",
        "2024-03-13 15:30 UTC+1",
        "13/03/2024 14:30",
        "3/13/24 2:30 PM",
        "13.03.2024 14:30:00",
        "13 Mar 2024 14:30",
        "2024/03/13 14:30",
        "Wed Mar 13 14:30:00 2024",
        "13-Mar-24 2:30 p.m.",
        "1710340200",
        "1710340200000",
        "45364.6041666667",
    ],
)
def test_dates_are_read_in_any_spelling(spelled):
    table = Table(f"time,speed\n{spelled},1\n".encode())
    assert read_times(table, 0)[0] == datetime(2024, 3, 13, 14, 30, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(("other", "month"), [("13/02/2024", 2), ("01/13/2024", 1)])
def test_one_clear_date_settles_the_order_for_its_column(other, month):
    table = Table(f"time,speed\n01/02/2024,1\n{other},2\n".encode())
    assert datetime.fromtimestamp(read_times(table, 0)[0], UTC).month == month


def test_a_date_that_is_the_same_either_way_is_not_ambiguous():
    table = Table(b"time,speed\n02/02/2024,1\n")
    assert read_times(table, 0)[0] == datetime(2024, 2, 2, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,speed\n\n01/02/2024,1\n", "line 3, column time: '01/02/2024' could be.*year-month-day"),
        ("time;speed\n1;980\n2;1,234\n", "line 3, column speed: '1,234' could be 1.2340 or 1234"),
        ("time;speed\n1;1.234\n", "line 2, column speed: '1.234' could be"),
        ("Title\ntime,speed\n1,2\n2,fast\n", "line 4, column speed: 'fast' is not a number"),
        ("time,speed\n1,2\n2,3,5\n", "line 3 has 3 cells where 2"),
        ("time,speed\n2024-02-30,1\n", "line 2, column time: '2024-02-30' is not a date"),
        ("time,speed\n24-03-13,1\n", "'24-03-13' could start or end with its year"),
        ("time,speed\n2024-03-13 10:00 CST,1\n", "has the zone CST"),
        ("time,speed\n1.71034E+12,1\n1.71034E+12,2\n", "line 2, column time: .* has lost its digits"),
        ("time,speed (rpm)\n1,2 rpm\n2,3 Hz\n", "line 3, .*'3 Hz' is in Hz; use rpm"),
        ('time,speed,note\n1,2,"a\n2,3,b\n', "line 2 has a quote that is not closed"),
        ("time,speed\n", "no rows"),
        ("\n\n", "empty"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_line(text, message):
    def read():
        table = Table(text.encode())
        return read_times(table, 0), table.numbers(1)

    with pytest.raises(InputError, match=message):
        read()


@pytest.mark.parametrize("first", ["#DIV/0!,1.5", "about 0.5,1.5", "ERR,1.5", "0,ERR", "0.5x", "#VALUE!"])
def test_a_bad_first_row_is_not_taken_for_a_title(first):
    table = Table((first + ("\n0.5,2.5" if "," in first else "\n0.5") * 3).encode())
    with pytest.raises(InputError, match=r"line 1, column .*is not a number.*title"):
        [table.numbers(column) for column in range(len(table.headers))]


_CELLS = st.sampled_from(["", " ", "7", "-0.25", " 1.5 ", "n/a", '"2.5"'])
_NOTES = st.sampled_from(["", "cold", '"a,b"', '"two\nlines"', "x,"])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.none() | st.tuples(_CELLS) | st.tuples(_CELLS, _NOTES), max_size=30), st.integers(24, 90))
def test_rows_and_their_lines_do_not_depend_on_where_blocks_end(given_rows, block):
    text = "speed,note\n1.5,x\n" + "".join(",".join(row or ()) + "\n" for row in given_rows) + "2.5,y\n"
    reader = csv.reader(io.StringIO(text))
    expected = [(reader.line_num, row[0].strip()) for row in reader if "".join(row).strip()][1:]
    with mock.patch.object(rows, "MAX_TABLE_LINE", block):
        table = Table(text.encode(), wanted=["speed"])
        assert [(table.line(row), cell) for row, cell in enumerate(table.texts(0))] == expected
    values = [float(cell.replace("n/a", "") or "nan") for _, cell in expected]
    assert table.numbers(0).tolist() == pytest.approx(values, nan_ok=True)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(-(10**7), 10**7), min_size=1, max_size=20), st.sampled_from(";\t|"))
def test_decimal_commas_give_the_values_of_decimal_points(hundredths, separator):
    rows = [f"{n / 100:.2f}{separator}7".replace(".", ",") for n in hundredths]
    table = Table("\n".join([f"a{separator}b", *rows]).encode())
    assert table.numbers(0).tolist() == [n / 100 for n in hundredths]
