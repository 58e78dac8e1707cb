"""The settings that a pipeline gets, and their revision."""

import pytest
from tests.cloud.plant import NOW, store
from tests.models.variants import variant

from motorwatch_cloud.plant import settings
from motorwatch_cloud.plant.revision import revision
from motorwatch_core.data.measurement import Reading
from motorwatch_core.plant.settings import Placement
from motorwatch_core.protocol.batch import Batch, NodeReport


@pytest.fixture
def current(database):
    def read(site=None):
        with database.read() as db:
            return settings.of_site(db, site)

    return read


def test_each_change_of_the_settings_gives_a_revision_that_was_never_used(api, sink, database):
    store(sink, Reading("m", NOW, {"flow": 1}))
    (series,) = api.get("/motors/m/series").json()["items"]
    model = api.post("/models", content=variant("a")[1]).json()["id"]
    changes = [
        ("PUT", "/motors/m", {"json": {"rated_rpm": 1470}}),
        ("PATCH", "/motors/m", {"json": {"name": "Pump"}}),
        ("POST", "/motors/m/relearn", {}),
        ("POST", "/imports/motors", {"content": "id,node\nspare,n"}),
        ("PATCH", "/nodes/n", {"json": {"point": "fan"}}),
        ("DELETE", "/nodes/n/credential", {}),
        ("DELETE", "/nodes/n", {}),
        ("DELETE", "/motors/spare", {}),
        ("POST", f"/models/{model}/assign", {"json": {"motors": "all"}}),
        ("POST", f"/models/{model}/rollback", {}),
        ("PUT", "/sites/north/motors/m", {}),
        ("PATCH", f"/motors/m/series/{series['id']}", {"json": {"role": "recorded"}}),
    ]
    with database.read() as db:
        used = {revision(db)}
        for method, path, body in changes:
            api.request(method, path, **body).raise_for_status()
            assert revision(db) not in used, (method, path)
            used.add(revision(db))


def test_a_nodes_first_message_changes_nothing(sink, current):
    before = current()
    store(sink, Reading("m", NOW, {"vibration": 1, "flow": 2}))
    assert current() == before


def test_a_removed_node_that_comes_back_at_its_old_place_is_in_the_next_revision(sink, current):
    before = current()
    sink.commit(Batch([NodeReport("n", "m", "fan", heard_at=NOW)]))
    assert current().revision != before.revision
    assert current().placement("n") == Placement("m", "fan")


def test_a_site_gets_its_own_motors_and_those_that_have_no_site(api, sink, current):
    api.post("/imports/motors", content="id,name,node\nown,A,a\nfree,B,b\nforeign,C,c").raise_for_status()
    for motor, site in (("own", "north"), ("foreign", "south")):
        api.put(f"/sites/{site}/motors/{motor}").raise_for_status()
        store(sink, Reading(motor, NOW, {"flow": 1}), motor=motor)
        (series,) = api.get(f"/motors/{motor}/series").json()["items"]
        api.patch(f"/motors/{motor}/series/{series['id']}", json={"role": "recorded"}).raise_for_status()
    north = current("north")
    assert set(north.motors) == {"own", "free"}
    assert set(north.nodes) == {"a", "b"}
    assert [meaning.role for _, meaning in north.of_motor("own").meanings] == ["recorded"]
    assert set(current().motors) == {"own", "free", "foreign"}
