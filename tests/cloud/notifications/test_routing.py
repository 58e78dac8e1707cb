from dataclasses import replace

import pytest
import sqlalchemy as sa
from tests.cloud.notifications.receivers import choosy_webhook, finding, on_sqlite, overheat, state
from tests.cloud.plant import alarm
from tests.cloud.reporting.sample_plant import NAMEPLATES, three_areas

from motorwatch_cloud.alerts.reconciling import Statement
from motorwatch_cloud.intake.sink import StoreSink
from motorwatch_cloud.notifications import targets
from motorwatch_cloud.notifications.delivery import deliver
from motorwatch_cloud.store.migrations import migrate


def add(api, name, url="http://127.0.0.1:9/never", **settings):
    return api.post("/notifications", json={"name": name, "url": url} | settings).raise_for_status().json()


def waiting(api):
    return {one["name"]: one["waiting"] for one in api.get("/notifications").json()["items"]}


def uncovered(api):
    return {one["id"]: one["missed"] for one in api.get("/notifications/uncovered").json()["items"]}


def test_a_target_is_told_of_its_areas_and_criticalities(api, database):
    three_areas(database)
    add(api, "all")
    add(api, "mill", areas=["MILL"])
    add(api, "mill-high", areas=["Mill"], criticalities=["high"])
    add(api, "normal", criticalities=["normal"])
    overheat(database, NAMEPLATES)
    assert waiting(api) == {"all": 4, "mill": 2, "mill-high": 1, "normal": 2}


@on_sqlite
def test_nothing_falls_silently_between_targets(api, database):
    three_areas(database)
    add(api, "line", areas=["Mill/Line 1"])
    add(api, "kiln", areas=["Kiln"], severity="critical")
    overheat(database, ["spare"], severity="critical")
    assert waiting(api) == {"kiln": 1, "line": 1}
    state(database, Statement("site", "north", "", [finding("critical", "node_offline")]))
    assert waiting(api) == {"kiln": 2, "line": 2}
    assert uncovered(api) == {"fan": "all", "kiln": "warnings"}
    api.patch("/notifications/line", json={"areas": []})
    assert uncovered(api) == {}


@on_sqlite
def test_an_escalation_goes_by_the_area_that_its_motor_is_in_by_then(api, database):
    three_areas(database)
    add(api, "mill", areas=["Mill"])
    add(api, "kiln", areas=["Kiln"], severity="critical")
    overheat(database, ["pump"])
    api.patch("/motors/pump", json={"area": "Kiln/Feed"}).raise_for_status()
    alarm(StoreSink(database), "pump", severity="critical")
    assert waiting(api) == {"kiln": 1, "mill": 1}


@on_sqlite
def test_a_target_whose_area_was_renamed_is_a_trouble(api, database):
    add(api, "mill", areas=["MILL", "Kiln"])
    with database.read() as db:
        (trouble,) = targets.troubles(db, ["Mill", "Furnace"])
    assert trouble == "Notifications to mill are for an area where no motor is: Kiln."


@on_sqlite
def test_a_target_that_moves_keeps_its_secret_its_filters_and_what_waits(api, database, work):
    add(api, "hook", criticalities=["normal"])
    overheat(database, ["m"])
    with choosy_webhook() as server:
        moved = api.patch("/notifications/hook", json={"url": server.url}).json()
        work("hook")
    assert server.motors() == ["m"]
    assert moved["secret"] is None
    assert moved["criticalities"] == ["normal"]


@on_sqlite
@pytest.mark.parametrize("own", [None, "https://own.invalid"])
def test_links_follow_the_public_address_unless_a_target_has_its_own(api, services, database, own):
    addresses = ["https://old.invalid", "https://new.invalid/motorwatch"]
    with choosy_webhook() as server:
        add(api, "hook", server.url, pages_url=own)
        for motor, address in zip("ab", addresses, strict=True):
            overheat(database, [motor])
            deliver(replace(services, public_url=address), "hook")
    assert [one["url"].rpartition("/alerts/")[0] for one in server.events()] == [
        own or one for one in addresses
    ]


def test_an_upgraded_target_keeps_its_address_for_links_unless_that_is_on_loopback():
    insert = "INSERT INTO targets (name, url, severity, pages_url) VALUES (:pages, '', 'warning', :pages)"
    addresses = ["http://127.0.0.1:8000", "https://own.invalid"]
    with sa.create_engine("sqlite://").begin() as db:
        migrate(db, "inputs")
        db.execute(sa.text(insert), [{"pages": one} for one in addresses])
        migrate(db)
        rows = [targets.get(db, one) for one in addresses]
    assert [targets.pages_url(row, None) for row in rows] == addresses
    assert [targets.pages_url(row, "https://public") for row in rows] == ["https://public", addresses[1]]
