"""The outbox of the first release, as `tests/fixtures/first/edge` has it."""

import json
import lzma
import shutil
import sqlite3
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from tests.running import Peer, Served, eventually

from motorwatch_core.data.columns import Readings, count_of, in_columns
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.plant.settings import Placement
from motorwatch_core.protocol import packing, wire
from motorwatch_core.protocol.batch import Batch, NodeReport
from motorwatch_edge.pipeline.journal import unsaved_reports
from motorwatch_edge.uplink import outbox_file
from motorwatch_edge.uplink.outbox import Outbox

RELEASED = Path(__file__).parents[2] / "fixtures/first"
CONTENTS = json.loads(lzma.decompress((RELEASED / "edge/contents.json.xz").read_bytes()))
OLD_REPORTS = [report for batch in CONTENTS["batches"] for report in batch["nodes"]]


@pytest.fixture
def file(tmp_path):
    shutil.copytree(RELEASED / "edge/models", tmp_path / "edge/models")
    (tmp_path / "edge/outbox.db").write_bytes(lzma.decompress((RELEASED / "edge/outbox.db.xz").read_bytes()))
    return tmp_path / "edge/outbox.db"


def batches_of(outbox):
    return {id: packing.decode(body, Batch) for id, body in outbox.oldest(1000, 1 << 30).items()}


def records_of(report):
    return [
        record
        for one in report.measurements
        for record in (one.records() if isinstance(one, Readings) else [one])
    ]


def add_old_batch(file, body):
    with closing(sqlite3.connect(file)) as db, db:
        return db.execute("INSERT INTO batches VALUES (NULL, 0, ?)", [body]).lastrowid


def test_every_batch_keeps_its_place_and_its_content(file):
    with closing(Outbox(file)) as outbox:
        batches = batches_of(outbox)
    assert list(batches) == [batch["id"] for batch in CONTENTS["batches"]]
    for new, old in zip([one for batch in batches.values() for one in batch.nodes], OLD_REPORTS, strict=True):
        assert new.node == old["node"]
        assert new.motor == old["motor"]
        assert new.point == old["end"]
        assert new.heard_at == old["heard_at"]
        assert new.gone_at == old["gone_at"]
        assert msgspec.to_builtins(new.status) == old["status"]
        for record, was in zip(records_of(new), old["measurements"], strict=True):
            shared = was.keys() & set(record.__struct_fields__) - {"samples"}
            assert {name: getattr(record, name) for name in shared} == {name: was[name] for name in shared}
            assert record.point == old["end"]
    (finding, *_) = (one for batch in batches.values() for motor in batch.motors for one in motor.findings)
    assert finding.fault == "overheating"
    assert finding.point == "non_drive_end"
    assert sum(len(batch.rejections) for batch in batches.values()) == 1


def test_the_settings_the_memory_and_the_journal_are_kept(file):
    with closing(Outbox(file)) as outbox:
        settings, journal = outbox.saved_settings(), outbox.journal()
        assert outbox.memory("north-1")
    assert settings.of_motor("north-1").motor("north-1").name == "North pump"
    assert settings.of_motor("press-1").baseline_generation == 1
    assert settings.placement("north-1-nde") == Placement("north-1", "non_drive_end")
    assert settings.passwords == CONTENTS["plant"]["passwords"]
    assert msgspec.to_builtins(settings.assignments) == CONTENTS["plant"]["assignments"]
    unsaved = [report for reports in unsaved_reports(journal.values()) for report in reports]
    for motor, readings in CONTENTS["readings_only_in_journal"].items():
        assert sum(count_of(one.measurements) for one in unsaved if one.motor == motor) == readings


def test_a_record_that_waits_in_an_old_batch_is_a_repeat(file):
    old = OLD_REPORTS[-1]
    was = old["measurements"][0]
    payload = json.dumps({name: was[name] for name in ("time", "boot", "seq")} | was["values"]).encode()
    report = NodeReport(old["node"], "", "", in_columns(wire.decode_readings(old["node"], payload, 0)[0]))
    report.place(old["motor"], old["end"])
    with closing(Outbox(file)) as outbox:
        assert outbox.unseen([report]) == [[]]


def test_an_upgrade_that_is_interrupted_at_every_step_ends_as_one_that_never_was(file, monkeypatch):
    with closing(Outbox(shutil.copy(file, file.with_name("calm.db")))) as calm:
        expected = calm.oldest(1000, 1 << 30), calm.saved_settings()
    monkeypatch.setattr(outbox_file, "UPGRADE_STEP_BYTES", 1)
    for _ in CONTENTS["batches"]:
        with pytest.raises(MotorwatchError, match="The next start goes on"):
            Outbox(file, stopping=lambda: True)
    with closing(Outbox(file)) as outbox:
        assert (outbox.oldest(1000, 1 << 30), outbox.saved_settings()) == expected


def test_a_status_that_blocked_the_first_release_is_rejected_and_a_damaged_batch_is_kept(file):
    report = {"node": "n", "motor": "n", "end": "drive_end", "status": {"heap_bytes": 2**64 - 1}}
    report["measurements"] = [["reading", "n", 1.0, {"flow": 2.0}]]
    blocking = add_old_batch(file, msgspec.msgpack.encode({"nodes": [report]}))
    damaged = add_old_batch(file, b"damaged")
    with closing(Outbox(file)) as outbox:
        bodies = outbox.oldest(1000, 1 << 30)
    batch = packing.decode(bodies[blocking], Batch)
    assert [record.values for record in records_of(batch.nodes[0])] == [{"flow": 2.0}]
    assert [one.reason for one in batch.rejections] == ["wrong_type"]
    assert bodies[damaged] == b"damaged"


def test_an_upgraded_edge_delivers_all_once_to_its_upgraded_cloud(file, tmp_path, started):
    def stored():
        return [len(cloud.items(f"/motors/north-1/{kind}")) for kind in ("readings", "waveforms")]

    def drained():
        return edge.metrics()['outbox_batches{state="waiting"}'] == 0

    (tmp_path / "cloud.db").write_bytes(lzma.decompress((RELEASED / "store/motorwatch.db.xz").read_bytes()))
    with closing(sqlite3.connect(tmp_path / "cloud.db")) as db:  # Its webhook has no server here.
        db.executescript("DELETE FROM notifications; DELETE FROM targets;")
    cloud = started(Served(None, "--database", f"sqlite:///{tmp_path}/cloud.db", command="cloud"))
    before = stored()
    assert before[0] == 600
    edge = started(Served(file.parent, "--cloud", cloud.url, command="edge", token=CONTENTS["token"]))
    eventually(drained)
    kinds = [
        one["kind"]
        for report in OLD_REPORTS
        if report["motor"] == "north-1"
        for one in report["measurements"]
    ]
    expected = [before[0] + kinds.count("reading"), before[1] + kinds.count("waveform")]
    assert stored() == expected
    (alert,) = (one for one in cloud.items("/alerts", motor="north-1") if one["fault"] == "overheating")
    assert alert["point"] == "non_drive_end"
    assert cloud.api.get("/motors/north-1").json()["learned"] == 1

    for message in CONTENTS["stored_messages"]:
        node, kind = message["topic"].split("/")[2:]
        with Peer(edge.mqtt_port, node, CONTENTS["node_passwords"][node]) as peer:
            peer.publish(f"{node}/{kind}", message.get("payload") or b64decode(message["payload_base64"]))
    eventually(drained)
    assert stored() == expected
    assert "Traceback" not in edge.output
