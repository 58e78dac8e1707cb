"""Trends, their rollups, and retention."""

import pytest
import sqlalchemy as sa
from tests.cloud.series.stored import DAY, START, commit, read_back, report, seal

from motorwatch_cloud.series import layout, retention, sealing, trends
from motorwatch_cloud.series.rollups import rollups
from motorwatch_cloud.series.sources import series
from motorwatch_cloud.series.waveforms import waveforms
from motorwatch_core.data.measurement import Reading, Waveform
from motorwatch_core.finding import Condition, Evidence, Finding
from motorwatch_core.protocol.batch import Batch, MotorReport
from motorwatch_core.quiet import QuietLog


def trend(database, start, end, points, name="flow"):
    return trends.of_channels(database, "m", start, end, points)[name]


@pytest.mark.parametrize("span_s", [3600, DAY, 10 * DAY, 400 * DAY], ids=["hour", "day", "hourly", "daily"])
def test_a_trend_has_the_mean_and_extremes_though_readings_come_late_and_twice(sink, database, span_s):
    sent = [Reading("m", span_s * number / 1200, {"flow": number % 7}) for number in range(1200)]
    for part in (sent[1::3], sent[::3], sent[:100]):
        commit(sink, *part)
        seal(database)
    commit(sink, *sent[2::3])
    drawn = trend(database, 0, span_s, 4)
    assert len(drawn) == 4
    for index, point in enumerate(drawn):
        own = [reading.values["flow"] for reading in sent[index * 300 : index * 300 + 300]]
        assert point == pytest.approx((index * span_s / 4, sum(own) / 300, 0, 6))


def test_rollups_are_plain_rows_by_series_once_their_period_is_over(sink, database, clock):
    commit(sink, *(Reading("m", START + 1800 * n, {"flow": n}) for n in range(50)))

    def rolled(period_s):
        figures = (
            rollups.c.time - START,
            rollups.c.total / rollups.c["count"],
            rollups.c.least,
            rollups.c.most,
        )
        query = sa.select(*figures).join(series, series.c.id == rollups.c.series).order_by(rollups.c.time)
        with database.read() as db:
            return db.execute(query.where(series.c.field == "flow", rollups.c.period_s == period_s)).all()

    seal(database, clock.now)
    assert rolled(3600) == [(3600 * hour, 2 * hour + 0.5, 2 * hour, 2 * hour + 1) for hour in range(24)]
    assert rolled(DAY) == [(0, 23.5, 0, 47)]
    list(sealing.seal(database, clock.now + DAY))
    assert rolled(3600)[-1] == (DAY, 48.5, 48, 49)


def test_a_reading_from_the_future_gives_way_and_is_still_a_duplicate(sink, api, database):
    wrong = Reading("m", 4e9, {"flow": 99, "speed": 99})
    commit(sink, wrong, heard_at=1000)
    commit(sink, Reading("m", 1001, {"flow": 1}), heard_at=1001)
    assert api.get("/motors/m").json()["latest"] == {"time": "1970-01-01T00:16:41Z", "flow": 1}
    assert sink.unseen([report(wrong, heard_at=1002)]) == [[]]
    assert api.get("/motors/m/trend").json()["flow"][0]["mean"] == 1


def test_retention_keeps_the_recent_the_rollups_the_first_capture_and_alerts_evidence(sink, database):
    every = range(0, 10 * DAY, 2400)
    commit(sink, *(Reading("m", time, {"flow": time}) for time in every))
    commit(sink, *(Waveform("m", time, "vibration", "g", 8000, 1, b"\0\0") for time in every))
    finding = Finding("e", "overload", "warning", 1, Evidence("High."), 2 * DAY, 4 * DAY, 4 * DAY)
    sink.commit(Batch(motors=[MotorReport("m", Condition("fault"), [finding])]))
    before = trend(database, 0, 10 * DAY, 80)

    for _ in range(2):
        list(retention.prune(database, before=9 * DAY))
    near = [0, 2 * DAY, 4 * DAY]
    kept = [t for t in every if t >= 9 * DAY or any(abs(t - at) <= retention.EVIDENCE_S for at in near)]
    assert [one.time for one in read_back(database)] == kept
    with database.read() as db:
        assert db.scalars(sa.select(waveforms.c.time).order_by(waveforms.c.time)).all() == kept
    assert [point[1:] for point in trend(database, 0, 10 * DAY, 80)] == [point[1:] for point in before]
    assert trend(database, DAY, DAY + 600, 10)[0][1:] == (DAY + 1200, DAY, DAY + 2400)  # Of its hour.


def test_a_damaged_chunk_holds_up_neither_a_commit_nor_the_sealing_of_others(
    sink, database, caplog, monkeypatch
):
    monkeypatch.setattr(sealing, "_failures", QuietLog(sealing.__name__))  # It logs a kind once a minute.
    commit(sink, Reading("a", 1, {"flow": 1}))
    seal(database)
    with database.write() as db:
        db.execute(layout.chunks.update().values(body=b"\1damaged"))
    commit(sink, Reading("a", 1, {"flow": 2}))
    commit(sink, Reading("b", 2, {"flow": 1}))
    seal(database)
    with database.read() as db:
        assert db.scalars(sa.select(layout.head.c.source)).all() == [1]
    assert "cannot be read" in caplog.text
