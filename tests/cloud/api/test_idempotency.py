import socket
import uuid

import httpx
import pytest
import sqlalchemy as sa
from tests.cloud.plant import alarm
from tests.running import TOKEN, bearer

from motorwatch_cloud.access.access import Access
from motorwatch_cloud.api.app import create_app
from motorwatch_cloud.api.idempotency import kept_answers
from motorwatch_cloud.api.server import serving
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import Database
from motorwatch_core import limits
from motorwatch_core.data.times import DAY_S

KEY = {"Idempotency-Key": str(uuid.uuid4())}
ADA = {"name": "ada", "role": "admin"}
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def comment(api, text="Greased", **headers):
    return api.post("/alerts/1/comments", json={"comment": text}, headers=KEY | headers)


def comments(api):
    return [one["comment"] for one in api.get("/alerts/1/events").json()["items"] if one["comment"]]


def test_another_replica_repeats_a_token_that_the_store_cannot_read(api, database, database_url, clock):
    first = api.post("/tokens", json=ADA, headers=KEY)
    other = Database(database_url)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        serving(create_app(Services(other, Access(other, TOKEN), clock=clock)), listener),
    ):
        url = httpx.URL(f"http://127.0.0.1:{listener.getsockname()[1]}/api/v1/tokens")
        again = api.post(url, json=ADA, headers=KEY)
    other.close()
    assert again.status_code == 201
    assert again.json() == first.json()
    assert again.headers["idempotent-replayed"] == "true"
    with database.read() as db:
        [kept] = map(str, db.execute(kept_answers.select()))
    assert first.json()["token"] not in kept
    assert KEY["Idempotency-Key"] not in kept

    # The key opens the answer only for the one who asked.
    stranger = api.post("/tokens", json=ADA, headers=KEY | bearer(first.json()["token"]))
    assert stranger.status_code == 409


@on_sqlite
def test_a_key_holds_for_one_request_that_has_worked_and_for_a_day(api, sink, clock, database):
    assert comment(api).status_code == 404
    alarm(sink, "m")
    for text in ("Greased", "Greased", "Aligned"):
        comment(api, text).raise_for_status()
    assert comments(api) == ["Greased", "Aligned"]
    assert comment(api, **{"Idempotency-Key": "1"}).status_code == 422

    with database.write() as db:  # This is what a server leaves that dies at its work.
        db.execute(kept_answers.update().values(sealed=None))
    assert "still being carried out" in comment(api).json()["detail"]
    clock.now += 600
    assert "was cut off" in comment(api).json()["detail"]
    assert comments(api) == ["Greased", "Aligned"]

    clock.now += DAY_S
    comment(api).raise_for_status()
    with database.read() as db:
        assert db.scalar(sa.select(sa.func.count()).select_from(kept_answers)) == 1


def test_kept_answers_are_bounded_in_number_and_size(api, sink, clock, database, monkeypatch):
    monkeypatch.setattr(limits, "MAX_KEPT_ANSWERS", 2)
    monkeypatch.setattr(limits, "MAX_KEPT_ANSWER_BYTES", 10)
    alarm(sink, "m")
    for text in "abcd":
        clock.now += 1
        comment(api, text).raise_for_status()
    assert "had worked" in comment(api, "c").json()["detail"]
    assert comments(api) == list("abcd")
    with database.read() as db:
        assert db.scalar(sa.select(sa.func.count()).select_from(kept_answers)) == 2
