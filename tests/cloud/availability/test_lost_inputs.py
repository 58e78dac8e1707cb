from dataclasses import replace

import pytest
from tests.cloud.availability.hearing import Hearing, alerts, on_sqlite

from motorwatch_cloud.plant import inputs, sites
from motorwatch_core.plant.inputs import InputSettings, InputStatus

pytestmark = on_sqlite
DRIVES = ["d1", "d2"]


class Plant:
    def __init__(self, database, hearing, name="drives"):
        self.database, self.hearing, self.name = database, hearing, name
        with database.write() as db:
            inputs.save(db, name, InputSettings(kind="made_up"), '{"kind": "made_up"}', None, 0)

    def say(self, trouble):
        with self.database.write() as db:
            revision = inputs.get(db, self.name).revision
            status = InputStatus(revision, "lost" if trouble else "connected", trouble)
            inputs.record(db, None, {self.name: status})

    def lose(self):
        self.say("Nothing answers.")
        self.hearing.wait(20)
        self.hearing.lost_inputs = {self.name}
        self.hearing.wait(20)

    def mend(self):
        self.say(None)
        self.hearing.lost_inputs = set()
        self.hearing.wait(1)


@pytest.fixture
def plant(database, hearing):
    plant = Plant(database, hearing)
    hearing.run(120, DRIVES, input="drives")
    return plant


def states(api, path):
    return {one["id"]: one["state"] for one in api.get(path).json()["items"]}


def test_a_lost_input_is_one_alert_and_its_motors_are_offline(api, plant, hearing):
    plant.lose()
    hearing.run(600, ["other"])
    assert alerts(api) == [("drives", "active")]
    assert api.get("/alerts").json()["items"][0]["evidence"]["summary"] == "Nothing answers."
    assert states(api, "/motors") == {"d1": "offline", "d2": "offline", "other": "learning"}
    assert states(api, "/nodes") == {"d1": "offline", "d2": "offline", "other": "online"}


def test_an_edit_or_a_restart_does_not_end_the_alert_of_an_input_that_stays_lost(api, plant, hearing):
    plant.lose()
    with plant.database.write() as db:
        inputs.save(db, "drives", InputSettings(kind="made_up"), '{"kind": "made_up", "port": 503}', None, 0)
    hearing.wait(2)
    with plant.database.write() as db:
        inputs.record(db, None, {"drives": InputStatus(inputs.get(db, "drives").revision, "connecting")})
    hearing.wait(2)
    assert api.get("/inputs/drives").json()["state"] == "connecting"
    plant.lose()
    assert alerts(api) == [("drives", "active")]


def test_after_its_return_only_the_node_that_stays_away_has_an_alert(api, plant, hearing):
    plant.lose()
    hearing.wait(600)
    hearing.restart()
    plant.mend()
    hearing.run(40, ["d1"], input="drives")
    assert alerts(api) == [("drives", "cleared")]
    assert states(api, "/motors") == {"d1": "learning", "d2": "offline"}
    hearing.run(60, ["d1"], input="drives")
    assert alerts(api) == [("d2", "active"), ("drives", "cleared")]


def test_an_input_that_keeps_failing_briefly_does_not_hide_its_silent_nodes(api, plant, hearing):
    for _ in range(8):
        plant.say("Nothing answers.")
        hearing.wait(10)
        plant.mend()
    assert sorted(alerts(api)) == [("d1", "active"), ("d2", "active")]


@pytest.mark.parametrize("name", ["drives", "mqtt"])
def test_removing_a_lost_input_ends_its_alert(api, database, hearing, name):
    Plant(database, hearing, name).lose()
    assert alerts(api) == [(name, "active")]
    api.delete(f"/inputs/{name}").raise_for_status()
    hearing.wait(1)
    assert alerts(api) == [(name, "cleared")]


def test_an_input_that_came_from_serve_to_a_cloud_says_that_no_edge_runs_it(api, services, sink, clock):
    hearing = Hearing(replace(services, for_edges=True), sink, clock)
    Plant(services.database, hearing)
    hearing.wait(60)
    assert alerts(api) == [("drives", "active")]


def test_an_input_cannot_write_to_the_motor_of_a_site(api, database, hearing):
    api.put("/motors/theirs", json={}).raise_for_status()
    with database.write() as db:
        sites.assign(db, "north", ["theirs"])
    hearing.hear(["theirs", "ours"], input="drives")
    assert api.get("/motors/theirs/readings").json()["items"] == []
    assert len(api.get("/motors/ours/readings").json()["items"]) == 1
    assert "belongs to site 'north'" in api.get("/rejections").text
