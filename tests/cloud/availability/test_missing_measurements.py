"""Nodes that are heard, but fail to measure."""

import pytest
from tests.cloud.plant import HOUR, NOW, alarm

from motorwatch_cloud.availability.missing_measurements import SWEEP_S, MissingMeasurements
from motorwatch_cloud.notifications.delivery import deliver
from motorwatch_core.data.columns import in_columns
from motorwatch_core.data.measurement import Reading, Status
from motorwatch_core.finding import Condition
from motorwatch_core.protocol.batch import Batch, MotorReport, NodeReport

FAILED = ["current"]


@pytest.fixture
def run(sink, database, clock):
    """For some minutes every node sends its status, and two servers sweep. The `mute` measure nothing."""
    servers = MissingMeasurements(), MissingMeasurements()

    def run(minutes, nodes=("m",), mute=(), failed=(), late_s=0):
        for _ in range(minutes):
            now = clock.now = clock.now + SWEEP_S
            status = Status(failed_sensors=list(failed))
            sent = {
                node: [] if node in mute else in_columns([Reading(node, now - late_s, {"speed": 1})])
                for node in nodes
            }
            sink.commit(Batch([NodeReport(n, n, "drive_end", own, status, now) for n, own in sent.items()]))
            for server in servers:
                server.sweep(database, now)

    return run


def alerts(api):
    return [(one["motor"], one["state"]) for one in api.get("/alerts?fault=sensor_fault").json()["items"]]


def test_a_failed_sensor_calls_once_it_lasts_and_once_however_it_flaps(api, hook, services, run):
    run(3, failed=FAILED)
    run(1)
    run(3, failed=FAILED)
    assert alerts(api) == []
    for _ in range(3):
        run(4, failed=FAILED)
        run(2)
    assert alerts(api) == [("m", "active")]
    assert "failed sensors: current" in api.get(api.base_url.join("/alerts/1")).text
    run(5)
    deliver(services, "hook")
    assert alerts(api) == [("m", "cleared")]
    assert hook.motors() == [["m"]]


def test_the_monitors_finding_at_any_point_of_the_node_joins_its_alert(api, sink, run):
    run(7, failed=FAILED)
    alarm(sink, "m", "sensor_fault", at=NOW + HOUR, point="fan_inboard")
    assert alerts(api) == [("m", "active")]


def test_it_joins_the_monitors_alert_and_stays_closed_until_it_happens_again(api, sink, run):
    alarm(sink, "m", "sensor_fault", point="drive_end")
    run(7, failed=FAILED)
    api.post("/alerts/1/close", json={"verdict": "sensor_fault"}).raise_for_status()
    run(7, failed=FAILED)
    assert alerts(api) == [("m", "closed")]
    run(7)
    run(7, failed=FAILED)
    assert alerts(api) == [("m", "active"), ("m", "closed")]


@pytest.mark.parametrize(("state", "expected"), [("healthy", [("m", "active")]), ("stopped", [])])
def test_a_status_without_measurements_calls_unless_the_motor_stands(api, sink, run, state, expected):
    run(2)
    sink.commit(Batch(motors=[MotorReport("m", Condition(state))]))
    run(22, mute=["m"])
    assert alerts(api) == expected


def test_a_backlog_that_is_coming_in_calls_nobody(api, clock, run):
    run(20)
    clock.now = NOW + 8 * HOUR
    run(12, late_s=7 * HOUR)
    assert api.get("/motors/m").json()["state"] == "cannot_assess"
    assert alerts(api) == []


def test_many_at_once_are_one_alert_and_one_that_stays_gets_its_own(api, run):
    nodes = [f"n{number:02}" for number in range(12)]
    run(2, nodes)
    run(2, nodes, mute=nodes[:3])
    run(25, nodes, mute=nodes)
    assert alerts(api) == [("n00", "active")]
    assert "(12): n00, n01" in api.get("/alerts/1").json()["evidence"]["summary"]
    run(13, nodes, mute=["n07"])
    assert alerts(api) == [("n07", "active"), ("n00", "cleared")]
