"""What a record adds to the database's files, all told, and whether it reads back exactly."""

import csv
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import psycopg
from benchmarks.speed.bench import Bench, Figure, Figures
from benchmarks.speed.fleet import START, Message, name, simulated
from benchmarks.speed.ours import Ours, new_database, start
from benchmarks.speed.publisher import publish_packet
from benchmarks.speed.throughput import deliver

from motorwatch_core.data.measurement import Reading
from motorwatch_core.protocol import wire

_MOTORS, _READINGS_EACH, _WAVEFORMS_EACH = 40, 7_500, 50
_LEARNING_READINGS = 600  # These come first and are not counted, since a motor's baselines are stored once.
_A_MESSAGE = 10
_MOST_BYTES = 10  # That a reading of seven noisy values may take.


def disk(bench: Bench, database: str) -> Figures:
    bench.clear()
    figures, each = {}, bench.scaled(_READINGS_EACH)
    for interval_s in (1, 10):
        with ExitStack() as stack:
            ours = start(stack, new_database(stack, database), _MOTORS)
            sent = [_readings(node, interval_s, _LEARNING_READINGS + each) for node in range(_MOTORS)]
            deliver(ours, _messages(sent, 0, _LEARNING_READINGS))
            size = _growth(ours, _messages(sent, _LEARNING_READINGS, len(sent[0]))) / (each * _MOTORS)
            for own in sent:
                assert _exported(ours, own[0].node) == own, f"{own[0].node} does not read back as it was sent"
            assert size <= _MOST_BYTES or bench.scale < 1, f"a reading takes {size:.1f} bytes"
            note = f"mean of {each * _MOTORS:,}, which all read back exactly"
            figures[f"reading, one in {interval_s} s"] = Figure(size, "bytes", note)
    with ExitStack() as stack:
        ours = start(stack, new_database(stack, database), _MOTORS)
        deliver(ours, ours.fleet.next_waveforms(5 * _MOTORS))
        waveforms = ours.fleet.next_waveforms(bench.scaled(_WAVEFORMS_EACH) * _MOTORS)
        note = f"mean of {len(waveforms):,}, with their indicators"
        figures["waveform"] = Figure(_growth(ours, waveforms) / len(waveforms), "bytes", note)
    return figures


def _readings(node: int, interval_s: int, count: int) -> list[Reading]:
    """Return readings that never repeat, unlike the fleet's loops."""
    made = simulated(node, interval_s=interval_s).advance(START + interval_s * count)
    values = [one.values for one in made if isinstance(one, Reading)][:count]
    first = START + node / 1000
    return [Reading(name(node), round(first + interval_s * n, 3), own, 1, n) for n, own in enumerate(values)]


def _messages(sent: list[list[Reading]], first: int, stop: int) -> list[Message]:
    messages = []
    for at in range(first, stop, _A_MESSAGE):
        for node, own in enumerate(sent):
            part = own[at : min(stop, at + _A_MESSAGE)]
            packet = publish_packet(f"{wire.PREFIX}/{name(node)}/readings", wire.encode_readings(part))
            messages.append(Message(node, "readings", at + len(part) - 1, len(part), packet))
    return messages


def _exported(ours: Ours, motor: str) -> list[Reading]:
    text = ours.store.api.get(f"/motors/{motor}/readings?format=csv").raise_for_status().content
    readings = []
    for row in csv.DictReader(text.decode("utf-8-sig").splitlines()):
        node, time, boot, seq, _ = (row.pop(column) for column in ("node", "time", "boot", "seq", "point"))
        values = {field: float(cell) for field, cell in row.items() if cell}
        readings.append(Reading(node, datetime.fromisoformat(time).timestamp(), values, int(boot), int(seq)))
    return readings


def _growth(ours: Ours, messages: list[Message]) -> int:
    before = _bytes_at_rest(ours)
    deliver(ours, messages, 5_000)
    return _bytes_at_rest(ours) - before


def _bytes_at_rest(ours: Ours) -> int:
    """Return the size of the files as a clean stop leaves them, without PostgreSQL's write-ahead log."""
    assert ours.intake.stop() == 0
    if ours.url.startswith("postgresql"):
        with psycopg.connect(ours.url) as db:
            [(size,)] = db.execute("SELECT pg_database_size(current_database())")
    else:
        file = Path(ours.url.removeprefix("sqlite:///"))
        size = sum(one.stat().st_size for one in file.parent.glob(f"{file.name}*"))
    ours.intake.start()
    return size
