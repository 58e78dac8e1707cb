import pytest
from tests import needs

from motorwatch_core.data.quantities import CHANNELS, Channel
from motorwatch_core.errors import InputError
from motorwatch_models.files import Hints, read_file


@pytest.fixture
def source(tmp_path):
    def write(text, **hints):
        (tmp_path / "log.csv").write_text(text, "utf-8")
        return read_file(tmp_path / "log.csv", Hints(**hints))

    return write


def test_synonyms_and_other_units_become_the_standard_channels(source):
    header = "Vib (in/s),Motor Temp [°F],Amps (mA),Sound,RPM,voltage_kv,Humidity (%),Flow Rate (l/min)"
    [reading] = source(f"{header}\n0.1,212,19000,69,1468,0.4,59,7\n").measurements("n")
    expected = {"vibration": 2.54, "temperature": 100, "current": 19, "acoustic": 69, "speed": 1468}
    assert reading.values == pytest.approx(expected | {"voltage": 400, "humidity": 59, "flow_rate": 7})


def test_a_unit_that_cannot_be_converted_makes_an_extra_channel(source):
    [reading] = source("Vibration (g),Current %,temp \N{DEGREE FAHRENHEIT}\n0.3,80,32\n").measurements("n")
    assert reading.values == pytest.approx({"vibration_g": 0.3, "current_pct": 80, "temperature": 0})


@pytest.mark.parametrize(
    "text",
    [
        "entry_id,created_at,temp\n1,2024-03-13 10:00:00 UTC,60\n2,2024-03-13 10:02:00 UTC,61\n",
        "Datum;Uhrzeit;temp\n13.03.2024;10:00;60\n13.03.2024;10:02;61\n",
        "Fecha;Hora;temp\n13/03/2024;10:00;60\n13/03/2024;10:02;61\n",
        "Time (minutes),temp\n0,60\n2,61\n",
    ],
)
def test_times_are_found_under_any_name(source, text):
    assert [reading.time for reading in source(text).measurements("n", 1710324000)] == [
        1710324000,
        1710324120,
    ]


def test_a_fault_may_be_typed_in_words(source):
    assert source("temp,label\n1,Bearing Outer-Race\n2,My Own\n").row_labels() == [
        "bearing_outer_race",
        "my own",
    ]


@pytest.mark.parametrize(
    "answer", ["Label", "condition", "Fault Type", "anomaly", "changepoint", "status", "index", "No.", ""]
)
def test_labels_and_row_numbers_are_never_channels(source, answer):
    readings = source(f"{answer},temp\n0,60\n1,61\n").measurements("n")
    assert [reading.values for reading in readings] == [{"temperature": 60}, {"temperature": 61}]


def test_rows_without_a_time_come_one_a_second_and_missing_values_are_left_out(source):
    table = source("temp,amps\n60,\n,NaN\nn/a,19\n")
    readings = table.measurements("n", time=100.0)
    assert [(r.time, r.values) for r in readings] == [(100, {"temperature": 60}), (102, {"current": 19})]
    assert table.row_labels() is None


def test_readings_and_their_labels_are_sorted_by_time(source):
    table = source("Date,Time,flow,Condition\n2024-03-13,10:00:05,2,Faulty\n2024-03-13,10:00:00,1,Normal\n")
    readings = table.measurements("n", time=5.0)
    assert [(r.time, r.values) for r in readings] == [(1710324000, {"flow": 1}), (1710324005, {"flow": 2})]
    assert table.row_labels() == ["normal", "faulty"]


def test_clock_times_run_on_past_midnight(source):
    readings = source("time,temp\n23:59:50,60\n00:00:10,61\n").measurements("n", time=7.0)
    assert [reading.time for reading in readings] == [7, 27]


def test_dated_readings_stay_readings_when_a_rate_is_given(source):
    table = source("time,temp\n2024-03-13 10:00,60\n2024-03-13 10:01,61\n", rate_hz=12_000)
    assert len(table.measurements("n")) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("motor,temp\nM1,60\nM2,61\n", "line 3, column motor: 'M2' is a second motor"),
        ("time,temp\n2024-03-13,60\n,61\n", "line 3 has readings but no time"),
        ("time,tag,value\n0,temp,60\n0,amps,19\n", "line 3, column tag: 'amps' is a second quantity"),
        ("flow,flow,temp\n1,2,3\n", "two columns are named 'flow'"),
        ("2024-03-13 10:00,60\n2024-03-13 10:01,61\n", "needs a header row"),
    ],
)
def test_a_table_that_would_mislead_is_refused(source, text, message):
    with pytest.raises(InputError, match=message):
        source(text).measurements("n")


def test_skab_keeps_its_answers_out_of_the_readings():
    table = read_file(needs.data("skab") / "valve1" / "0.csv")
    readings, labels = table.measurements("n"), table.row_labels()
    assert len(readings) == len(labels)
    assert set(labels) == {"0.0", "1.0"}
    assert len(readings[0].values) == 8
    assert {"current", "temperature", "voltage", "pressure"} < readings[0].values.keys()


def test_a_new_channels_other_names_come_from_its_row_in_the_table(tmp_path, monkeypatch):
    monkeypatch.setitem(CHANNELS, "torque", Channel("torque", "N m", (0, 1e5), 1, synonyms=("moment",)))
    (tmp_path / "t.csv").write_text("Shaft moment (Nm),rpm\n140,1470\n141,1471\n")
    assert read_file(tmp_path / "t.csv").measurements("n")[0].values == {"torque": 140, "speed": 1470}
