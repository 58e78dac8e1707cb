"""A Sparkplug input in a running server, with an edge node on a real broker."""

import json
import time

import pysparkplug as spb
import pytest
from tests.edge.inputs.sparkplug.gateway import Connected, metric
from tests.running import Served, eventually

LOGIN = "gateway", "secret"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def server(data):
    with Served(data) as served:
        put(served, username=LOGIN[0], password=LOGIN[1], interval_s=1)
        yield served


def put(server, name="plant", **settings):
    settings = {"kind": "sparkplug", "node": "{device}"} | settings
    server.api.put(f"/inputs/{name}", json=settings).raise_for_status()
    eventually(lambda: server.api.get(f"/inputs/{name}").json()["state"] == "connected")


def vibrations(server, motor):
    return [reading["vibration"] for reading in server.items(f"/motors/{motor}/readings")]


def test_a_vibration_that_rises_and_then_stands_raises_its_alert(server):
    began = time.time() - 1800
    server.api.put("/motors/fan", json={"rated_power_kw": 30}).raise_for_status()
    with Connected(server.mqtt_port, "faulty", LOGIN) as gateway:
        gateway.birth(at=began)
        own = metric("Vibration", 0.05, alias=1, unit="in/s"), metric("Current", 40, alias=2, unit="A")
        gateway.say("DBIRTH", "fan", *own, at=began)
        for step in range(1, 181):
            vibration = [metric(1, 0.05 + step % 7 / 1000 if step < 100 else 0.4321)] * (step <= 100)
            gateway.say("DDATA", "fan", metric(2, 40 + step % 5 / 10), *vibration, at=began + 10 * step)
        alerts = eventually(lambda: server.items("/alerts", motor="fan"))
        eventually(lambda: len(vibrations(server, "fan")) > 181)
    assert vibrations(server, "fan")[-1] == pytest.approx(10.975, abs=0.001)
    assert alerts[0]["evidence"]["channel"] == "vibration"
    assert "sensor_fault" not in [alert["fault"] for alert in server.items("/alerts", motor="fan")]
    assert server.api.get("/motors/fan").json()["state"] == "fault"


def test_a_sensor_that_freezes_is_noticed_if_its_gateway_sends_every_value(server):
    began = time.time() - 1800
    with Connected(server.mqtt_port, "polling", LOGIN) as gateway:
        gateway.birth(at=began)
        gateway.say(
            "DBIRTH", "mill", metric("Vibration", 2, alias=1), metric("Current", 40, alias=2), at=began
        )
        for step in range(1, 181):
            own = metric(1, 2 + min(step, 90) % 7 / 100), metric(2, 40 + step % 5 / 10)
            gateway.say("DDATA", "mill", *own, at=began + 10 * step)
        assert eventually(lambda: server.items("/alerts", motor="mill"), 15)[0]["fault"] == "sensor_fault"


def test_the_embedded_broker_passes_on_the_request_for_a_rebirth_and_the_will(server):
    with Connected(server.mqtt_port, "late", LOGIN) as gateway:
        gateway.say("DDATA", "pump", metric(1, 9.9))
        (request,) = eventually(lambda: gateway.heard)
        gateway.birth()
        gateway.say("DBIRTH", "pump", metric("Vibration", 2.3, alias=1))
        assert set(eventually(lambda: vibrations(server, "pump")[1:])) == {2.3}
    (asked,) = spb.NCmd.decode(request.payload).metrics
    assert asked.name == "Node Control/Rebirth"
    assert asked.value is True
    assert not request.retain
    assert eventually(lambda: server.api.get("/nodes/pump").json()["state"] != "online")


@pytest.mark.parametrize("is_embedded", [True, False])
def test_an_edge_node_hears_that_its_primary_host_comes_and_goes(server, request, is_embedded):
    other = None if is_embedded else request.getfixturevalue("mosquitto")
    settings = {"broker": other.url} if other else {"username": LOGIN[0], "password": LOGIN[1]}
    put(server, "primary", host_id="watch", group="none", **settings)
    with Connected(other.port if other else server.mqtt_port, "waiting", LOGIN) as gateway:
        eventually(lambda: gateway.heard)
        if other:  # This is the late will of an earlier connection.
            gateway.client.publish("spBv1.0/STATE/watch", b'{"online": false, "timestamp": 1}', retain=True)
            eventually(lambda: len(gateway.heard) == 3)
        online = gateway.heard[-1]
        before = len(gateway.heard)
        put(server, "primary", host_id="watch", group="other", **settings)
        offline = eventually(lambda: gateway.heard[before:])[0]
    server.api.delete("/inputs/primary").raise_for_status()
    assert json.loads(offline.payload) == json.loads(online.payload) | {"online": False}
    assert json.loads(online.payload)["online"] is True
    assert online.qos == 1


def test_aliased_data_outlasts_a_kill_and_a_restart_of_the_broker_brings_a_rebirth(server, mosquitto, data):
    def saved():
        return [file for file in data.glob("births-*.json") if "Queued" in file.read_text()]

    put(server, "other", broker=mosquitto.url, fields={"vibration": "Queued"}, node="kept")
    with Connected(mosquitto.port, qos=1) as gateway:
        gateway.birth()
        gateway.say("DBIRTH", "pump", metric("Queued", 0, alias=1))
        (file,) = eventually(saved)
        for number in range(1, 400):
            gateway.say("DDATA", "pump", metric(1, number))
            if number == 200:
                server.kill()
        server.start()
        assert set(eventually(lambda: 399 in (all := vibrations(server, "kept")) and all)) == set(range(400))
        eventually(lambda: gateway.heard)
        gateway.birth()
        gateway.say("DBIRTH", "pump", metric("Queued", 400, alias=1))
        eventually(lambda: 400 in vibrations(server, "kept"))
        mosquitto.kill()
    mosquitto.start()
    with Connected(mosquitto.port) as gateway:
        assert eventually(lambda: gateway.heard)
    server.api.delete("/inputs/other").raise_for_status()
    assert not file.exists()
