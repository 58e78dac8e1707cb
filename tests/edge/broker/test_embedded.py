"""The embedded broker, as MQTT clients see it."""

import json
import random
import signal
import socket
import subprocess

import pytest
from tests.running import TOKEN, Peer, Served, eventually

from motorwatch_core import limits
from motorwatch_edge.inputs.mqtt import packets

LINES = 1_000
WILL = '{"online": false}'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("data")) as served:
        yield served


def node(server, name, **how):
    login = server.api.post("/nodes", json={"id": name}).json()
    return Peer(login["broker_port"], login["username"], login["password"], name, **how)


def admin(server, client_id=""):
    return Peer(server.mqtt_port, "admin", TOKEN, client_id)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=["sigterm", "sigkill"])
def test_a_fast_plain_publisher_loses_nothing_to_a_stop(serve, stop):
    first = serve()
    lines = "".join(f'{{"flow": {number}}}\n' for number in range(LINES))
    subprocess.run(first.mosquitto_pub("m/readings", "-l"), input=lines.encode(), check=True, timeout=300)
    assert first.stop(stop) == (0 if stop == signal.SIGTERM else -stop)
    assert [reading["flow"] for reading in serve().items("/motors/m/readings")] == list(range(LINES))


@pytest.mark.parametrize("qos", [0, 1, 2])
def test_a_publisher_that_leaves_at_once_is_stored(server, qos):
    subprocess.run(
        server.mosquitto_pub(f"qos{qos}/readings", "-q", str(qos), "-m", '{"speed":1}'), check=True
    )
    assert len(eventually(lambda: server.items(f"/motors/qos{qos}/readings"))) == 1


def test_a_wrong_password_or_a_borrowed_client_id_disturbs_nobody(server):
    with node(server, "steady") as steady:
        assert steady.subscribe("steady/receipt")
        for login in [("steady", "wrong"), ("admin", "wrong"), ("steady", TOKEN), (None, None)]:
            with Peer(server.mqtt_port, *login, client_id="steady") as other:
                assert not other.admitted
        with admin(server, client_id="steady"):
            steady.publish("steady/readings", '{"boot": 1, "seq": 5, "speed": 1468}')
            assert json.loads(steady.next().payload)["stored"] == [[5, 5]]


def test_a_node_has_only_its_own_topics(server):
    with admin(server) as watcher:
        watcher.publish("theirs/status", "{}", retain=True)
        watcher.subscribe("+/status")
        with node(server, "own") as own:
            assert not own.subscribe("theirs/receipt")
            assert not own.subscribe("#")
            own.publish("theirs/readings", '{"speed": 1}')
            assert own.received.empty()
    assert server.items("/motors/theirs/readings") == []


def test_a_revoked_or_rotated_password_stops_working(server):
    old = server.api.post("/nodes", json={"id": "rotated"}).json()["password"]
    with node(server, "rotated") as current, Peer(server.mqtt_port, "rotated", old) as stale:
        assert current.admitted
        assert not stale.admitted
        assert server.api.delete("/nodes/rotated/credential").status_code == 204
        eventually(lambda: not current.client.is_connected())


@pytest.mark.parametrize("how", ["closed", "silent"])
def test_a_lost_node_leaves_its_will(server, how):
    with admin(server) as watcher:
        watcher.subscribe(f"{how}/status")
        lost = node(server, how, will=(f"motorwatch/v1/{how}/status", WILL), keepalive_s=2)
        lost.publish(f"{how}/status", '{"firmware": "1.0"}', retain=True)
        assert server.api.get(f"/nodes/{how}").json()["status"]["firmware"] == "1.0"
        lost.client.loop_stop()
        if how == "closed":
            lost.client.socket().shutdown(socket.SHUT_RDWR)
        assert [watcher.next().payload.decode() for _ in range(2)][1] == WILL
    eventually(lambda: not server.api.get(f"/nodes/{how}").json()["online"])


def test_a_late_subscriber_gets_the_current_findings(server):
    server.publish("plc/readings", b'{"speed": 1468}')
    with admin(server) as plc:
        plc.subscribe("plc/findings")
        assert json.loads(plc.next().payload)["findings"] == []


def test_a_node_that_reconnects_takes_over_without_its_will(server):
    login = server.api.post("/nodes", json={"id": "again"}).json()
    how = server.mqtt_port, "again", login["password"], "again", ("motorwatch/v1/again/status", WILL)
    with admin(server) as watcher, Peer(*how) as old:
        watcher.subscribe("again/status")
        with Peer(*how) as new:
            eventually(lambda: not old.client.is_connected())
            new.publish("again/status", "{}")
            assert watcher.next().payload == b"{}"


def test_only_the_newest_connection_of_a_node_leaves_its_will_whatever_its_client_id(server):
    def connect(will):
        return Peer(server.mqtt_port, "admin", TOKEN, will=("motorwatch/v1/anew/status", will))

    with admin(server) as watcher, connect('{"firmware": "old"}') as old, connect(WILL) as new:
        watcher.subscribe("anew/status")
        old.client.socket().shutdown(socket.SHUT_RDWR)
        new.publish("anew/readings", '{"vibration": 1}')
        new.client.socket().shutdown(socket.SHUT_RDWR)
        assert watcher.next().payload.decode() == WILL


def test_a_subscriber_that_stops_reading_is_cut_off_and_holds_up_nobody(server):
    with admin(server) as stuck, admin(server) as publisher:
        stuck.subscribe("bulk/command")
        stuck.client.loop_stop()
        for _ in range(40):
            publisher.publish("bulk/command", bytes(1 << 20))
        stuck.client.loop_start()
        eventually(lambda: not stuck.client.is_connected())
        assert stuck.received.qsize() < 40


def test_a_node_that_floods_is_slowed_down_and_the_others_are_served_meanwhile(server):
    login = server.api.post("/nodes", json={"id": "flood"}).json()
    burst = packets.publish("motorwatch/v1/flood/readings", b'{"flow": 1}') * 10_000
    with node(server, "calm") as calm, Peer(server.mqtt_port, "flood", login["password"]) as flood:
        calm.subscribe("calm/receipt")
        flood.client.loop_stop()
        line = flood.client.socket()
        with pytest.raises(BlockingIOError):  # The broker has stopped reading it.
            list(map(line.sendall, [burst] * 1000))
        calm.publish("calm/readings", '{"boot": 1, "seq": 1, "speed": 1468}')
        assert json.loads(calm.next().payload)["stored"] == [[1, 1]]
        server.api.delete("/nodes/flood/credential").raise_for_status()


def test_subscriptions_are_limited_and_can_be_given_up(server):
    with node(server, "greedy") as greedy:
        assert all(greedy.subscribe(f"greedy/{number}/+") for number in range(limits.MAX_SUBSCRIPTIONS))
        assert not greedy.subscribe("greedy/receipt")
        greedy.client.unsubscribe("motorwatch/v1/greedy/0/+")
        assert not greedy.subscribe("greedy/" + "/" * limits.MAX_FILTER_LENGTH)
        assert greedy.subscribe("greedy/receipt")


def test_broken_packets_close_their_own_connection_and_no_more(server):
    draw = random.Random(0)
    login = b"\0\4MQTT\4\xc2\0\0" + b"".join(len(f).to_bytes(2) + f for f in (b"", b"admin", TOKEN.encode()))
    for number in range(200):
        junk = packets.frame(draw.randrange(256), bytes(draw.choices(b"\0\0\1\2#/\xff", k=draw.randrange(9))))
        start = packets.frame(packets.CONNECT << 4, login if number % 4 else login[: draw.randrange(30)])
        with socket.create_connection(("127.0.0.1", server.mqtt_port), timeout=30) as line:
            line.sendall(start + junk)
            line.shutdown(socket.SHUT_WR)
            while line.recv(1 << 16):
                pass
    server.publish("after/readings", b'{"speed": 1468}')
    assert len(server.items("/motors/after/readings")) == 1
    assert "Traceback" not in server.output


def test_a_mistyped_topic_of_ours_is_listed_and_a_foreign_one_is_not(server):
    mistyped = ["motorwatch/p/readings", "/motorwatch/v1/p/readings", "Motorwatch/v1/p/readings"]
    with admin(server) as client:
        for topic in [*mistyped, "homeassistant/status"]:
            client.client.publish(topic, '{"speed": 1}', 1).wait_for_publish(60)
    [unknown] = [item for item in server.items("/rejections") if item["reason"] == "unknown_topic"]
    assert {sample["topic"] for sample in unknown["samples"]} == set(mistyped)


def test_the_log_says_where_a_refused_client_is(serve):
    server = serve()
    with Peer(server.mqtt_port) as nameless:
        assert not nameless.admitted
    eventually(lambda: "Refused a client at 127.0.0.1: wrong user name" in server.output)
