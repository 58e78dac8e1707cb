"""An edge's Mosquitto has one password for a name, so a clash is refused when it is saved."""

import pytest

from motorwatch_cloud.plant import node_passwords
from motorwatch_edge.inputs.kinds import KINDS

PLUGS = {"kind": "mqtt", "preset": "tasmota", "site": "local", "username": "plugs", "password": "first"}


@pytest.fixture
def input_kinds():
    return KINDS


@pytest.mark.parametrize(
    ("path", "change", "status"),
    [
        ("/inputs/second", {"password": "another"}, 409),
        ("/inputs/second/trial", {"password": "another"}, 409),
        ("/inputs/second", {"username": "pump"}, 409),
        ("/inputs/second", {"username": "#plugs"}, 422),
        ("/inputs/second", {"username": "plugs "}, 422),
        ("/inputs/second", {}, 200),
        ("/inputs/second", {"password": "another", "site": None}, 200),
        ("/inputs/second", {"password": "another", "broker": "mqtt://plant.example"}, 200),
        ("/inputs/second", {"password": "another", "enabled": False}, 200),
        ("/inputs/first", {"password": "another"}, 200),
    ],
    ids=str,
)
def test_devices_get_no_login_that_would_not_work(api, database, path, change, status):
    with database.write() as db:
        node_passwords.renew(db, "pump")
    api.put("/inputs/first", json=PLUGS).raise_for_status()
    assert api.put(path, json=PLUGS | change).status_code == status


def test_a_new_node_locks_no_devices_out(api):
    api.put("/inputs/first", json=PLUGS).raise_for_status()
    assert api.post("/nodes", json={"id": "plugs"}).status_code == 409
    assert api.post("/nodes", json={"id": "pump"}).status_code == 201
