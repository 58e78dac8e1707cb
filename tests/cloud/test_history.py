"""Partitions, trends and retention."""

import pytest
import sqlalchemy as sa

from motorwatch_cloud.series import measurements, retention, rollups
from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_core.finding import Condition, Evidence, Finding
from motorwatch_core.protocol.batch import Batch, MotorReport, NodeReport

DAY_S = 86_400


def store(sink, sent, heard_at=None):
    sink.commit(Batch([NodeReport("m", "m", "drive_end", sent, heard_at=heard_at)]))


def times(database, table):
    with database.read() as db:
        return db.scalars(sa.select(table.c.time).order_by(table.c.time)).all()


def trend(database, start, end, points):
    with database.read() as db:
        return rollups.trend(db, "m", start, end, points)["flow"]


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_readings_lie_in_a_table_for_each_quarter(sink, database):
    store(sink, [Reading("m", time, {"flow": 1}) for time in (0, 1798761599.9, 1798761600, 4_102_444_800)])
    with database.read() as db:
        tables = db.scalars(sa.text("SELECT tableoid::regclass::text FROM readings ORDER BY time")).all()
    assert tables == ["readings_1970_q1", "readings_2026_q4", "readings_2027_q1", "readings_2100_q1"]


@pytest.mark.parametrize("span_s", [3600, DAY_S, 10 * DAY_S], ids=["raw", "fine", "coarse"])
def test_a_trend_has_the_mean_and_extremes_though_readings_come_late_and_twice(sink, database, span_s):
    sent = [Reading("m", span_s * number / 1200, {"flow": number % 7}) for number in range(1200)]
    for part in (sent[1::2], sent[::2], sent[:100]):
        store(sink, part)
    for index, point in enumerate(trend(database, 0, span_s, 4)):
        own = [reading.values["flow"] for reading in sent[index * 300 : index * 300 + 300]]
        assert point == pytest.approx((index * span_s / 4, sum(own) / 300, 0, 6))
    assert index == 3


def test_a_reading_from_the_future_gives_way_and_is_still_a_duplicate(sink, api, database):
    wrong = Reading("m", 4e9, {"flow": 99, "speed": 99})
    store(sink, [wrong], heard_at=1000)
    store(sink, [Reading("m", 1001, {"flow": 1})], heard_at=1001)
    assert api.get("/motors/m").json()["latest"] == {"time": "1970-01-01T00:16:41Z", "flow": 1}
    assert sink.unseen([NodeReport("m", "m", "drive_end", [wrong], heard_at=1002)]) == [[]]
    assert api.get("/motors/m/trend").json()["flow"][0]["mean"] == 1


def test_retention_keeps_the_recent_the_rollups_the_first_capture_and_alerts_evidence(sink, database):
    every = range(0, 10 * DAY_S, 2400)
    store(sink, [Reading("m", time, {"flow": time}) for time in every])
    store(sink, [Waveform("m", time, "vibration", "g", 8000, 1, b"\0\0") for time in every])
    finding = Finding("e", "overload", "warning", 1, Evidence("High."), 2 * DAY_S, 4 * DAY_S, 4 * DAY_S)
    sink.commit(Batch(motors=[MotorReport("m", Condition("fault"), [finding])]))
    before = trend(database, 0, 10 * DAY_S, 100)

    list(retention.prune(database, before=9 * DAY_S))
    near = [0, 2 * DAY_S, 4 * DAY_S]
    kept = [t for t in every if t >= 9 * DAY_S or any(abs(t - at) <= retention.EVIDENCE_S for at in near)]
    assert times(database, measurements.readings) == times(database, measurements.waveforms) == kept
    assert trend(database, 0, 10 * DAY_S, 100) == before
    assert trend(database, DAY_S, DAY_S + 600, 10)[0].mean == DAY_S
