"""An import reads limits and the driven machine as people head and fill their columns."""

import json

import pytest

from motorwatch_cloud.plant.motor_import import read_motors
from motorwatch_core.errors import InputError

HAD = {"m": json.dumps({"limits": [{"channel": "vibration", "warning": 3, "critical": 8}]})}


def limits(table, stored=None):
    found = read_motors(table.encode(), stored)
    assert found.errors == []
    return [one.model_dump(exclude_none=True) for one in found.motors[0].nameplate.limits]


@pytest.mark.parametrize(
    ("header", "cell", "channel", "rest"),
    [
        ("vibration warning", "4,5", "vibration", {"warning": 4.5}),
        ("Vibration alarm (mm/s)", "4.5", "vibration", {"warning": 4.5}),
        ("Vib. trip [in/s]", "0,5", "vibration", {"critical": 12.7}),
        ("vibration_warning_in_s", "0.5", "vibration", {"warning": 12.7}),
        ("Warning level vibration", "0.5 in/s", "vibration", {"warning": 12.7}),
        ("Vibration (alarm)", "4", "vibration", {"warning": 4}),
        ("Vibration warning (NDE)", "4", "vibration", {"point": "non_drive_end", "warning": 4}),
        ("NDE vibration warning", "4", "vibration", {"point": "non_drive_end", "warning": 4}),
        (
            "Fan inboard vibration X warning",
            "4",
            "vibration",
            {"point": "fan_inboard", "axis": "x", "warning": 4},
        ),
        ("Vibration warning (g)", "2", "acceleration", {"warning": 2}),
        ("temperature critical (°F)", "212", "temperature", {"critical": 100}),
        ("Bearing temp high-high alarm °F", "212", "bearing_temperature", {"critical": 100}),
        ("current low warning", "8", "current", {"low_warning": 8}),
        ("Current warning (low)", "8", "current", {"low_warning": 8}),
        ("Current warning A", "8", "current", {"warning": 8}),
        ("Undervoltage trip (kV)", "5,9", "voltage", {"low_critical": 5900}),
        ("Crest factor warning", "6", "crest_factor", {"warning": 6}),
        ("Flow warning \uff08l/s\uff09", "12", "flow", {"warning": 12}),
        ("Oil pressure low alarm (bar)", "1,5", "oil_pressure", {"low_warning": 1.5}),
    ],
)
def test_a_header_names_the_series_the_level_and_the_unit(header, cell, channel, rest):
    assert limits(f"id;{header}\nm;{cell}") == [{"channel": channel, **rest}]


def test_an_alarm_is_the_level_beyond_a_warning_and_the_one_before_a_trip():
    both = [{"channel": "vibration", "warning": 4, "critical": 7}]
    assert limits("id,vibration alarm,vibration warning\nm,7,4") == both
    assert limits("id,vibration alarm,vibration trip\nm,4,7") == both
    with pytest.raises(InputError, match="same limit"):
        read_motors(b"id,vibration warning,vibration alarm,vibration trip\nm,4,5,7")


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Critical", "3"),
        ("Safety critical", "1"),
        ("Critical speed (rpm)", "4100"),
        ("Trip class", "10"),
        ("Max speed", "3600"),
        ("Vibration alarm", "yes"),
        ("Last alarm", "in May"),
        ("Type", "TEFC fan cooled"),
        ("Machine", "Conveyor"),
        ("Train", "B"),
        ("Limits", "see the manual"),
    ],
)
def test_a_column_that_only_looks_like_one_is_left_out(header, cell):
    found = read_motors(f"id,{header}\nm,{cell}".encode())
    assert found.errors == []
    assert found.ignored_columns == [header]


def test_a_cell_changes_one_level_and_an_empty_one_none():
    merged = limits("id,vibration warning,vibration critical,current warning\nm,5,,20", HAD)
    assert merged == [
        {"channel": "vibration", "warning": 5, "critical": 8},
        {"channel": "current", "warning": 20},
    ]


@pytest.mark.parametrize(
    ("header", "cell", "cause"),
    [
        ("vibration warning", "9", "the motor has warning 3, critical 8"),
        ("vibration warning", "high", "not a number"),
        ("vibration warning (µm)", "50", "use mm/s"),
        ("current warning (%)", "110", "use A"),
        ("limits", "[broken", "as the list of motors exports it"),
        ("limits", "[{}]", "required"),
    ],
)
def test_a_limit_that_cannot_be_is_named_by_its_cell(header, cell, cause):
    (error,) = read_motors(f"id,{header}\nm,{cell}".encode(), HAD).errors
    assert error.column == header
    assert cause in error.detail


def test_the_driven_machine_is_taken_from_the_column_that_names_one():
    rows = ["id,type,machine", "a,1LE1,Feed pump 2", "b,1LE1,Blower", ",Hall 2,spares", "c,W22,Conveyor"]
    found = read_motors("\n".join(rows).encode())
    assert found.errors == []
    assert [[part.kind for part in one.nameplate.train] for one in found.motors] == [["pump"], ["fan"], []]
