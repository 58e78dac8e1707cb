"""A store of revision `pages`, with run hours, a person, a target with a digest, and a kept answer."""

import pytest
from tests.cloud.plant import HOUR, NOW

from motorwatch_core.data.times import iso

KEPT_TOKEN = "f7c562ec4b9cd63b8e6b8b6210a9550e"


@pytest.fixture
def database(stored):
    return stored("sixth")


def test_all_that_the_pages_stored_is_kept(api):
    (alert,) = api.get("/alerts", params={"q": "lufter", "area": "mill"}).json()["items"]
    assert alert["assignee"] == "Day shift"
    shelving = api.get("/alerts/1/events").json()["items"][-1]
    assert shelving["shelved_until"] == iso(NOW + 24 * HOUR)
    (motor,) = api.get("/report/motors").json()["items"]
    assert motor["run_hours"] == 3
    assert motor["starts"] == 1
    assert "Day shift" in [one["name"] for one in api.get("/people").json()["items"]]
    (target,) = api.get("/notifications").json()["items"]
    assert target["areas"] == ["Mill"]
    assert target["digest_due_at"] == "2027-01-18T06:00:00Z"
    key = {"Idempotency-Key": "key-of-the-fixture-" * 2}
    again = api.post("/tokens", json={"name": "screen", "role": "viewer"}, headers=key)
    assert again.json()["token"] == KEPT_TOKEN
