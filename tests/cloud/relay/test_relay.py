"""The way of a post through a cloud, with the edge's part played over the uplink."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from tests.running import eventually

from motorwatch_cloud.relay import relayed
from motorwatch_core import limits
from motorwatch_core.plant.settings import Settings
from motorwatch_core.protocol import posts, uplink
from motorwatch_core.protocol.posts import Outcome
from motorwatch_core.protocol.uplink import Delivery, EdgeStatus
from motorwatch_edge.uplink.cloud_client import CloudClient
from motorwatch_edge.uplink.mirror import Mirror


@pytest.fixture
def edge_of(api, monkeypatch):
    monkeypatch.setattr(uplink, "LONG_POLL_S", 0.1)
    with ExitStack() as stack:

        def edge_of(site):
            token = api.post("/tokens", json={"name": site, "role": "edge", "site": site}).json()["token"]
            client = stack.enter_context(closing(CloudClient(str(api.base_url), token)))
            client.deliver(Delivery(EdgeStatus()))
            return client

        yield edge_of


@pytest.fixture
def send(api):
    with ThreadPoolExecutor() as senders:
        yield lambda: senders.submit(api.post, "/nodes/m/readings", json={"flow": 1})


def test_a_post_is_to_be_sent_again_while_there_is_no_edge(send):
    answer = send().result()
    assert answer.status_code == 503
    assert "Retry-After" in answer.headers


def test_a_motor_needs_a_site_where_there_are_several(edge_of, send):
    edge_of("north"), edge_of("south")
    answer = send().result()
    assert answer.status_code == 409
    assert "north, south" in answer.json()["detail"]


def test_only_the_edge_of_its_site_gets_a_post_and_can_answer_it(api, database, edge_of, send):
    north, south = edge_of("north"), edge_of("south")
    api.put("/motors/m", json={})
    api.put("/sites/north/motors/m").raise_for_status()
    sending = send()
    (id,) = eventually(lambda: north.next_posts([]))
    assert south.next_posts([]) == {}
    assert north.next_posts([id]) == {}
    south.deliver(Delivery(EdgeStatus(), outcomes={id: Outcome({"m": 7})}))
    north.deliver(Delivery(EdgeStatus(), outcomes={id: Outcome({"m": 1})}))
    assert sending.result().json()["stored"] == 1

    def is_tidy():
        with database.read() as db:
            return not relayed.outlines(db)

    eventually(is_tidy)


def test_a_post_that_no_edge_fetches_in_time_fails_and_is_never_handed_over(
    edge_of, send, clock, monkeypatch
):
    monkeypatch.setattr(posts, "MAX_POST_WAIT_S", 0.2)
    north = edge_of("north")
    assert send().result().status_code == 503
    clock.now += 1
    assert north.next_posts([]) == {}


def test_a_post_too_many_is_refused_while_the_others_wait(edge_of, send, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WAITING_POSTS", 1)
    north, first = edge_of("north"), send()
    (id,) = eventually(lambda: north.next_posts([]))
    assert send().result().status_code == 503
    north.deliver(Delivery(EdgeStatus(), outcomes={id: Outcome({"m": 1})}))
    assert first.result().status_code == 200


def test_an_edge_whose_saved_settings_lack_the_operators_fetches_them(api, edge_of, tmp_path):
    north = edge_of("north")
    api.post("/tokens", json={"name": "gateway", "role": "operator"}).raise_for_status()
    with closing(Mirror(tmp_path, north, threading.Event())) as mirror:
        mirror.current = Settings(north.settings("").revision)
        mirror.refresh()
        assert len(mirror.current.operators) == 1
