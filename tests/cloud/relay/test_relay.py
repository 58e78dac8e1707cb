"""The way of a post through a cloud, with the edge's part played over the uplink."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from tests.running import eventually

from motorwatch_cloud.relay import relay, relayed
from motorwatch_core import limits
from motorwatch_core.plant.settings import Settings
from motorwatch_core.protocol import packing, posts, uplink
from motorwatch_core.protocol.posts import Outcome
from motorwatch_core.protocol.uplink import Delivery, EdgeStatus
from motorwatch_edge.inputs.http.webhook import Webhook
from motorwatch_edge.uplink.cloud_client import CloudClient
from motorwatch_edge.uplink.mirror import Mirror

HOOK = {"kind": "http", "node": "m", "fields": {"flow": "flow"}, "site": "north"}


@pytest.fixture
def input_kinds():
    return {"http": Webhook}


@pytest.fixture
def edge_of(api, monkeypatch):
    monkeypatch.setattr(uplink, "LONG_POLL_S", 0.05)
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


@pytest.fixture
def post_late(api, clock):
    """It posts to an input of the site `north`, whose edge has not been heard for a while."""

    def post_late(flow):
        clock.now += 10
        return api.post("/inputs/hook/messages", json={"flow": flow})

    return post_late


def put_hook(api, **more):
    api.put("/inputs/hook", json=HOOK | more).raise_for_status()


def flows_in(handed):
    return [json.loads(packing.decode(one.body, posts.Post).payload)["flow"] for one in handed.values()]


def left_after_tidying(database, clock):
    with database.write() as db:
        relayed.tidy(db, clock.now + 1000)
        return len(db.execute(relayed.posts.select()).all())


def test_a_post_is_to_be_sent_again_while_there_is_no_edge(send):
    answer = send().result()
    assert answer.status_code == 503
    assert "Retry-After" in answer.headers


def test_a_motor_needs_a_site_where_there_are_several(edge_of, send):
    edge_of("north"), edge_of("south")
    answer = send().result()
    assert answer.status_code == 409
    assert "north, south" in answer.json()["detail"]


def test_only_the_edge_of_its_site_gets_a_post_and_can_answer_it(api, database, clock, edge_of, send):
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
    assert left_after_tidying(database, clock) == 0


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


def test_webhooks_are_kept_in_order_until_their_edge_has_taken_them(api, database, clock, edge_of, post_late):
    north = edge_of("north")
    put_hook(api)
    assert [post_late(flow).status_code for flow in (1, 2)] == [202, 202]
    assert left_after_tidying(database, clock) == 2
    clock.now += 3600
    handed = eventually(lambda: north.next_posts([]))
    assert flows_in(handed) == [1, 2]
    assert [one.age_s for one in handed.values()] == pytest.approx([3610, 3600], abs=5)
    first, second = handed
    north.deliver(
        Delivery(EdgeStatus(), outcomes={first: Outcome({"m": 1}), second: Outcome(trouble="Full")})
    )
    assert flows_in(eventually(lambda: north.next_posts([]))) == [2]
    assert left_after_tidying(database, clock) == 1


def test_a_webhook_whose_edge_has_just_died_is_answered_as_kept(api, edge_of, monkeypatch):
    monkeypatch.setattr(relay, "MAX_WEBHOOK_WAIT_S", 0.1)
    north = edge_of("north")
    put_hook(api)
    assert api.post("/inputs/hook/messages", json={"flow": 1}).status_code == 202
    assert flows_in(eventually(lambda: north.next_posts([]))) == [1]


def test_kept_webhooks_wait_for_their_input_follow_it_and_end_with_it(
    api, database, clock, edge_of, post_late
):
    north, south = edge_of("north"), edge_of("south")
    put_hook(api)
    post_late(1)
    put_hook(api, enabled=False)
    assert north.next_posts([]) == {}
    put_hook(api, site="south")
    assert left_after_tidying(database, clock) == 1
    assert flows_in(eventually(lambda: south.next_posts([]))) == [1]
    api.delete("/inputs/hook").raise_for_status()
    assert left_after_tidying(database, clock) == 0


@pytest.mark.parametrize("limit", ["MAX_KEPT_POSTS", "MAX_KEPT_POST_BYTES"])
def test_a_webhook_that_there_is_no_room_to_keep_is_refused(api, edge_of, post_late, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    edge_of("north")
    put_hook(api)
    assert [post_late(flow).status_code for flow in (1, 2)] == [202, 503]


def test_an_edge_whose_saved_settings_lack_the_operators_fetches_them(api, edge_of, tmp_path):
    north = edge_of("north")
    api.post("/tokens", json={"name": "gateway", "role": "operator"}).raise_for_status()
    with closing(Mirror(tmp_path, north, threading.Event())) as mirror:
        mirror.current = Settings(north.settings("").revision)
        mirror.refresh()
        assert len(mirror.current.operators) == 1
