"""Mappings in `motorwatch serve`, with Mosquitto's client at MQTT 5 as the device."""

import json
import socket
import subprocess
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import mqtt5
import numpy as np
import pytest
from tests import needs
from tests.edge.broker.bare_client import BareClient
from tests.running import TOKEN, Served, eventually

from motorwatch_core.data.measurement import Waveform
from motorwatch_edge.inputs.mqtt import packets
from motorwatch_edge.inputs.mqtt.mqtt5_connection import SUBSCRIBE_ID
from motorwatch_models.simulation.design import Design
from motorwatch_models.simulation.plant import Failure, SimulatedMotor

CONTRACT = """
{"kind": "mqtt", "topic": "tele/+/SENSOR", "node": "{1}", "time": "Time", "timezone": "Europe/Berlin",
 "fields": {"current": "ENERGY.Current", "temperature": {"path": "DS18B20.Temperature", "unit": "°F"}}}
"""
BARE = {"kind": "mqtt", "topic": "bare/+/+", "node": "{1}", "fields": {"{2}": "@"}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("data")) as served:
        yield served


def put(server, name, settings):
    server.api.put(f"/inputs/{name}", json=settings).raise_for_status()
    eventually(lambda: server.api.get(f"/inputs/{name}").json()["state"] == "connected")


def publish(port, topic, payloads, *options):
    command = [needs.program("mosquitto_pub"), "-V", "5", "-h", "127.0.0.1", "-p", str(port), "-q", "1"]
    command += ["-u", "admin", "-P", TOKEN, "-t", topic, "-l", *options]
    lines = "".join(json.dumps(payload) + "\n" for payload in payloads)
    subprocess.run(command, input=lines.encode(), check=True, timeout=60)


def faults(server, motor):
    return [alert["fault"] for alert in server.items("/alerts", motor=motor)]


def stored(server, motor, channel):
    return [one[channel] for one in server.items(f"/motors/{motor}/readings") if channel in one]


def test_the_example_of_the_contract_goes_from_a_hot_motor_to_its_alert(server):
    def message(epoch, fahrenheit):
        local = datetime.fromtimestamp(epoch, ZoneInfo("Europe/Berlin")).strftime("%Y-%m-%dT%H:%M:%S")
        return {"Time": local, "ENERGY": {"Current": 12.5}, "DS18B20": {"Temperature": fahrenheit}}

    put(server, "tasmota", json.loads(CONTRACT))
    start = int(time.time()) - 600
    warm = [message(start + 10 * at, 140 + at / 10) for at in range(30)]
    publish(server.mqtt_port, "tele/fan/SENSOR", warm)
    first = server.items("/motors/fan/readings")[0]
    assert first["temperature"] == 60
    assert first["current"] == 12.5
    assert datetime.fromisoformat(first["time"]).timestamp() == start
    assert faults(server, "fan") == []
    hot = [message(start + 10 * at, 255 + at / 10) for at in range(30, 60)]
    publish(server.mqtt_port, "tele/fan/SENSOR", warm + hot)
    assert eventually(lambda: faults(server, "fan")) == ["overheating"]
    assert len(stored(server, "fan", "temperature")) == 60


def test_tags_in_messages_of_their_own_go_from_an_overload_to_its_alert(server):
    server.api.put("/motors/mill", json={"rated_current_a": 20, "rated_rpm": 1470}).raise_for_status()
    put(server, "tags", {"kind": "mqtt", "topic": "plc/+", "node": "{1}", "fields": {"{Tag}": "Value"}})
    scans = [
        {"temperature": 61.5 + at / 10, "speed": 1450 + at % 3, "current": 28 + at / 99} for at in range(30)
    ]
    tags = [
        {"Tag": tag, "Value": str(value), "Timestamp": time.time() - 300 + 10 * at}
        for at, scan in enumerate(scans)
        for tag, value in scan.items()
    ]
    publish(server.mqtt_port, "plc/mill", tags)
    assert eventually(lambda: faults(server, "mill")) == ["overload"]
    assert stored(server, "mill", "temperature") == [scan["temperature"] for scan in scans]


def test_waveforms_in_json_go_from_a_bad_bearing_to_its_alert(server):
    design, start = Design.random(np.random.default_rng(1)), time.time() - 300
    motor = design.motor("pump")
    plate = {"rated_rpm": motor.rated_rpm, "bearings": motor.bearings}
    server.api.put("/motors/pump", json=plate).raise_for_status()
    samples = {"path": "samples", "rate": "fs", "rpm": "rpm", "unit": "g", "scale": 0.001}
    put(server, "waves", {"kind": "mqtt", "topic": "waves", "node": "id", "fields": {"vibration": samples}})
    simulated = SimulatedMotor("pump", design, start, 1, Failure("bearing_outer_race", onset=0), 10, 60)
    messages = [
        {"id": "pump", "ts": one.time, "fs": one.rate_hz, "rpm": one.rpm}
        | {"samples": (one.values()[:, 0] * 1000).round().tolist()}
        for one in simulated.advance(start + 300)
        if isinstance(one, Waveform) and one.channel == "vibration"
    ]
    publish(server.mqtt_port, "waves", messages)
    assert eventually(lambda: faults(server, "pump")) == ["bearing_outer_race"]


def test_a_retained_number_is_shown_in_a_trial_but_not_stored(server, mosquitto):
    publish(mosquitto.port, "bare/kept/temperature", [130], "-r")
    settings = BARE | {"broker": mosquitto.url}
    put(server, "retained/trial", settings)
    shown = eventually(lambda: server.api.get("/inputs/retained/trial").json()["last_message"])
    assert shown["decoded"][0]["values"] == {"temperature": 130}
    put(server, "retained", settings)
    publish(mosquitto.port, "bare/kept/temperature", [60], "-r")
    assert eventually(lambda: stored(server, "kept", "temperature")) == [60]
    server.api.delete("/inputs/retained").raise_for_status()


def test_a_number_that_its_device_delivers_again_is_stored_once(server):
    put(server, "again", BARE)
    tries = [(1, False), (1, True), (2, False), (2, False), (3, True)]
    for packet_id, duplicate in tries:
        with BareClient(server.mqtt_port, "admin", TOKEN, "device") as device:
            device.publish("bare/again/flow", b"%d" % packet_id, packet_id=packet_id, duplicate=duplicate)
    assert stored(server, "again", "flow") == [1, 2, 2, 3]


def test_a_number_that_a_broker_delivers_again_after_a_break_is_stored_once(server):
    with socket.create_server(("127.0.0.1", 0)) as broker:
        broker.settimeout(30)
        settings = BARE | {"broker": f"mqtt://127.0.0.1:{broker.getsockname()[1]}"}
        server.api.put("/inputs/break", json=settings).raise_for_status()
        for is_resumed, numbers in ((False, [1, 2]), (True, [1, 2, 3])):
            with broker.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(mqtt5.ConnAckPacket(session_present=is_resumed).write())
                connection.recv(4096)
                granted = [mqtt5.SubAckReasonCode.GRANTED_QOS_AT_LEAST_ONCE]
                connection.sendall(mqtt5.SubAckPacket(SUBSCRIBE_ID, granted).write())
                for number in numbers:
                    flags, between = is_resumed << 3 | 2, number.to_bytes(2) + b"\0"
                    connection.sendall(packets.publish("bare/break/flow", b"%d" % number, flags, between))
                eventually(lambda last=numbers[-1]: last in stored(server, "break", "flow"))
        server.api.delete("/inputs/break").raise_for_status()
    assert stored(server, "break", "flow") == [1, 2, 3]


def test_a_mapping_is_refused_or_previewed_over_rest(server):
    wrong = server.api.put("/inputs/wrong", json=BARE | {"fields": {"current": "a" + " | [@, @]" * 9}})
    assert wrong.status_code == 422
    assert "fields.current: the path" in wrong.text
    sample = {"settings": BARE, "topic": "bare/unseen/speed", "payload": "1470"}
    (reading,) = server.api.post("/inputs/new/preview", json=sample).json()["decoded"]
    assert reading["values"] == {"speed": 1470}
    assert server.api.get("/motors/unseen").status_code == 404
