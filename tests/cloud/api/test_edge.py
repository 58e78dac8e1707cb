"""The cloud's end of the uplink."""

from contextlib import closing

import msgspec
import pytest
import zstandard

from motorwatch_core.data.columns import in_columns
from motorwatch_core.data.measurement import Reading
from motorwatch_core.finding import Condition
from motorwatch_core.limits import MAX_UPLOAD_BYTES
from motorwatch_core.plant.settings import Settings
from motorwatch_core.protocol import packing, uplink
from motorwatch_core.protocol.batch import Batch, MotorReport, NodeReport
from motorwatch_core.protocol.uplink import Delivery, EdgeStatus
from motorwatch_edge.uplink.cloud_client import CloudClient, RefusedError


@pytest.fixture
def edge(api, started):
    def edge(site):
        token = api.post("/tokens", json={"name": site, "role": "edge", "site": site}).json()["token"]
        return started(closing(CloudClient(str(api.base_url), token)))

    return edge


def heard(node, now, motor=None, speed=1.0):
    return NodeReport(
        node,
        motor or node,
        "drive_end",
        in_columns([Reading(node, now, {"speed": speed}, point="drive_end")]),
        heard_at=float(now),
    )


def deliver(edge, *reports, motors=(), **status):
    batch = packing.encode(Batch(list(reports), list(motors)))
    return edge.deliver(Delivery(EdgeStatus(**status), [msgspec.Raw(batch)])).refused


def items(api, path):
    return api.get(path).raise_for_status().json()["items"]


def test_an_edge_cannot_write_or_read_what_is_another_sites(api, edge, sink):
    north, south = edge("north"), edge("south")
    api.put("/motors/pump", json={"name": "North's"})
    assert (
        deliver(north, heard("n", 1, "pump"), motors=[MotorReport("pump", Condition("healthy"), memory=b"n")])
        is None
    )
    sink.commit(Batch([heard("servers-own", 1)]))

    forged = MotorReport("pump", Condition("fault"), memory=b"s")
    foreign = [heard("pump", 2), heard("n", 2, "stolen"), heard("servers-own", 2)]
    assert deliver(south, *foreign, heard("fan", 2), motors=[forged]) == packing.encode(Batch(foreign))
    assert [len(items(api, f"/motors/{id}/readings")) for id in ("pump", "servers-own", "fan")] == [1, 1, 1]
    assert api.get("/motors/pump").json()["state"] == "healthy"
    assert [(one["reason"], one["count"]) for one in items(api, "/rejections")] == [("other_site", 3)]
    assert list(north.settings("").motors) == ["pump"]
    assert north.memories() == {"pump": b"n"}
    before = south.settings("")
    assert before == Settings(before.revision, operators=[])
    assert south.memories() == {}

    api.put("/sites/south/motors/pump").raise_for_status()
    assert list(south.settings(before.revision).motors) == ["pump"]
    assert deliver(south, heard("pump", 2)) is None
    assert items(api, "/sites/south/motors") == [{"id": "fan"}, {"id": "pump"}]


def test_a_delivery_that_no_edge_makes_is_refused_whole(api, edge):
    north, borrowed = edge("north"), NodeReport("a", "a", "drive_end", in_columns([Reading("other", 1, {})]))
    for report in [heard("a/b", 1), heard("a", 1e300), heard("a", 1, speed=float("inf")), borrowed]:
        with pytest.raises(RefusedError):
            deliver(north, heard("good", 1), report)
    for body in (b"", b"junk", zstandard.compress(b"junk"), zstandard.compress(bytes(MAX_UPLOAD_BYTES + 1))):
        assert api.post(api.base_url.join(f"{uplink.PATH}/batches"), content=body).status_code == 422
    assert items(api, "/motors") == []
