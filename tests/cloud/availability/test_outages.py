"""Many nodes that fall silent together."""

import pytest
from tests.cloud.plant import NOW

from motorwatch_cloud.availability import outages, silence
from motorwatch_cloud.notifications.delivery import deliver
from motorwatch_core.data.columns import in_columns
from motorwatch_core.data.measurement import Reading
from motorwatch_core.protocol.batch import Batch, NodeReport

NODES = [f"n{number:02}" for number in range(40)]


@pytest.fixture
def hear(sink):
    def hear(nodes, at):
        sink.commit(
            Batch(
                [
                    NodeReport(n, n, "drive_end", in_columns([Reading(n, at, {"speed": 1})]), heard_at=at)
                    for n in nodes
                ]
            )
        )

    for step in range(12, 0, -1):
        hear(NODES, NOW - 6 * step)
    return hear


def open_alerts(api):
    return {one["motor"]: one["evidence"]["summary"] for one in api.get("/alerts?state=open").json()["items"]}


@pytest.mark.parametrize("wills", [True, False])
def test_one_wifi_outage_of_forty_nodes_is_one_alert_and_one_notification(
    api, hook, hear, sink, services, wills
):
    for group in range(4):  # They neither leave nor return in the same second.
        hear(NODES[group::4], NOW + 2 * group)
    for after_s in range(20, 100, 5):
        if wills and after_s < 40:
            gone = NODES[after_s // 5 - 4 :: 4]
            sink.commit(Batch([NodeReport(n, n, "drive_end", gone_at=NOW + after_s) for n in gone]))
        silence.sweep(services.database, NOW + after_s, 0)
    (summary,) = open_alerts(api).values()
    assert "(40): n00, n01" in summary
    assert {one["standing"] for one in api.get("/plant").json()["motors"]} == {"offline"}
    for at, back in ((600, NODES[:20]), (610, NODES[20:38]), (640, NODES[38:])):
        hear(back, NOW + at)
        silence.sweep(services.database, NOW + at + 1, 0)
    deliver(services, "hook")
    assert [one["state"] for one in api.get("/alerts").json()["items"]] == ["cleared"]
    assert hook.motors() == [["n00"]]


def test_a_node_that_stays_away_after_an_outage_gets_its_own_alert(api, hear, database):
    silence.sweep(database, NOW + 100, 0)
    back = [node for node in NODES if node not in ("n00", "n07")]
    for at in range(200, 220 + outages.RETURN_S, 10):
        hear(back, NOW + at)
        silence.sweep(database, NOW + at, 0)
        assert open_alerts(api)
    assert open_alerts(api) == {node: f"Node {node} has been silent for 6 min." for node in ("n00", "n07")}
    hear(NODES, NOW + at + 1)
    silence.sweep(database, NOW + at + 2, 0)
    assert open_alerts(api) == {}


def test_a_few_silent_nodes_each_alert_on_their_own_motor(api, hear, database):
    few = outages.LEAST_NODES - 1
    hear(NODES[few:], NOW + 60)
    silence.sweep(database, NOW + 61, 0)
    assert sorted(open_alerts(api)) == NODES[:few]


def test_an_outage_stays_in_sight_when_the_motor_that_bears_it_is_retired(api, hear, database):
    silence.sweep(database, NOW + 100, 0)
    api.post("/motors/n00/retire").raise_for_status()
    silence.sweep(database, NOW + 101, 0)
    assert "(39)" in open_alerts(api)["n01"]
