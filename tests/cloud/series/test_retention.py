"""Retention makes the store smaller, loses no trend, and goes on whatever it meets."""

import io
import random

import pytest
import sqlalchemy as sa
from tests.cloud.series.stored import DAY, START, commit, read_back, report, seal

from motorwatch_cloud import backup
from motorwatch_cloud.series import layout, measured_hours, retention, trends
from motorwatch_cloud.series.rollups import FINE_S, rollups
from motorwatch_core.data.columns import count_of
from motorwatch_core.data.measurement import Reading
from motorwatch_core.quiet import QuietLog

HOUR = 3600


def noisy(step_s, count, node="a", numbered=False):
    chance = random.Random(0)
    values = [{"t1": round(chance.gauss(55, 1), 2)} for _ in range(count)]
    return [Reading(node, START + step_s * n, own, *(1, n) * numbered) for n, own in enumerate(values)]


def prune(database, before=START + 10 * DAY):
    list(retention.prune(database, before))


def counts(database, period_s):
    with database.read() as db:
        return db.scalars(sa.select(rollups.c["count"]).filter_by(period_s=period_s)).all()


def whole(database, span_s):
    return trends.of_channels(database, "m", START, START + span_s, 1)["t1"][0][1:]


@pytest.mark.parametrize(("step_s", "rows"), [(1, 24), (60, 0), (300, 0)])
def test_five_minute_rollups_are_made_only_where_they_are_smaller_than_the_readings(
    sink, database, step_s, rows
):
    commit(sink, *noisy(step_s, 2 * HOUR // step_s))
    seal(database)
    before = whole(database, DAY)
    prune(database)
    assert read_back(database) == []
    assert len(counts(database, FINE_S)) == rows
    assert whole(database, DAY) == pytest.approx(before)
    with database.read() as db:
        assert measured_hours.first_time(db, "m") == START


def test_what_only_the_hours_hold_outlasts_a_change_of_meaning(api, sink, database):
    commit(sink, *noisy(300, 4 * 288))
    seal(database)
    spans = 2 * DAY - 1, 10 * DAY, 400 * DAY
    before = [pytest.approx(whole(database, span_s)) for span_s in spans]
    prune(database, START + 1.5 * DAY + 1000)
    api.patch("/motors/m/series/1", json={"channel": "temperature"}).raise_for_status()
    for _ in range(2):  # The second time, the later rollups have been made again.
        assert [whole(database, span_s) for span_s in spans] == before
        seal(database)
    assert sum(counts(database, HOUR)) == sum(counts(database, DAY)) == 4 * 288


@pytest.mark.parametrize("numbered", [True, False])
def test_a_deleted_reading_that_comes_again_is_a_repeat_and_a_late_one_is_not(sink, database, numbered):
    sent = noisy(300, 48, numbered=numbered)
    late = sent[12:24] + sent[41:42]  # These are a missing hour, and one of a time that is still kept.
    commit(sink, *(one for one in sent if one not in late))
    seal(database)
    prune(database, sent[39].time)
    assert count_of(sink.unseen([report(*sent)])[0]) == len(late)
    commit(sink, *sent)
    seal(database, now=2e9)
    assert sum(counts(database, HOUR)) == len(sent)


def test_a_damaged_chunk_is_kept_and_the_rest_is_deleted(sink, database, caplog, monkeypatch):
    monkeypatch.setattr(retention, "_failures", QuietLog(retention.__name__))  # It logs a kind once a minute.
    for node in "ab":
        commit(sink, *noisy(300, 24, node))
    seal(database)
    seal(database, now=2e9)
    with database.write() as db:
        db.execute(layout.chunks.update().filter_by(source=1).values(body=b"\1damaged"))
    prune(database)
    with database.read() as db:
        assert db.scalars(sa.select(layout.chunks.c.source)).all() == [1]
    assert "Retention keeps what it cannot read" in caplog.text


def test_a_restore_between_two_steps_ends_the_pruning_of_what_is_gone(sink, database, monkeypatch):
    monkeypatch.setattr(layout, "CHUNK_READINGS", 10)
    backup.back_up(database, empty := io.BytesIO())
    commit(sink, *noisy(300, 120))
    seal(database)
    seal(database, now=2e9)
    steps = retention.prune(database, START + DAY)
    next(steps)
    backup.restore(database, io.BytesIO(empty.getvalue()), replace=True)
    assert list(steps) == []
