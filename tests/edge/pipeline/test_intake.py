"""The intake on a real store, with a link that only takes notes."""

import json
import queue
import threading

import pytest
import sqlalchemy as sa
from tests.running import eventually

from motorwatch_cloud.intake.sink import StoreSink
from motorwatch_cloud.plant import motors
from motorwatch_cloud.series import measurements, rejections
from motorwatch_cloud.store.database import Database
from motorwatch_core import limits
from motorwatch_edge.inputs.inbox import Inbox, Message, Parcel
from motorwatch_edge.inputs.mqtt.decoding import Arrivals
from motorwatch_edge.pipeline.intake import Intake
from motorwatch_models.monitor import Monitor
from motorwatch_models.networks import Networks


class Rig:
    trouble = None

    def __init__(self, database):
        self.database, self.inbox, self.settled, self.observed = database, Inbox(), queue.Queue(), []
        self.intake = Intake(self.inbox, self, StoreSink(database), lambda *given: Notes(self, *given))
        self.intake.start()

    def settle(self, parcels, receipts, others):
        replies = [*receipts, *others]
        self.settled.put({reply.topic.rpartition("/")[2]: json.loads(reply.payload) for reply in replies})

    def offer(self, topic, document):
        self.inbox.put([Message(f"motorwatch/v1/{topic}", json.dumps(document).encode())], list)

    def send(self, topic, document):
        self.offer(topic, document)
        return self.settled.get(timeout=30)

    def stored(self):
        with self.database.read() as db:
            return db.scalars(sa.select(measurements.readings.c.motor).order_by("time")).all()


class Notes(Monitor):
    def __init__(self, rig, motor, memory):
        super().__init__(motor, Networks.shipped(), memory)
        self.rig = rig

    def _observe(self, measurements, *others):
        if self.motor.id == "cursed":
            raise ZeroDivisionError
        self.rig.observed += [m.seq for m in measurements]
        yield from super()._observe(measurements, *others)


@pytest.fixture
def rig(tmp_path):
    rig = Rig(Database(f"sqlite:///{tmp_path}/test.db"))
    yield rig
    rig.intake.stop()
    rig.database.close()


def record(seq, **values):
    return {"boot": 7, "seq": seq} | (values or {"speed": 1468})


def test_a_duplicate_is_receipted_again_but_neither_stored_nor_judged(rig):
    receipt = rig.send("m/readings", [record(1), record(2), record(3, speed="fast"), record(4)])["receipt"]
    assert (receipt["boot"], receipt["stored"], receipt["rejected"]) == (7, [[1, 2], [4, 4]], [[3, 3]])
    assert rig.send("m/readings", record(2))["receipt"]["stored"] == [[2, 2]]
    assert (rig.observed, len(rig.stored())) == ([1, 2, 4], 3)


def test_an_online_status_gets_the_time(rig):
    receipt = rig.send("m/status", {"online": True, "boot": 3})["receipt"]
    assert (receipt["boot"], receipt["stored"], receipt["rejected"]) == (3, [], [])
    assert receipt["now"] > 1.7e9


def test_a_failing_monitor_loses_nothing_and_holds_up_no_other(rig):
    assert rig.send("cursed/readings", record(1))["findings"]["state"] == "cannot_assess"
    assert rig.send("m/readings", record(1))["findings"]["state"] == "learning"
    assert rig.stored() == ["cursed", "m"]


def test_an_unreadable_memory_is_kept_until_the_baseline_is_relearned(rig):
    with rig.database.write() as db:
        db.execute(motors.memories.insert().values(motor="m", memory=b"newer"))
    assert rig.send("m/readings", record(1))["findings"]["state"] == "cannot_assess"
    with rig.database.write() as db:
        assert motors.memory(db, "m") == b"newer"
        motors.relearn(db, "m")
    assert rig.send("m/readings", record(2))["findings"]["state"] == "learning"


def test_a_failed_commit_is_not_acknowledged_and_is_retried(rig):
    with rig.database.write() as db:
        db.execute(
            sa.text("CREATE TRIGGER full BEFORE INSERT ON readings BEGIN SELECT RAISE(FAIL, 'full'); END")
        )
    rig.offer("m/readings", record(1))
    eventually(lambda: rig.intake.trouble)
    assert (rig.settled.empty(), rig.stored()) == (True, [])
    with rig.database.write() as db:
        db.execute(sa.text("DROP TRIGGER full"))
    assert rig.settled.get(timeout=30)["receipt"]["stored"] == [[1, 1]]
    assert (rig.observed, rig.stored(), rig.intake.trouble) == ([1], ["m"], None)


def test_a_stop_commits_what_has_arrived_and_saves_the_memory(rig):
    for seq in range(500):
        rig.offer("m/readings", record(seq))
    rig.intake.stop()
    assert len(rig.stored()) == 500
    assert StoreSink(rig.database).memory("m") is not None
    assert StoreSink(rig.database).journal() == {}


def test_nodes_beyond_the_limit_are_refused_and_the_known_ones_go_on(rig, monkeypatch):
    monkeypatch.setattr(limits, "MAX_NODES", 2)
    answers = [rig.send(f"{node}/readings", record(seq)) for seq, node in enumerate("abca")]
    assert ["receipt" in answer for answer in answers] == [True, True, False, True]
    assert rig.stored() == ["a", "b", "a"]


@pytest.mark.parametrize(("boots", "shown"), [([1, 1, 2, 2, 3, 4, 1], []), ([7, 90, 90, 7, 90], ["same_id"])])
def test_two_boards_with_one_id_are_shown_and_restarts_are_not(rig, boots, shown):
    for boot in boots:
        rig.send("m/status", {"online": True, "boot": boot})
    with rig.database.read() as db:
        assert db.scalars(sa.select(rejections.rejections.c.reason)).all() == shown


def test_a_client_that_has_filled_its_share_of_the_inbox_leaves_room_for_others():
    inbox, taken = Inbox(), 0
    while inbox.has_room("flood"):
        inbox.put([Message("topic", b"")], list, "flood")
        taken += 1
    assert inbox.has_room("steady")
    assert len(inbox.take()) == taken < 10_000
    assert inbox.has_room("flood")


def test_arrival_times_rise_though_the_clock_stands_and_follow_it_when_it_is_set_back():
    messages = [Message("motorwatch/v1/m/readings", b'[{"speed":1},{"speed":1},{"speed":1}]')] * 500
    arrivals = Arrivals([Parcel(1.8e9, messages, list)] * 2, 0, {})
    times = [reading.time for reading in arrivals.reports["m"].measurements]
    assert (times, len(times)) == (sorted(set(times)), 3000)
    later = Arrivals([Parcel(1.7e9, messages, list)], arrivals.until, {})
    assert later.reports["m"].measurements[0].time == 1.7e9


def test_a_batch_that_is_judged_while_the_last_is_being_written_repeats_nothing_of_it(rig, monkeypatch):
    def insert_late(*arguments):
        writing.set()
        eventually(lambda: 299 in rig.observed)
        insert(*arguments)

    writing, insert = threading.Event(), measurements.insert
    monkeypatch.setattr(measurements, "insert", insert_late)
    rig.offer("m/readings", [record(seq) for seq in range(200)])
    assert (writing.wait(30), rig.settled.empty()) == (True, True)
    rig.offer("m/readings", [record(seq) for seq in range(100, 300)])
    receipts = [rig.settled.get(timeout=30)["receipt"]["stored"] for _ in range(2)]
    assert (receipts, rig.observed, len(rig.stored())) == ([[[0, 199]], [[100, 299]]], list(range(300)), 300)
