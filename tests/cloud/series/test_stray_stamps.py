"""Stamps that are not the present, from the message to what the store shows."""

import json

import pytest
from tests.cloud.series.stored import DAY, read_back

from motorwatch_cloud.analysis import captures
from motorwatch_cloud.series import latest, tallies
from motorwatch_core.protocol.batch import Batch
from motorwatch_edge.inputs.dating.clocks import Clocks
from motorwatch_edge.inputs.inbox import Inbox, ReceivedMessages
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt.input import MqttInput

NOW, HOUR, YEAR = 1_800_000_000.0, 3600, 365 * DAY


class Plant:
    def __init__(self, sink):
        self.sink, self.clocks, self.now, self.uptime_s = sink, Clocks(), NOW, 0.0

    def deliver(self, kind, payloads, node="m"):
        messages = [Message(f"motorwatch/v1/{node}/{kind}", payload) for payload in payloads]
        received = ReceivedMessages(self.now, messages, list, self.uptime_s)
        (report,) = MqttInput(Inbox(), None, clocks=self.clocks).decode([received]).reports
        report.place("m", "drive_end")
        self.sink.commit(Batch([report]))

    def send(self, *times, flow=1, node="m"):
        self.deliver("readings", [json.dumps({"time": time, "flow": flow}).encode() for time in times], node)

    def capture(self, time):
        self.deliver("waveform", [json.dumps({"time": time, "rate": 8000}).encode() + b"\n\1\0"])

    def shown(self):
        """Return the motor's present, and the time and value of its flow."""
        with self.sink.database.read() as db:
            row = db.execute(latest.latest.select()).one()
        return row.time, *json.loads(row.channels)["flow"]


@pytest.fixture
def plant(sink):
    return Plant(sink)


@pytest.mark.parametrize("ahead_s", [20 * HOUR, YEAR])
@pytest.mark.parametrize("start", [NOW - 3 * YEAR, NOW - 3 * DAY, NOW - 60, NOW + DAY])
@pytest.mark.parametrize("together", [False, True])
def test_a_stray_stamp_is_stored_and_does_not_stay_the_latest(plant, database, start, ahead_s, together):
    times = [start, start + 10, start + ahead_s, start + 20, start + 30]
    for batch in [times] if together else [[time] for time in times]:
        plant.send(*batch)
    plant.send(start + 40, flow=2)
    assert plant.shown() == (start + 40, start + 40, 2)
    assert len(read_back(database)) == 6


def test_a_stray_in_the_future_is_not_the_latest_even_while_it_is_the_last(plant):
    plant.send(NOW - 20, NOW - 10)
    plant.send(NOW + YEAR, flow=9)
    assert plant.shown() == (NOW - 10, NOW - 10, 1)


@pytest.mark.parametrize("start", [NOW - YEAR, NOW])
@pytest.mark.parametrize("ahead_s", [20 * HOUR, YEAR])
def test_a_stray_that_is_a_nodes_first_record_gives_way(plant, start, ahead_s):
    plant.send(NOW + ahead_s, flow=9)
    plant.send(start)
    assert plant.shown() == (start, start, 1)


@pytest.mark.parametrize("start", [NOW - 3 * DAY, NOW - 60])
def test_a_stray_waveform_hides_no_later_reading_or_capture(plant, database, start):
    plant.send(start)
    plant.capture(start + 20 * HOUR)
    plant.capture(start + 10)
    plant.send(start + 20)
    assert plant.shown() == (start + 20, start + 20, 1)
    with database.read() as db:
        assert captures.up_to(db, "m", captures.Kind(), None)[0].time == start + 10


@pytest.mark.parametrize("start", [NOW - 30 * DAY, NOW - 60])
def test_a_stream_that_goes_on_after_a_silence_is_the_present(plant, start):
    for time in (start, start + 10, start + 2 * DAY, start + 2 * DAY + 10):
        plant.send(time)
    assert plant.shown()[0] == start + 2 * DAY + 10


@pytest.mark.parametrize("present", [NOW, NOW + 5 * HOUR])
@pytest.mark.parametrize("node", ["m", "other"])
def test_an_old_file_with_a_stray_in_it_changes_nothing_present(plant, database, present, node):
    plant.send(present - 10, present)
    june = NOW - 200 * DAY
    for time in (june, june + 10, june + 20 * HOUR, june + 20):
        plant.send(time, flow=9, node=node)
    assert plant.shown() == (present, present, 1)
    assert len(read_back(database)) == 6


def test_what_was_dated_while_the_servers_date_was_ahead_hides_nothing_later(plant, database):
    plant.now = NOW + YEAR
    for node in ("m", "slow"):
        plant.send(None, flow=9, node=node)
    plant.now = NOW
    plant.send(None, flow=9)
    assert plant.shown() == (NOW, NOW, 9)
    assert len(read_back(database)) == 3


def test_readings_after_the_date_is_put_right_need_no_look_up_and_repeats_are_still_found(plant, database):
    times = [NOW - 10, NOW + YEAR, NOW + YEAR + 10, NOW, NOW + 10]
    for time in times:
        plant.now = time
        plant.send(time)
    plant.send(*times)
    assert len(read_back(database)) == len(times)
    with database.read() as db:
        assert not tallies.of_motor(db, "m")[0].high_water.could_hold_between(NOW + 20, NOW + 30)


@pytest.mark.parametrize("numbered", [False, True])
def test_resends_from_before_and_after_a_clock_was_found_wrong_are_repeats(plant, database, numbered):
    sent = []
    for seq in range(8):
        plant.now, plant.uptime_s = NOW + 5 * seq, 5 * seq
        numbers = {"boot": 1, "seq": seq} if numbered else {}
        sent.append(json.dumps({"time": 5000 * seq, "flow": 1} | numbers).encode())
        plant.deliver("readings", sent[-1:])
    plant.deliver("readings", sent)
    assert len(read_back(database)) == 8
    assert plant.shown()[0] == plant.now
