"""Simulated motors that give the measurements a node would send."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from motorwatch_core.data.measurement import Reading, Record, Waveform
from motorwatch_core.data.quantities import NODE_CHANNELS
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.data.units import G_M_S2
from motorwatch_core.faults import Fault
from motorwatch_models.signal import Array
from motorwatch_models.simulation.design import EFFECTS, Design
from motorwatch_models.simulation.electrical import three_phase
from motorwatch_models.simulation.node import NODE_RANGE_G, NODE_RATES_HZ, NODE_SAMPLES, node_counts
from motorwatch_models.simulation.process import Process
from motorwatch_models.simulation.vibration import Shaft

_BLOCK = 360  # Readings made at a time.


@dataclass(frozen=True)
class Failure:
    fault: Fault | None = None
    onset: float = np.inf
    growth_s: float = 1.0
    peak: float = 1.0
    repaired: float = np.inf

    def strength(self, time: Array) -> Array:
        return self.peak * np.clip((time - self.onset) / self.growth_s, 0, 1) * (time < self.repaired)


class SimulatedMotor:
    def __init__(
        self,
        motor_id: str,
        design: Design,
        start: float,
        seed: int,
        failure: Failure,
        interval_s: float = 10,
        capture_s: float | None = 600,
        channels: tuple[str, ...] = NODE_CHANNELS,
        name: str | None = None,
    ) -> None:
        self.motor = design.motor(motor_id, name)
        self.design, self.failure = design, failure
        self._rng = np.random.default_rng(seed)
        self._process = Process(design, self._rng, interval_s)
        self._start, self._interval_s, self._channels = start, interval_s, channels
        self._capture_every = capture_s and max(1, round(capture_s / interval_s))
        self._made = 0
        self._ready: deque[Record] = deque()
        self._frozen_at: float | None = None

    def advance(self, until: float) -> list[Record]:
        """Everything measured since the last call, in time order."""
        while self._start + self._made * self._interval_s <= until:
            self._ready.extend(self._block())
        due = []
        while self._ready and self._ready[0].time <= until:
            due.append(self._ready.popleft())
        return due

    def _block(self) -> Iterator[Record]:
        first, fault = self._made, self.failure.fault
        self._made += _BLOCK
        time = self._start + self._interval_s * np.arange(first, self._made, dtype=np.float64)
        strength = self.failure.strength(time)
        truth = self._process.run(time, EFFECTS[fault], strength)
        measured = self._process.measure(truth)
        if fault == "sensor_fault" and strength.any():
            self._frozen_at = self._frozen_at or measured["vibration"][strength > 0][0]
            measured["vibration"][strength > 0] = self._frozen_at
        rows = np.column_stack([measured[channel] for channel in self._channels]).tolist()
        for index, (moment, row) in enumerate(zip(time.tolist(), rows, strict=True)):
            if fault == "node_offline" and strength[index]:
                continue
            yield Reading(self.motor.id, moment, dict(zip(self._channels, row, strict=True)))
            if self._capture_every and (first + index) % self._capture_every == 0 and truth["voltage"][index]:
                now = {name: float(course[index]) for name, course in truth.items()}
                yield from self._captures(moment, now, float(strength[index]))

    def _captures(self, time: float, now: dict[str, float], strength: float) -> Iterator[Waveform]:
        design, rng, effect = self.design, self._rng, EFFECTS[self.failure.fault]
        if now["speed"] < 60:
            return
        supply_hz = design.supply_hz * now["drive"]
        signals = [("vibration", "g", rate, self._vibration_g(rate, now, strength)) for rate in NODE_RATES_HZ]
        unbalance = 0.015 + effect.current_unbalance * strength
        sideband = 5e-4 + effect.rotor_sideband * strength
        slip = now["slip"] / now["drive"]
        for rate_hz, size, phases in ((2400.0, 2400, 3), (800.0, NODE_SAMPLES, 1)):
            current = three_phase(rng, now["current"], supply_hz, rate_hz, size, unbalance, slip, sideband)
            signals.append(("current", "A", rate_hz, current[:, :phases]))
        unbalance = 0.002 + effect.voltage_unbalance * strength
        signals.insert(
            2, ("voltage", "V", 2400.0, three_phase(rng, now["voltage"], supply_hz, 2400, 600, unbalance))
        )
        for index, (channel, unit, rate_hz, values) in enumerate(signals, 1):
            moment = time + index * min(self._interval_s, 1) / 8
            yield Waveform.from_values(
                self.motor.id, moment, channel, unit, rate_hz, values, round(now["speed"], 1)
            )

    def _vibration_g(self, rate_hz: float, now: dict[str, float], strength: float) -> Array:
        design, fault = self.design, self.failure.fault
        shaft = Shaft.turning(self._rng, now["speed"] / 60, rate_hz, NODE_SAMPLES)
        harmonics: dict[float, float] = dict.fromkeys(range(3, 9), now["harmonics"] * 0.42)
        twice_line = 2 * design.supply_hz * now["drive"] / shaft.shaft_hz
        signal = shaft.tones(
            harmonics | {1: now["once_a_turn"], 2: now["twice_a_turn"], twice_line: now["twice_line"]}
        )
        signal += now["broadband"] * 1e-3 * 2 * np.pi * 115 * shaft.ring(shaft.noise(), [(90, 0.3)])
        hiss = 0.6 * now["drive"]
        signal += hiss * shaft.ring(shaft.noise() * (1 + 0.1 * shaft.wave(twice_line)), design.modes)
        if fault and EFFECTS[fault].impacts:
            pulses = shaft.defect("bearing_outer_race" if fault == "bearing" else fault, design.orders)
            signal += hiss * EFFECTS[fault].impacts * strength * shaft.ring(pulses, design.modes)
        return node_counts(self._rng, signal / G_M_S2, rate_hz) * (NODE_RANGE_G / 32768)


def simulated_motor(
    motor_id: str,
    start: float,
    seed: int = 0,
    fault: Fault | None = None,
    interval_s: float = 10,
    onset_s: float = 4 * HOUR_S,
    growth_s: float = 2 * HOUR_S,
) -> SimulatedMotor:
    """A motor of random size and duty, in which `fault` begins to grow `onset_s` after the start."""
    design = Design.random(np.random.default_rng(seed))
    return SimulatedMotor(
        motor_id, design, start, seed, Failure(fault, start + onset_s, growth_s), interval_s
    )


_DEMO: list[tuple[str, str, Fault | None]] = [
    ("pump-1", "Cooling water pump 1", "bearing_outer_race"),
    ("pump-2", "Cooling water pump 2", None),
    ("fan-1", "Exhaust fan", "unbalance"),
    ("conveyor-1", "Main conveyor", None),
    ("compressor-1", "Air compressor", "overheating"),
    ("mixer-1", "Batch mixer", "broken_rotor_bar"),
    ("blower-1", "Aeration blower", None),
]


def demo_plant(now: float) -> list[SimulatedMotor]:
    """Seven motors with six hours behind them. Four began to fail three hours ago."""
    plant = []
    for seed, (motor_id, name, fault) in enumerate(_DEMO):
        design = Design.random(np.random.default_rng(seed))
        if fault:
            design = replace(design, stop_share=0, inverter=False, load_range=(0.8, 0.85))
        failure = Failure(fault, now - 3 * HOUR_S, 4 * HOUR_S)
        plant.append(SimulatedMotor(motor_id, design, now - 6 * HOUR_S, seed, failure, name=name))
    return plant
