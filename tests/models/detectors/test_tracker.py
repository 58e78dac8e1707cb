import pytest
from tests.models.motors import START, STOPPED, Logger, episodes, faults, monitor

SIZE = {"rated_power_kw": 22}  # Zone C from 2.8 mm/s, D from 4.5.


def test_a_finding_escalates_and_ends_within_one_episode():
    watched, log = monitor(**SIZE), Logger()
    findings = watched.feed(log(50, vibration=3.3) + log(50, vibration=6) + log(100))
    assert [finding.severity for finding in (findings[0], findings[-1])] == ["warning", "critical"]
    (last,) = episodes(findings)
    assert last.ended_at == pytest.approx(START + 1000, abs=80)
    assert watched.findings == []


def test_a_value_that_hovers_at_its_limit_gives_one_finding():
    log = Logger()
    readings = [r for _ in range(5) for r in log(30, vibration=3) + log(100, vibration=2.65)]
    assert faults(monitor(**SIZE).feed(readings)) == ["high_vibration"]


def test_a_fault_that_comes_back_is_a_new_episode():
    log = Logger()
    findings = monitor(**SIZE).feed(log(50, vibration=3.3) + log(100) + log(50, vibration=3.3))
    assert faults(findings) == ["high_vibration", "high_vibration"]


@pytest.mark.parametrize("then", [STOPPED, {"vibration": None}, {"vibration": 0.02}])
def test_neither_a_stop_nor_a_dead_sensor_ends_a_finding(then):
    watched, log = monitor(**SIZE), Logger()
    watched.feed(log(50, vibration=3.3) + log(500, **then))
    assert "high_vibration" in faults(watched.findings)


def test_a_limit_takes_in_the_anomaly_that_came_before_it():
    log = Logger()
    findings = monitor(**SIZE).feed(log(200) + log(60, vibration=2.3) + log(60, vibration=3.5))
    assert findings[0].fault == "anomaly"
    assert faults(findings) == ["high_vibration"]


def test_a_steady_rise_gives_a_time_to_the_next_limit():
    watched, log = monitor(**SIZE), Logger(600)
    watched.feed([r for hour in range(120) for r in log(6, vibration=3 + 0.1 * hour / 24)])
    trend = watched.findings[0].evidence.trend
    assert (trend.direction, trend.next_limit) == ("rising", 4.5)
    assert trend.days_to_limit_range[0] < trend.days_to_limit < trend.days_to_limit_range[1]
    assert trend.days_to_limit == pytest.approx(10, rel=0.3)


def test_a_level_fault_gives_no_forecast():
    watched = monitor(**SIZE)
    watched.feed(Logger(600)(720, vibration=3.5))
    trend = watched.findings[0].evidence.trend
    assert (trend.direction, trend.days_to_limit) == ("steady", None)
