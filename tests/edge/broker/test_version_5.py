"""The embedded broker, as clients of MQTT 5 see it."""

import json
import queue
import random
import signal
import socket
import subprocess
import time

import mqtt5
import pytest
from mqtt5 import DisconnectReasonCode
from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from tests import needs
from tests.edge.broker.bare_client import PREFIX, BareClient, decoded, string
from tests.running import TOKEN, eventually

from motorwatch_edge.inputs.mqtt import packets

NO_LOCAL, RETAIN_AS_PUBLISHED, RETAINED_IF_NEW, NO_RETAINED = 0x04, 0x08, 0x10, 0x20


@pytest.mark.parametrize("qos", [0, 1, 2])
def test_mosquitto_pub_is_stored(server, qos):
    options = ["-V", "5", "-q", str(qos), "-m", '{"speed":1}', "-D", "publish", "user-property", "line", "2"]
    subprocess.run(server.mosquitto_pub(f"five{qos}/readings", *options), check=True, timeout=60)
    assert len(eventually(lambda: server.items(f"/motors/five{qos}/readings"))) == 1


def test_mosquitto_sub_gets_a_retained_message_with_its_properties(server):
    properties = [
        "-D",
        "publish",
        "user-property",
        "line",
        "2",
        "-D",
        "publish",
        "content-type",
        "text/plain",
    ]
    subprocess.run(server.mosquitto_pub("kept/command", "-V", "5", "-r", "-m", "go", *properties), check=True)
    _, *same_options = server.mosquitto_pub("kept/#", "-V", "5", "-C", "1", "-F", "%t %r %P %C %p")
    command = [needs.program("mosquitto_sub"), *same_options]
    heard = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
    assert heard == f"{PREFIX}/kept/command 1 line:2 text/plain go\n"


def test_home_assistant_discovers_a_node_and_tells_its_subscriptions_apart(server):
    client, received = Client(CallbackAPIVersion.VERSION2, "ha", protocol=MQTTv5), queue.Queue()
    client.username_pw_set("admin", TOKEN)
    client.will_set("homeassistant/status", "offline")
    client.on_message = lambda _client, _data, message: received.put(message)
    client.on_subscribe = lambda *answer: received.put(answer[3])

    def subscribe(number, topic):
        properties = Properties(PacketTypes.SUBSCRIBE)
        properties.SubscriptionIdentifier = number
        client.subscribe([(topic, 0)], properties=properties)
        assert not received.get(timeout=30)[0].is_failure

    server.publish("found/readings", b'{"temperature": 60}')
    client.connect("127.0.0.1", server.mqtt_port, clean_start=True)
    client.loop_start()
    try:
        subscribe(2, f"{PREFIX}/+/readings")
        subscribe(300, f"{PREFIX}/found/readings")
        server.publish("found/readings", b'{"temperature": 61}')
        assert sorted(received.get(timeout=30).properties.SubscriptionIdentifier) == [2, 300]
        subscribe(4, "homeassistant/sensor/#")
        discovery = received.get(timeout=30)
        assert discovery.retain
        assert discovery.properties.SubscriptionIdentifier == [4]
        assert "state_topic" in json.loads(discovery.payload)
    finally:
        client.disconnect()
        client.loop_stop()


def test_what_is_acknowledged_survives_a_kill_in_mid_stream(serve):
    first, count = serve(), 5000
    with BareClient(first.mqtt_port, "admin", TOKEN) as client:
        readings = [
            client.packet(f"{PREFIX}/m/readings", b'{"flow": %d}' % n, 1, n + 1) for n in range(count)
        ]
        client.send(b"".join(readings[: count // 2]))
        acknowledged = [decoded(client.next()).packet_id]
        client.send(b"".join(readings[count // 2 :]))
        acknowledged += [decoded(client.next()).packet_id for _ in range(count // 2)]
        first.stop(signal.SIGKILL)
    assert acknowledged == list(range(1, len(acknowledged) + 1))
    stored = [reading["flow"] for reading in serve().items("/motors/m/readings")]
    assert stored[: len(acknowledged)] == list(range(len(acknowledged)))


def test_the_connack_promises_no_more_than_the_broker_does(admin):
    with admin(session_expiry_interval=3600, clean_start=False) as client:
        connack = decoded(client.connack)
        assert not connack.session_present
        assert connack.session_expiry_interval == 0
        assert connack.topic_alias_max == 0
        assert not connack.shared_subscription_available
        assert client.subscribe("$share/group/a") == 0x9E
        largest = client.packet("large", bytes(connack.max_packet_size - 15))
        assert len(largest) == connack.max_packet_size
        client.send(largest)
        assert decoded(client.next()).packet_id == 1


def test_a_client_with_no_id_is_given_one_and_is_told_when_it_is_taken_over(admin):
    with admin() as first, admin(decoded(first.connack).assigned_client_id) as second:
        assert decoded(second.connack).assigned_client_id is None
        assert decoded(first.next()).reason_code == DisconnectReasonCode.SESSION_TAKEN_OVER


@pytest.mark.parametrize(
    ("password", "how", "code"),
    [("wrong", {}, 0x87), (TOKEN, {"authentication_method": "SCRAM-SHA-1"}, 0x8C)],
)
def test_a_refused_login_has_its_reason(server, password, how, code):
    with BareClient(server.mqtt_port, "admin", password, **how) as client:
        assert client.return_code == code
        assert client.next() is None


@pytest.mark.parametrize(
    ("packet", "code"),
    [
        (mqtt5.PublishPacket("a", b"", topic_alias=1).write(), DisconnectReasonCode.TOPIC_ALIAS_INVALID),
        (packets.publish("a", b"", 6, b"\0\1\0"), DisconnectReasonCode.MALFORMED_PACKET),
        (mqtt5.ConnectPacket("again").write(), DisconnectReasonCode.PROTOCOL_ERROR),
        (b"\x30\x7fhalf a packet", DisconnectReasonCode.KEEP_ALIVE_TIMEOUT),
    ],
    ids=["alias", "qos 3", "second connect", "hanging"],
)
def test_a_client_is_told_why_it_is_cut_off(admin, packet, code):
    with admin(keep_alive=1) as client:
        client.send(packet)
        assert decoded(client.next()).reason_code == code
        assert client.next() is None


def test_a_malformed_login_is_told_so(server):
    no_window = b"\0\4MQTT\5\2\0\0\3\x21\0\0" + string("id")
    with socket.create_connection(("127.0.0.1", server.mqtt_port), timeout=30) as line:
        line.sendall(packets.frame(packets.CONNECT << 4, no_window))
        assert decoded(line.recv(100)).reason_code == mqtt5.ConnAckReasonCode.MALFORMED_PACKET


def test_no_more_is_in_flight_than_a_client_takes(admin):
    with admin(receive_max=2) as slow, admin() as publisher:
        slow.subscribe("window")
        for number in range(5):
            publisher.publish("window", b"%d" % number)
        rounds = []
        while arrived := [decoded(packet) for packet in slow.until_pong()]:
            rounds.append([message.payload for message in arrived])
            slow.send(b"".join(mqtt5.PubAckPacket(message.packet_id).write() for message in arrived))
    assert rounds == [[b"0", b"1"], [b"2", b"3"], [b"4"]]


def test_a_message_too_large_for_a_client_is_left_out_and_takes_no_place_in_its_window(admin):
    with admin(max_packet_size=100, receive_max=1) as small, admin() as publisher:
        small.subscribe("size/+")
        publisher.publish("size/large", bytes(100))
        publisher.publish("size/small", bytes(10))
        assert small.topics_so_far() == ["size/small"]


def test_a_subscriber_that_acknowledges_nothing_is_cut_off(admin):
    with admin(receive_max=1) as stuck, admin() as publisher:
        stuck.subscribe("unread")
        for _ in range(8):
            publisher.publish("unread", bytes(4_000_000))
        assert len(list(iter(stuck.next, None))) <= 1


@pytest.mark.parametrize("name", ["echo", "echo/#"])
@pytest.mark.parametrize(("options", "heard"), [(0, ["echo"]), (NO_LOCAL, [])])
def test_a_client_may_decline_its_own_messages(admin, name, options, heard):
    with admin() as client:
        client.subscribe(name, options)
        client.send(client.packet("echo", b"1", qos=0))
        assert client.topics_so_far() == heard


@pytest.mark.parametrize(
    ("options", "copies"), [(0, [1, 1]), (RETAINED_IF_NEW, [1, 0]), (NO_RETAINED, [0, 0])]
)
def test_a_subscription_says_when_it_wants_retained_messages(admin, options, copies):
    with admin() as client:
        client.publish("handling", b"1", retain=True)
        for expected in copies:
            client.subscribe("handling", options)
            assert len(client.until_pong()) == expected


@pytest.mark.parametrize("as_published", [False, True])
def test_a_live_message_keeps_its_retain_flag_only_if_asked(admin, as_published):
    with admin() as subscriber, admin(version=4) as publisher:
        subscriber.subscribe(f"flag/{as_published}", RETAIN_AS_PUBLISHED * as_published)
        publisher.publish(f"flag/{as_published}", b"1", retain=True)
        assert decoded(subscriber.next()).retain == as_published


def test_a_retained_message_expires(admin):
    with admin() as client:
        for topic, seconds in [("expiry/soon", 0), ("expiry/late", 3600)]:
            client.send(
                mqtt5.PublishPacket(topic, b"1", retain=True, message_expiry_interval=seconds).write()
            )
        client.until_pong()
        time.sleep(0.02)  # The coarsest monotonic clock has ticked by then.
        client.subscribe("expiry/#")
        assert client.topics_so_far() == ["expiry/late"]


def test_properties_on_which_a_subscriber_would_fail_are_not_passed_on(admin):
    with admin() as client:
        client.subscribe("odd")
        for properties in [b"\x08" + string("answer/#"), b"\x08\0\0", b"\x03" + string("a\0b"), b"\x01\x07"]:
            client.send(packets.publish("odd", b"1", 0, bytes([len(properties)]) + properties))
        assert client.until_pong() == [client.packet("odd", b"1", qos=0)] * 4


def test_a_property_may_hold_any_text(admin):
    sent = mqtt5.PublishPacket("text", b"1", user_properties=[("range", "16\xa0g")])
    with admin() as client:
        client.subscribe("text")
        client.send(sent.write())
        assert decoded(client.next()).user_properties == sent.user_properties


def test_a_topic_on_which_a_subscriber_would_hang_up_is_refused(admin):
    with admin() as client:
        client.subscribe("odd/+")
        for topic in ["odd/+", "odd/\n", "odd/\ufdd0", "odd/\U0001ffff"]:
            assert client.publish(topic, b"1")[-1] == 0x87
        client.send(client.packet("odd/no\xa0break", b"1", qos=0))
        assert client.topics_so_far() == ["odd/no\xa0break"]


def test_each_filter_gets_its_own_answer(node):
    with node("asking") as client:
        assert client.subscribe(f"{PREFIX}/asking/receipt", 2) == 1
        assert client.subscribe(f"{PREFIX}/other/receipt") == 0x87
        assert client.subscribe(f"{PREFIX}/asking/#/receipt") == 0x8F
        client.send(mqtt5.UnsubscribePacket(2, [f"{PREFIX}/asking/receipt", "never"]).write())
        assert [code.value for code in decoded(client.next()).reason_codes] == [0, 0x11]


@pytest.mark.parametrize(
    ("goodbye", "wills"),
    [(b"", 1), (b"\xe0\0", 0), (b"\xe0\1\0", 0), (b"\xe0\1\4", 1)],
    ids=["lost", "short goodbye", "goodbye", "goodbye with the will"],
)
def test_a_will_is_left_unless_the_client_says_goodbye(admin, goodbye, wills):
    will = mqtt5.Will("wills", payload=b"gone", content_type="text/plain", will_delay_interval=3600)
    with admin() as watcher, admin(will=will) as client:
        watcher.subscribe("wills")
        client.send(goodbye)
        client.socket.shutdown(socket.SHUT_WR)
        assert client.next() is None
        assert [decoded(packet).content_type for packet in watcher.until_pong()] == ["text/plain"] * wills


def test_garbled_packets_leave_no_traceback_and_the_broker_serving(server):
    draw, text = random.Random(0), [("name", "value")]
    will = mqtt5.Will("will", payload=b"1", content_type="type", user_properties=text)
    sound = [
        mqtt5.ConnectPacket("", username="admin", password=TOKEN.encode(), will=will, user_properties=text),
        mqtt5.SubscribePacket(1, [mqtt5.TopicFilter("junk/#")], subscription_id=5, user_properties=text),
        mqtt5.PublishPacket(
            "junk/a", b"1", response_topic="back", correlation_data=b"1", user_properties=text
        ),
        mqtt5.UnsubscribePacket(2, ["junk/#"], user_properties=text),
        mqtt5.DisconnectPacket(reason_str="enough"),
    ]
    for _ in range(300):
        stream = bytearray(b"".join(packet.write() for packet in sound))
        stream[draw.randrange(len(stream))] = draw.choice([0, 1, 0x23, 0x26, 0x80, 0xFF, draw.randrange(256)])
        with socket.create_connection(("127.0.0.1", server.mqtt_port), timeout=30) as line:
            line.sendall(stream)
            line.shutdown(socket.SHUT_WR)
            while line.recv(1 << 16):
                pass
    server.publish("after/readings", b'{"speed": 1468}')
    assert len(server.items("/motors/after/readings")) == 1
    assert "Traceback" not in server.output
    assert "panicked" not in server.output
