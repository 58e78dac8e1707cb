"""An input on each of the three brokers that it can read, with Mosquitto's client as the device."""

import json
import socket
import subprocess
import threading
from contextlib import suppress

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from tests import needs
from tests.running import Served, eventually

from motorwatch_core.plant.inputs import SavedInput
from motorwatch_edge.inputs.feed import Host
from motorwatch_edge.inputs.inbox import Inbox
from motorwatch_edge.inputs.mqtt import timing
from motorwatch_edge.inputs.running import RunningInputs

METER = {"kind": "mqtt", "topic": "plant/+", "node": "{1}", "fields": {"flow": "@"}}
LOGIN = {"username": "meter", "password": "secret"}
AS_METER = ("-u", "meter", "-P", "secret")


def put(server, name="meters", **settings):
    server.api.put(f"/inputs/{name}", json=METER | settings).raise_for_status()
    reaches(server, "connected", name)


def reaches(server, state, name="meters"):
    return eventually(lambda: (view := server.api.get(f"/inputs/{name}").json())["state"] == state and view)


def publish(port, numbers, *options, topic="plant/m"):
    command = [needs.program("mosquitto_pub"), "-h", "127.0.0.1", "-p", str(port), "-q", "1", "-t", topic]
    lines = "".join(f"{number}\n" for number in numbers)
    subprocess.run([*command, "-l", *options], input=lines.encode(), check=True, timeout=60)


def flows(server, until, motor="m"):
    def stored():
        return [reading["flow"] for reading in server.items(f"/motors/{motor}/readings")]

    return eventually(lambda: until in (numbers := stored()) and numbers)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("data")) as served:
        yield served


def test_a_device_logs_in_to_the_embedded_broker_for_as_long_as_its_input_exists(server):
    server.api.put("/inputs/login", json=METER | LOGIN).raise_for_status()
    publish(server.mqtt_port, range(3), *AS_METER, topic="plant/login")
    assert flows(server, 2, "login") == [0, 1, 2]
    server.api.delete("/inputs/login").raise_for_status()
    with pytest.raises(subprocess.CalledProcessError):
        subprocess.run(server.mosquitto_pub("m/readings", "-m", "{}", *AS_METER), check=True)


def test_a_change_of_settings_loses_nothing_that_a_device_sends_meanwhile(server):
    put(server, "changed", **LOGIN)
    arguments = server.mqtt_port, range(300), *AS_METER
    (device := threading.Thread(target=publish, args=arguments, kwargs={"topic": "plant/changed"})).start()
    for invalid in range(-2, 0):
        put(server, "changed", fields={"flow": {"path": "@", "invalid": [invalid]}}, **LOGIN)
    device.join()
    assert flows(server, 299, "changed") == list(range(300))
    server.api.delete("/inputs/changed").raise_for_status()


def test_an_input_is_lost_with_its_broker_and_goes_on_after_the_restart(server, mosquitto):
    put(server, "restart", broker=mosquitto.url)
    mosquitto.kill()
    assert mosquitto.url in reaches(server, "lost", "restart")["trouble"]
    server.publish("node/readings", b'{"flow": 7}')
    assert flows(server, 7, "node") == [7]
    mosquitto.start()
    reaches(server, "connected", "restart")
    publish(mosquitto.port, ["\x01\x02 {{", 1], topic="plant/restart")
    assert flows(server, 1, "restart") == [1]
    server.api.delete("/inputs/restart").raise_for_status()


@pytest.fixture
def run_alone(monkeypatch):
    """`run_alone(url)` runs an input without a server, and returns what tells its status."""
    monkeypatch.setattr(timing, "INPUT_KEEP_ALIVE_S", 1)
    monkeypatch.setattr(timing, "ANSWER_S", 1)
    running = RunningInputs(Host(Inbox()))

    def run_alone(url):
        running.follow({"meters": SavedInput("1", json.dumps(METER | {"broker": url}))})
        return lambda: running.statuses()["meters"]

    yield run_alone
    running.close()


def test_a_broker_that_hangs_is_lost_until_it_answers_again(run_alone, mosquitto):
    status = run_alone(mosquitto.url)
    eventually(lambda: status().state == "connected")
    with mosquitto.frozen():
        eventually(lambda: status().state == "lost")
        assert "stopped answering" in status().trouble
    eventually(lambda: status().state == "connected")


@pytest.mark.parametrize("garbage", [b"HTTP/1.1 400 Bad Request\r\n\r\n", b"\xff" * 64, b"\x20\x01\x00"])
def test_a_server_that_answers_with_garbage_is_no_broker(run_alone, garbage):
    def answer():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    client.recv(1000)
                    client.sendall(garbage)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        status = run_alone(f"mqtt://127.0.0.1:{listener.getsockname()[1]}")
        assert "No MQTT broker answers" in eventually(lambda: status().trouble)
        listener.shutdown(socket.SHUT_RDWR)


def test_what_either_broker_has_acknowledged_survives_a_kill(serve, mosquitto):
    server, acknowledged = serve(), []
    put(server, "here", **LOGIN)
    put(server, "there", broker=mosquitto.url)
    device = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
    device.username_pw_set(*LOGIN.values())
    device.on_publish = lambda _client, _data, packet_id, *_: acknowledged.append(packet_id)
    device.connect("127.0.0.1", server.mqtt_port)
    numbers = {device.publish("plant/here", str(number), 1).mid: number for number in range(3000)}
    device.loop_start()
    publish(mosquitto.port, range(500), topic="plant/there")
    eventually(lambda: len(acknowledged) > 100)
    server.kill()
    device.loop_stop()
    publish(mosquitto.port, range(500, 900), topic="plant/there")
    server.start()
    assert {numbers[packet_id] for packet_id in acknowledged} <= set(flows(server, 0, "here"))
    assert set(flows(server, 899, "there")) == set(range(900))
    assert server.items("/rejections") == []


def test_an_edge_runs_an_input_on_its_own_mosquitto(tmp_path, started, mosquitto):
    cloud = started(Served(tmp_path, "--database", f"sqlite:///{tmp_path}/cloud.db", command="cloud"))
    token = cloud.api.post("/tokens", json={"name": "mill", "role": "edge", "site": "mill"}).json()["token"]
    options = "--cloud", cloud.url, "--token", token, "--broker", mosquitto.url
    started(Served(tmp_path / "edge", *options, command="edge"))
    put(cloud, site="mill")
    publish(mosquitto.port, range(3))
    assert flows(cloud, 2) == [0, 1, 2]


def test_the_gap_that_a_full_queue_has_left_is_shown(serve, mosquitto):
    server = serve("--broker", mosquitto.url)
    put(server)
    assert server.stop() == 0
    publish(mosquitto.port, [f'{{"flow": {n}}}' for n in range(3000)], topic="motorwatch/v1/node/readings")
    publish(mosquitto.port, range(1200))
    server.start()
    (gaps,) = eventually(lambda: [one for one in server.items("/rejections") if one["count"] == 2])
    assert gaps["reason"] == "broker_gap"
    assert any("dropped 2,000 " in sample["detail"] for sample in gaps["samples"])
    assert len(server.items("/motors/node/readings")) == 1000
    assert "dropped 200 " in eventually(lambda: server.api.get("/inputs/meters").json()["last_error"])["text"]
    assert server.api.get(f"{server.url}/healthz").json()["status"] == "warning"
    assert eventually(lambda: "Broker: The broker dropped" in server.output)
