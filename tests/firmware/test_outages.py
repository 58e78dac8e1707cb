"""Power cuts in mid-write, a killed broker, a killed server, and two boards with one id."""

import signal
import sqlite3
import time
from contextlib import closing
from datetime import datetime

from tests.firmware.pc_node import POWER_CUT
from tests.running import Peer, eventually

# Bytes written before each cut. A start writes 8, a reading 48 and a waveform 16,040.
CUTS = (3, 8 + 48 + 17, 8 + 3 * 48 + 9_000, 8 + 5 * 48 + 16_040 + 30)


def numbers(server):
    return [(reading["boot"], reading["seq"]) for reading in server.items("/motors/pump/readings")]


def waveform_numbers(data):
    """The API does not show them."""
    with closing(sqlite3.connect(next(data.glob("*.db")))) as database:
        return database.execute("SELECT boot, seq FROM waveforms").fetchall()


def test_what_reached_the_spool_or_got_a_receipt_is_stored_exactly_once(pc_node, mosquitto, serve, tmp_path):
    started = time.time()
    server = serve("--broker", mosquitto.url)
    node = pc_node()
    node.configure("pump", mosquitto.port, spill_after_s=1)
    eventually(lambda: node.info()["delivered"] >= 2)
    owed = {"readings": set(numbers(server)), "waveforms": set()}

    def note_spool():
        for kind, spooled in zip(owed, node.spooled(), strict=True):
            owed[kind] |= spooled

    # The broker acknowledges records for a dead server, and then dies with them.
    server.stop(signal.SIGKILL)
    with Peer(mosquitto.port) as peer:
        peer.subscribe("pump/readings")
        peer.next()
    mosquitto.kill()
    eventually(lambda: node.spooled()[1])
    node.power_off()
    note_spool()
    for cut in CUTS:
        node.power_on("--cut-after-bytes", cut)
        assert node.process.wait(60) == POWER_CUT
        note_spool()
    assert len({boot for boot, _ in owed["readings"]}) == len(CUTS)  # The first cut comes before any reading.

    # The node loses power once more while its spool drains.
    mosquitto.start()
    server = serve("--broker", mosquitto.url)
    with Peer(mosquitto.port) as peer:
        peer.subscribe("pump/readings")
        node.power_on()
        peer.next()
        node.power_off()
    note_spool()
    node.power_on()
    eventually(lambda: (info := node.info())["delivered"] and not info["status"]["spool_bytes"])

    for kind, stored in (("readings", numbers(server)), ("waveforms", waveform_numbers(tmp_path / "data"))):
        assert len(stored) == len(set(stored))
        assert owed[kind] <= set(stored)
    times = [datetime.fromisoformat(one["time"]).timestamp() for one in server.items("/motors/pump/readings")]
    assert started < min(times) < max(times) < time.time() + 1
    assert numbers(server) == sorted(numbers(server))


def test_two_boards_that_are_forced_to_share_an_id_are_shown_and_both_stored(pc_node, serve):
    server, twins = serve(), (pc_node(), pc_node())
    password = server.api.post("/nodes", json={"id": "pump"}).json()["password"]
    for first_boot, node in zip((1_000, 2_000), twins, strict=True):
        node.configure("pump", server.mqtt_port, username="pump", password=password, first_boot=first_boot)
    eventually(lambda: {boot for boot, _ in numbers(server)} == {1_000, 2_000})
    assert [item["reason"] for item in eventually(lambda: server.items("/rejections"))] == ["same_id"]
