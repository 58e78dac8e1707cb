"""A repair sets the fault beside the mended state, whenever its alert was closed."""

import pytest
from tests.cloud.alerts.watched import WatchedMotor
from tests.cloud.plant import HOUR, NOW, alarm, store
from tests.models.motors import STOPPED, Logger
from tests.models.signals import FITTED, PARTS, bursts

from motorwatch_cloud.alerts import alerts
from motorwatch_cloud.analysis.repairs import before_and_after
from motorwatch_core.data.measurement import Reading

DAY = 24 * HOUR


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path}/test.db"


@pytest.fixture
def motor(database):
    return WatchedMotor(database)


def compared(database, channel="vibration"):
    with database.snapshot() as db:
        return [side.channels.get(channel) for side in before_and_after(db, alerts.get(db, 1))[:2]]


@pytest.mark.parametrize(("stop_days", "restarted_minutes"), [(0.1, 60), (0.1, 10), (20, 300)])
def test_an_alert_that_is_closed_after_the_restart_has_the_fault_before_it(
    motor, stop_days, restarted_minutes
):
    log = Logger(60)
    motor.send(log(120, vibration=1.5) + log(180, vibration=8) + log(30, **STOPPED))
    log.time += stop_days * DAY
    motor.send(log(30, **STOPPED) + log(restarted_minutes, vibration=1.5))
    motor.say("confirmed")
    assert compared(motor.database) == pytest.approx([8, 1.5], rel=0.1)


@pytest.mark.parametrize("sound_captures", [1, 6])
def test_waveforms_alone_show_a_repair(motor, sound_captures):
    motor.edit(**FITTED)
    motor.send(bursts(6, 0) + bursts(6, 6, fault=PARTS[0]))
    motor.send(bursts(sound_captures, 30))
    motor.say("confirmed")
    before, after = compared(motor.database, "acceleration_peak")
    assert before > 2 * after


def test_a_standstill_of_weeks_is_not_taken_for_the_mended_state(api, sink, database):
    def hours(start, count, level):
        return [Reading("m", start + 1200 * step, {"vibration": level}) for step in range(3 * count)]

    store(sink, *hours(NOW - HOUR, 1, 8))
    alarm(sink, "m", "unbalance", channel="vibration")
    api.post("/alerts/1/close", json={"verdict": "confirmed"})
    store(sink, *hours(NOW + HOUR, 20 * 24, 0.05))
    assert compared(database) == [8, None]
    store(sink, *hours(NOW + 21 * DAY, 2, 1.5))
    assert compared(database) == [8, 1.5]


def test_a_later_fault_is_not_taken_for_the_mended_state(motor):
    log = Logger(120)
    motor.send(log(60, vibration=1.5) + log(60, vibration=8) + log(30, **STOPPED))
    motor.say("confirmed")
    motor.send(log(1100, vibration=1.5))
    motor.send(log(120, vibration=12))
    assert compared(motor.database) == pytest.approx([8, 1.5], rel=0.1)


def test_a_fault_of_minutes_is_not_averaged_with_the_health_before_it(motor):
    log = Logger(30)
    motor.send(log(240, vibration=1.5) + log(30, vibration=8) + log(60, **STOPPED))
    motor.say("confirmed")
    assert compared(motor.database) == [pytest.approx(8, rel=0.1), None]


def test_evidence_that_outlasts_the_restart_does_not_make_the_mended_state_the_fault(api, sink, database):
    levels = [8] * 30 + [0.05] * 10 + [1.5] * 40
    store(sink, *(Reading("m", NOW - HOUR + 60 * at, {"vibration": one}) for at, one in enumerate(levels)))
    alarm(sink, "m", "unbalance", channel="vibration", at=NOW + 300)
    api.post("/alerts/1/close", json={"verdict": "confirmed"})
    store(sink, Reading("m", NOW + HOUR, {"vibration": 1.5}))
    assert compared(database) == [8, 1.5]


@pytest.mark.parametrize("later", [0, 1], ids=["closed at once", "measured since"])
def test_a_short_failure_in_a_long_alert_is_before_the_repair_that_the_alert_outlasts(
    api, sink, database, later
):
    levels = [1.5, 1.7] * 70 + [8] * 8 + [0.05] * 4 + [1.5, 1.7] * 6
    readings = [Reading("m", NOW - HOUR + 600 * at, {"vibration": one}) for at, one in enumerate(levels)]
    store(sink, *readings)
    alarm(sink, "m", "unbalance", channel="vibration", at=readings[-1 - later].time)
    api.post("/alerts/1/close", json={"verdict": "confirmed"})
    assert compared(database) == [8, 1.7 if later else None]


def test_a_field_keeps_its_own_name_and_unit_beside_its_channel(api, sink):
    store(sink, Reading("m", NOW, {"vibration_x": 8, "vibration_y": 3, "temperature_f": 212}))
    alarm(sink, "m", "unbalance", channel="vibration", axis="y")
    api.post("/alerts/1/close", json={"verdict": "confirmed"})
    repair = api.get("/alerts/1/repair").json()
    own = {"vibration_x": 8, "vibration_y": 3, "temperature_f": 212}
    assert repair["before"]["channels"] == {"vibration": 3, "temperature": 100} | own
    assert repair["units"]["temperature_f"] == "°F"
