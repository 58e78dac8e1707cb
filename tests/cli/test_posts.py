"""Measurements over HTTP: to `serve`, through a `cloud`, and to an edge's own port."""

import gzip
import itertools
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from types import SimpleNamespace

import httpx
import pytest
from tests.cloud.conftest import NO_AUTHORITIES
from tests.cloud.plant import burst
from tests.running import TOKEN, Served, bearer, eventually
from tests.services import Cable

from motorwatch_core import limits
from motorwatch_core.protocol.wire import encode_waveform

SECRET = "secret-of-the-input"
FLAT = {"kind": "http", "node": "{id}", "fields": {"flow": "flow"}, "secret": SECRET}
_NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def plant(tmp_path_factory, postgres_server):
    """It has a `serve`, and apart from that a `cloud` with the edge of site `north` and a `replica`."""
    folder, url = tmp_path_factory.mktemp("posts"), postgres_server.new_database()
    with ExitStack() as stack:
        alone = stack.enter_context(Served(folder / "serve"))
        cloud, other = (stack.enter_context(Served(None, "--database", url, command="cloud")) for _ in "ab")
        cable = stack.enter_context(Cable(cloud.url))
        options = "--cloud", cable.url, "--token", new_token(cloud, "edge", site="north")
        edge = stack.enter_context(Served(folder / "edge", *options, command="edge"))
        eventually(lambda: cloud.items("/sites"))
        yield SimpleNamespace(serve=alone, cloud=cloud, replica=other, edge=edge, cable=cable)


@pytest.fixture(params=["serve", "cloud", "edge"])
def way(request, plant):
    """`door` takes the posts, and `store` has the settings and the results."""
    store = plant.serve if request.param == "serve" else plant.cloud
    return SimpleNamespace(door=getattr(plant, request.param), store=store)


def only(*ways):
    """This is for what the other ways do by the same code."""
    return pytest.mark.parametrize("way", ways, indirect=True)


@pytest.fixture
def name():
    return f"m{next(_NUMBERS)}"


def new_token(server, role, **more):
    wanted = {"name": f"{role}{next(_NUMBERS)}", "role": role} | more
    return server.api.post("/tokens", json=wanted).raise_for_status().json()["token"]


def new_node(server, node, motor=None):
    return server.api.post("/nodes", json={"id": node, "motor": motor or node}).json()["password"]


def put_input(server, name, settings):
    return server.api.put(f"/inputs/{name}", json=settings).raise_for_status().json()


def post(server, path, secret=TOKEN, headers=None, **request):
    login = bearer(secret) if secret else {"Authorization": ""}
    return server.api.post(path, headers=login | (headers or {}), **request)


def flows(server, motor):
    return [one["flow"] for one in server.items(f"/motors/{motor}/readings")]


def overload():
    """These are times and values for a motor that is rated 10 A."""
    start = time.time() - 1500
    return [(start + 100 * n, {"current": 14 + n % 5 / 10, "speed": 1460 + n % 3}) for n in range(15)]


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def alert_of(server, motor):
    (alert,) = eventually(lambda: server.items("/alerts", motor=motor))
    return alert


def test_a_nodes_posts_raise_its_motors_alert(way, name):
    way.store.api.put(f"/motors/{name}", json={"rated_current_a": 10})
    login = f"{name}-node", new_node(way.store, f"{name}-node", name)
    readings = [{"time": at} | values for at, values in overload()]
    answer = way.door.api.post(f"/nodes/{name}-node/readings", json=readings, auth=login)
    assert answer.json() == {"stored": 15, "refused": []}
    assert alert_of(way.store, name)["fault"] == "overload"


@only("serve", "cloud")
def test_a_waveform_that_is_posted_twice_is_stored_once(way, name):
    payload, password = encode_waveform(burst(time.time())), new_node(way.store, name)
    for _ in range(2):
        assert post(way.door, f"/nodes/{name}/waveform", password, content=payload).json()["stored"] == 1
    (stored,) = eventually(lambda: way.store.items(f"/motors/{name}/waveforms"))
    assert stored["sample_count"] == 8000


@pytest.mark.parametrize("server", ["serve", "replica"])
def test_what_is_answered_can_be_read_at_once(plant, server, name):
    server = getattr(plant, server)
    for flow in range(3):
        post(server, f"/nodes/{name}/readings", json={"flow": flow}).raise_for_status()
        assert flows(server, name)[-1] == flow


@only("cloud", "edge")
def test_only_a_nodes_own_password_or_an_operators_token_lets_a_post_in(way, name):
    own, others = new_node(way.store, name), new_node(way.store, f"{name}-other")
    operator, viewer = new_token(way.store, "operator"), new_token(way.store, "viewer")
    path = f"/nodes/{name}/readings"
    for secret in (None, "wrong", others, viewer):
        assert post(way.door, path, secret, json={"flow": 0}).status_code in (401, 403)
    assert way.door.api.post(path, json={"flow": 0}, auth=(f"{name}-other", others)).status_code == 401
    assert post(way.door, path, None, {"Authorization": "Basic ?"}, json={"flow": 0}).status_code == 401
    assert post(way.door, path, own, json={"flow": 1, "node": f"{name}-other"}).status_code == 200
    assert post(way.door, path, operator, json={"flow": 2}).status_code == 200
    assert eventually(lambda: flows(way.store, name)[1:]) == [2]
    assert flows(way.store, f"{name}-other") == []


@only("cloud", "edge")
def test_a_revoked_password_or_token_stops_working_at_once(way, name):
    password, token = new_node(way.store, name), new_token(way.store, "operator", name=name)
    way.store.api.delete(f"/nodes/{name}/credential").raise_for_status()
    way.store.api.delete(f"/tokens/{name}").raise_for_status()
    assert post(way.door, f"/nodes/{name}/readings", password, json={"flow": 1}).status_code == 401
    assert post(way.door, f"/nodes/{name}/readings", token, json={"flow": 1}).status_code == 401


@only("serve", "edge")
def test_a_bad_body_is_refused_with_its_cause_and_the_next_is_stored(way, name):
    for kind, body, status, cause in [
        ("readings", b"", 422, "not valid JSON"),
        ("readings", bytes(range(256)), 422, "not valid JSON"),
        ("readings", b"[" * 100_000, 422, "not valid JSON"),
        ("readings", b'{"temperature": "warm"}', 422, "temperature"),
        ("readings", json.dumps([{}] * (limits.MAX_READINGS_PER_MESSAGE + 1)), 413, "readings in one"),
        ("readings", b" " * (limits.MAX_READINGS_BYTES + 1), 413, "more than"),
        ("readings", (b" " * limits.MAX_READINGS_BYTES for _ in range(2)), 413, "more than"),
        ("waveform", b'{"rate": 1000}\nodd', 422, "whole int16"),
        ("waveform", bytes(limits.MAX_MESSAGE_BYTES + 1), 413, "more than"),
    ]:
        answer = post(way.door, f"/nodes/{name}/{kind}", content=body)
        assert answer.status_code == status
        assert cause in answer.json()["detail"]
    path = f"/nodes/{name}/readings"
    packed = post(way.door, path, headers={"Content-Encoding": "gzip"}, content=gzip.compress(b"{}"))
    assert packed.status_code == 415
    assert post(way.door, path, json={"flow": 1}).status_code == 200
    assert eventually(lambda: flows(way.store, name)) == [1]


def test_one_bad_reading_fails_the_post_and_costs_no_other(plant, name):
    answer = post(plant.serve, f"/nodes/{name}/readings", json=[{"flow": 1}, {"time": "soon"}, {"flow": 3}])
    assert answer.status_code == 422
    assert [error["field"] for error in answer.json()["errors"]] == ["body.1"]
    assert "The other 2 are stored" in answer.json()["detail"]
    assert flows(plant.serve, name) == [1, 3]


@only("serve")
def test_slow_clients_hold_up_no_other_and_half_a_body_is_not_stored(way, name):
    url, body = httpx.URL(way.door.url), b'{"flow": 2}    '
    head = f"POST /api/v1/nodes/{name}/readings HTTP/1.1\r\nHost: test\r\nContent-Length: {len(body)}\r\n"
    with ExitStack() as stack:
        links = [stack.enter_context(socket.create_connection((url.host, url.port), 60)) for _ in range(60)]
        for link in links:
            link.sendall(f"{head}Authorization: Bearer {TOKEN}\r\n\r\n".encode() + body[:-1])
        assert post(way.door, f"/nodes/{name}/readings", json={"flow": 1}).status_code == 200
        links[0].sendall(body[-1:])
        assert links[0].recv(100).startswith(b"HTTP/1.1 200")
    assert post(way.door, f"/nodes/{name}/readings", json={"flow": 3}).status_code == 200
    eventually(lambda: 3 in flows(way.store, name))
    assert flows(way.store, name) == [1, 2, 3]


def test_more_than_the_inbox_holds_waits_its_turn(plant, name):
    def send(flow):
        return post(
            plant.cloud, f"/nodes/{name}/readings", content=json.dumps({"flow": flow}) + " " * 900_000
        )

    with ThreadPoolExecutor(8) as senders:
        assert {answer.status_code for answer in senders.map(send, range(8))} == {200}
    assert sorted(flows(plant.cloud, name)) == list(range(8))


def chirpstack(device, at, values):
    return {
        "time": iso(at),
        "deviceInfo": {"devEui": device, "deviceName": "Pump"},
        "fPort": 1,
        "object": values,
    }


def the_things_stack(device, at, values):
    uplink = {"f_port": 1, "decoded_payload": values, "received_at": iso(at)}
    return {"end_device_ids": {"device_id": device}, "received_at": iso(at), "uplink_message": uplink}


@pytest.mark.parametrize(("uplink", "ending"), [(chirpstack, "?event=up"), (the_things_stack, "/up")])
def test_a_network_servers_webhooks_raise_an_alert(plant, name, uplink, ending):
    server = plant.serve
    server.api.put(f"/motors/{name}", json={"rated_current_a": 10})
    new_node(server, f"{name}-eui", name)
    put_input(server, name, {"kind": "http", "preset": uplink.__name__, "secret": SECRET})
    joined = {"deviceInfo": {"devEui": name}, "end_device_ids": {"device_id": name}, "join_accept": {}}
    assert post(server, f"/inputs/{name}/messages", SECRET, json=joined).json() == {
        "stored": 0,
        "refused": [],
    }
    for at, values in overload():
        answer = post(
            server, f"/inputs/{name}/messages{ending}", SECRET, json=uplink(f"{name}-eui", at, values)
        )
        assert answer.json() == {"stored": 1, "refused": []}
    assert alert_of(server, name)["fault"] == "overload"


@only("serve", "edge")
def test_an_input_takes_its_own_secret_and_shows_its_message_but_never_that(way, name):
    put_input(way.store, name, FLAT)
    put_input(way.store, f"{name}-other", FLAT | {"secret": SECRET[::-1]})
    path, body = f"/inputs/{name}/messages", {"id": name, "flow": 1, "key": SECRET}
    for secret in (None, SECRET[::-1], new_node(way.store, f"{name}-node")):
        assert post(way.door, path, secret, json=body).status_code == 401
    assert post(way.door, f"/nodes/{name}/readings", SECRET, json=body).status_code == 401
    assert way.store.api.get("/motors", headers=bearer(SECRET)).status_code == 401
    assert post(way.door, path, SECRET, json=body).status_code == 200
    assert post(way.door, path, None, {"X-Api-Key": SECRET}, json=body).status_code == 200
    assert way.door.api.post(path, json=body, auth=("anyone", SECRET)).status_code == 200
    eventually(lambda: way.store.api.get(f"/inputs/{name}").json()["last_message"])
    shown = way.store.api.get(f"/inputs/{name}")
    assert shown.json()["state"] == "connected"
    assert SECRET not in shown.text


@only("serve", "edge")
def test_an_input_that_is_off_or_unknown_takes_nothing(way, name):
    put_input(way.store, name, FLAT | {"enabled": False})
    assert post(way.door, f"/inputs/{name}/messages", SECRET, json={}).status_code == 401
    assert post(way.door, f"/inputs/{name}/messages", json={}).status_code == 404
    assert post(way.door, "/inputs/unknown/messages", json={}).status_code == 404


@pytest.mark.parametrize("secret", ["", "short", "a secret with spaces in it", "ü" * 20])
def test_a_secret_that_is_weak_or_fits_no_header_is_refused(plant, secret):
    answer = plant.serve.api.put("/inputs/weak", json=FLAT | {"secret": secret})
    assert [error["field"] for error in answer.json()["errors"]] == ["secret"]


def test_the_rest_of_the_path_is_a_messages_topic(plant, name):
    settings = {"kind": "http", "topic": "+/+", "node": "{1}", "fields": {"{2}": "@"}}
    put_input(plant.serve, name, settings)
    assert post(plant.serve, f"/inputs/{name}/messages/{name}/flow", content="61.5").status_code == 200
    assert post(plant.serve, f"/inputs/{name}/messages/{name}", content="61.5").status_code == 422
    assert flows(plant.serve, name) == [61.5]


def test_a_message_that_is_partly_usable_is_a_success_and_garbage_is_not(plant, name):
    put_input(plant.serve, name, FLAT)
    path = f"/inputs/{name}/messages"
    partly = post(plant.serve, path, SECRET, json=[{"id": name, "flow": 1}, {"flow": 2}]).json()
    assert partly["stored"] == 1
    assert len(partly["refused"]) == 1
    assert post(plant.serve, path, SECRET, json={"id": name, "flow": "much"}).status_code == 422
    assert post(plant.serve, path, SECRET, content=bytes(range(256))).status_code == 422
    assert post(plant.serve, path, SECRET, content=b"[" * 100_000).status_code in (413, 422)
    assert post(plant.serve, path, SECRET, content=b" " * (limits.MAX_READINGS_BYTES + 1)).status_code == 413


@only("serve", "cloud")
def test_a_trial_shows_a_message_and_does_not_claim_to_have_stored_it(way, name):
    way.store.api.put(f"/inputs/{name}/trial", json=FLAT).raise_for_status()
    assert post(way.door, f"/inputs/{name}/messages", SECRET, json={"id": name, "flow": 1}).status_code == 409
    shown = eventually(lambda: way.store.api.get(f"/inputs/{name}/trial").json()["last_message"])
    assert shown["decoded"][0]["values"] == {"flow": 1}
    assert flows(way.store, name) == []


def test_a_trial_says_why_a_post_is_passed_over(plant, name):
    plant.serve.api.put(f"/inputs/{name}/trial", json=FLAT | {"when": "running"}).raise_for_status()
    post(plant.serve, f"/inputs/{name}/messages", SECRET, json={"id": name, "flow": 1})
    shown = eventually(lambda: plant.serve.api.get(f"/inputs/{name}/trial").json()["last_message"])
    assert "`when` does not hold" in shown["errors"][0]


@only("serve", "cloud")
def test_each_change_of_a_mapping_holds_for_the_next_post_beside_a_trial(way, name):
    for scale in (1, 2, 3):
        put_input(way.store, name, FLAT | {"fields": {"flow": {"path": "flow", "scale": scale}}})
        way.store.api.put(f"/inputs/{name}/trial", json=FLAT).raise_for_status()
        answer = post(way.door, f"/inputs/{name}/messages", SECRET, json={"id": name, "flow": 1})
        assert answer.json()["stored"] == 1
    eventually(lambda: 3 in flows(way.store, name))
    assert flows(way.store, name) == [1, 2, 3]


@only("serve", "cloud")
def test_an_input_cannot_speak_for_a_node_that_logs_in_itself(way, name):
    put_input(way.store, name, FLAT)
    post(way.door, f"/nodes/{name}/readings", new_node(way.store, name), json={"flow": 1}).raise_for_status()
    answer = post(way.door, f"/inputs/{name}/messages", SECRET, json={"id": name, "flow": 2})
    assert answer.status_code == 403
    assert "its own password" in answer.json()["detail"]
    assert eventually(lambda: flows(way.store, name)) == [1]


def test_no_post_writes_to_another_sites_motor(way, name):
    put_input(way.store, name, FLAT)
    password = new_node(way.store, name)
    way.store.api.put(f"/sites/south/motors/{name}").raise_for_status()
    mapped = post(way.door, f"/inputs/{name}/messages", SECRET, json={"id": name, "flow": 1})
    own = post(way.door, f"/nodes/{name}/readings", password, json={"flow": 2})
    if way.door is way.store:
        assert mapped.status_code == 403
        assert own.status_code == 503  # It is for the edge of that site, and there is none.
    else:
        assert own.status_code == 401
        eventually(lambda: name in way.store.api.get("/rejections").text)
    assert flows(way.store, name) == []


def test_an_edge_that_is_cut_off_takes_posts_and_delivers_them_later(plant, name):
    put_input(plant.cloud, name, FLAT)
    token = new_token(plant.cloud, "operator")
    plant.cable.pull()
    try:
        assert post(plant.edge, f"/nodes/{name}/readings", token, json={"flow": 1}).status_code == 200
        assert post(plant.edge, f"/inputs/{name}/messages", SECRET, json={"id": name, "flow": 2}).is_success
    finally:
        plant.cable.plug()
    assert eventually(lambda: flows(plant.cloud, name)) == [1, 2]


@pytest.mark.parametrize(("killed", "doors"), [("serve", ["serve"]), ("edge", ["edge", "replica"])])
def test_all_that_was_answered_survives_a_kill(plant, name, killed, doors):
    store, done = plant.serve if killed == "serve" else plant.cloud, threading.Event()
    put_input(store, name, FLAT)
    paths = f"/nodes/{name}/readings", f"/inputs/{name}/messages"
    answered = {f"{getattr(plant, door).url}/api/v1{path}": [] for door in doors for path in paths}

    def keep_posting(url):
        with httpx.Client(headers=bearer(TOKEN), verify=NO_AUTHORITIES, timeout=60) as client:
            while not done.is_set():
                with suppress(httpx.TransportError):
                    if client.post(url, json={"id": name, "flow": (flow := next(_NUMBERS))}).is_success:
                        answered[url].append(flow)

    with ThreadPoolExecutor(2 * len(answered)) as senders:
        sending = senders.map(keep_posting, 2 * list(answered))
        try:
            eventually(lambda: min(map(len, answered.values())) >= 4)
            getattr(plant, killed).kill()
        finally:
            done.set()
        getattr(plant, killed).start()
        list(sending)
    eventually(lambda: set(itertools.chain(*answered.values())) <= set(flows(store, name)))
