import io
from contextlib import closing

import pytest
from tests.cloud.intake.test_sink import dump
from tests.cloud.upgrade import released

from motorwatch_cloud import backup
from motorwatch_cloud.intake.sink import StoreSink
from motorwatch_cloud.series import sealing
from motorwatch_cloud.store.database import Database
from motorwatch_cloud.upgrade import moving
from motorwatch_core.data.columns import in_columns
from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.finding import Condition, Evidence, Finding
from motorwatch_core.protocol.batch import Batch, MotorReport, NodeReport


def overloaded(motor):
    sent = [Reading(motor, 1.7e9 + number / 3, {"flow": number / 7}, 1, number) for number in range(6000)]
    sent.append(Waveform(motor, 3, "vibration", "g", 8000, 0.1, bytes(range(256))))
    finding = Finding("e", "overload", "warning", 1, Evidence("Zu hoch, Überlast."), 1, 2, 3)
    report = NodeReport(motor, motor, "drive_end", in_columns(sent))
    report.place(motor, "drive_end")
    return Batch(
        [report],
        [MotorReport(motor, Condition("fault"), [finding], b"\0")],
    )


@pytest.fixture
def saved(sink, database, api):
    sink.commit(overloaded("m"))
    api.post("/tokens", json={"name": "Anna", "role": "viewer"}).raise_for_status()
    backup.back_up(database, file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("into", ["sqlite", "postgresql"])
def test_a_restored_backup_equals_its_source(saved, database, into, tmp_path, postgres_server):
    url = f"sqlite:///{tmp_path}/restored.db" if into == "sqlite" else postgres_server.new_database()
    with closing(Database(url)) as restored:
        backup.restore(restored, io.BytesIO(saved), replace=False)
        assert dump(restored) == dump(database)
        StoreSink(restored).commit(overloaded("next"))
        assert len(dump(restored)["alerts"]) == 2


def test_a_backup_is_of_one_moment_while_writing_goes_on(sink, database):
    class Slow(io.BytesIO):
        def write(self, data):
            sink.commit(overloaded("late"))
            return super().write(data)

    sink.commit(overloaded("m"))
    before = dump(database)
    backup.back_up(database, file := Slow())
    assert dump(database) != before
    backup.restore(database, io.BytesIO(file.getvalue()), replace=True)
    assert dump(database) == before


def test_a_restore_that_cannot_work_changes_nothing(saved, sink, database, monkeypatch):
    monkeypatch.setattr(backup, "FORMAT", 2)
    backup.back_up(database, newer := io.BytesIO())
    monkeypatch.undo()
    sink.commit(overloaded("later"))
    before, middle = dump(database), len(saved) // 2
    for content, replace, cause in [
        (saved, False, "--replace"),
        (newer.getvalue(), True, "newer"),
        (b"", True, "not a file made by"),
        (b"motor,speed\n", True, "no backup"),
        (saved[:middle], True, "cut short"),
        (saved[:middle] + bytes([saved[middle] ^ 1]) + saved[middle + 1 :], True, "damaged"),
    ]:
        with pytest.raises(MotorwatchError, match=cause):
            backup.restore(database, io.BytesIO(content), replace)
    assert dump(database) == before


def test_the_count_of_readings_takes_in_the_head_and_the_chunks(sink, database, clock):
    sink.commit(overloaded("sealed"))
    list(sealing.seal_all(database, clock()))
    sink.commit(overloaded("waiting"))
    before = dump(database)
    assert backup.back_up(database, file := io.BytesIO()).readings == 12_000
    assert backup.restore(database, io.BytesIO(file.getvalue()), replace=True).readings == 12_000
    assert dump(database) == before


def test_a_released_backup_whose_upgrade_fails_changes_nothing(sink, database, monkeypatch):
    def fail(*_):
        raise OSError("No space left")

    monkeypatch.setattr(moving, "PARTS", [*moving.PARTS[:-1], moving.PARTS[-1]._replace(move=fail)])
    sink.commit(overloaded("m"))
    before = dump(database)
    with released.BACKUP.open("rb") as file, pytest.raises(OSError, match="No space"):
        backup.restore(database, file, replace=True)
    assert dump(database) == before
