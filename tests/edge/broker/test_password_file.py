"""The logins that an edge writes, as the stack's Mosquitto takes them."""

import pytest
from tests.edge.broker.bare_client import PREFIX, BareClient
from tests.running import TOKEN, eventually
from tests.services import StackBroker

from motorwatch_core.protocol.passwords import hashed
from motorwatch_edge.broker.password_file import PasswordFile
from motorwatch_edge.inputs.mqtt.device_login import DeviceLogin

NOT_AUTHORIZED = 0x87
LOGINS = [
    DeviceLogin("Mühle 2", "first", ("up/a b/+",), ("down/+",)),
    DeviceLogin("Mühle 2", "first", ("more/#",)),
    DeviceLogin("Mühle 2", "second", ("theirs/#",)),
    DeviceLogin("pump", "of a device", ("#",)),
    DeviceLogin("wide", "first", ("#",), ("#",)),
]


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    broker = StackBroker(tmp_path_factory.mktemp("broker"))
    file = PasswordFile(broker.folder / "logins/nodes")
    file.admit(LOGINS)
    file.admit_nodes({"pump": hashed("of the node")})
    with broker:
        yield broker.port


@pytest.mark.parametrize(
    ("username", "password", "topic", "allowed"),
    [
        ("Mühle 2", "first", "up/a b/1", True),
        ("Mühle 2", "first", "more/1", True),
        ("Mühle 2", "first", "theirs/1", False),
        ("Mühle 2", "first", "down/1", False),
        ("wide", "first", "anything", True),
        ("wide", "first", f"{PREFIX}/wide/readings", False),
        ("pump", "of the node", f"{PREFIX}/pump/readings", True),
        ("pump", "of the node", "anything", False),
    ],
)
def test_a_login_publishes_only_its_own_topics(port, username, password, topic, allowed):
    with BareClient(port, username, password) as client:
        assert (client.publish(topic, b"1")[4:5] != bytes([NOT_AUTHORIZED])) == allowed


@pytest.mark.parametrize("login", [LOGINS[2], LOGINS[3]], ids=["of another input", "of a node"])
def test_a_name_that_is_taken_keeps_its_password(port, login):
    with BareClient(port, login.username, login.password) as client:
        assert client.return_code == NOT_AUTHORIZED


@pytest.mark.parametrize(("username", "heard"), [("Mühle 2", ["down/1"]), ("wide", ["else", "down/1"])])
def test_a_device_hears_only_what_its_input_has_for_it(port, username, heard):
    with BareClient(port, username, "first") as device, BareClient(port, "admin", TOKEN) as admin:
        device.subscribe("#")
        for topic in ("else", f"{PREFIX}/{username}/command", "down/1"):
            admin.publish(topic, b"1")
        assert eventually(device.topics_so_far) == heard


def test_an_edge_that_starts_leaves_the_file_until_it_knows_its_nodes(tmp_path):
    (file := tmp_path / "nodes").write_text("as before")
    PasswordFile(file).admit([])
    assert file.read_text() == "as before"
