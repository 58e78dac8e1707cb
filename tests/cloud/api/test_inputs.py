"""The REST side of inputs. It knows no protocol, so a made-up kind stands for all."""

from contextlib import closing

import pytest
from pydantic import SecretStr
from tests.running import bearer

from motorwatch_cloud import upkeep
from motorwatch_cloud.plant import inputs
from motorwatch_core.plant.inputs import InputSettings, InputStatus
from motorwatch_core.protocol.uplink import Delivery, EdgeStatus
from motorwatch_edge.uplink.cloud_client import CloudClient

SECRET = "opensesame"
OVEN = {"kind": "probe", "host": "oven.example", "password": SECRET}


class Probe(InputSettings, title="Probe"):
    host: str
    every_s: float = 10
    password: SecretStr | None = None

    @property
    def destination(self):
        return self.host


@pytest.fixture
def input_kinds():
    return {"probe": Probe}


@pytest.fixture
def edge(api, started):
    def edge(site):
        token = api.post("/tokens", json={"name": site, "role": "edge", "site": site}).json()["token"]
        return started(closing(CloudClient(str(api.base_url), token)))

    return edge


def stored(database):
    with database.read() as db:
        return {key: one.settings for key, one in inputs.of_site(db, None).items() if one.enabled}


def test_a_secret_is_never_shown_again(api):
    pages = str(api.base_url).removesuffix("api/v1/") + "setup/inputs"
    answers = [
        api.put("/inputs/oven", json=OVEN),
        api.put("/inputs/oven/trial", json=OVEN),
        api.get("/inputs/oven"),
        api.get("/inputs"),
        api.get("/inputs", params={"format": "csv"}),
        api.get(pages),
        api.get(f"{pages}/form", params={"name": "oven"}),
    ]
    assert all("oven" in answer.raise_for_status().text for answer in answers)
    assert answers[0].json()["secrets"] == ["password"]
    refusal = api.put("/inputs/oven", json=OVEN | {"host": None})
    assert refusal.status_code == 422
    assert not any(SECRET in answer.text for answer in [*answers, refusal])


def test_what_is_shown_can_be_sent_back_and_keeps_its_secret(api, database):
    shown = api.put("/inputs/oven", json=OVEN).json()
    assert api.put("/inputs/oven", json=shown | {"every_s": 5}).json()["every_s"] == 5
    assert SECRET in stored(database)["oven"]
    assert api.put("/inputs/oven", json=shown | {"password": None}).json()["secrets"] == []
    assert SECRET not in stored(database)["oven"]


@pytest.mark.parametrize("path", ["/inputs/oven", "/inputs/oven/trial"])
def test_a_saved_secret_is_not_sent_to_another_address(api, database, path):
    api.put("/inputs/oven", json=OVEN)
    before = stored(database)
    answer = api.put(path, json={"kind": "probe", "host": "elsewhere.example"})
    assert "password: give it again" in answer.json()["detail"]
    assert stored(database) == before


def test_a_saved_secret_is_not_sent_to_the_same_address_at_another_site(api, edge):
    edge("north"), edge("south")
    shown = api.put("/inputs/oven", json=OVEN | {"site": "north"}).json()
    assert "password: give it again" in api.put("/inputs/oven", json=shown | {"site": "south"}).text
    assert api.put("/inputs/oven", json=OVEN | {"site": "south"}).is_success


def test_settings_that_are_sent_back_unchanged_do_not_restart_the_input(api, edge):
    north = edge("north")
    shown = api.put("/inputs/oven", json={"password": SECRET} | OVEN | {"site": "north"}).json()
    before = north.settings("").inputs
    api.put("/inputs/oven", json=shown).raise_for_status()
    assert north.settings("").inputs == before


def test_only_an_admin_sets_tries_or_sees_inputs(api, database):
    api.put("/inputs/oven", json=OVEN)
    before = stored(database)
    operator = bearer(api.post("/tokens", json={"name": "shift", "role": "operator"}).json()["token"])
    requests = [
        (method, f"/inputs/oven{tail}") for method in ("PUT", "GET", "DELETE") for tail in ("", "/trial")
    ]
    for method, path in [*requests, ("GET", "/inputs"), ("POST", "/inputs/oven/preview")]:
        assert api.request(method, path, json=OVEN, headers=operator).status_code == 403, (method, path)
    assert stored(database) == before


@pytest.mark.parametrize(
    ("change", "named"),
    [({"kind": "smoke"}, "probe"), ({"every_s": "often"}, "every_s"), ({"hots": "x"}, "hots")],
)
def test_wrong_settings_are_refused_by_name_and_the_saved_ones_stay(api, change, named):
    api.put("/inputs/oven", json=OVEN)
    answer = api.put("/inputs/oven", json=OVEN | change)
    assert answer.status_code == 422
    assert named in answer.json()["detail"]
    assert api.get("/inputs/oven").json()["kind"] == "probe"


def test_a_new_input_does_not_replace_one_of_its_name(api):
    api.put("/inputs/oven", json=OVEN)
    answer = api.put("/inputs/oven", params={"replace": False}, json=OVEN | {"every_s": 1})
    assert answer.status_code == 409
    assert "every_s" not in api.get("/inputs/oven").json()


def test_a_trial_is_not_listed_and_ends_when_its_input_is_saved(api):
    api.put("/inputs/oven/trial", json=OVEN).raise_for_status()
    assert api.get("/inputs").json()["items"] == []
    api.put("/inputs/oven", json=OVEN)
    assert api.get("/inputs/oven/trial").status_code == 404


def test_a_trial_that_is_forgotten_ends_by_itself(api, services, clock):
    api.put("/inputs/oven/trial", json=OVEN)
    upkeep.end_overdue_trials(services)
    assert api.get("/inputs/oven/trial").is_success
    clock.now += inputs.TRIAL_S + 1
    upkeep.end_overdue_trials(services)
    assert api.get("/inputs/oven/trial").status_code == 404
    assert "has ended" in api.get(api.base_url.join("/setup/inputs/trial?name=oven")).text


def test_an_input_goes_only_to_its_site_and_no_other_can_speak_for_it(api, edge):
    north, south = edge("north"), edge("south")
    assert "north, south" in api.put("/inputs/oven", json=OVEN | {"site": "nroth"}).json()["detail"]
    api.put("/inputs/oven", json=OVEN | {"site": "north"}).raise_for_status()
    assert south.settings("").inputs == {}
    saved = north.settings("").inputs["oven"]
    assert SECRET in saved.settings

    connected = Delivery(EdgeStatus(), inputs={"oven": InputStatus(saved.revision, "connected")})
    south.deliver(connected)
    assert api.get("/inputs/oven").json()["state"] == "connecting"
    north.deliver(connected)
    assert api.get("/inputs/oven").json()["state"] == "connected"


def test_an_input_that_is_switched_off_is_kept_and_not_run(api, database):
    assert api.put("/inputs/oven", json=OVEN | {"enabled": False}).json()["state"] == "off"
    assert stored(database) == {}
