"""What a motor's state and latest values say when it has several series."""

from tests.cloud.plant import NOW, store

from motorwatch_core.data.columns import in_columns
from motorwatch_core.data.measurement import Reading
from motorwatch_core.finding import Condition
from motorwatch_core.protocol.batch import Batch, MotorReport, NodeReport


def found_healthy(sink):
    sink.commit(Batch(motors=[MotorReport("m", Condition("healthy"))]))


def test_the_latest_value_is_that_of_the_worst_series(api, sink):
    store(sink, Reading("m", NOW, {"vibration": 4.0, "temperature": 80}))
    store(sink, Reading("m", NOW + 1, {"vibration": 0.8, "temperature": 45}, point="non_drive_end"))
    latest = api.get("/plant").json()["motors"][0]["motor"]["latest"]
    assert latest["vibration"] == 4.0
    assert latest["temperature"] == 80


def test_a_motor_that_never_had_a_field_to_judge_is_not_healthy(api, sink):
    store(sink, Reading("m", NOW, {"battery": 3.1, "wobble": 2}))
    found_healthy(sink)
    motor = api.get("/motors/m").json()
    assert motor["state"] == "cannot_assess"
    assert motor["not_understood"] == 1


def test_a_motor_is_healthy_no_longer_once_only_its_nodes_battery_is_heard(api, sink):
    for minute in range(10):
        store(sink, Reading("m", NOW + 60 * minute, {"vibration": 1, "battery": 3.1}))
    found_healthy(sink)
    store(sink, Reading("m", NOW + 600, {"battery": 3.1}))
    assert api.get("/motors/m").json()["state"] == "healthy"
    for minute in range(11, 30):
        store(sink, Reading("m", NOW + 60 * minute, {"battery": 3.1}))
    assert api.get("/motors/m").json()["state"] == "cannot_assess"


def test_an_hourly_node_keeps_its_motor_healthy_beside_a_chatty_counter(api, sink):
    for minute in range(0, 180, 5):
        at = NOW + 60 * minute
        counter = in_columns([Reading("counter", at, {"starts": 7}, point="drive_end")])
        sink.commit(Batch([NodeReport("counter", "m", "drive_end", counter, heard_at=at)]))
        if minute % 60 == 0:
            store(sink, Reading("m", at, {"vibration": 1}))
    found_healthy(sink)
    assert api.get("/motors/m").json()["state"] == "healthy"
