"""Other makers' devices, which log in to the embedded broker with their input's login."""

import json
import signal
import socket
import subprocess
import time
from contextlib import closing

import mqtt5
import pytest
from paho.mqtt.client import MQTTv5
from paho.mqtt.publish import multiple
from tests import needs
from tests.edge.broker.bare_client import PREFIX, BareClient, decoded
from tests.running import eventually

from motorwatch_edge.broker.embedded import EmbeddedBroker
from motorwatch_edge.inputs.inbox import Inbox
from motorwatch_edge.inputs.mqtt import packets
from motorwatch_edge.inputs.mqtt.device_login import DeviceLogin
from motorwatch_edge.inputs.mqtt.input import MqttInput
from motorwatch_edge.inputs.mqtt.link import Reply

PASSWORD = "a pass: wörd"
NOT_AUTHORIZED = 0x87


def set_input(server, name, **changes):
    mapping = {"topic": f"{name}/+", "node": "{1}", "fields": {"flow": "@"}}
    settings = {"kind": "mqtt", "username": name, "password": PASSWORD} | mapping | changes
    server.api.put(f"/inputs/{name}", json=settings).raise_for_status()


def device(server, name, password=PASSWORD, **how):
    return BareClient(server.mqtt_port, name, password, **how)


def flows(server, motor):
    return [reading["flow"] for reading in server.items(f"/motors/{motor}/readings")]


def with_mosquitto_pub(port, username, topic, payloads):
    login = ["-h", "127.0.0.1", "-p", str(port), "-u", username, "-P", PASSWORD]
    command = [needs.program("mosquitto_pub"), "-V", "5", *login, "-q", "1", "-t", topic, "-l"]
    subprocess.run(command, input="\n".join(payloads), text=True, check=True, timeout=60)


def with_paho(port, username, topic, payloads):
    login = {"username": username, "password": PASSWORD}
    multiple([(topic, one, 2) for one in payloads], "127.0.0.1", port, auth=login, protocol=MQTTv5)


@pytest.mark.parametrize("publish", [with_mosquitto_pub, with_paho])
def test_a_fault_that_a_gateway_reports_over_mqtt_5_becomes_an_alert(server, publish):
    name, now = publish.__name__, time.time()
    set_input(server, name, time="ts", fields={"vibration": "values.rms"})
    payloads = [json.dumps({"ts": now - 10 * ago, "values": {"rms": 12 + ago / 100}}) for ago in range(60)]
    publish(server.mqtt_port, name, f"{name}/{name}", payloads[::-1])
    [alert] = eventually(lambda: server.items("/alerts", motor=name))
    assert alert["fault"] == "high_vibration"
    assert alert["severity"] == "critical"
    assert len(server.items(f"/motors/{name}/readings")) == len(payloads)


@pytest.mark.parametrize("version", [4, 5], ids=["3.1.1", "5"])
def test_a_device_publishes_only_what_its_input_reads(server, admin, version):
    name = f"fenced{version}"
    set_input(server, name)
    set_input(server, f"other{version}")
    with admin() as watcher, device(server, name, version=version) as client:
        watcher.subscribe(f"+/{name}")
        for topic in (f"other{version}/{name}", f"tele/{name}", f"{name}/{name}"):
            assert client.publish(topic, b"%d" % len(topic)) == b"\x40\2\0\1"
        assert watcher.topics_so_far() == [f"{name}/{name}"]
    assert flows(server, name) == [len(f"{name}/{name}")]


def unread_topics(server):
    reasons = {item["reason"]: item["samples"] for item in server.items("/rejections")}
    return [sample["topic"] for sample in reasons.get("unread_topic", [])]


def last_error(server, name):
    return server.api.get(f"/inputs/{name}").json()["last_error"]


@pytest.mark.parametrize("login", ["typo", "admin"])
def test_a_topic_that_no_input_reads_is_listed_once_and_shown_until_a_message_comes(server, admin, login):
    name = f"of_{login}"
    set_input(server, name, username="typo")
    with admin() if login == "admin" else device(server, login) as client:
        for topic in (f"/{name}/m", f"/{name}/m", "homeassistant/status"):
            client.publish(topic, b"1")
        assert unread_topics(server).count(f"/{name}/m") == 1
        assert "homeassistant/status" not in unread_topics(server)
        assert f"A message came on /{name}/m," in eventually(lambda: last_error(server, name))["text"]
        client.publish(f"{name}/m", b"1")
    eventually(lambda: last_error(server, name) is None)


def test_a_device_is_no_node_though_its_input_reads_everything_and_a_node_has_its_name(server, node):
    set_input(server, "namesake", topic="#", node="wide")
    with node("namesake") as namesake, device(server, "namesake", client_id="namesake") as client:
        assert client.subscribe(f"{PREFIX}/namesake/receipt") == NOT_AUTHORIZED
        assert client.subscribe("#") == 1
        assert client.publish(f"{PREFIX}/namesake/readings", b'{"flow": 1}')[-1] == NOT_AUTHORIZED
        assert namesake.publish(f"{PREFIX}/namesake/readings", b'{"flow": 2, "boot": 1, "seq": 1}')
        assert client.until_pong() == []
    server.api.delete("/inputs/namesake").raise_for_status()
    assert flows(server, "namesake") == [2]


def test_inputs_that_share_a_login_add_up_and_a_change_of_topic_cuts_nobody_off(server):
    set_input(server, "shared")
    with device(server, "shared") as client:
        set_input(server, "second", username="shared")
        set_input(server, "shared", topic="moved/+")
        for number, topic in enumerate(["shared/sum", "second/sum", "moved/sum"]):
            client.publish(topic, b"%d" % number)
    assert flows(server, "sum") == [1, 2]


@pytest.mark.parametrize("change", [{"password": "another"}, {"enabled": False}, None], ids=str)
def test_a_login_that_is_withdrawn_cuts_its_devices_off(server, change):
    set_input(server, "withdrawn")
    with device(server, "withdrawn") as client:
        if change:
            set_input(server, "withdrawn", **change)
        else:
            server.api.delete("/inputs/withdrawn").raise_for_status()
        assert decoded(client.next()).reason_code == mqtt5.DisconnectReasonCode.ADMINISTRATIVE_ACTION
    with device(server, "withdrawn") as again:
        assert again.return_code == NOT_AUTHORIZED


def test_what_a_device_has_acknowledged_survives_a_kill_and_it_is_read_at_once_afterwards(serve):
    server, count = serve(), 2000
    set_input(server, "killed")
    with device(server, "killed") as client:
        client.send(b"".join(client.packet("killed/m", b"%d" % n, 1, n + 1) for n in range(count)))
        acknowledged = [packets.packet_id_of(client.next()) for _ in range(count // 2)]
        server.stop(signal.SIGKILL)
    server = serve()
    with device(server, "killed") as client:
        client.publish("killed/after", b"1")
    assert acknowledged == list(range(1, count // 2 + 1))
    assert flows(server, "m")[: count // 2] == list(range(count // 2))
    assert flows(server, "after") == [1]


@pytest.fixture
def unstored():
    """This is a broker with no pipeline behind its inbox, and a device that is logged in to it."""
    inbox, listening = Inbox(), socket.create_server(("127.0.0.1", 0))
    with closing(EmbeddedBroker(listening, lambda *_: False, None)) as broker:
        broker.admit([DeviceLogin("gateway", PASSWORD, ("up/+",), ("down/+",))])
        broker.open(MqttInput(inbox, broker))
        with BareClient(listening.getsockname()[1], "gateway", PASSWORD) as client:
            yield broker, inbox, client


def test_a_device_gets_no_puback_before_the_commit(unstored):
    broker, inbox, client = unstored
    client.send(client.packet("up/1", b"1"))
    [[received]] = inbox.take(30).values()
    assert client.until_pong() == []
    broker.settle([received.acknowledge], [], [])
    assert client.next() == b"\x40\2\0\1"


def test_an_input_is_told_of_a_redelivery(unstored):
    _, inbox, client = unstored
    client.send(client.packet("up/1", b"1", packet_id=300, duplicate=True))
    [[received]] = inbox.take(30).values()
    assert received.messages[0].packet_id == 300
    assert received.messages[0].redelivered


def test_a_device_hears_only_what_its_input_has_for_it(unstored):
    broker, _, client = unstored
    client.subscribe("#")
    client.send(client.packet("up/1", b"1", qos=0, retain=True))
    client.send(client.packet("down/made-up", b"1", qos=0))
    broker.settle([], [], [Reply(topic, b"1", True) for topic in ("else", f"{PREFIX}/m/findings", "down/1")])
    assert decoded(client.next()).topic == "down/1"
    client.subscribe("#")
    assert client.topics_so_far() == ["down/1"]
