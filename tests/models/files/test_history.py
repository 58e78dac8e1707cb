from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pytest

from motorwatch_core.data.times import iso
from motorwatch_core.errors import InputError
from motorwatch_models.files import table_parts
from motorwatch_models.files.history import sorted_values
from motorwatch_models.files.history.options import HistoryOptions, zone_named
from motorwatch_models.files.history.reading import read_history

NOW = 1_800_000_000
BERLIN = ZoneInfo("Europe/Berlin")
TWO_TAGS = [("2025-01-13T08:00:00Z", "TT1", 61.5), ("2025-01-13T08:00:00Z", "VI1", 2.25)]


@pytest.fixture
def read(tmp_path_factory):
    def read(table, **options):
        path = tmp_path_factory.mktemp("history") / "table"
        path.write_bytes(table.encode() if isinstance(table, str) else table)
        return read_history(path, HistoryOptions(**options), NOW)

    return read


def values(history):
    found = history.measured(np.concatenate(list(history.values.windows())))
    return [(iso(time), history.tags[tag].name, value) for time, value, tag, _ in found.tolist()]


@pytest.mark.parametrize(
    "table",
    [
        "time,TT1,VI1\n2025-01-13 08:00,61.5,2.25\n",
        "time,tag,value\n2025-01-13T09:00+01:00,TT1,61.5\n2025-01-13T08:00Z,VI1,2.25\n",
        "Export of line 2\n\nDatum;Uhrzeit;TT1;VI1\n13.01.2025;08:00:00;61,5;2,25\n",
        "TagName,DateTime,Value\nTT1,1/13/2025 8:00:00 AM,61.5\nVI1,1/13/2025 8:00:00 AM,2.25\n",
        "Tag\tTimestamp\tValue\nTT1\t13-Jan-2025 08:00:00\t61.5\nVI1\t13-Jan-2025 08:00:00\t2.25\n",
        "t_stamp,TT1,VI1\n1736755200000,61.5,2.25\n",
        "TT1 time,TT1,VI1 time,VI1\n2025-01-13 08:00,61.5,2025-01-13 08:00,2.25\n",
        "time,TT1,VI1\r\n2025-01-13 08:00,61.5,2.25\r\n".encode("utf-16"),
        "tagpath,intvalue,floatvalue,dataintegrity,t_stamp\nTT1,,61.5,192,1736755200000\n"
        "VI1,,2.25,192,1736755200000\nVI1,,0,0,1736755260000\n",
        "ValueName;Timestamp;RealValue;Quality;Flags\nTT1;2025-01-13 08:00;61,5;128;8392704\n"
        "VI1;2025-01-13 08:00;2,25;192;8392704\nVI1;2025-01-13 08:01;0;24;8392704\n",
        '"VarName";"TimeString";"VarValue";"Validity"\n"TT1";"13.01.2025 08:00:00";61,5;1\n'
        '"VI1";"13.01.2025 08:00:00";2,25;1\n"$RT_OFF$";"13.01.2025 08:01:00";0;2\n"$RT_COUNT$";4;;\n',
    ],
)
def test_historians_layouts_give_the_same_values(read, table):
    assert values(read(table)) == TWO_TAGS


def test_a_workbook_is_read_from_all_sheets_that_have_times(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported for the mill"])
    for _, tag, value in TWO_TAGS:
        sheet = book.create_sheet(tag)
        sheet.append(["time", tag])
        sheet.append([datetime.fromisoformat("2025-01-13 08:00"), value])
    book.save(tmp_path / "book.xlsx")
    assert values(read((tmp_path / "book.xlsx").read_bytes())) == TWO_TAGS


def test_a_row_of_units_is_read_and_an_empty_one_counts_nothing(read):
    rows = "2025-01-13,140,5\n2025-01-14,141,6\n"
    history = read("time,temperature,pressure\n,degF,bar\n" + rows)
    assert [tag.header.unit for tag in history.tags] == ["degF", "bar"]
    assert read("time,temperature,pressure\n,-,-\n" + rows).missing_cells == {}


@pytest.mark.parametrize("first", ["", "UTC", "Units"])
def test_a_row_of_units_may_hold_an_unknown_one(read, first):
    history = read(f"time,temperature,flow\n{first},degF,Nm3/hr\n2025-01-13,140,5\n2025-01-14,141,6\n")
    assert [tag.name for tag in history.tags] == ["temperature (degF)", "flow (Nm3/hr)"]


def test_whole_numbers_may_have_a_column_of_their_own(read):
    history = read("time,tagpath,intvalue,floatvalue\n2025-01-13,a,1470,NULL\n2025-01-13,b,NULL,2.5\n")
    assert [value for *_, value in values(history)] == [1470, 2.5]
    assert history.missing_cells == {}


def test_the_short_names_of_the_given_zone_are_read(read):
    table = "time,a\nSun Oct 26 02:30:00 CET 2025,2\nSun Oct 26 02:30:00 CEST 2025,1\n"
    found = values(read(table, zone=BERLIN))
    assert found == [("2025-10-26T00:30:00Z", "a", 1), ("2025-10-26T01:30:00Z", "a", 2)]


def test_a_tag_is_one_in_any_case_and_form_of_unicode(read):
    history = read("time,tag,value\n2025-01-13,K\u00fchler 1,1\n2025-01-14,KU\u0308HLER  1,2\n")
    assert [tag.values for tag in history.tags] == [2]


def test_words_are_missing_values_also_in_the_first_rows(read):
    rows = ["Pt Created,I/O Timeout", "Bad Input,I/O Timeout", "1.5,", "2.5,7"]
    history = read("time,a,b\n" + "".join(f"2025-01-13 08:0{at},{row}\n" for at, row in enumerate(rows)))
    assert history.missing_cells == {"I/O Timeout": 2, "Pt Created": 1, "Bad Input": 1, "": 1}
    assert [tag.values for tag in history.tags] == [2, 1]


@pytest.mark.parametrize(("good", "bad"), [("Good", "Bad"), ("192", "0"), ("0", "2147483648")])
def test_a_value_of_bad_quality_is_missing(read, good, bad):
    history = read(f"time,tag,value,quality\n2025-01-13,a,1,{good}\n2025-01-14,a,0,{bad}\n")
    assert values(history) == [("2025-01-13T00:00:00Z", "a", 1)]
    assert history.missing_cells == {f"quality {bad}": 1}


@pytest.mark.parametrize("night", ["2025-03-29 23:00Z", "2025-10-25 23:00Z"])
@pytest.mark.parametrize("order", ["oldest first", "newest first", "by tag", "by local time"])
def test_local_times_are_right_across_a_change_of_the_clocks(read, night, order):
    moments = [datetime.fromisoformat(night) + timedelta(minutes=20 * at) for at in range(15)]
    rows = [(one, tag, at) for at, one in enumerate(moments) for tag in "ab"]
    lines = [f"{one.astimezone(BERLIN):%Y-%m-%d %H:%M},{tag},{value}" for one, tag, value in rows]
    lines = {
        "oldest first": lines,
        "newest first": lines[::-1],
        "by tag": lines[::2] + lines[1::2],
        "by local time": sorted(lines, key=lambda line: line[:16]),
    }[order]
    found = values(read("\n".join(["time,tag,value", *lines]), zone=BERLIN))
    assert sorted(found) == [(iso(one.timestamp()), tag, value) for one, tag, value in rows]


def test_a_time_that_names_its_zone_keeps_it(read):
    table = "time,a\n2025-01-13 08:00Z,1\n2025-01-13 08:00,2\n"
    found = values(read(table, zone=zone_named("-05:00")))
    assert [time for time, _, _ in found] == ["2025-01-13T08:00:00Z", "2025-01-13T13:00:00Z"]


@pytest.fixture
def in_small_parts(monkeypatch):
    monkeypatch.setattr(table_parts, "PART_CHARACTERS", 70_000)
    monkeypatch.setattr(sorted_values, "RUN_VALUES", 2_000)
    monkeypatch.setattr(sorted_values, "WINDOW_VALUES", 1_500)


def long_lines(stamp="%Y-%m-%d %H:%M"):
    start = datetime(2025, 2, 1, tzinfo=UTC)
    return [f"{start + timedelta(minutes=2 * at):{stamp}},tag,{at}" for at in range(9_000)]


def test_a_shuffled_table_comes_sorted_in_small_windows(read, in_small_parts):
    history = read("\n".join(["time,tag,value", *np.random.default_rng(0).permutation(long_lines())]))
    assert [value for *_, value in values(history)] == list(range(9_000))
    assert max(map(len, history.values.windows())) < 4_000


def test_a_date_near_the_end_settles_the_order_of_day_and_month(read, in_small_parts):
    history = read("\n".join(["time,tag,value", *long_lines("%d/%m/%Y %H:%M")]))
    assert iso(history.tags[0].first) == "2025-02-01T00:00:00Z"


def test_a_bad_time_in_a_later_part_is_named_by_its_line(read, in_small_parts):
    with pytest.raises(InputError, match="line 9003"):
        read("\n".join(["A title", "time,tag,value", *long_lines(), "noon,tag,1"]))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("", "empty"),
        ("a,b\n1,2\n", "no column holds dates"),
        ("time,a\n01/02/2025 08:00,1\n", "day_first"),
        ("time;a\n2025-01-13;1.468\n", "decimal"),
        ("time,a\n2025-03-30 02:30,1\n", "skipped in Europe/Berlin"),
        ("time,a\n2025-01-13 08:00 CST,1\n", "with `timezone`"),
        ("time,tag,value,status\n2025-01-13,a,1,Raw\n", "'quality Raw'; say with `good_quality`"),
        ("time,a\n2099-01-01,1\n", "future"),
        ("time,a\n0,1\n1,2\n", "since 1980"),
        ("time,a\n2025-01-13,1\n,2\n", "line 3 has a value but no time"),
        ("time,a,a\n2025-01-13,1,2\n", "two columns"),
        ("time,tag,value\n2025-01-13,a,Bad\n", "only 'Bad'"),
        ("time,tag,value,unit\n2025-01-13,a,1,°C\n2025-01-14,a,1,°F\n", "in °C and in °F"),
        ("time,tag,value,quality\n2025-01-13,a,1,0\n2025-01-14,a,1,3\n", "good_quality"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_cause(read, table, cause):
    with pytest.raises(InputError, match=cause):
        read(table, zone=BERLIN)
