"""Awkward messages on their whole way, through Mosquitto into `serve`, and into an edge with its cloud."""

import json

import pytest
from tests.running import Peer, Served, eventually


@pytest.fixture(params=["serve", "edge and cloud"])
def servers(request, serve, mosquitto, started, tmp_path):
    """These are the server that reads the broker, and the one that has the store."""
    if request.param == "serve":
        server = serve("--broker", mosquitto.url)
        return server, server
    cloud = started(Served(None, "--database", request.getfixturevalue("postgres"), command="cloud"))
    return serve("--cloud", cloud.url, "--broker", mosquitto.url, command="edge"), cloud


def values(store, motor, field):
    return [reading[field] for reading in store.items(f"/motors/{motor}/readings")]


def test_a_status_with_a_vast_number_is_rejected_and_all_else_flows(servers, mosquitto):
    intake, store = servers
    assert intake.stop() == 0  # The broker then queues the messages, so that they come as one batch.
    with Peer(mosquitto.port) as node:
        node.publish("a/status", '{"heap_bytes": 100000000000000000000}', retain=True)
        node.publish("a/readings", '{"time": 1700000000, "flow": 1}')
        node.publish("b/readings", '{"time": 1700000000, "flow": 2}')
        intake.start()
        eventually(lambda: values(store, "b", "flow") == [2])
        assert values(store, "a", "flow") == [1]
        (rejection,) = store.items("/rejections")
        assert "heap_bytes" in rejection["samples"][0]["detail"]

        intake.kill()
        intake.start()  # The broker repeats the retained status.
        node.publish("b/readings", '{"time": 1700000001, "flow": 3}')
    eventually(lambda: values(store, "b", "flow") == [2, 3])


def test_new_readings_that_reuse_an_old_boot_and_seq_are_stored_and_their_repeats_are_not(servers, mosquitto):
    def send(start, temperature):
        readings = [
            {"time": start + 5 * seq, "boot": 7, "seq": seq, "temperature": temperature + seq % 3}
            for seq in range(60)
        ]
        node.publish("m/readings", json.dumps(readings))
        assert json.loads(node.next().payload)["stored"] == [[0, 59]]
        return [reading["temperature"] for reading in readings]

    _, store = servers
    with Peer(mosquitto.port) as node:
        node.subscribe("m/receipt")
        cool, hot = send(1_700_000_000, 60), send(1_700_000_300, 135)
        send(1_700_000_000, 60)
        send(1_700_000_300, 135)
        node.publish("last/readings", '{"flow": 1}')
    eventually(lambda: values(store, "last", "flow"))
    assert values(store, "m", "temperature") == cool + hot
    assert [
        alert["fault"] for alert in store.items("/alerts", motor="m") if alert["fault"] != "node_offline"
    ] == ["overheating"]
