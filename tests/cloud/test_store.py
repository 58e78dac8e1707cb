import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from motorwatch_cloud.alerts import alerts
from motorwatch_cloud.availability import silence
from motorwatch_cloud.store.database import REVISION, Database, metadata, stored_revision
from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.finding import Condition
from motorwatch_core.protocol.batch import Batch, MotorReport, NodeReport, Rejection


def report(*measurements, node="n", **more):
    return NodeReport(node, "m", "drive_end", list(measurements), **more)


def dump(database):
    with database.read() as db:
        return {
            name: sorted(map(repr, db.execute(table.select()))) for name, table in metadata.tables.items()
        }


def offline_alerts(database):
    with database.read() as db:
        return [row.state for row in db.execute(alerts.alerts.select().filter_by(fault="node_offline"))]


def test_the_migrations_make_the_tables_that_the_code_uses(database):
    with database.read() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []
        assert stored_revision(db) == REVISION


def test_a_newer_database_is_refused(database, database_url):
    with database.write() as db:
        db.execute(sa.text("UPDATE alembic_version SET version_num = 'from_the_future'"))
    with pytest.raises(MotorwatchError, match="newer Motorwatch"):
        Database(database_url)


def test_committing_a_batch_again_changes_nothing(sink, database):
    waveform = Waveform("n", 3, "vibration", "g", 8000, 0.1, b"\1\0\2\0")
    batch = Batch(
        [report(Reading("n", 1, {"speed": 1}), Reading("n", 2, {"speed": 2}, 1, 1), waveform, heard_at=4)],
        [MotorReport("m", Condition("learning"), memory=b"\0baseline")],
        [Rejection(4, "n", "topic", "malformed", "why", "\0{")],
    )
    sink.commit(batch)
    once = dump(database)
    sink.commit(batch)
    assert dump(database) == once
    assert (len(once["readings"]), len(once["waveforms"])) == (2, 1)
    assert sink.memory("m") == b"\0baseline"


def test_a_sequence_number_marks_a_duplicate_whatever_its_time(sink):
    sink.commit(Batch([report(Reading("n", 1, {"speed": 1}, 7, 5000))]))
    resent, next_boot = Reading("n", 9, {"speed": 1}, 7, 5000), Reading("n", 1, {"speed": 1}, 8, 5000)
    other_node = Reading("o", 1, {"speed": 1}, 7, 5000)
    unseen = sink.unseen([report(resent, next_boot, next_boot), report(other_node, node="o")])
    assert unseen == [[next_boot], [other_node]]


def test_without_a_sequence_only_the_same_content_at_the_same_time_is_a_duplicate(sink):
    waveform = Waveform("n", 1.0, "vibration", "g", 8000.0, 0.1, b"\1\0")
    sink.commit(Batch([report(Reading("n", 1.0, {"speed": 1.0, "current": 2.0}), waveform)]))
    same, different = Reading("n", 1.0, {"current": 2.0, "speed": 1.0}), Reading("n", 1.0, {"humidity": 3.0})
    assert sink.unseen([report(same, waveform, different, different)]) == [[different]]


def test_a_last_will_alerts_after_its_grace_and_clears_when_the_node_is_back(sink, database, api):
    sink.commit(Batch([report(heard_at=1000, gone_at=1001)]))
    silence.sweep(database, 1005, 0)
    assert offline_alerts(database) == []
    silence.sweep(database, 1020, 0)
    silence.sweep(database, 1030, listening_since=1029)
    assert offline_alerts(database) == ["active"]
    assert api.get("/motors/m").json()["state"] == "offline"
    sink.commit(Batch([report(heard_at=1040)]))
    silence.sweep(database, 1041, 1029)
    assert offline_alerts(database) == ["cleared"]
    assert api.get("/motors/m").json()["state"] == "learning"


@pytest.mark.parametrize(("interval_s", "quiet_s", "missed_s"), [(10, 55, 65), (600, 2500, 3100)])
def test_silence_is_judged_by_the_nodes_own_interval(sink, database, interval_s, quiet_s, missed_s):
    for now in range(1000, 1000 + 12 * interval_s, interval_s):
        sink.commit(Batch([report(Reading("n", now, {"speed": 1}), heard_at=now)]))
    silence.sweep(database, now + quiet_s, 0)
    silence.sweep(database, now + 9999, listening_since=now + 9990)  # We were the ones who were away.
    assert offline_alerts(database) == []
    silence.sweep(database, now + missed_s, 0)
    assert offline_alerts(database) == ["active"]


def test_a_finished_replay_and_a_one_off_publisher_are_not_missed_for_hours(sink, database):
    for now in range(10_000, 10_200, 10):
        sink.commit(Batch([report(Reading("n", now - 9000, {"speed": 1}), heard_at=now)]))
    sink.commit(Batch([report(Reading("o", now, {"speed": 1}), node="o", heard_at=now)]))
    silence.sweep(database, now + 8 * 3600, 0)
    assert offline_alerts(database) == []


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_connections_that_the_server_has_dropped_are_replaced_unnoticed(sink, database_url, monkeypatch):
    monkeypatch.setattr("motorwatch_cloud.store.database._RESTED_S", 0)
    sink.commit(Batch(motors=[MotorReport("m", Condition("learning"), memory=b"first")]))
    assert sink.memory("m") == b"first"
    with psycopg.connect(database_url) as other:
        other.execute(
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid != pg_backend_pid()"
        )
    sink.commit(Batch(motors=[MotorReport("m", Condition("learning"), memory=b"second")]))
    assert sink.memory("m") == b"second"
