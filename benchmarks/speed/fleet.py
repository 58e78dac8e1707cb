"""The load: simulated motors, and the MQTT packets that their nodes would send."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from itertools import count
from typing import NamedTuple

import msgspec
import numpy as np
from benchmarks.speed.publisher import publish_packet

from motorwatch_core.data.measurement import Reading, Record, Waveform
from motorwatch_core.faults import Fault
from motorwatch_core.protocol import wire
from motorwatch_models.simulation.design import Design
from motorwatch_models.simulation.node import NODE_RATES_HZ
from motorwatch_models.simulation.plant import Failure, SimulatedMotor

START = 1_750_000_000.0  # Far enough back that no run, however fast, dates a record in the future.
FAULTS: tuple[Fault, ...] = ("bearing_outer_race", "unbalance", "bearing_inner_race")
_FAULTY_EVERY = 33
_DESIGNS = 16  # Motors of one design share their bursts, which are slow to simulate.
_LOOPS = 64 * _DESIGNS  # Further motors share these loops of readings.
_LOOP_S, _BURST_EVERY_S = 360, 45


class Message(NamedTuple):
    node: int
    kind: str
    seq: int  # Of its last record.
    records: int
    packet: bytes


def name(node: int) -> str:
    return f"motor-{node}"


def fault_of(node: int) -> Fault | None:
    turn, place = divmod(node, _FAULTY_EVERY)
    return FAULTS[turn % len(FAULTS)] if place == 1 else None


def nameplates(motors: int) -> bytes:
    """A CSV for the import."""
    rows = ["id,power,speed,current,voltage,frequency,bearing"]
    for node in range(motors):
        m = _design(node % _DESIGNS).motor(name(node))
        plate = m.id, m.rated_power_kw, m.rated_rpm, m.rated_current_a, m.rated_voltage_v, m.supply_hz
        rows.append(",".join(map(str, (*plate, m.bearings["drive_end"]))))
    return "\n".join(rows).encode()


@cache
def values(node: int, fault: Fault | None) -> list[bytes]:
    """A loop of readings, each as the inside of a JSON object."""
    return [msgspec.json.encode(m.values)[1:-1] for m in _simulate(node, fault) if isinstance(m, Reading)]


@cache
def bursts(design: int, fault: Fault | None) -> list[Waveform]:
    made = _simulate(design, fault, _BURST_EVERY_S)
    return [m for m in made if isinstance(m, Waveform) and m.rate_hz == NODE_RATES_HZ[0]]


class Fleet:
    """Nodes that have just booted. Each one's records are numbered, and a second apart from its start."""

    def __init__(self, motors: int, starts: Mapping[str, float] | None = None) -> None:
        self.nodes, self.boot = range(motors), secrets.randbits(31)
        self.starts = [(starts or {}).get(name(node), START) for node in self.nodes]
        self.faults = {node: fault for node in self.nodes if (fault := fault_of(node))}
        self.seqs = [0] * motors
        self.newest_readings: dict[int, float] = {}
        self._turns = {"readings": count(), "waveform": count()}

    def time(self, node: int, seq: int) -> float:
        return self.starts[node] + seq + node % 1000 / 1000

    def readings(self, node: int, records: int = 1) -> Message:
        loop, first = values(node % _LOOPS, self.faults.get(node)), self.seqs[node] + 1
        objects = b",".join(
            b'{"time":%.3f,"boot":%d,"seq":%d,%b}'
            % (self.time(node, seq), self.boot, seq, loop[seq % len(loop)])
            for seq in range(first, first + records)
        )
        self.newest_readings[node] = self.time(node, first + records - 1)
        return self._message(node, records, "readings", objects if records == 1 else b"[%b]" % objects)

    def waveform(self, node: int, fault: Fault | None = None) -> Message:
        loop, seq = bursts(node % _DESIGNS, fault or self.faults.get(node)), self.seqs[node] + 1
        stamp = {"time": self.time(node, seq), "boot": self.boot, "seq": seq}
        burst = msgspec.structs.replace(loop[(seq + node // _DESIGNS) % len(loop)], **stamp)
        return self._message(node, 1, "waveform", wire.encode_waveform(burst))

    def next_readings(self, messages: int, records: int = 1) -> list[Message]:
        return [self.readings(node, records) for node in self._in_turn("readings", messages)]

    def next_waveforms(self, messages: int) -> list[Message]:
        return [self.waveform(node) for node in self._in_turn("waveform", messages)]

    def _in_turn(self, kind: str, messages: int) -> Iterable[int]:
        return (next(self._turns[kind]) % len(self.nodes) for _ in range(messages))

    def _message(self, node: int, records: int, kind: str, payload: bytes) -> Message:
        self.seqs[node] += records
        packet = publish_packet(f"{wire.PREFIX}/{name(node)}/{kind}", payload)
        return Message(node, kind, self.seqs[node], records, packet)


@cache
def _design(number: int) -> Design:
    """At a steady duty: a motor that stood still, or met a new state, would be less work to judge."""
    design = Design.random(np.random.default_rng(number))
    return replace(design, inverter=False, stop_share=0, load_range=(design.load_range[1],) * 2)


def simulated(
    node: int, fault: Fault | None = None, interval_s: float = 1, capture_s: float | None = None
) -> SimulatedMotor:
    failure = Failure(fault, onset=0) if fault else Failure()
    return SimulatedMotor(name(node), _design(node % _DESIGNS), START, node, failure, interval_s, capture_s)


def _simulate(node: int, fault: Fault | None, capture_s: float | None = None) -> list[Record]:
    return simulated(node, fault, capture_s=capture_s).advance(START + _LOOP_S - 1)
