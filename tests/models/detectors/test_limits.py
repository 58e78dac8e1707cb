"""The limits that hold for a series, and what is said when one is passed."""

import numpy as np
import pytest
from tests.models.motors import RUNNING, START, STOPPED, Logger, faults, monitor, waveform

from motorwatch_core.plant.series import Meaning, SeriesKey


def found(limits, point=None, **levels):
    watched = monitor(limits=limits)
    watched.feed(Logger()(30, **levels), point)
    return [(finding.fault, finding.severity) for finding in watched.findings]


@pytest.mark.parametrize("nameplate", [{}, {"mounting": "flexible"}, {"train": [{"kind": "pump"}]}])
def test_an_ordinary_small_pump_does_not_alarm_on_its_first_day(nameplate):
    watched = monitor(rated_power_kw=11, **nameplate)
    assert watched.feed(Logger()(300, vibration=2.0)) == []
    assert watched.condition.state == "healthy"


@pytest.mark.parametrize(
    ("limit", "levels", "expected"),
    [
        ({"channel": "vibration", "warning": 6}, {"vibration": 5}, []),
        ({"channel": "vibration", "warning": 6}, {"vibration": 8}, [("high_vibration", "critical")]),
        ({"channel": "vibration", "warning": 9}, {"vibration": 8}, []),
        ({"channel": "vibration", "critical": 9}, {"vibration": 8}, []),
        (
            {"channel": "vibration", "axis": "X", "warning": 1},
            {"vibration_x": 1.5},
            [("high_vibration", "warning")],
        ),
        ({"channel": "vibration", "axis": "y", "warning": 1}, {"vibration_x": 1.5}, []),
        (
            {"channel": "current", "low_warning": 15, "low_critical": 10},
            {"current": 8},
            [("limit", "critical")],
        ),
        ({"channel": "temperature", "low_warning": 5}, {"temperature": 110}, [("overheating", "warning")]),
        ({"channel": "temp_f", "warning": 140}, {"temp_f": 150}, [("overheating", "warning")]),
        ({"channel": "voltage", "warning": 420}, {"voltage": 425}, [("supply_voltage", "warning")]),
        ({"channel": "Flow", "low_warning": 0}, {"flow": -2}, [("limit", "warning")]),
        ({"channel": "humidity", "warning": 80}, {"humidity": 90}, [("limit", "warning")]),
        ({"channel": "battery", "low_warning": 3}, {"battery": 2.6}, [("limit", "warning")]),
    ],
)
def test_an_own_limit_holds_for_any_series(limit, levels, expected):
    assert found([limit], **levels) == expected


def test_the_limit_of_a_point_comes_before_that_of_all():
    limits = [{"channel": "vibration", "point": "Fan", "warning": 6}, {"channel": "vibration", "warning": 2}]
    assert found(limits, "fan", vibration=3) == []
    assert found(limits, "drive_end", vibration=3) == [("high_vibration", "warning")]


def test_two_channels_past_their_own_limits_are_two_findings():
    limits = [{"channel": "flow", "warning": 1}, {"channel": "acoustic", "warning": 60}]
    assert found(limits, flow=5) == [("limit", "warning")] * 2


def test_a_low_limit_is_not_passed_by_a_stop_unless_its_series_is_only_recorded():
    watched = monitor(limits=[{"channel": name, "low_warning": 3} for name in ("current", "battery")])
    watched.feed(Logger(base=STOPPED)(30, battery=2.5))
    assert [finding.evidence.channel for finding in watched.findings] == ["battery"]


def test_a_limit_on_an_indicator_holds_for_the_last_capture_at_once():
    watched, rng = monitor(), np.random.default_rng(0)
    watched.feed([waveform(rng.normal(0, 1, 2000), 20_000, START + 600 * n, unit="g") for n in range(3)])
    assert faults(watched.edit(limits=[{"channel": "acceleration", "warning": 0.5}])) == ["limit"]


@pytest.mark.parametrize(("vibration", "limit", "zone"), [(3.3, 2.8, "zone C"), (6, 4.5, "zone D")])
def test_the_evidence_quotes_the_limit_that_was_passed_and_its_source(vibration, limit, zone):
    (finding, *_) = monitor(rated_power_kw=22).feed(Logger()(30, vibration=vibration))
    assert finding.evidence.figures[0].limit == limit
    assert f"limit of {limit} ({zone} of ISO 20816-3" in finding.evidence.summary


@pytest.mark.parametrize(
    ("nameplate", "levels", "words"),
    [
        ({"insulation_class": "F"}, {"temperature": 135}, "critical limit of 130 "),
        ({"rated_current_a": 20}, {"current": 30}, "critical limit of 25 "),
        ({"rated_voltage_v": 400}, {"voltage": 480}, "critical limit of 15%"),
        ({}, {"voltage_a": 400, "voltage_b": 400, "voltage_c": 350}, "critical limit of 5%"),
        (
            {"limits": [{"channel": "flow", "low_warning": 5, "low_critical": 2}]},
            {"flow": 1},
            "critical limit of 2 ",
        ),
    ],
)
def test_every_kind_of_critical_limit_is_named(nameplate, levels, words):
    watched = monitor(**nameplate)
    watched.feed(Logger()(30, **levels))
    assert words in watched.findings[0].evidence.summary


def test_a_finding_that_stays_critical_just_under_its_limit_names_that_limit():
    watched, log = monitor(rated_power_kw=22), Logger()
    watched.feed(log(30, vibration=5) + log(30, vibration=4.3))
    assert watched.findings[0].severity == "critical"
    assert "passed the critical limit of 4.5 mm/s" in watched.findings[0].evidence.summary


def test_a_warning_whose_evidence_is_past_the_critical_limit_says_what_it_waits_for():
    watched, log = monitor(rated_power_kw=22), Logger(interval_s=3600)
    watched.feed(log(10, vibration=3.5) + log(1, vibration=4.8))
    assert watched.findings[0].severity == "warning"
    assert "turns critical if the next measurements" in watched.findings[0].evidence.summary


def test_a_changed_meaning_is_judged_at_once():
    watched, key = monitor(), SeriesKey("m", "drive_end", "ch1")
    watched.feed(Logger()(30, ch1=130))
    assert faults(watched.edit({key: Meaning("temperature", "°C")})) == ["overheating"]
    (ended,) = watched.edit({key: Meaning("temperature", "°F")})
    assert ended.ended_at


def test_a_dead_current_sensor_hides_neither_heat_nor_vibration():
    log = Logger(base=RUNNING | {"speed": None})
    findings = monitor().feed(log(300) + log(50, current=0, vibration=12, temperature=140))
    assert set(faults(findings)) == {"high_vibration", "overheating", "sensor_fault"}


@pytest.mark.parametrize("dead", ["current", "speed"])
def test_a_dead_sensor_is_told_from_a_stop_by_the_usual_vibration(dead):
    watched, log = monitor(), Logger(base={"vibration": 1.2, dead: RUNNING[dead]})
    assert faults(watched.feed(log(300) + log(50, **{dead: 0}))) == ["sensor_fault"]


def test_a_motor_that_seems_to_stand_still_overheats():
    assert found([], **STOPPED | {"temperature": 140}) == [("overheating", "critical")]


@pytest.mark.parametrize("interval_s", [10, 600])
@pytest.mark.parametrize("dropout", [{"temperature": 0}, {"temperature": -127}, {"current": 6553.5}])
def test_dropouts_in_a_fifth_of_the_readings_are_a_sensor_fault_and_the_rest_is_judged(interval_s, dropout):
    watched, log = monitor(), Logger(interval_s)
    watched.feed(log(200) + [one for _ in range(20) for one in log(4) + log(1, dropout)])
    assert faults(watched.findings) == ["sensor_fault"]
    watched.feed(
        [one for _ in range(20) for one in log(4, temperature=130) + log(1, dropout, temperature=130)]
    )
    assert faults(watched.findings) == ["overheating", "sensor_fault"]


@pytest.mark.parametrize("channel", ["vibration", "current", "speed", "voltage"])
def test_any_quantity_s_zeros_between_running_values_are_dropouts(channel):
    watched, log = monitor(), Logger()
    watched.feed(log(200) + [one for _ in range(30) for one in log(4) + log(1, {channel: 0})])
    assert faults(watched.findings) == ["sensor_fault"]


def test_a_temperature_that_passes_through_zero_is_true():
    log = Logger(base=RUNNING)
    readings = [
        one for degrees in [*range(10, -6, -1), *(0, 1) * 40] for one in log(2, {"temperature": degrees})
    ]
    assert monitor().feed(readings) == []


def test_a_healthy_motor_says_what_was_checked_and_what_was_not():
    watched = monitor(rated_voltage_v=400)
    watched.feed(Logger()(300))
    assert {"vibration level", "temperature", "supply voltage"} < set(watched.condition.checked)
    assert watched.condition.not_checked["overload"] == "The rated current is not given."
    assert "bearings" in watched.condition.not_checked
