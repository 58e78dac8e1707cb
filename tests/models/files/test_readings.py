import json

import pytest
from tests import needs

from motorwatch_core.data.quantities import QUANTITIES
from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.protocol.wire import decode_readings
from motorwatch_models.files import Hints, read_file


@pytest.fixture
def source(tmp_path):
    def write(text, **hints):
        (tmp_path / "log.csv").write_text(text, "utf-8")
        return read_file(tmp_path / "log.csv", Hints(**hints))

    return write


def records(source, time=0.0):
    return [record for part in source.measurements("n", time) for record in part.records()]


def test_synonyms_and_other_units_become_the_standard_channels(source):
    header = "Vib (in/s),Motor Temp [°F],Amps (mA),Sound,RPM,voltage_kv,Humidity (%),Flow Rate (l/min)"
    [reading] = records(source(f"{header}\n0.1,212,19000,69,1468,0.4,59,7\n"))
    expected = {"vibration": 2.54, "temperature": 100, "current": 19, "acoustic": 69, "speed": 1468}
    assert reading.values == pytest.approx(expected | {"voltage": 400, "humidity": 59, "flow_rate": 7})


def test_a_unit_that_cannot_be_converted_makes_an_extra_channel(source):
    [reading] = records(source("Vibration (g),Current %,temp \N{DEGREE FAHRENHEIT}\n0.3,80,32\n"))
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
    assert [reading.time for reading in records(source(text), 1710324000)] == [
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
    readings = records(source(f"{answer},temp\n0,60\n1,61\n"))
    assert [reading.values for reading in readings] == [{"temperature": 60}, {"temperature": 61}]


def test_rows_without_a_time_come_one_a_second_and_missing_values_are_left_out(source):
    table = source("temp,amps\n60,\n,NaN\nn/a,19\n")
    readings = records(table, 100.0)
    assert [(r.time, r.values) for r in readings] == [(100, {"temperature": 60}), (102, {"current": 19})]
    assert table.row_labels() is None


def test_readings_and_their_labels_are_sorted_by_time(source):
    table = source("Date,Time,flow,Condition\n2024-03-13,10:00:05,2,Faulty\n2024-03-13,10:00:00,1,Normal\n")
    readings = records(table, 5.0)
    assert [(r.time, r.values) for r in readings] == [(1710324000, {"flow": 1}), (1710324005, {"flow": 2})]
    assert table.row_labels() == ["normal", "faulty"]


def test_clock_times_run_on_past_midnight(source):
    readings = records(source("time,temp\n23:59:50,60\n00:00:10,61\n"), 7.0)
    assert [reading.time for reading in readings] == [7, 27]


def test_dated_readings_stay_readings_when_a_rate_is_given(source):
    table = source("time,temp\n2024-03-13 10:00,60\n2024-03-13 10:01,61\n", rate_hz=12_000)
    assert len(records(table)) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("motor,temp\nM1,60\nM2,61\n", "line 3, column motor: 'M2' is a second motor"),
        ("time,temp\n2024-03-13,60\n,61\n", "line 3 has readings but no time"),
        ("time,tag,value\n0,temp,60\n0,amps,19\n", "line 3, column tag: 'amps' is a second quantity"),
        ("point,temp\nDE,60\n?,61\n", "line 3, column point: '.' is not right"),
        ("node,temp\n" + "".join(f"n{at},60\n" for at in range(101)), "line 102 names more than 100"),
        ("flow,flow,temp\n1,2,3\n", "two columns are named 'flow'"),
        ("2024-03-13 10:00,60\n2024-03-13 10:01,61\n", "needs a header row"),
    ],
)
def test_a_table_that_would_mislead_is_refused(source, text, message):
    with pytest.raises(InputError, match=message):
        records(source(text))


def test_skab_keeps_its_answers_out_of_the_readings():
    table = read_file(needs.data("skab") / "valve1" / "0.csv")
    readings, labels = records(table), table.row_labels()
    assert len(readings) == len(labels)
    assert set(labels) == {"0.0", "1.0"}
    assert len(readings[0].values) == 8
    assert {"current", "temperature", "voltage", "pressure"} < readings[0].values.keys()


@pytest.mark.parametrize(
    "quantity", [one for one in QUANTITIES.values() if one.synonyms], ids=lambda one: one.name
)
def test_a_quantitys_other_names_come_from_its_row_in_the_table(source, quantity):
    for synonym in quantity.synonyms:
        [part] = source(f"time,Shaft {synonym} ({quantity.unit})\n2024-03-13 10:00,14\n").measurements("n")
        assert meaning_of(part.fields[0]).channel == quantity.name


@pytest.mark.parametrize(
    ("header", "field"),
    [
        ("Vibration X (in/s)", "vibration_x_in_s"),
        ("Vibration X (mm/s)", "vibration_x"),
        ("Vibration X (g)", "vibration_x_g"),
        ("Accel Z (m/s²)", "accel_z_m_s2"),
        ("Winding temp (°F)", "winding_temp_f"),
        ("Winding temp (°C)", "winding_temp"),
        ("Winding temp (V)", "winding_temp (v)"),
        ("Bearing temp NDE (%)", "bearing_temp_nde_pct"),
        ("Current L2 (mA)", "current_l2_ma"),
        ("bearing_temperature_de", "bearing_temperature_de"),
        ("uptime", "uptime"),
        ("voltage_dc", "voltage_dc"),
        ("vibration_ms", "vibration_ms"),
    ],
)
def test_a_header_means_what_it_means_over_mqtt(source, header, field):
    [reading] = records(source(f"time,{header}\n2024-03-13,12\n"))
    [sent], _ = decode_readings("n", json.dumps({header: 12}).encode(), 0)
    assert reading.values == {field: 12}
    in_file, over_mqtt = meaning_of(field), meaning_of(*sent.values)
    if over_mqtt.quantity:
        assert in_file == over_mqtt
    assert in_file.understood == over_mqtt.understood
    assert in_file.role == over_mqtt.role


def test_a_unit_that_only_the_cells_hold_is_kept(source):
    [reading] = records(source("rpm,winding_temperature\n,350 °F\n"))
    assert reading.values == {"winding_temperature_f": 350}


@pytest.mark.parametrize(
    ("header", "fields"),
    [
        ("voltage_v,temp", ("voltage", "temperature")),
        ("voltage_v,voltage_w", ("voltage_v", "voltage_w")),
        ("current_a,current_b", ("current", "current_b")),
    ],
)
def test_a_suffix_is_a_unit_unless_it_is_needed_to_tell_three_voltages_apart(source, header, fields):
    [part] = source(f"{header}\n19,20\n").measurements("n")
    assert part.fields == fields


def test_each_node_and_point_has_readings_of_its_own(source):
    table = source(
        "time,temp,label,node,point\n"
        "2024-03-13 10:01,81,c,a,DE\n2024-03-13 10:00,45,b,b,drive_end\n"
        "2024-03-13 10:00,80,a,a,Drive end\n2024-03-13 10:00,30,d,a,NDE\n2024-03-13 10:00,20,e,,\n"
    )
    assert [(part.node, part.point, part.values.tolist()) for part in table.measurements("n")] == [
        ("a", "drive_end", [[80, 81]]),
        ("b", "drive_end", [[45]]),
        ("a", "non_drive_end", [[30]]),
        ("n", "", [[20]]),
    ]
    assert table.row_labels() == list("acbde")


def test_an_axis_column_splits_all_that_has_a_direction(source):
    readings = records(source("time,Axis,vibration,kurtosis,temp\n0,X,8,5,60\n0,Y,1,3,60\n"))
    assert [reading.values for reading in readings] == [
        {"vibration_x": 8, "kurtosis_x": 5, "temperature": 60},
        {"vibration_y": 1, "kurtosis_y": 3, "temperature": 60},
    ]


def test_points_may_be_numbered_but_row_numbers_are_no_points(source):
    numbered = source("point,temp\n1,60\n2,40\n1,61\n").measurements("n")
    assert [(part.point, part.times.tolist()) for part in numbered] == [("1", [0, 1]), ("2", [0])]
    [counted] = source("point,temp\n1,60\n2,40\n3,61\n").measurements("n")
    assert counted.fields == ("temperature",)


def test_the_user_places_a_table_but_cannot_blend_its_points(source):
    [reading] = records(source("vibration\n2\n", point="NDE", axis="H"))
    assert reading.point == "non_drive_end"
    assert reading.values == {"vibration_horizontal": 2}
    with pytest.raises(InputError, match="names several points"):
        records(source("point,vibration\nDE,2\nNDE,3\n", point="NDE"))


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("axis,vibration,acceleration_g,kurtosis,temperature", [("x", 6, 1, 3, 60), ("V", 1, 2, 4, 60)]),
        ("axis,vibration", [(0, 6), (1, 1), (0, 5)]),
        ("axis,current", [("L1", 19), ("L2", 25)]),
        ("location,bearing_temperature", [("DE", 125), ("NDE", 65)]),
        ("sensor,vibration", [("Motor DE", 6), ("Fan inboard", 1)]),
        ("location,vibration", [("Hall 3", 6), ("Hall 3", 1)]),
        ("point,vibration", [(1.5, 6), (2.5, 1)]),
        ("point,vibration", [(1.0, 6), (2.0, 1)]),
        ("current_ma,temperature_f", [(65535, 327.67), (19000, 32)]),
        ("voltage_u,voltage_v", [(400, 380)]),
    ],
)
def test_rows_make_the_series_that_they_make_over_mqtt(source, header, rows):
    lines = [f"2024-03-13 10:0{at}," + ",".join(map(str, row)) for at, row in enumerate(rows)]
    in_file = sorted(records(source("\n".join([f"time,{header}", *lines, ""]))), key=lambda one: one.time)
    message = json.dumps([dict(zip(header.split(","), row, strict=True)) for row in rows])
    sent, _ = decode_readings("n", message.encode(), 0)
    assert [(one.point, one.values) for one in in_file] == [(one.point, one.values) for one in sent]


def test_beside_a_known_place_any_other_name_in_its_column_is_a_point_too(source):
    parts = source("location,temp\nDE,60\nGearbox,90\n").measurements("n")
    assert [part.point for part in parts] == ["drive_end", "gearbox"]
