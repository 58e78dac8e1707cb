"""A change is answered once the edges have it. The test plays the edge's part, request by request."""

import socket
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest
from tests.running import TOKEN, eventually

from motorwatch_cloud.api import settings_handover
from motorwatch_cloud.plant import motors, sites
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.protocol import uplink
from motorwatch_edge.uplink.cloud_client import CloudClient

A_WHILE_S = 0.5  # What is not being held back is answered well within this.


@pytest.fixture
def threads(api):
    with ThreadPoolExecutor(20) as pool:
        yield pool


@pytest.fixture
def edge(api, started):
    """This edge has the present settings, and is following them."""
    edge = started(closing(CloudClient(str(api.base_url), TOKEN)))
    edge.revision = edge.settings("").revision
    edge.next_revision(edge.revision, wait=False)
    return edge


def following(database):
    with database.read() as db:
        return sites.following(db)


def test_a_change_is_answered_only_once_the_edge_has_taken_it_up(api, edge, threads, monkeypatch):
    monkeypatch.setattr(settings_handover, "PATIENCE_S", 50)
    waiting = threads.submit(edge.next_revision, edge.revision, True)
    change = threads.submit(api.put, "/motors/pump", json={"name": "Pump"})
    new = waiting.result(30)
    assert list(edge.settings(edge.revision).motors) == ["pump"]
    assert not wait([change], A_WHILE_S).done
    edge.next_revision(new, wait=False)
    assert change.result(30).is_success


def test_settings_are_not_sent_again_while_their_revision_stays(edge):
    assert edge.settings(edge.revision) is None


def test_many_waiting_edges_hold_no_thread_and_hear_of_another_servers_change(api, edge, threads, database):
    waiting = [threads.submit(edge.next_revision, edge.revision, True) for _ in range(20)]
    assert not wait(waiting, A_WHILE_S).done
    assert api.get("/motors", timeout=uplink.LONG_POLL_S / 2).is_success
    with database.write() as db:
        motors.put(db, "pump", Nameplate(name="Pump"))
    assert {one.result(30) for one in waiting} == {edge.settings("").revision} != {edge.revision}


def test_a_site_that_has_fallen_silent_holds_up_one_change_and_no_more(api, edge, monkeypatch):
    monkeypatch.setattr(settings_handover, "PATIENCE_S", 0.1)
    assert api.put("/motors/first", json={"name": "First"}).is_success
    monkeypatch.setattr(settings_handover, "PATIENCE_S", 50)
    assert api.put("/motors/second", json={"name": "Second"}, timeout=25).is_success


def test_an_edge_that_hangs_up_is_not_waited_for(api, edge, database):
    head = f"GET {uplink.PATH}/revision?known={edge.revision}&wait=true HTTP/1.1\r\nHost: cloud\r\n"
    assert list(following(database)) == ["local"]
    with socket.create_connection(("127.0.0.1", api.base_url.port)) as line:
        line.sendall(f"{head}Authorization: Bearer {TOKEN}\r\n\r\n".encode())
    eventually(lambda: not following(database))


def test_a_site_is_listed_before_its_first_delivery(api, edge):
    assert [site["id"] for site in api.get("/sites").json()["items"]] == ["local"]


def test_an_edge_of_the_first_release_gets_404_and_so_keeps_its_batches(api):
    assert api.post("/edge/1/batches", content=b"batches").status_code == 404
