"""Ways in which other subscribers and gateways have lost their users' data."""

import json
import subprocess
import threading
import time
from contextlib import ExitStack, closing

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from tests import needs
from tests.edge.stores import new_monitor, readings_of, rows_of
from tests.running import eventually

from motorwatch_cloud.alerts import alerts
from motorwatch_cloud.intake.sink import StoreSink
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import rejections
from motorwatch_cloud.store.database import Database, sqlite_in
from motorwatch_core.plant.motor import Nameplate
from motorwatch_edge.inputs import inbox
from motorwatch_edge.inputs.mqtt import packets, timing
from motorwatch_edge.inputs.mqtt.address import BrokerAddress
from motorwatch_edge.inputs.mqtt.connection import Connection
from motorwatch_edge.inputs.mqtt.input import MqttInput
from motorwatch_edge.inputs.mqtt.subscriber import Subscriber
from motorwatch_edge.pipeline.intake import Intake

CLIENT_ID = "plant"


class Plant:
    """The real subscriber, monitors and store, on a Mosquitto with its default limits."""

    def __init__(self, mosquitto, database, started):
        self.mosquitto, self.database, self._started = mosquitto, database, started
        self.thinking = threading.Event()
        self.thinking.set()

    def start(self):
        queue = inbox.Inbox()
        link = Subscriber(BrokerAddress.parse(self.mosquitto.url), CLIENT_ID)
        intake = Intake(queue, StoreSink(self.database), self._monitor)
        intake.start()
        try:
            link.open(MqttInput(queue, link))
            self._started(closing(link))
        finally:
            self._started(ExitStack()).callback(intake.stop)
            self._started(ExitStack()).callback(self.thinking.set)
        return self

    def publish(self, lines, topic="motorwatch/v1/m/readings"):
        command = [
            needs.program("mosquitto_pub"),
            "-p",
            str(self.mosquitto.port),
            "-q",
            "1",
            "-t",
            topic,
            "-l",
        ]
        subprocess.run(
            command, input="".join(f"{line}\n" for line in lines), text=True, check=True, timeout=60
        )

    def rows(self, table):
        return rows_of(self.database, table)

    def readings(self, count):
        eventually(lambda: len(readings_of(self.database, "m")) >= count)
        return [reading.values for reading in readings_of(self.database, "m")]

    def _monitor(self, motor, memory):
        self.thinking.wait()
        return new_monitor(motor, memory)


@pytest.fixture
def plant(mosquitto, tmp_path, started):
    plant = Plant(mosquitto, started(closing(Database(sqlite_in(tmp_path)))), started)
    with plant.database.write() as db:
        motors.put(db, "m", Nameplate(rated_current_a=10))
    return plant


def test_a_good_message_after_1100_unreadable_ones_is_stored_and_a_sample_says_why(plant):
    plant.start().publish(["{broken"] * 1100 + ['{"speed": 1468}'])
    assert plant.readings(1) == [{"speed": 1468}]
    (rejected,) = plant.rows(rejections.rejections)
    sample = json.loads(rejected.samples)[-1]
    assert rejected.total == 1100
    assert sample["sample"] == "{broken"
    assert "not valid JSON" in sample["detail"]


def test_a_session_that_the_broker_kept_for_other_topics_gets_ours(plant):
    earlier = Client(CallbackAPIVersion.VERSION2, CLIENT_ID, clean_session=False)
    with closing(Connection(BrokerAddress.parse(plant.mosquitto.url), ["old/prefix/#"], earlier)) as session:
        session.open()
    plant.publish(['{"speed": 1}'] * 100, "old/prefix/m/readings")
    plant.start()
    eventually(lambda: plant.publish(['{"time": 1, "speed": 2}']) or plant.readings(0))
    assert plant.readings(1) == [{"speed": 2}]


@pytest.mark.parametrize("missing", ["nan", "NaN", "null"])
def test_an_hour_that_arrives_at_once_is_judged_at_its_own_time_though_a_value_is_missing(plant, missing):
    start, onset = 1_700_000_000, 1_700_001_800
    plant.start().publish(
        f'{{"time": {at}, "humidity": {missing}, "current": {(14 if at >= onset else 9) + at % 7 / 50}}}'
        for at in range(start, start + 3600, 5)
    )
    assert {name for values in plant.readings(720) for name in values} == {"current"}
    (alert,) = plant.rows(alerts.alerts)
    assert alert.fault == "overload"
    assert onset <= alert.started_at < alert.raised_at < onset + 180


def test_a_diagnosis_that_stalls_past_the_keep_alive_loses_nothing_and_keeps_its_connection(
    plant, monkeypatch
):
    monkeypatch.setattr(timing, "KEEP_ALIVE_S", 4)
    monkeypatch.setattr(inbox, "MAX_BYTES", 1000)  # So that the subscriber has to stop reading too,
    monkeypatch.setattr(packets, "READ_BYTES", 1000)  # with the answer to its ping behind what is unread.
    plant.thinking.clear()
    plant.start()
    for at in range(0, 900, 300):
        plant.publish(json.dumps({"flow": number}) for number in range(at, at + 300))
    time.sleep(2.5 * timing.KEEP_ALIVE_S)
    plant.thinking.set()
    assert [values["flow"] for values in plant.readings(900)] == list(range(900))
    assert (plant.mosquitto.folder / "log").read_text().count(f" as {CLIENT_ID} ") == 1


def test_a_stock_mosquitto_drops_nothing_of_a_burst_that_is_longer_than_its_queue(plant):
    plant.thinking.clear()
    plant.start().publish(json.dumps({"flow": number}) for number in range(5000))
    plant.thinking.set()
    assert len(plant.readings(5000)) == 5000
