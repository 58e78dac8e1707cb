"""The two subscribers on a real Mosquitto, with a receiver that only takes notes."""

import getpass
import queue
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import mqtt5
import pytest
from tests import needs
from tests.running import Peer, eventually
from tests.services import Cable, Mosquitto, certificate

from motorwatch_core.errors import MotorwatchError
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt import packets, timing
from motorwatch_edge.inputs.mqtt.address import BrokerAddress
from motorwatch_edge.inputs.mqtt.link import Reply
from motorwatch_edge.inputs.mqtt.mqtt5_client import Mqtt5Client
from motorwatch_edge.inputs.mqtt.mqtt5_connection import read_message
from motorwatch_edge.inputs.mqtt.mqtt5_replies import ReplyQueue
from motorwatch_edge.inputs.mqtt.mqtt311_client import Mqtt311Client
from motorwatch_edge.inputs.mqtt.subscriber import Subscriber

CLIENT_ID = "under-test"
both_versions = pytest.mark.parametrize("version", [Mqtt5Client, Mqtt311Client])


class Notes:
    def __init__(self):
        self.full, self._received = False, queue.Queue()

    def is_full(self, client=None):
        return self.full

    def receive(self, messages, acknowledge, client=None):
        self._received.put((messages, acknowledge))

    def waiting(self):
        return self._received.qsize()

    def take(self, count):
        """Return the payloads of the next messages, and what acknowledges them."""
        payloads, acknowledgements = [], []
        while len(payloads) < count:
            messages, acknowledge = self._received.get(timeout=30)
            payloads += [message.payload.decode() for message in messages]
            acknowledgements.append(acknowledge)
        return payloads, acknowledgements


def opened(version, url, notes):
    client = version(BrokerAddress.parse(url), CLIENT_ID, notes)
    client.open()
    return closing(client)


def publish(broker, *payloads):
    with Peer(broker.port) as peer:
        for payload in payloads:
            peer.publish("m/readings", payload)


def logins(broker):
    return (broker.folder / "log").read_text().count(f" as {CLIENT_ID} ")


@pytest.fixture
def broker_with(tmp_path, started):
    def broker_with(*settings):
        broker = Mosquitto(tmp_path)
        with (tmp_path / "mosquitto.conf").open("a") as file:
            file.writelines(f"{line}\n" for line in (f"user {getpass.getuser()}", *settings))
        return started(broker)

    return broker_with


@both_versions
def test_only_what_was_not_acknowledged_comes_again_after_a_stop(mosquitto, version):
    with opened(version, mosquitto.url, notes := Notes()) as client:
        publish(mosquitto, "stored")
        _, acknowledgements = notes.take(1)
        publish(mosquitto, "under way")
        notes.take(1)
        client.settle(acknowledgements, [], [])
    publish(mosquitto, "while away")
    with opened(version, mosquitto.url, notes := Notes()):
        assert notes.take(2)[0] == ["under way", "while away"]


@both_versions
def test_an_acknowledgement_of_a_lost_connection_is_not_sent_on_the_next(mosquitto, version):
    with opened(version, mosquitto.url, notes := Notes()) as client:
        publish(mosquitto, "old")
        _, stale = notes.take(1)
        mosquitto.stop()  # It forgets the session, and gives the next message the same packet id.
        mosquitto.start()
        eventually(lambda: logins(mosquitto) == 2 and client.listening)
        publish(mosquitto, "new")
        notes.take(1)
        client.settle(stale, [], [])
    with opened(version, mosquitto.url, notes := Notes()):
        assert notes.take(1)[0] == ["new"]


@both_versions
def test_the_newest_findings_are_retained_again_after_the_broker_has_restarted(
    mosquitto, version, monkeypatch
):
    monkeypatch.setattr("motorwatch_edge.inputs.mqtt.subscriber.Mqtt5Client", version)
    with closing(Subscriber(BrokerAddress.parse(mosquitto.url), CLIENT_ID)) as link:
        link.open(Notes())
        with Peer(mosquitto.port) as plc:
            plc.subscribe("m/findings")
            for state in (b"healthy", b"offline"):
                link.settle([], [], [Reply("motorwatch/v1/m/findings", state, True)])
                assert plc.next().payload == state
        mosquitto.stop()
        mosquitto.start()
        with Peer(mosquitto.port) as plc:
            plc.subscribe("m/findings")
            assert plc.next().payload == b"offline"


@both_versions
def test_a_full_inbox_stops_the_reading_and_keeps_the_connection(mosquitto, version, monkeypatch):
    monkeypatch.setattr(timing, "KEEP_ALIVE_S", 2)
    with opened(version, mosquitto.url, notes := Notes()):
        notes.full = True
        publish(mosquitto, "in the read that is under way")
        time.sleep(timing.KEEP_ALIVE_S)
        unread = notes.waiting()
        publish(mosquitto, "held back")
        time.sleep(3 * timing.KEEP_ALIVE_S)
        assert notes.waiting() == unread
        notes.full = False
        assert notes.take(2)[0][-1] == "held back"
        assert logins(mosquitto) == 1


@both_versions
def test_the_next_member_takes_over_and_gets_the_replies_that_waited(mosquitto, version, started):
    first, second = started(Cable(mosquitto.url)), started(Cable(mosquitto.url))
    url = f"mqtt://{first.url.removeprefix('http://')},{second.url.removeprefix('http://')}"
    with opened(version, url, notes := Notes()) as client, Peer(mosquitto.port) as node:
        node.subscribe("m/command")
        first.pull()
        eventually(lambda: not client.listening)
        client.settle([], [], [Reply("motorwatch/v1/m/command", b"capture")])
        node.publish("m/readings", "meanwhile")
        assert node.next().payload == b"capture"
        assert notes.take(1)[0] == ["meanwhile"]


@both_versions
def test_a_broker_that_falls_silent_is_given_up(mosquitto, version, monkeypatch):
    monkeypatch.setattr(timing, "KEEP_ALIVE_S", 1)
    with opened(version, mosquitto.url, Notes()) as client:
        with mosquitto.frozen():
            eventually(lambda: not client.listening)
        eventually(lambda: client.listening)


@both_versions
def test_a_refused_login_is_named(broker_with, version):
    with pytest.raises(MotorwatchError, match=r"(?i)refused the login \(not authorized\)"):
        opened(version, broker_with("allow_anonymous false").url, Notes())


@both_versions
def test_tls_needs_a_trusted_certificate(broker_with, version, tmp_path, monkeypatch):
    cert, key = certificate(tmp_path)
    broker = broker_with(f"certfile {cert}", f"keyfile {key}")
    url = broker.url.replace("mqtt:", "mqtts:")
    with pytest.raises(MotorwatchError, match="Set SSL_CERT_FILE"):
        opened(version, url, Notes())
    monkeypatch.setenv("SSL_CERT_FILE", str(cert))
    with opened(version, url, notes := Notes()):
        where = [
            "-h",
            "127.0.0.1",
            "-p",
            str(broker.port),
            "--cafile",
            cert,
            "-t",
            "motorwatch/v1/m/readings",
        ]
        subprocess.run([needs.program("mosquitto_pub"), *where, "-q", "1", "-m", "secret"], check=True)
        assert notes.take(1)[0] == ["secret"]


@pytest.mark.parametrize("limit", ["max_inflight_messages 2", "max_qos 0", "retain_available false"])
def test_replies_keep_within_the_limits_that_the_broker_announces(broker_with, limit):
    broker = broker_with(limit, "max_packet_size 500")
    replies = [Reply(f"motorwatch/v1/{number}/findings", b"%d" % number, True) for number in range(50)]
    with opened(Mqtt5Client, broker.url, Notes()) as client, Peer(broker.port) as listener:
        listener.subscribe("+/findings")
        client.settle([], [], [Reply("motorwatch/v1/large/findings", bytes(500), True), *replies])
        assert [listener.next().payload for _ in replies] == [reply.payload for reply in replies]
        assert logins(broker) == 1


def test_replies_wait_for_the_brokers_window_and_only_the_newest_of_a_retained_topic_goes():
    def sent():
        return [
            mqtt5.read(memoryview(one))[0] for one in replies.packets(mqtt5.ConnAckPacket(receive_max=1), [])
        ]

    replies = ReplyQueue()
    replies.add(
        [Reply("command", b"capture"), Reply("findings", b"old", True), Reply("findings", b"new", True)]
    )
    (first,) = sent()
    assert sent() == []
    replies.confirm(first.packet_id)
    assert [one.payload for one in sent()] == [b"new"]
    replies.start_over()
    assert [one.payload for one in sent()] == [b"new"]


@pytest.mark.parametrize(
    "properties", [b"\2\1\1", b"\4\3\0\1\xff", b"\2\x7f\0"], ids=["good", "not text", "unknown"]
)
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # The codec prints its panic.
def test_properties_are_no_part_of_the_payload_though_they_cannot_be_read(properties):
    message, answer = read_message(packets.publish("t", b"{}", 2, b"\0\7" + properties))
    assert message == Message("t", b"{}", packet_id=7)
    assert answer == b"\x40\2\0\7"


def test_a_broker_whose_receive_maximum_is_ten_never_has_more_in_flight():
    def read_until(kind):
        """Return the publications that come before a packet of this kind."""
        read = []
        while not any(isinstance(one, kind) for one in read):
            read += [mqtt5.read(memoryview(one))[0] for one in splitter.split(peer.recv(1 << 16))]
        return [one for one in read if isinstance(one, mqtt5.PublishPacket)]

    splitter = packets.Splitter()
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        opening = pool.submit(opened, Mqtt5Client, f"127.0.0.1:{listener.getsockname()[1]}", notes := Notes())
        with listener.accept()[0] as peer:
            peer.settimeout(30)
            read_until(mqtt5.ConnectPacket)
            peer.sendall(mqtt5.ConnAckPacket(session_present=True, receive_max=10).write())
            with opening.result() as client:
                client.settle([], [], [Reply(f"findings/{number}", b"", True) for number in range(50)])
                for _ in range(5):
                    in_flight = []
                    # The second acknowledgement comes behind all that the subscriber could send.
                    for _ in range(2):
                        peer.sendall(
                            mqtt5.PublishPacket("m", b"", qos=mqtt5.QoS.AT_LEAST_ONCE, packet_id=1).write()
                        )
                        client.settle(notes.take(1)[1], [], [])
                        in_flight += read_until(mqtt5.PubAckPacket)
                    assert len(in_flight) == 10
                    peer.sendall(b"".join(mqtt5.PubAckPacket(one.packet_id).write() for one in in_flight))
                peer.close()
