"""Nothing is replaced, moved, revived or doubled without a word."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.cloud.availability.hearing import on_sqlite
from tests.cloud.plant import NOW, store

from motorwatch_cloud.plant.look_alikes import LookAlikes
from motorwatch_cloud.plant.motor_import import read_motors
from motorwatch_core.data.measurement import Reading

CAREFULLY = {"replace": False, "any_motor": False}


@pytest.mark.parametrize(
    "id", ["m-01", "M01", "M_01", "m 1", "M.001", "\N{FULLWIDTH LATIN CAPITAL LETTER M}-01"]
)
def test_ids_look_alike_whatever_their_case_punctuation_and_padding(id):
    assert LookAlikes(["M-10", "M-01", "M-11"]).of(id) == "M-01"


@pytest.mark.parametrize(("id", "other"), [("Lufter 3", "Lüfter 3"), ("12.0", "0012")])
def test_ids_look_alike_as_another_keyboard_or_an_export_writes_them(id, other):
    assert LookAlikes(["120", other]).of(id) == other


@pytest.mark.parametrize("id", ["M-01", "M-100", "M-01a", "N-01"])
def test_other_ids_do_not(id):
    assert LookAlikes(["M-10", "M-01"]).of(id) is None


def test_of_several_who_add_one_motor_or_one_node_at_once_only_one_does(api):
    def add(number):
        motor = api.post("/motors", json={"id": "m", "name": f"by {number}"})
        node = api.post("/nodes", params=CAREFULLY, json={"id": "n", "motor": "m", "point": f"p{number}"})
        return motor.status_code, node.status_code

    with ThreadPoolExecutor(4) as pool:
        of_motors, of_nodes = zip(*pool.map(add, range(4)), strict=True)
    assert sorted(of_motors) == sorted(of_nodes) == [201, 409, 409, 409]
    assert api.get("/motors/m").json()["name"] == f"by {of_motors.index(201)}"
    assert api.get("/nodes/n").json()["point"] == f"p{of_nodes.index(201)}"


@on_sqlite
def test_a_node_is_asked_about_only_where_its_sender_wants_that(api):
    def doubts(**node):
        return list(api.post("/nodes", params=CAREFULLY, json=node).json().get("confirm", ()))

    assert doubts(id="M-01") == []
    api.put("/motors/gone", json={}).raise_for_status()
    api.post("/motors/gone/retire").raise_for_status()
    assert doubts(id="M-01") == ["replace"]
    assert doubts(id="m01") == doubts(id="M-01", motor="other") == ["replace", "any_motor"]
    assert doubts(id="n", motor="gone") == ["any_motor"]
    assert api.post("/nodes", json={"id": "M-01", "motor": "other"}).json()["motor"] == "other"
    assert api.patch("/nodes/M-01", json={"motor": "third"}).json()["motor"] == "third"


def test_the_preview_says_what_a_row_would_do_to_the_plant(api, sink):
    first = "id,node,point\nM-01,old,\nb,taken,\nc,at-nde,NDE\nd,same,\ngone,,"
    api.post("/imports/motors", content=first).raise_for_status()
    api.post("/nodes", json={"id": "new", "motor": "M-01"}).raise_for_status()
    api.delete("/nodes/old").raise_for_status()
    store(sink, Reading("gone", NOW, {"vibration": 1}), motor="gone")
    api.post("/motors/gone/retire").raise_for_status()
    again = "id,node\nM-01,old\nm-01,taken\nc,at-nde\nd,same\ngone,\nP 7,gone\np7,SAME"
    found = api.post("/imports/motors?preview=true", content=again).json()["motors"]
    assert {one["id"]: one["cautions"] for one in found} == {
        "M-01": [
            "Node old was removed from M-01. This brings it back.",
            "Node new is at the drive end of M-01 now, and stays there beside old.",
        ],
        "m-01": [
            "This adds m-01 as a second motor beside M-01, which is in the plant.",
            "This takes node taken from the drive end of b, and puts it on m-01.",
        ],
        "c": ["This moves node at-nde from the non-drive end of c to its drive end."],
        "d": [],
        "gone": ["Motor gone is retired. It stays so, and its alerts notify nobody."],
        "P 7": ["Node gone was removed from gone. This brings it back."],
        "p7": [
            "This adds p7 as a second motor beside P 7, which is on line 7.",
            "This adds SAME as a second node beside same.",
        ],
    }


@on_sqlite
def test_an_import_is_refused_once_it_would_do_more_than_its_preview_said(api):
    def send(**query):
        return api.post("/imports/motors", params=query, content="id,node\npump,n1")

    for path, meanwhile in (("/nodes", {"id": "n1", "motor": "fan"}), ("/motors", {"id": "pump"})):
        seen = send(preview=True).json()["version"]
        api.post(path, json=meanwhile).raise_for_status()
        assert send(seen=seen).status_code == 409
    assert api.get("/nodes/n1").json()["motor"] == "fan"
    seen = send(preview=True).json()["version"]
    api.patch("/motors/fan", json={"name": "This is no concern of the table"}).raise_for_status()
    assert send(seen=seen).json()["imported"]


@pytest.mark.parametrize(
    ("column", "cell", "said"),
    [
        ("rpm", "1.470", ["The speed '1.470' is read as 1470 rpm."]),
        ("rpm", "2,950 rpm", ["The speed '2,950 rpm' is read as 2950 rpm."]),
        ("rpm", "1.47", ["The speed '1.47' is read as 1.47 rpm, which is very low. Were thousands meant?"]),
        ("volts", "4.16", ["The voltage '4.16' is read as 4.16 V, which is very low. Were thousands meant?"]),
        ("kW", "1.250", ["The power '1.250' is read as 1.25 kW."]),
        ("kW", "0.750", []),
        ("rpm", "1470", []),
    ],
)
def test_the_preview_says_how_it_has_read_a_doubtful_number(column, cell, said):
    (motor,) = read_motors(f'id,{column}\nm,"{cell}"'.encode()).motors
    assert motor.cautions == said
