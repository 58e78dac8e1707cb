"""Cases of an upgrade that the released fixture does not hold."""

import io
import json
import math
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from tests.cloud.intake.test_sink import dump
from tests.cloud.upgrade import released
from tests.cloud.upgrade.released import reading, rollup

from motorwatch_cloud import backup
from motorwatch_cloud.series import latest, rollups, trends
from motorwatch_cloud.series.readings import Selection
from motorwatch_cloud.store.database import Database, OutdatedError, stored_revision
from motorwatch_cloud.upgrade import moving
from motorwatch_cloud.upgrade.upgrading import upgrade
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.limits import MAX_SERIES

T = 1_800_000_000.0  # It is a full hour.


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(
        moving, "PARTS", [one._replace(rows_a_step=one.rows_a_step // 100 + 3) for one in moving.PARTS]
    )


def readings_in(database):
    return [one for block in Selection(database, "m").blocks(10_000) for one in block.records()]


def only_rolled_up(database):
    with database.read() as db:
        query = sa.select(*list(rollups.rollups.c)[2:]).filter_by(period_s=300).order_by("time")
        return [tuple(row) for row in db.execute(query)]


def rolled_until(time):
    return [{"motor": "m", "time": time}]


def test_values_and_stamps_come_through_to_the_last_bit(database_url):
    values = {"tiny": 5e-324, "huge": -1e15, "third": 1 / 3, "sum": 0.1 + 0.2, "Drehzahl ü": 7.0}
    time, seq = T + 1 / 3, 10**15
    released.make(database_url, readings=[reading(time, values, seq=seq), reading(0.0, {"flow": 1.5})])
    with released.upgraded(database_url) as database:
        first, second = readings_in(database)
    assert (first.time, first.values, first.boot, first.seq) == (0.0, {"flow": 1.5}, None, None)
    assert (second.time, second.values, second.boot, second.seq) == (time, values, 1, seq)


def test_no_field_is_lost_to_the_limit_on_series(database_url):
    sent = [{f"field_{at}_{number}": 1.0 for number in range(32)} for at in range(MAX_SERIES // 32 + 2)]
    released.make(database_url, readings=[reading(T + at, values) for at, values in enumerate(sent)])
    with released.upgraded(database_url) as database:
        assert [one.values for one in readings_in(database)] == sent


def test_the_readings_of_a_node_that_left_are_where_it_took_its_waveforms(database_url):
    capture = {"end": "non_drive_end", "channel": "vibration", "unit": "g", "rate_hz": 8e3, "scale": 0.1}
    stamp = {name: value for name, value in reading(T, {}).items() if name != "channels"}
    released.make(
        database_url,
        nodes=[{"id": "n", "motor": "another", "end": "drive_end"}],
        readings=[reading(T, {"flow": 1})],
        waveforms=[stamp | capture | {"phases": 1, "samples": bytes(64)}],
    )
    with released.upgraded(database_url) as database:
        assert [one.point for one in readings_in(database)] == ["non_drive_end"]


def test_a_rollup_keeps_just_the_readings_that_were_deleted(database_url):
    """Retention cut through the first period. The last reading was not yet rolled up."""
    released.make(
        database_url,
        readings=[
            reading(T + 200, {"flow": 4}),
            reading(T + 310, {"flow": 5}),
            reading(T + 320, {"flow": 6}),
        ],
        rollups=[rollup(T, flow=[3, 7, 1, 4]), rollup(T + 300, flow=[1, 5, 5, 5])],
        rollup_marks=rolled_until(T + 310),
    )
    with released.upgraded(database_url) as database:
        assert only_rolled_up(database) == [(T, 3, 1, 4, 2)]


def test_a_reading_that_was_rolled_into_the_next_period_is_not_counted_twice(database_url):
    released.make(
        database_url,
        readings=[reading(T + 299.999999, {"flow": 4})],
        rollups=[rollup(T + 300, flow=[1, 4, 4, 4])],
        rollup_marks=rolled_until(T + 400),
    )
    with released.upgraded(database_url) as database:
        assert only_rolled_up(database) == []


def test_a_blend_of_nodes_fills_the_gap_that_retention_left(database_url):
    kept = [
        reading(T + at, {"temperature": level}, node)
        for at in (0, 600)
        for node, level in (("a", 40), ("b", 60))
    ]
    released.make(
        database_url,
        readings=kept,
        rollups=[rollup(T + at, temperature=[2, 100, 40, 60]) for at in (0, 300, 600)],
        rollup_marks=rolled_until(T + 600),
    )
    with released.upgraded(database_url) as database:
        trend = trends.of_channels(database, "m", T, T + 900, 3)["temperature"]
    assert [one.mean for one in trend] == [60, 50, 60]


def test_a_motor_whose_readings_were_all_deleted_keeps_its_latest_values_and_its_trend(database_url):
    released.make(
        database_url,
        latest=[{"motor": "m", "time": T + 9, "channels": json.dumps({"temperature": [T + 5, 41.5]})}],
        rollups=[rollup(T, temperature=[2, 82, 40.5, 41.5])],
    )
    with released.upgraded(database_url) as database, database.read() as db:
        row = db.execute(latest.latest.select()).one()
        assert trends.of_channels(database, "m", T, T + 300, 1) == {"temperature": [(T, 41, 40.5, 41.5)]}
    assert row.time == T + 9
    assert json.loads(row.channels) == {"temperature": [T + 5, 41.5]}


def test_a_reading_from_a_wrong_clock_does_not_become_the_latest(database_url):
    released.make(
        database_url,
        readings=[reading(T, {"flow": 1}), reading(T + 1e8, {"flow": 2})],
        latest=[{"motor": "m", "time": T, "channels": json.dumps({"flow": [T, 1]})}],
    )
    with released.upgraded(database_url) as database, database.read() as db:
        assert json.loads(db.scalar(sa.select(latest.latest.c.channels))) == {"flow": [T, 1]}


@pytest.fixture
def undisturbed(tmp_path, small_steps):
    released.load(url := f"sqlite:///{tmp_path}/undisturbed.db")
    with released.upgraded(url) as database:
        return measurements(database)


def measurements(database):
    names = "sources", "series", "tallies", "chunks", "rollups", "latest", "waveforms"
    return {name: rows for name, rows in dump(database).items() if name in names}


def test_an_upgrade_that_is_stopped_after_every_step_comes_to_the_same(database_url, undisturbed):
    released.load(database_url)
    report = ""
    with released.as_it_is(database_url) as database:
        while "giving the space" not in report:
            with closing(upgrade(database)) as steps:
                report = next(steps)
            with pytest.raises(OutdatedError):
                Database(database_url)
    with released.upgraded(database_url) as database:
        assert measurements(database) == undisturbed


def test_of_two_servers_one_upgrades_and_the_other_waits(database_url, undisturbed):
    released.load(database_url)
    with released.as_it_is(database_url) as one, released.as_it_is(database_url) as other:
        first, second = upgrade(one), upgrade(other)
        assert "readings" in next(first)
        assert "Waiting" in next(second)
        with ThreadPoolExecutor() as pool:
            _, waited = pool.map(list, (first, second))
        assert all("Waiting" in report for report in waited)
        assert measurements(other) == undisturbed


def test_a_disk_that_is_too_small_is_named_before_anything_is_changed(tmp_path, monkeypatch):
    released.load(url := f"sqlite:///{tmp_path}/test.db")
    usage = shutil.disk_usage(tmp_path)._replace(free=1_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with released.as_it_is(url) as database, database.read() as db:
        with pytest.raises(MotorwatchError, match="needs about 67 MB of free disk, and there are 1 MB"):
            list(upgrade(database))
        assert stored_revision(db) == "first"


def test_an_upgrade_that_fills_the_disk_says_so_and_goes_on_later(tmp_path, small_steps):
    sent = [{"flow": math.sin(at)} for at in range(20_000)]
    url = f"sqlite:///{tmp_path}/test.db"
    released.make(url, readings=[reading(T + at, values) for at, values in enumerate(sent)])
    with released.as_it_is(url) as database:
        next(steps := upgrade(database))
        with database.write() as db:
            db.exec_driver_sql("PRAGMA max_page_count=1").close()  # The file can no longer grow.
        with pytest.raises(MotorwatchError, match=r"disk is full\. Nothing is lost"):
            list(steps)
    with released.upgraded(url) as database:
        assert [one.values for one in readings_in(database)] == sent


def test_the_file_shrinks_and_can_shrink_again(tmp_path):
    file = tmp_path / "test.db"
    released.make(url := f"sqlite:///{file}", readings=[reading(T + at, {"flow": 1}) for at in range(50_000)])
    before = file.stat().st_size
    with released.upgraded(url) as database, database.read() as db:
        assert db.exec_driver_sql("PRAGMA auto_vacuum").scalar() == 2
    assert file.stat().st_size < before / 4


def test_a_half_upgraded_store_is_not_backed_up_but_can_be_restored_over(database_url, small_steps):
    released.load(database_url)
    with released.as_it_is(database_url) as database, released.BACKUP.open("rb") as file:
        with closing(upgrade(database)) as steps:
            next(steps)
        with pytest.raises(MotorwatchError, match="half upgraded"):
            backup.back_up(database, io.BytesIO())
        backup.restore(database, file, replace=True)
        assert backup.back_up(database, io.BytesIO()).readings == released.ANSWERS["rows"]["readings"]
