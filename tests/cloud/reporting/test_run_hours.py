import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.cloud.alerts.watched import WatchedMotor
from tests.cloud.plant import HOUR, burst, store
from tests.cloud.series.stored import DAY, START, seal

from motorwatch_cloud.plant import motors
from motorwatch_cloud.reporting.tallies import Tallies
from motorwatch_cloud.series import day_states, erasing, motor_days, retention
from motorwatch_cloud.series.day_states import NO_TOTALS, RunState
from motorwatch_cloud.series.waveforms import waveforms
from motorwatch_core.data.measurement import Reading
from motorwatch_core.data.run_span import RunSpan
from motorwatch_core.protocol.batch import NodeReport

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
MINUTE = 60
LAG_H = 5 / 60  # The newest minutes have not been judged or reported yet.


def readings(first_minute, last_minute, runs, node="m", every_s=10, fields=("current", "vibration")):
    """Return what a motor sends that runs in the minutes for which `runs` says so."""
    noise, made = np.random.default_rng(first_minute), []
    for second in range(first_minute * MINUTE, last_minute * MINUTE, every_s):
        levels = (
            {"current": 10, "vibration": 1.5} if runs(second / MINUTE) else {"current": 0, "vibration": 0.02}
        )
        values = {name: (levels | {"temperature": 50})[name] * noise.normal(1, 0.01) for name in fields}
        made.append(Reading(node, START + second, values))
    return made


def tally(database, start=START, end=START + DAY):
    with database.read() as db:
        return Tallies(db, ["m"], start, end, end).of_each(["m"])[0]


def shifts(minute):
    """It runs for the first 20 minutes of each half hour."""
    return minute % 30 < 20


@pytest.fixture
def motor(database):
    return WatchedMotor(database)


@on_sqlite
def test_hours_and_starts_are_those_of_the_readings_for_any_period(motor, database):
    motor.send(readings(0, 130, shifts))
    whole, part = tally(database, end=START + 2 * HOUR), tally(database, START + 600, START + 2400)
    assert whole["run_hours"] == pytest.approx(80 / 60, abs=0.01)
    assert whole["stopped_hours"] == pytest.approx(40 / 60, abs=0.01)
    assert whole["unknown_hours"] == 0
    assert part["run_hours"] == pytest.approx(20 / 60, abs=0.01)
    assert part["starts"] == 1


@on_sqlite
def test_runs_shorter_than_a_step_are_counted_and_a_knock_is_not(motor, database):
    motor.send(readings(0, 20, lambda minute: minute % 2 >= 1.3, every_s=2))
    motor.send(readings(20, 40, lambda minute: minute == 30, every_s=2))
    assert tally(database)["starts"] == 10
    assert tally(database)["run_hours"] == pytest.approx(7 / 60, abs=0.005)


@on_sqlite
def test_a_passing_truck_starts_no_motor_that_has_only_a_vibration_sensor(motor, database):
    motor.send(readings(0, 40, lambda minute: 10 <= minute < 10.5 or 20 <= minute < 30, fields=["vibration"]))
    assert tally(database)["starts"] == 1
    assert tally(database)["run_hours"] == pytest.approx(10 / 60)


@on_sqlite
def test_an_outage_is_unknown_until_its_backlog_comes(motor, database):
    motor.send(readings(0, 30, shifts))
    motor.send(readings(90, 130, shifts))
    assert tally(database, end=START + 2 * HOUR)["unknown_hours"] == pytest.approx(1, abs=0.01)
    motor.send(readings(30, 90, shifts))
    filled = tally(database, end=START + 115 * MINUTE)
    assert filled["run_hours"] == pytest.approx(80 / 60, abs=0.02)
    assert filled["starts"] == 3


@on_sqlite
def test_a_second_node_a_crash_and_repeats_double_nothing(motor, database):
    motor.place("other", point="non_drive_end")
    for minute in range(0, 70, 5):
        for node in ("m", "other", "m"):
            motor.send(readings(minute, minute + 5, shifts, node))
        if minute == 35:
            motor.restart()
    found = tally(database, end=START + 55 * MINUTE)
    assert found["run_hours"] == pytest.approx(40 / 60, abs=0.02)
    assert found["unknown_hours"] == 0
    assert found["starts"] == 1


@on_sqlite
@pytest.mark.parametrize("how", [{"fields": ["temperature"]}, {"every_s": 4 * HOUR}])
def test_data_that_cannot_show_running_gives_no_number(motor, database, how):
    motor.send(readings(0, 24 * 60, shifts, **{"every_s": 600} | how))
    found = tally(database)
    assert found["run_hours"] is None
    assert found["starts"] is None
    assert found["unknown_hours"] == 24


@on_sqlite
def test_a_slow_sensor_gives_estimated_hours_and_no_starts(motor, database):
    for one in readings(0, 11 * 60, lambda minute: not 120 < minute <= 360, every_s=HOUR):
        motor.send([one])
    found = tally(database)
    assert found["run_hours"] == 6
    assert found["estimated_hours"] == 10
    assert found["starts"] is None


@on_sqlite
def test_waveforms_give_hours_once_they_are_alone(motor, database):
    motor.send(readings(0, 5, shifts))
    for count in range(8):
        motor.send([burst(START + HOUR + count * 600, rpm=1500.0 if count < 4 else 0.0)])
    assert tally(database)["estimated_hours"] == 1


@on_sqlite
def test_hours_and_coverage_outlast_retention(motor, database):
    motor.send(readings(0, 60, shifts))
    before = tally(database)
    seal(database)
    list(retention.prune(database, START + 9 * DAY))
    assert tally(database) == before
    assert before["run_hours"] == pytest.approx(40 / 60, abs=LAG_H)


@pytest.mark.parametrize("most_looked_up", [0, 1])
def test_a_late_day_corrects_the_totals_of_the_days_after_it(database, monkeypatch, most_looked_up):
    monkeypatch.setattr(motor_days, "_MOST_LOOKED_UP", most_looked_up)

    def note(day, hours, running):
        with database.write() as db:
            motors.ensure(db, ["m"])
            start = START + day * DAY + 20 * HOUR
            motor_days.note(
                db, [("m", start // HOUR)], [("m", RunSpan(start, start + hours * HOUR, running))]
            )

    note(1, 8, True)
    note(9, 2, True)
    note(5, 1, False)
    note(0, 1, False)
    found = tally(database, START - DAY, START + 20 * DAY)
    assert found["run_hours"] == 10
    assert found["starts"] == 2
    assert found["coverage"] == 4 / (20 * 24 - 20)
    with database.read() as db:
        silent = Tallies(db, ["m"], START + 3 * DAY, START + 3 * DAY + MINUTE, START + 4 * DAY)
    assert silent.total()["unmeasured_motors"] == 0
    assert tally(database, START + 2 * DAY, START + 7 * DAY)["run_hours"] == 4


@on_sqlite
def test_a_deleted_recording_no_longer_counts_as_coverage(sink, database):
    store(sink, burst(START - 99 * DAY), burst(START))
    with database.write() as db:
        mistaken = db.execute(waveforms.select().where(waveforms.c.time < START)).all()
        erasing.replace(db, mistaken, NodeReport("m", "m", "drive_end"), START)
    assert tally(database, end=START + HOUR, start=0)["coverage"] == 1


SPANS = st.lists(st.tuples(st.integers(0, 23), st.integers(1, 9), st.sampled_from(list(RunState)[1:])))


@settings(max_examples=60)
@given(SPANS, st.integers(0, 24))
def test_spans_in_any_order_give_the_totals_of_the_highest_state_of_each_hour(spans, until):
    changes, by_hour = [0], np.zeros(24, int)
    for start, length, state in spans:
        day_states.overlay(changes, start * HOUR, min(start + length, 24) * HOUR, state)
        by_hour[start : start + length] = by_hour[start : start + length].clip(state)
    totals, _ = day_states.totals_at(zip((0, 0, str(changes), *NO_TOTALS)), until * HOUR)
    ran = [state % 2 == 0 for state in by_hour[:until] if state]
    assert totals.running_s == sum(ran) * HOUR
    assert totals.stopped_s == (len(ran) - sum(ran)) * HOUR
    assert totals.starts == (np.diff(np.array(ran, int)) == 1).sum()
