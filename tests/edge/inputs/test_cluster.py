"""A NATS JetStream cluster as the broker."""

from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from tests.running import eventually
from tests.services import nats_cluster

from motorwatch_core.data.measurement import Reading
from motorwatch_core.errors import MotorwatchError
from motorwatch_edge.inputs.mqtt.address import BrokerAddress
from motorwatch_edge.inputs.mqtt.connection import Connection
from motorwatch_edge.nodes.node_publisher import NodePublisher


def test_killing_the_member_in_use_loses_nothing(tmp_path, started, serve):
    members = [started(member) for member in nats_cluster(tmp_path)]
    url = "mqtt://" + ",".join(f"127.0.0.1:{member.port}" for member in members)

    def formed(member):
        with suppress(MotorwatchError):
            probe = Connection(
                BrokerAddress("127.0.0.1", member.port), ["probe"], Client(CallbackAPIVersion.VERSION2)
            )
            probe.open()
            probe.close()
            return True
        return False

    for member in members:
        eventually(lambda member=member: formed(member))
    server = serve("--broker", url)
    readings = [Reading("m", 1.7e9 + number, {"flow": number}) for number in range(1000)]
    with NodePublisher(BrokerAddress.parse(url), ["m"]) as nodes:
        for number in range(0, len(readings), 10):
            nodes.send(readings[number : number + 10])
            if number == 500:
                members[0].kill()
    assert [reading["flow"] for reading in server.items("/motors/m/readings")] == list(range(1000))
    assert "Lost the broker" in server.output
