"""Who may use which route."""

import re
from itertools import islice

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from tests.cloud.plant import browser
from tests.running import TOKEN, bearer

from motorwatch_cloud.access import access
from motorwatch_cloud.api.app import create_app
from motorwatch_cloud.services import Services
from motorwatch_cloud.web.sessions import SESSION_S

OPEN_TO_ALL = {
    "/healthz",
    "/sign-in",
    "/sign-in/provider",
    "/sign-in/callback",
    "/static/{name}",
    "/docs",
    "/docs/oauth2-redirect",
    "/openapi.json",
    "/static-offline-docs",
}
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def new_token(api, role, name=None):
    wanted = {"name": name or role, "role": role, "site": "north" if role == "edge" else None}
    return api.post("/tokens", json=wanted).raise_for_status().json()["token"]


@pytest.fixture
def let_in(api, database):
    """The methods and paths of all routes that do not turn a token away."""
    routes = list(iter_route_contexts(create_app(Services(database, access.Access(database))).routes))
    assert len(routes) > 60

    def let_in(token):
        headers = bearer(token) if token else {}
        with httpx.Client(base_url=api.base_url.join("/"), headers=headers, timeout=60) as client:
            for route in routes:
                for method in (route.methods or {"GET"}) - {"HEAD"}:
                    # Only the status is read, since the event stream has no end.
                    with client.stream(method, re.sub(r"{.*?}", "1", route.path)) as answer:
                        if answer.status_code not in (401, 403):
                            yield method, route.path

    return lambda token: set(let_in(token))


@on_sqlite
@pytest.mark.parametrize("token", [None, "wrong"])
def test_only_the_named_routes_answer_without_a_token(let_in, token):
    assert {path for _, path in let_in(token)} == OPEN_TO_ALL


@on_sqlite
def test_a_viewer_cannot_write_and_an_edge_has_only_the_uplink(api, let_in):
    viewer, edge = (let_in(new_token(api, role)) - let_in(None) for role in ("viewer", "edge"))
    assert ("GET", "/api/v1/motors") in viewer
    assert {path for method, path in viewer if method != "GET"} == {"/numbers", "/sign-out", "/units"}
    assert {path.startswith("/api/v1/edge/") for _, path in edge} == {True}
    assert not viewer & edge


@on_sqlite
def test_an_operator_can_write_but_gives_out_no_tokens_or_sites(api, let_in):
    operator = let_in(new_token(api, "operator"))
    assert ("PUT", "/api/v1/motors/{id}") in operator
    assert not [
        path
        for _, path in operator
        if re.search("/tokens|/people|/notifications|/edge/|/sites/.*/motors/", path)
    ]


def test_a_token_is_stored_hashed_and_stops_working_when_revoked(api, database):
    token = new_token(api, "viewer", "Anna")
    with database.read() as db:
        assert token not in repr(db.execute(access.tokens.select()).all())
    assert api.get("/tokens").json()["items"] == [{"name": "Anna", "role": "viewer", "site": None}]
    assert api.post("/tokens", json={"name": "Anna", "role": "admin"}).status_code == 409
    assert api.post("/tokens", json={"name": "box", "role": "edge"}).status_code == 422
    assert api.get("/motors", headers=bearer(token)).status_code == 200
    assert not access.Access(database).may_connect("admin", token)
    assert api.delete("/tokens/Anna").status_code == 204
    new_token(api, "viewer", "Anna")
    assert api.get("/motors", headers=bearer(token)).status_code == 401


@on_sqlite
def test_a_stream_of_events_ends_with_its_session(api, clock):
    with browser(api, TOKEN) as client, client.stream("GET", "/api/v1/events") as stream:
        lines = stream.iter_lines()
        assert next(lines) == "id: 0"
        clock.now += SESSION_S
        assert "".join(islice(lines, 3)) == ""
