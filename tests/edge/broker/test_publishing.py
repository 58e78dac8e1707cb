"""What the embedded broker does with a forbidden message, and with one that comes twice, in both versions."""

import mqtt5
import pytest
from tests.edge.broker.bare_client import PREFIX, string
from tests.running import eventually

from motorwatch_edge.inputs.mqtt import packets

pytestmark = pytest.mark.parametrize("version", [4, 5], ids=["3.1.1", "5"])
READING = b'{"flow": 1}'


def refused_topics(server):
    reasons = [item for item in server.items("/rejections") if item["reason"] == "forbidden_topic"]
    return [sample["topic"] for item in reasons for sample in item["samples"]]


def test_a_publish_to_log_is_acknowledged_in_its_turn_dropped_and_shown(server, node, version):
    name = f"chatty{version}"
    kinds = ["readings"] * 3 + ["log"] + ["readings"] * 22
    with node(name, version=version) as client:
        for number, kind in enumerate(kinds):
            client.send(client.packet(f"{PREFIX}/{name}/{kind}", b'{"flow": %d}' % number, 1, number + 1))
        answers = [client.next() for _ in kinds]
    assert [packets.packet_id_of(answer) for answer in answers] == list(range(1, 27))
    assert answers[3][4:5] == (b"\x87" if version == 5 else b"")
    assert len(server.items(f"/motors/{name}/readings")) == 25
    assert f"{PREFIX}/{name}/log" in refused_topics(server)


@pytest.mark.parametrize("qos", [1, 2])
@pytest.mark.parametrize(
    "topic", [f"{PREFIX}/theirs/readings", f"{PREFIX}/own/receipt", f"{PREFIX}/+/readings", "a/b\0", ""]
)
def test_a_forbidden_message_reaches_nobody(server, node, admin, version, topic, qos):
    with admin() as watcher, node("own", version=version) as own:
        watcher.subscribe("#", 0x20)
        assert own.publish(topic, READING, qos=qos, retain=True)[0] >> 4 == packets.PUBACK + qos - 1
        assert topic not in watcher.topics_so_far()
        watcher.subscribe(f"{PREFIX}/theirs/#")
        assert topic not in watcher.topics_so_far()
        assert own.until_pong() == []
    assert server.items("/motors/theirs/readings") == []
    assert server.api.get("/nodes/theirs").status_code == 404


def test_a_forbidden_will_is_shown_and_dropped_and_its_node_is_served(server, node, admin, version):
    will = mqtt5.Will(f"{PREFIX}/neighbour{version}/status", payload=b'{"online": false}')
    with (
        admin() as watcher,
        node(f"neighbour{version}", will=mqtt5.Will(will.topic, payload=b"{}")) as neighbour,
    ):
        watcher.subscribe(will.topic)
        with node(f"willing{version}", version=version, will=will) as willing:
            assert willing.publish(f"{PREFIX}/willing{version}/readings", READING)
            assert will.topic in refused_topics(server)
            willing.send(b"\0\0")
            eventually(lambda: willing.next() is None)
        neighbour.socket.close()
        assert watcher.next().endswith(b"{}")


def test_qos_2_resent_before_its_release_is_stored_and_passed_on_once(server, node, admin, version):
    topic = f"{PREFIX}/twice{version}/readings"
    with admin() as watcher, node(f"twice{version}", version=version) as client:
        watcher.subscribe(topic)
        answers = [client.publish(topic, READING, qos=2, duplicate=flag) for flag in (False, True, False)]
        assert answers == [b"\x50\2\0\1"] * 3
        assert client.release() == b"\x70\2\0\1"
        assert watcher.topics_so_far() == [topic]
    assert len(server.items(f"/motors/twice{version}/readings")) == 1


@pytest.mark.parametrize(
    ("case", "login", "again", "stored"),
    [
        ("resumed", {"clean_start": False}, {"duplicate": True}, 1),
        ("unflagged", {"clean_start": False}, {}, 1),
        ("clean", {}, {"duplicate": True}, 1),
        ("nameless", {"client_id": ""}, {"duplicate": True}, 1),
        ("rebooted", {}, {}, 2),
        ("other", {"clean_start": False}, {"duplicate": True, "payload": b'{"flow": 2}'}, 2),
    ],
)
def test_qos_2_is_known_again_after_a_reconnection(server, node, version, case, login, again, stored):
    name = f"{case}{version}"
    for how in ({}, again):
        with node(name, version=version, **login) as client:
            client.publish(f"{PREFIX}/{name}/readings", **{"payload": READING, "qos": 2} | how)
    assert len(server.items(f"/motors/{name}/readings")) == stored


def test_a_released_packet_id_serves_for_the_same_values_again(server, node, version):
    name = f"released{version}"
    with node(name, version=version, clean_start=False) as client:
        client.publish(f"{PREFIX}/{name}/readings", READING, qos=2)
    with node(name, version=version, clean_start=False) as client:
        for _ in range(2):
            client.release()
            client.publish(f"{PREFIX}/{name}/readings", READING, qos=2, duplicate=True)
    assert len(server.items(f"/motors/{name}/readings")) == 3


def test_the_log_names_a_node_that_is_cut_off_for_a_topic_in_latin_1(server, node, version):
    with node(f"mill{version}", version=version) as mill:
        mill.send(packets.frame(packets.PUBLISH << 4, string("Mühle".encode("latin-1"))))
        list(iter(mill.next, None))
    assert "at 127.0.0.1, which sent a wrong packet: 'utf-8'" in server.output


def test_a_new_subscriber_gets_more_retained_messages_than_it_may_leave_unread(admin, version):
    topics = [f"plenty{version}/{number}" for number in range(10)]
    with admin(version=version) as publisher, admin(version=version) as subscriber:
        for topic in topics:
            publisher.publish(topic, bytes(4_000_000), retain=True)
        subscriber.subscribe(f"plenty{version}/+", 0)
        assert [packets.read_publish(subscriber.next())[0] for _ in topics] == topics
