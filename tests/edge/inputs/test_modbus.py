"""The Modbus input, against the server of pymodbus."""

import asyncio
import logging
import math
import struct
from collections import Counter

import pytest
from tests.edge.inputs.device_servers import HOLE, UNREACHED, Gateway
from tests.edge.inputs.devices import GARBAGE, HANGS, Cable, Loop, Polling
from tests.running import eventually, free_port

from motorwatch_edge.inputs.modbus import Modbus, Register


def words(layout, number):
    data = struct.pack(layout, number)
    return [int.from_bytes(data[at : at + 2]) for at in range(0, len(data), 2)]


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr("motorwatch_edge.inputs.modbus._REOPEN_S", 0)


@pytest.fixture
def loop(started):
    return started(Loop())


@pytest.fixture
def gateway(loop, started):
    return started(Gateway(loop))


@pytest.fixture
def cable(loop, gateway, started):
    return started(Cable(loop, gateway.port))


@pytest.fixture
def poll(cable, tmp_path, started):
    def start(fields=None, **settings):
        where = {"kind": "modbus", "host": "127.0.0.1", "port": cable.port}
        return started(Polling(tmp_path, where | {"fields": fields or {"speed": 0}} | settings))

    return start


@pytest.mark.parametrize(
    ("field", "registers", "number"),
    [
        ({"type": "uint16"}, [0x9C40], 40000),
        ({"type": "int16"}, [0xFFFF], -1),
        ({"type": "int16", "byte_order": "little"}, [0x38FF], -200),
        ({"type": "uint32"}, [0x0001, 0x0002], 65538),
        ({"type": "int32", "word_order": "little"}, [0xFFFE, 0xFFFF], -2),
        ({"type": "uint64"}, [0, 1, 0, 0], 2**32),
        ({"type": "int64", "word_order": "little"}, words(">q", -(2**40))[::-1], -(2**40)),
        ({"type": "float32"}, [0x41AA, 0x6666], 21.3),
        ({"type": "float32", "word_order": "little"}, [0x6666, 0x41AA], 21.3),
        ({"type": "float32", "byte_order": "little"}, [0xAA41, 0x6666], 21.3),
        ({"type": "float32", "word_order": "little", "byte_order": "little"}, words("<f", 21.3), 21.3),
        ({"type": "float64"}, words(">d", 1468.25), 1468.25),
    ],
)
def test_each_type_and_order_gives_its_number(field, registers, number):
    assert Register(address=0, **field).number(registers) == number


@pytest.mark.parametrize(
    ("field", "place"),
    [
        ({"address": 0}, ("holding", 0)),
        ({"address": 100, "table": "input"}, ("input", 100)),
        ({"address": 40001}, ("holding", 0)),
        ({"address": "30010"}, ("input", 9)),
        ({"address": 465536}, ("holding", 65535)),
        ({"address": "0x9C41", "table": "holding"}, ("holding", 40001)),
        ({"address": 50000}, ("holding", 50000)),
    ],
)
def test_an_address_counts_from_0_and_a_manuals_number_from_1(field, place):
    assert Register(**field).place() == place


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"fields": {"speed": {"address": 40001, "table": "holding"}}}, "to read holding address 0"),
        ({"fields": {"speed": 40000}}, "written in hex"),
        ({"fields": {"speed": {"address": 65535, "type": "float32"}}}, "0 to 65535"),
        ({"fields": {"speed": -1}}, "whole number"),
        ({"fields": {"speed": {"address": 0, "unit": "Hz"}}}, "rated rpm over the rated Hz"),
        ({"fields": {"current": {"address": 0, "unit": "°C"}}}, "cannot be measured in"),
        ({"fields": {"speed": 0, "other": {"address": 1, "name": "speed"}}}, "two fields of m"),
        ({"fields": {f"f{at}": at for at in range(1001)}}, "at most 1000"),
        ({"node": None}, "give the `node`"),
        ({"node": "a/b"}, "an id is"),
        ({"host": "plc:502"}, "apart from the host"),
    ],
)
def test_wrong_settings_are_refused_with_their_cause(settings, words):
    with pytest.raises(ValueError, match=words):
        Modbus(**{"kind": "modbus", "host": "plc", "node": "m", "fields": {"speed": 0}} | settings)


def test_values_are_scaled_and_converted(gateway, poll):
    gateway.holding[1] |= {2: 1800}
    fields = {
        "current": {"address": 40002, "scale": 0.1},
        "temperature": {"address": 2, "scale": 0.1, "offset": -40, "unit": "°F"},
        "flow": 30008,
    }
    assert poll(fields).values() == {"current": 19, "temperature": 60, "flow": 1007}


def test_a_drive_in_reverse_gives_its_speed_without_the_sign(gateway, poll):
    gateway.holding[1][0] = 2**16 - 1468
    assert poll({"speed": {"address": 0, "type": "int16"}}).values() == {"speed": 1468}


@pytest.mark.parametrize(
    ("field", "registers"),
    [
        ({"type": "int16"}, [0x8000]),
        ({"type": "int16"}, [0x7FFF]),
        ({"type": "uint16"}, [0xFFFF]),
        ({"type": "int32", "word_order": "little"}, [0, 0x8000]),
        ({"type": "uint64"}, [0xFFFF] * 4),
        ({"type": "float32"}, words(">f", math.nan)),
        ({"type": "float32", "invalid": [-999.9]}, words(">f", -999.9)),
        ({"type": "int16", "invalid": ["0xFFFF"]}, [0xFFFF]),
    ],
)
def test_a_pattern_for_no_value_is_no_measurement_and_is_shown(gateway, poll, field, registers):
    gateway.holding[1] |= dict(enumerate(registers, 10))
    polling = poll({"speed": 0, "temperature": {"address": 10, "scale": 0.003} | field})
    assert polling.values() == {"speed": 1468}
    assert "temperature" in polling.error()


@pytest.mark.parametrize("number", [2.5, 50.0, 1468.0])
def test_a_float_in_the_wrong_word_order_does_not_pass_for_0(number):
    assert "word_order" in Register(address=0, type="float32").number(words(">f", number)[::-1])


def test_a_filter_that_has_decayed_to_nearly_0_is_a_number():
    assert Register(address=0, type="float32").number([0, 3]) == pytest.approx(0)


def test_values_count_only_while_the_heartbeat_moves_and_it_is_not_stored(gateway, poll):
    polling = poll({"speed": 0, "life": {"address": 5, "heartbeat": True, "frozen_after_s": 0.2}})
    assert "For speed, life, the heartbeat life stands still." in polling.trouble()
    assert polling.records() == []
    gateway.holding[1][5] = 1
    assert eventually(polling.records)[0].values == {"speed": 1468}
    polling.trouble("stands still")


def test_neighbours_are_read_together_but_no_gap_and_no_more_than_a_request_holds(gateway, poll):
    wide = {f"f{at}": {"address": 100 + 4 * at, "type": "uint64"} for at in range(32)}
    poll({"speed": 0, "current": 1, "voltage": 3} | wide).values()
    assert set(gateway.requests) == {(1, 0, 2), (1, 3, 1), (1, 100, 124), (1, 224, 4)}


def test_a_hole_costs_only_its_own_field(poll):
    polling = poll({f"f{at}": at for at in range(HOLE - 2, HOLE + 3)})
    assert polling.values().keys() == {"f48", "f49", "f51", "f52"}
    assert polling.error() == "For f50, unit 1 refuses holding address 50 (exception 2, no such address)."


def test_an_input_with_no_readable_field_is_lost_until_one_has_a_value(gateway, poll):
    gateway.holding[1][0] = 0xFFFF
    polling = poll({"speed": 0, "current": HOLE})
    assert polling.trouble().startswith("No field has a value.")
    gateway.holding[1][0] = 1200
    assert polling.values() == {"speed": 1200}
    assert polling.status.state == "connected"


def test_each_drive_behind_a_gateway_has_its_own_node_and_point(poll):
    second = {"name": "speed", "address": 0, "unit_id": 2, "node": "fan", "point": "NDE"}
    records = eventually(poll({"speed": 0, "fan": second}).records)
    assert {(one.node, one.point, one.values["speed"]) for one in records} == {
        ("m", "", 1468),
        ("fan", "non_drive_end", 985),
    }


def test_a_unit_that_the_gateway_cannot_reach_is_shown(poll):
    polling = poll({"current": {"address": 1, "unit_id": UNREACHED}, "speed": 0})
    assert polling.values() == {"speed": 1468}
    assert "cannot reach unit 9" in polling.error()


def test_silent_units_are_asked_seldom_and_read_again_once_they_answer(cable, poll):
    cable.spoil = lambda data: data if data[6] == 1 else b""
    silent = {f"f{unit}": {"address": 0, "unit_id": unit, "node": "fan"} for unit in (2, UNREACHED)}
    polling = poll(silent | {"speed": 1}, timeout_s=0.1)
    eventually(lambda: len(cable.sent) >= 14 * 12)
    asked = Counter(cable.sent[6::12])  # Each request has twelve bytes.
    assert asked[1] > 2 * (asked[2] + asked[UNREACHED])
    cable.spoil = None
    assert eventually(lambda: [one for one in polling.records() if one.node == "fan"])[0].values == {
        "f2": 985
    }


def test_an_address_that_gets_no_answer_does_not_hide_the_others_of_its_unit(cable, poll):
    cable.spoil = lambda data: b"" if data.endswith((1468).to_bytes(2)) else data
    assert poll({"speed": 0, "flow": 30008}, timeout_s=0.1).values() == {"flow": 1007}


def test_a_late_answer_without_a_number_is_not_taken_for_the_next(tmp_path, loop, started):
    async def answer_late(reader, writer):
        while request := await reader.read(12):
            address = int.from_bytes(request[8:10])
            await asyncio.sleep(0.15 if address == 1 else 0)
            writer.write(struct.pack(">HHHBBBH", 0, 0, 5, 1, 3, 2, 100 + address))

    port = free_port()
    server = loop.run(asyncio.start_server(answer_late, "127.0.0.1", port))
    where = {"kind": "modbus", "host": "127.0.0.1", "port": port, "timeout_s": 0.1}
    polling = started(Polling(tmp_path, where | {"fields": {"late": 1, "prompt": 5}}))
    assert [polling.values(), polling.values()] == [{"prompt": 105}] * 2
    server.close()


def test_it_is_lost_while_the_server_is_down_and_reads_again_after_its_restart(gateway, tmp_path, started):
    where = {"kind": "modbus", "host": "127.0.0.1", "port": gateway.port, "timeout_s": 0.2}
    polling = started(Polling(tmp_path, where | {"fields": {"speed": 0}}))
    polling.values()
    gateway.__exit__()
    polling.trouble("takes no connection")
    gateway.holding[1][0] = 750
    gateway.__enter__()
    assert polling.values() == {"speed": 750}


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (HANGS["mute"], "gives no answer within 0.1 s"),
        *((spoil, "not valid Modbus TCP") for spoil in (HANGS["midway"], *GARBAGE.values())),
        (lambda data: data[:5] + b"\x07\x01\x03\x04\0\1\0\2", "not valid Modbus TCP"),
    ],
)
def test_a_hang_or_garbage_gives_no_value_and_no_flood_and_passes(cable, poll, caplog, spoil, words):
    polling = poll(timeout_s=0.1)
    polling.values()
    cable.spoil = spoil
    polling.trouble(words)
    polling.taken()
    asked = len(cable.sent)
    eventually(lambda: len(cable.sent) > asked)
    assert polling.records() == []
    assert {one.name.split(".")[0] for one in caplog.records if one.levelno >= logging.WARNING} <= {
        "motorwatch_edge"
    }
    cable.spoil = None
    assert polling.values() == {"speed": 1468}


def test_a_stop_closes_the_connection_without_waiting_for_an_answer(cable, poll):
    cable.spoil = HANGS["mute"]
    with poll(timeout_s=30):
        eventually(lambda: cable.sent)
    eventually(lambda: not cable.open, timeout_s=10)


def test_only_reads_are_ever_sent(cable, poll):
    with poll({"speed": 0, "flow": 30008, "gone": HOLE}) as polling:
        polling.values()
    assert set(cable.sent[7::12]) == {3, 4}
    assert len(cable.sent) % 12 == 0
