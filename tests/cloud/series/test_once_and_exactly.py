"""Whatever the order of arrival, of repeats and of sealing, each reading is stored once and to the bit."""

import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from tests.cloud.series.stored import DAY, START, commit, read_back, report, rows_in, seal

from motorwatch_cloud.series import compression, layout, meanings, retention, sealing, sources, trends
from motorwatch_cloud.series.readings import Selection
from motorwatch_core.data.columns import Readings, count_of
from motorwatch_core.data.measurement import Reading
from motorwatch_core.data.quantities import NODE_CHANNELS
from motorwatch_core.protocol.batch import Batch, NodeReport
from motorwatch_core.quiet import QuietLog

AWKWARD = [-0.0, 5e-324, 1e15, -1e15, 0.1 + 0.2, float(np.float32(23.4)), 1 / 3, 2.0**53 + 2, 1e300]


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(layout, "CHUNK_READINGS", 32)
    monkeypatch.setattr(layout, "SMALL_READINGS", 16)
    monkeypatch.setattr(sealing, "_MOST_READINGS", 40)


def made_up(chance, node, numbered):
    boots, time = [chance.randrange(2**31) for _ in range(7)], START
    for number in range(300):
        time += chance.choice([0, 1, 10.123, 4000 * chance.random()])
        values = {"vibration": round(chance.gauss(3, 0.5), 3), "count": float(number)}
        if chance.random() < 0.2:
            values[chance.choice(["odd", "rare"])] = chance.choice(AWKWARD)
        numbers = (boots[number // 45], number % 45) if numbered else (None, None)
        ahead = 400 * DAY * (chance.random() < 0.01)
        yield Reading(node, time + ahead, values, *numbers, chance.choice(["drive_end"] * 5 + ["fan"]))


def bits(reading):
    values = sorted((name, value.hex()) for name, value in reading.values.items())
    return repr((reading.node, reading.point, float(reading.time).hex(), reading.boot, reading.seq, values))


@pytest.mark.parametrize(
    ("database_url", "seed"), [("sqlite", 0), ("postgresql", 1)], indirect=["database_url"]
)
def test_late_repeated_and_sealed_readings_are_stored_once_and_exactly(sink, database, small_chunks, seed):
    chance = random.Random(seed)
    nodes = [list(made_up(chance, "a", numbered=True)), list(made_up(chance, "b", numbered=False))]
    parts = [own[at : at + 10] for at in range(0, 300, 10) for own in nodes]
    parts += [chance.sample(own, 8) for own in nodes for _ in range(15)] + chance.sample(parts, 20)
    order = sorted(
        range(len(parts)), key=lambda at: at % 60 + chance.choice([0, 0, 0, 100 * chance.random()])
    )
    stored = set()
    for part in map(parts.__getitem__, order):
        sent = report(*part, heard_at=START + 30 * DAY)
        assert count_of(sink.unseen([sent])[0]) == len(set(map(bits, part)) - stored)
        sink.commit(Batch([sent]))
        stored.update(map(bits, part))
        if chance.random() < 0.25:
            seal(database)
            assert Counter(map(bits, read_back(database, count=50))) == Counter(stored)

    found = read_back(database, count=7)
    assert Counter(map(bits, found)) == Counter(stored)
    assert [one.time for one in found] == sorted(one.time for one in found)
    seal(database, now=2e9)
    with database.read() as db:
        chosen = [one for one in meanings.series_of(db, "m") if one.field == "vibration"]
        for source in sources.of_motor(db, "m"):
            assert all(one.last <= after.first for one, after in pairwise(layout.extents(db, source)))
    for _ in range(2):  # The second time, only rollups are left of most.
        for end in (START + 20 * DAY, START + 500 * DAY):
            drawn = trends.of_series(database, "m", START, end, 1, chosen)
            for one in chosen:
                own = [r for r in found if (r.node, r.point) == (one.node, one.point) and r.time <= end]
                values = [reading.values["vibration"] for reading in own]
                assert drawn[one.id][0][1:] == pytest.approx((np.mean(values), min(values), max(values)))
        list(retention.prune(database, START + 2 * DAY))
    assert read_back(database) == [one for one in found if one.time >= START + 2 * DAY]


@pytest.mark.parametrize("value", [*AWKWARD, 0.0625, 1e-9])
def test_a_column_comes_back_to_the_bit(value):
    values = np.array([1.5, np.nan, *[0.25] * 40, value, np.nan])
    back = compression.unpack_floats(compression.pack_floats(values), len(values))
    assert back.tobytes() == values.tobytes()


def test_work_that_another_server_has_done_first_is_dropped(sink, database, monkeypatch):
    sent = [Reading("n", START + 1000 * n, {"speed": n}, point="drive_end") for n in range(10)]
    commit(sink, *sent)
    write = database.write

    def after_the_other_server():
        monkeypatch.setattr(database, "write", write)
        seal(database)
        return write()

    monkeypatch.setattr(database, "write", after_the_other_server)
    seal(database)
    assert read_back(database) == sent


def test_a_reading_that_comes_while_its_source_is_sealed_is_kept_and_sealed_later(
    sink, database, monkeypatch
):
    sent = [Reading("n", START + n, {"speed": n}, point="drive_end") for n in range(3)]
    commit(sink, *sent[:2])
    write = database.write

    def after_a_commit():
        monkeypatch.setattr(database, "write", write)
        commit(sink, sent[2])
        return write()

    monkeypatch.setattr(database, "write", after_a_commit)
    list(sealing.seal(database, sink.clock() + DAY))
    assert rows_in(database, layout.head) == 1
    list(sealing.seal(database, sink.clock() + 2 * DAY))
    assert rows_in(database, layout.head) == 0
    assert read_back(database) == sent


def test_an_export_neither_misses_nor_doubles_what_is_sealed_meanwhile(sink, database, small_chunks):
    sent = [Reading("n", START + n // 3, {"speed": n}, 1, n, "drive_end") for n in range(200)]
    for at in range(0, 200, 5):
        commit(sink, *sent[at : at + 5])
    blocks = Selection(database, "m").blocks(10)
    first = next(blocks).records()
    seal(database)
    assert len(first) < len(sent)
    assert first + [one for block in blocks for one in block.records()] == sent


def test_a_sensor_that_reports_hourly_fills_one_chunk(sink, database, clock):
    for hour in range(30):
        clock.now += 3600
        commit(sink, Reading("n", clock.now, {"temperature": 60 + hour / 10}))
        list(sealing.seal(database, clock.now))
    assert rows_in(database, layout.chunks) == 1
    assert rows_in(database, layout.head) <= 1


def test_a_crash_before_a_sealed_head_is_deleted_doubles_nothing(sink, database, clock, monkeypatch):
    monkeypatch.setattr(sealing, "_ROWS_A_SWEEP", 2)
    sent = [Reading("n", START + n, {"speed": n}, point="drive_end") for n in range(7)]
    for one in sent:
        commit(sink, one)
    next(sealing.seal(database, clock.now + DAY))
    assert rows_in(database, layout.head) == 5
    assert read_back(database) == sent
    list(sealing.seal(database, clock.now + 2 * DAY))
    assert rows_in(database, layout.head) == 0
    assert read_back(database) == sent


def test_a_stop_leaves_a_noisy_reading_at_most_ten_bytes(sink, database):
    def size():
        sealing.seal_at_stop(database, sink.clock)
        on_sqlite = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        with database.read() as db:
            query = (
                on_sqlite if db.dialect.name == "sqlite" else "SELECT pg_database_size(current_database())"
            )
            return db.exec_driver_sql(query).scalar()

    def send(first, count):
        levels, noise = [2.0, 60, 19, 70, 1470, 400, 45], [0.05, 0.2, 0.1, 0.5, 1, 1, 0.3]
        values = np.random.default_rng(first).normal(levels, noise, (count, 7)).T
        values = np.array(
            [row.round(decimals) for row, decimals in zip(values, [3, 1, 2, 1, 1, 1, 1], strict=True)]
        )
        made = Readings.unnumbered(
            "n", "drive_end", NODE_CHANNELS, START + 10.0 * np.arange(first, first + count), values
        )
        sink.commit(Batch([NodeReport("n", "m", "drive_end", [made])]))

    send(0, 1000)
    before = size()
    for first in range(1000, 201_000, 20_000):
        send(first, 20_000)
    assert (size() - before) / 200_000 <= 10


def test_a_head_that_is_not_read_whole_is_not_deleted(sink, database, monkeypatch):
    sent = [Reading("n", START + n, {"speed": n}, point="drive_end") for n in range(5)]
    commit(sink, *sent)
    read_head = layout.read_head
    with monkeypatch.context() as patch:
        patch.setattr(
            sealing, "_failures", QuietLog(__name__)
        )  # Its warning must not silence another test's.
        patch.setattr(layout, "read_head", lambda *what, **how: [read_head(*what, **how)[0][:2]])
        seal(database)
    assert read_back(database) == sent


@pytest.mark.parametrize("sealed", [False, True])
@pytest.mark.parametrize(("days", "stored"), [(6, 2), (8, 3)])
def test_reused_numbers_with_no_time_make_a_repeat_for_seven_days(sink, database, sealed, days, stored):
    commit(sink, Reading("n", START, {"speed": 1}, 1, 0), Reading("n", START + 5 * DAY, {"speed": 1}, 1, 1))
    if sealed:
        seal(database)
    commit(sink, Reading("n", START + days * DAY, {"speed": 1}, 1, 0, stamp="none"))
    assert len(read_back(database)) == stored


@pytest.mark.parametrize(("node", "point"), [("flood", ""), ("other", ""), ("other", "fan")])
def test_a_flood_of_points_keeps_no_sensor_out(sink, database, monkeypatch, node, point):
    monkeypatch.setattr(sources, "MAX_SERIES", 10)
    commit(sink, *(Reading("flood", START + n, {"temperature": 50}, point=f"p{n}") for n in range(15)))
    commit(sink, Reading(node, START + 20, {"temperature": 140}, point=point))
    assert [one.values["temperature"] for one in read_back(database)] == [50] * 10 + [140]
