"""The REST API gives what the pages show, and both find the same."""

import re

import pytest
from tests.cloud.plant import BELTED_FAN, NOW, browser
from tests.running import TOKEN, bearer

from motorwatch_cloud.access.access import people
from motorwatch_cloud.plant import nodes
from motorwatch_core.protocol.batch import Batch, Rejection


@pytest.fixture
def pages(api):
    with browser(api, TOKEN) as client:
        yield lambda address: client.get(address).raise_for_status().text


def listed(api, address, field="id"):
    return [one[field] for one in api.get(address).raise_for_status().json()["items"]]


def add_people(database, names):
    rows = [
        {"number": at, "name": name, "subject": name, "email": f"p{at}@example.com"}
        for at, name in enumerate(names, 1)
    ]
    with database.write() as db:
        db.execute(people.insert().values(issuer="i", role="operator", rules="", signed_in_at=0), rows)


def test_an_operator_gets_the_names_of_the_assignees_and_a_viewer_does_not(api, database):
    add_people(database, ["Zoë"])
    operator, viewer = (
        bearer(api.post("/tokens", json={"name": role, "role": role}).json()["token"])
        for role in ("operator", "viewer")
    )
    first = api.get("/assignees?limit=2", headers=operator).json()
    assert first["items"] == [{"name": "admin"}, {"name": "operator"}]
    rest = api.get("/assignees", params={"cursor": first["next"]}, headers=operator).json()
    assert rest == {"items": [{"name": "Zoë"}], "next": None}
    assert api.get("/assignees", headers=viewer).status_code == 403


def test_the_default_limits_are_told_with_their_sources_whatever_the_own_ones(api, pages):
    api.put("/motors/m", json={"rated_power_kw": 11, "limits": [{"channel": "vibration", "warning": 1}]})
    warning = api.get("/motors/m/default-limits").json()["vibration"]["warning"]
    assert (warning["value"], warning["unit"], warning["own"]) == (2.8, "mm/s", False)
    assert warning["source"] in pages("/motors/m/limits")
    assert api.get("/motors/other/default-limits").status_code == 404


def test_motors_are_found_by_their_driven_machine(api, pages):
    api.put("/motors/m-1", json=BELTED_FAN | {"name": "Séchoir"})
    api.put("/motors/m-2", json={"name": "Séchoir"})
    assert listed(api, "/motors?q=FAN sechoir") == ["m-1"]
    assert set(re.findall(r"/motors/(m-\d)", pages("/setup/limits?q=FAN sechoir"))) == {"m-1"}


def test_people_are_found_by_words_and_paged(api, database, pages):
    add_people(database, [*(f"Shift {at:03}" for at in range(100)), "Zoë Night"])
    assert listed(api, "/people?q=night ZOE", "name") == ["Zoë Night"]
    assert listed(api, "/people?q=p1@", "name") == ["Shift 000"]
    assert re.findall(r'data-key="(.+?)"', pages("/setup/people?q=night ZOE")) == ["Zoë Night"]
    assert 'rel="next" href="?page=2"' in pages("/setup/people")
    assert re.findall(r'data-key="(.+?)"', pages("/setup/people?page=2")) == ["Zoë Night"]


def test_nodes_are_found_by_words_and_paged(api, database, pages):
    with database.write() as db:
        for at in range(101):
            nodes.place(db, f"n-{at:03}", "Kühler" if at == 100 else f"m-{at}", None)
    assert listed(api, "/nodes?q=kuhler N-1") == ["n-100"]
    assert set(re.findall(r"/nodes/(n-\d+)", pages("/setup/nodes?q=kuhler N-1"))) == {"n-100"}
    assert 'rel="next" href="?page=2"' in pages("/setup/nodes")
    assert set(re.findall(r"/nodes/(n-\d+)", pages("/setup/nodes?page=2"))) == {"n-100"}


def test_the_warnings_of_the_plant_are_told(api, sink, pages, hook):
    assert api.get("/plant/warnings").json() == {"troubles": [], "refusals": []}
    api.patch("/notifications/hook", json={"areas": ["Mill"]})
    sink.commit(Batch(rejections=[Rejection(NOW, "n", "t", "malformed", "It is no JSON.", "")]))
    trouble = "Notifications to hook are for an area where no motor is: Mill."
    told = {"troubles": [trouble], "refusals": ["A message from 'n' was refused."]}
    assert api.get("/plant/warnings").json() == told
    assert trouble in pages("/")


FIRST_COLUMNS = {
    "motors": "id,name,rated_power_kw,rated_rpm,rated_current_a,rated_voltage_v,supply_hz,service_factor,"
    "insulation_class,mounting,inverter,bearings,baseline_generation,state,reason,learned,normal,latest,"
    "latest_times,warnings,",
    "nodes": "id,motor,end,online,last_seen,status,",
    "sites": "id,online,last_seen,waiting,set_aside,trouble,warning,",
    "notifications": "name,kind,address,severity,waiting,error,sent_at,",
}


def test_the_columns_of_the_released_exports_keep_their_places(api):
    for name, released in FIRST_COLUMNS.items():
        head = api.get(f"/{name}?format=csv").content.decode("utf-8-sig")
        assert head[: len(released)] == released
