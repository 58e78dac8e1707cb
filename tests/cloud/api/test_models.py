"""Models over REST, and on their way to an edge's monitors."""

import io
import threading
from contextlib import closing

import pytest
from tests.cloud.access.test_access import new_token
from tests.models.variants import variant
from tests.running import TOKEN, bearer

from motorwatch_cloud import backup
from motorwatch_cloud.plant import models
from motorwatch_cloud.plant.models import StoreShelf
from motorwatch_core.plant.assignments import Assignment, model_id
from motorwatch_core.plant.motor import Motor
from motorwatch_edge.pipeline.monitors import Monitors
from motorwatch_edge.uplink.cloud_client import CloudClient, CloudError
from motorwatch_edge.uplink.mirror import Mirror

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def upload(api, name, job="bearings"):
    return api.post("/models", content=variant(name, job)[1]).raise_for_status().json()["id"]


def assign(api, model, motors="all"):
    api.post(f"/models/{model}/assign", json={"motors": motors}).raise_for_status()


def in_force(api, job="bearings"):
    return [
        api.get(f"/motors/{m['id']}/models").json()[job]["id"] for m in api.get("/motors").json()["items"]
    ]


def test_a_motors_own_model_comes_first_and_each_rollback_goes_one_back(api):
    old, new, own, other_job = *(upload(api, name) for name in "abc"), upload(api, "d", "readings")
    for motor in "123":
        api.put(f"/motors/{motor}", json={})
    assign(api, old)
    assign(api, own, ["1", "2"])
    assign(api, new)
    assign(api, other_job)
    api.put("/motors/4", json={})
    api.post("/models/shipped/assign", json={"motors": ["3"], "job": "bearings"})
    assert in_force(api) == [own, own, "shipped", new]
    assert in_force(api, "readings") == [other_job] * 4
    shown = {one["id"]: (one["for_all"], one["motors"]) for one in api.get("/models").json()["items"]}
    assert shown[old] == (False, [])
    assert shown[new] == (True, [])
    assert shown[own] == (False, ["1", "2"])

    assert api.delete(f"/models/{old}").status_code == 409
    assert api.post(f"/models/{new}/rollback", json={"motors": ["4"]}).status_code == 409
    api.post(f"/models/{own}/rollback", json={"motors": ["2"]})
    assert [api.post(f"/models/{new}/rollback").status_code for _ in "12"] == [204, 409]
    assert in_force(api) == [own, old, "shipped", old]
    api.post(f"/models/{old}/rollback")
    assert in_force(api) == [own, "shipped", "shipped", "shipped"]
    assert api.delete(f"/models/{old}").status_code == 204
    assert api.get(f"/assignments?model={old}").json()["items"][0]["rolled_back_by"]


@on_sqlite
def test_what_is_broken_or_mismatched_is_refused_and_changes_nothing(api):
    api.put("/motors/m", json={})
    good, content = variant("good")
    assign(api, upload(api, "good"))
    for file, why in [
        (b"", "not a model"),
        (content[:-9000], "not a model"),
        (content.replace(b'"format":1', b'"format":9'), "newer Motorwatch"),
        (content.replace(b"bearing_ball", b"bearing_cage"), "must take"),
    ]:
        answer = api.post("/models", content=file)
        assert answer.status_code == 422
        assert why in answer.json()["detail"]
    other = upload(api, "other")
    for model, wanted, status in [
        ("0badf00d", {"motors": "all"}, 404),
        (other, {"motors": ["m", "typo"]}, 404),
        (other, {"motors": []}, 422),
        (other, {"motors": "all", "job": "readings"}, 422),
    ]:
        assert api.post(f"/models/{model}/assign", json=wanted).status_code == status
    operator = bearer(new_token(api, "operator"))
    assert api.post(f"/models/{other}/assign", json={"motors": "all"}, headers=operator).status_code == 403
    assert api.post("/models", content=content, headers=operator).status_code == 403
    assert in_force(api) == [good]
    assert upload(api, "good") == good
    assert len(api.get("/models").json()["items"]) == 2


def test_a_backup_holds_the_models_and_their_assignments(api, database):
    model, content = variant("a")
    assign(api, upload(api, "a"))
    backup.back_up(database, file := io.BytesIO())
    api.post(f"/models/{model}/rollback")
    api.delete(f"/models/{model}").raise_for_status()
    file.seek(0)
    backup.restore(database, file, replace=True)
    assert StoreShelf(database).assignments() == [Assignment(model, "bearings")]
    assert api.get(f"/models/{model}/file").content == content


class Box:
    """The part of an edge that follows models."""

    def __init__(self, mirror):
        self.mirror, self.monitors = mirror, Monitors(mirror)
        self.monitor = self.monitors(Motor(id="m"), None)

    def running(self, refresh=True):
        if refresh:
            self.mirror.refresh()
        self.monitors.refresh()
        return self.monitor.networks.bearings.version.split()[-1]


@pytest.fixture
def cloud(api):
    with closing(CloudClient(str(api.base_url), TOKEN)) as client:
        yield client


@pytest.fixture
def new_box(cloud, started, tmp_path):
    return lambda: Box(started(closing(Mirror(tmp_path, cloud, threading.Event()))))


@on_sqlite
def test_an_edge_that_cannot_run_a_model_keeps_the_old_one_also_over_a_restart(api, database, new_box):
    good, box = upload(api, "good"), new_box()
    assign(api, good)
    assert box.running() == good
    too_new = variant("new")[1].replace(b'"format":1', b'"format":9')
    with database.write() as db:  # As a newer cloud would have.
        row = db.execute(models.models.select()).one()._asdict()
        db.execute(models.models.insert().values(row | {"id": model_id(too_new), "content": too_new}))
    assign(api, model_id(too_new))
    assert box.running() == good
    assert "newer Motorwatch" in box.monitors.warning
    box = new_box()
    assert box.running(refresh=False) == good
    assert "newer Motorwatch" in box.monitors.warning
    api.post(f"/models/{model_id(too_new)}/rollback")
    assert box.running() == good
    assert box.monitors.warning is None


@on_sqlite
def test_a_model_that_did_not_arrive_or_was_damaged_is_fetched_again(
    api, cloud, new_box, tmp_path, monkeypatch
):
    def cut(_):
        raise CloudError("connection reset")

    old, new, box = upload(api, "old"), upload(api, "new"), new_box()
    assign(api, old)
    box.running()
    assign(api, new)
    for fault in (cut, lambda _: variant("another")[1]):
        with monkeypatch.context() as patch:
            patch.setattr(cloud, "model", fault)
            assert box.running() == old
    assert box.running() == new
    (tmp_path / f"models/{new}.onnx").write_bytes(b"")
    box = new_box()
    assert box.running(refresh=False) == old
    assert box.running() == new
    api.post(f"/models/{new}/rollback")
    assert box.running() == old
    assert [file.stem for file in tmp_path.glob("models/*")] == [old]
