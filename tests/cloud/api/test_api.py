import csv
import json
import re

import httpx
import pytest
from tests.cloud.plant import alarm, store

from motorwatch_core.data.measurement import Reading
from motorwatch_core.limits import MAX_EXTRA_CHANNELS, MAX_REQUEST_BYTES
from motorwatch_core.plant.settings import Placement


def table(answer):
    return list(csv.DictReader(answer.content.decode("utf-8-sig").splitlines()))


def test_every_route_but_healthz_needs_a_token(api):
    root = str(api.base_url).removesuffix("/api/v1/")
    with httpx.Client(base_url=root) as stranger:
        open_to_all = {
            path
            for path, methods in stranger.get("/openapi.json").json()["paths"].items()
            for method in methods
            for headers in ({}, {"Authorization": "Bearer wrong"})
            if stranger.request(method, path.replace("{id}", "1"), headers=headers).status_code != 401
        }
        assert open_to_all == {"/healthz"}
        for link in re.findall(r'(?:src|href)="([^"]+)"', stranger.get("/docs").text):
            assert link.startswith("/")
            assert stranger.get(link).status_code == 200


def test_a_bad_request_gets_a_problem_that_names_the_field(api):
    api.put("/motors/m", json={})
    for answer, status, field in [
        (api.put("/motors/m", json={"rated_rpm": "fast"}), 422, "rated_rpm"),
        (api.put("/motors/m", json={"rated_rmp": 1470}), 422, "rated_rmp"),
        (api.put("/motors/m", json={"bearings": {"drive_end": {"bpfo": 3.5}}}), 422, "bpfi"),
        (api.put("/motors/m", data={"name": "form"}), 422, "Content-Type"),
        (api.put("/motors/m", content="{", headers={"Content-Type": "application/json"}), 422, "body"),
        (api.put("/motors/m", json={"name": "x" * MAX_REQUEST_BYTES}), 413, "body"),
        (api.put("/motors/a%00b", json={}), 422, "id"),
        (api.get("/motors/m/readings?from=yesterday"), 422, "from"),
        (api.get("/motors/m/readings?cursor=WyJhIl0"), 422, "cursor"),
        (api.get("/motors/other/readings"), 404, "other"),
        (api.get("/alerts?limit=1001"), 422, "limit"),
        (api.get("/alerts?fault=rust"), 422, "fault"),
        (api.get("/alerts/7"), 404, "7"),
        (api.get("/motor"), 404, "/docs"),
        (api.post("/alerts/7/close", json={}), 422, "verdict"),
        (api.post("/alerts/7/shelve", json={"until": "2001-01-01T00:00:00Z"}), 422, "until"),
        (api.post("/nodes", json={"id": "a/b"}), 422, "id"),
        (api.post("/nodes", json={"id": "admin"}), 422, "id"),
        (api.post("/nodes", json={"id": "n", "point": "--"}), 422, "point"),
        (api.post("/nodes", json={"id": "n", "point": "fan", "end": "drive_end"}), 422, "point"),
        (api.get("/alerts?point=%00"), 422, "point"),
    ]:
        assert answer.status_code == status
        assert answer.headers["content-type"] == "application/problem+json"
        assert field in answer.json()["detail"]


def test_a_nameplate_holds_at_once_and_an_unknown_bearing_is_pointed_out(api, sink):
    motor = api.put("/motors/m", json={"rated_rpm": 1470, "bearings": {"non_drive_end": "XY-1"}}).json()
    assert "orders" in motor["warnings"][0]
    api.patch("/motors/m", json={"bearings": {"drive_end": "6205"}})
    api.post("/motors/m/relearn")
    placed = sink.settings("").of_motor("m").motor("m")
    assert placed.rated_rpm == 1470
    assert placed.baseline_generation == 1
    assert placed.bearings == {"drive_end": "6205", "non_drive_end": "XY-1"}
    assert api.put("/motors/m", json={}).json()["rated_rpm"] is None


def test_a_node_keeps_its_place_unless_it_is_moved(api, sink):
    added = api.post("/nodes", json={"id": "n", "motor": "m", "end": "non_drive_end"})
    assert added.status_code == 201
    assert added.json()["password"] is None
    assert api.post("/nodes", json={"id": "n"}).json()["motor"] == "m"
    assert api.patch("/nodes/n", json={"motor": "k"}).json()["end"] == "non_drive_end"
    assert sink.settings("").placement("n") == Placement("k", "non_drive_end")


def test_a_node_sits_at_a_point_of_any_name_and_has_an_end_only_at_the_motors_own(api):
    added = api.post("/nodes", json={"id": "n", "point": "Fan inboard"}).json()
    assert added["point"] == "fan_inboard"
    assert added["end"] is None
    assert api.patch("/nodes/n", json={"point": "NDE"}).json()["end"] == "non_drive_end"
    assert api.patch("/nodes/n", json={"end": "drive_end"}).json()["point"] == "drive_end"
    assert table(api.get("/nodes?format=csv"))[0]["point"] == "drive_end"


def test_a_late_reading_is_stored_and_the_latest_stays(api, sink):
    store(sink, *[Reading("m", 100, {"speed": 1500})])
    store(sink, *[Reading("m", 50, {"speed": 1400, "current": 9}, 1, 2)])
    assert api.get("/motors/m").json()["latest"] == {
        "time": "1970-01-01T00:01:40Z",
        "speed": 1500,
        "current": 9,
    }
    assert api.get("/motors/m/readings?to=1970-01-01T00:00:50Z").json()["items"] == [
        {
            "time": "1970-01-01T00:00:50Z",
            "speed": 1400,
            "current": 9,
            "boot": 1,
            "seq": 2,
            "node": "m",
            "point": "drive_end",
        }
    ]


def test_a_list_gives_each_alert_and_motor_as_its_own_address_does(api, sink):
    store(sink, Reading("m", 9.25, {"speed": 1}))
    api.put("/motors/m", json={"rated_rpm": 1470, "bearings": {"drive_end": "XY-1"}})
    alarm(sink, "m", model="bearings 3")
    api.post("/alerts/1/shelve")
    alert = api.get("/alerts/1").json()
    assert api.get("/alerts").json()["items"] == [alert]
    assert api.get("/plant").json()["motors"] == [
        {"standing": "fault", "motor": api.get("/motors/m").json(), "alerts": [alert]}
    ]
    assert json.loads(table(api.get("/alerts?format=csv"))[0]["evidence"])["model"] == "bearings 3"
    assert "<dd>bearings 3</dd>" in api.get(api.base_url.join("/alerts/1")).text


def test_filters_combine_and_their_pages_hold_each_alert_once(api, sink):
    for motor in "abc":
        alarm(sink, motor)
        alarm(sink, motor, "overload", "critical")
    api.post("/alerts/2/close", json={"verdict": "confirmed"})
    for query, wanted in {
        "from=2027-01-01T00:00:00Z": [6, 5, 4, 3, 2, 1],
        "to=2027-01-01T00:00:00Z&fault=overload": [],
        "state=open&severity=critical&to=2028-01-01T00:00:00Z": [6, 4],
        "motor=&state=&fault=overload&from=2027-01-15T08:00:00+01:00&to=": [6, 4, 2],
        "from=2027-01-15T08:00:01+01:00": [],
        "motor=a&state=closed&fault=overload": [2],
    }.items():
        found, cursor = [], ""
        while cursor is not None:
            page = api.get(f"/alerts?limit=2&{query}&cursor={cursor}").json()
            found, cursor = found + [alert["id"] for alert in page["items"]], page["next"]
        assert found == wanted


@pytest.mark.parametrize("count", [1, 3 * MAX_EXTRA_CHANNELS])
def test_csv_has_every_channel_and_value_that_json_has(api, sink, count):
    rare = [Reading("m", 1e5 * n + 0.125, {f"null {n}": -1e-7 * (n + 1)}, 1, n) for n in range(count)]
    store(sink, *[*rare, Reading("m", 9e7, {"speed": 1e15})])
    rows = [
        {name: text for name, text in row.items() if text}
        for row in table(api.get("/motors/m/readings?format=csv"))
    ]
    assert api.get("/motors/m/readings").json()["items"] == [
        {name: text if name in ("time", "node", "point") else float(text) for name, text in row.items()}
        for row in rows
    ]


def test_pages_hold_every_reading_once_though_times_are_equal(api, sink):
    store(sink, *[Reading("m", 0.1 + number // 4, {"speed": number}) for number in range(10)])
    speeds, query = [], {"limit": 3}
    while query.get("cursor", "first"):
        page = api.get("/motors/m/readings", params=query).json()
        speeds += [item["speed"] for item in page["items"]]
        query["cursor"] = page["next"]
    assert sorted(speeds) == list(range(10))


def test_csv_holds_the_whole_list_and_no_formula(api, sink):
    store(sink, *[Reading("m", time, {"temperature": -5.5}) for time in range(5001)])
    store(sink, *[Reading("m", 9000, {"=flow": 2.5})])
    rows = table(api.get("/motors/m/readings?format=csv&limit=1"))
    assert len(rows) == 5002
    assert rows[0]["temperature"] == "-5.5"
    assert rows[-1]["'=flow"] == "2.5"
    api.put("/motors/m", json={"name": "=1+1"})
    assert table(api.get("/motors?format=csv"))[0]["name"] == "'=1+1"
