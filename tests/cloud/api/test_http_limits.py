"""Input past a limit gets a quick refusal, and the server goes on."""

import json
import select
import socket
from contextlib import ExitStack

import pytest
from tests.cloud.plant import NOW, alarm, store
from tests.running import TOKEN, bearer, eventually

from motorwatch_core import limits
from motorwatch_core.data.measurement import Reading, Waveform

JSON = {"Content-Type": "application/json"}


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path}/test.db"


@pytest.fixture
def connect(api):
    """Opens a connection and sends the start of a request."""
    with ExitStack() as opened:

        def connect(line="", length=0, body=b"", token=TOKEN):
            link = opened.enter_context(socket.create_connection((api.base_url.host, api.base_url.port), 60))
            headers = bearer(token) | JSON | {"Host": "test", "Content-Length": length}
            head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
            link.sendall(f"{line} HTTP/1.1\r\n{head}\r\n".encode() + body if line else b"")
            return link

        yield connect


def status(link):
    return int(link.recv(4096).split()[1])


def test_a_body_that_is_declared_too_long_is_refused_before_it_is_sent(connect):
    assert status(connect("PUT /api/v1/motors/m", limits.MAX_REQUEST_BYTES + 1)) == 413
    assert status(connect("POST /api/v1/models/shipped/assign", limits.MAX_REQUEST_BYTES + 1)) == 413
    assert status(connect("POST /api/v1/recordings", limits.MAX_UPLOAD_BYTES + 1)) == 413


def test_the_longest_comment_fits_a_body_however_it_is_escaped(api, sink):
    alarm(sink, "m")
    body = json.dumps({"verdict": "confirmed", "comment": "\N{WRENCH}" * limits.MAX_COMMENT_LENGTH})
    assert api.post("/alerts/1/close", content=body, headers=JSON).status_code == 200


def test_a_body_of_unknown_length_is_refused_at_the_limit(api):
    chunks = (b" " * (limits.MAX_REQUEST_BYTES // 4) for _ in range(5))
    assert api.put("/motors/m", content=chunks, headers=JSON).status_code == 413


@pytest.mark.parametrize(
    "path", ["/api/v1/recordings", "/api/v1/imports/motors", "/upload", "/upload/motors"]
)
def test_a_strangers_upload_is_not_waited_for(connect, path):
    assert status(connect(f"POST {path}", limits.MAX_UPLOAD_BYTES, token="wrong")) == 401


@pytest.mark.parametrize("depth", [500, 10_000])
def test_deep_nesting_is_refused(api, depth):
    for body in ("[" * depth + "]" * depth, '{"name":' * depth + "1" + "}" * depth):
        assert api.put("/motors/m", content=body, headers=JSON).status_code in (400, 422)


def test_a_long_address_or_header_is_refused(api, connect):
    long = "x" * limits.MAX_REQUEST_HEAD_BYTES
    assert status(connect(f"GET /api/v1/alerts?motor={long}")) == 431
    assert api.get("/alerts", headers={"X-Long": long[:-1000]}).status_code == 200
    assert api.get("/alerts", headers={"X-Long": long}).status_code == 431


def test_large_bodies_together_are_bounded_and_crowd_out_no_small_one(api, connect):
    size = limits.MAX_REQUEST_BYTES
    count = limits.MAX_HELD_REQUEST_BYTES // size + 1
    held = [connect("PUT /api/v1/motors/m", size, b" " * (size - 1)) for _ in range(count)]
    assert status(select.select(held, [], [], 60)[0][0]) == 429
    assert api.put("/motors/m", json={}).status_code == 200
    for link in held:
        link.close()
    eventually(lambda: api.put("/motors/m", content=b"{}".ljust(size), headers=JSON).status_code == 200)


def test_a_client_that_stalls_is_dropped(connect, monkeypatch):
    monkeypatch.setattr(limits, "MAX_HTTP_STALL_S", 0.5)
    silent, slow = connect(), connect("PUT /api/v1/motors/m", 10, b"{")
    assert silent.recv(1) == b""
    assert status(slow) == 408


def test_a_connection_too_many_is_refused(connect, monkeypatch):
    monkeypatch.setattr(limits, "MAX_HTTP_CONNECTIONS", 3)
    assert [status(connect("GET /api/v1/events")) for _ in range(3)] == [200] * 3
    assert status(connect()) == 429


def test_an_event_stream_too_many_is_refused_until_one_ends(api, connect, monkeypatch):
    streams = [connect("GET /api/v1/events") for _ in range(limits.MAX_EVENT_STREAMS)]
    assert set(map(status, streams)) == {200}
    monkeypatch.setattr(limits, "MAX_TURN_WAIT_S", 0.1)
    assert status(connect("GET /api/v1/events")) == 429
    assert api.get("/alerts").status_code == 200
    streams[0].close()
    eventually(lambda: status(connect("GET /api/v1/events")) == 200)


def test_only_a_few_exports_run_at_once_and_they_hold_up_no_page_of_a_list(api, sink, connect, monkeypatch):
    store(
        sink,
        Reading("m", NOW, {"speed": 1}),
        Waveform("m", NOW, "vibration", "g", 999.0, 0.123, b"ab" * 999_999),
    )
    monkeypatch.setattr(limits, "MAX_TURN_WAIT_S", 0.1)
    unread = [connect("GET /api/v1/motors/m/waveform") for _ in range(limits.MAX_EXPORTS_AT_ONCE)]
    assert set(map(status, unread)) == {200}
    refused = api.get("/motors/m/readings?format=csv")
    assert refused.status_code == 429
    assert "Retry-After" in refused.headers
    assert api.get("/motors/m/readings").status_code == 200
    unread[0].close()
    eventually(lambda: api.get("/motors/m/readings?format=csv").status_code == 200)


def test_even_a_small_upload_is_judged_under_the_cap_on_memory(api, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_MEMORY_BYTES", 1)
    table = "time,vibration\n" + "".join(f"{n},1\n" for n in range(200_000))
    refused = api.post("/recordings", content=table)
    assert refused.status_code == 422
    assert "too large" in refused.text
