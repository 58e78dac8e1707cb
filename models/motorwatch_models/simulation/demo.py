"""The plant of `motorwatch demo`."""

from dataclasses import dataclass, replace

import numpy as np

from motorwatch_core.data.quantities import NODE_CHANNELS
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.faults import Fault
from motorwatch_core.plant.points import DRIVE_END, NON_DRIVE_END
from motorwatch_models.simulation.design import Design
from motorwatch_models.simulation.plant import WITH_OWN_FIELDS, Failure, SimulatedMotor
from motorwatch_models.simulation.positions import ONE_SENSOR, TRIAXIAL, Position


@dataclass(frozen=True)
class _DemoMotor:
    id: str
    name: str
    fault: Fault | None = None
    fault_point: str = DRIVE_END
    positions: tuple[Position, ...] = ONE_SENSOR
    channels: tuple[str, ...] = NODE_CHANNELS


_MOTORS = (
    _DemoMotor("pump-1", "Cooling water pump 1", "bearing_outer_race"),
    _DemoMotor("pump-2", "Cooling water pump 2"),
    _DemoMotor("fan-1", "Exhaust fan", "unbalance"),
    _DemoMotor("conveyor-1", "Main conveyor"),
    _DemoMotor("compressor-1", "Air compressor", "overheating"),
    _DemoMotor("mixer-1", "Batch mixer", "broken_rotor_bar"),
    _DemoMotor("blower-1", "Aeration blower", channels=WITH_OWN_FIELDS),
    _DemoMotor("mill-1", "Hammer mill", "bearing_inner_race", NON_DRIVE_END, TRIAXIAL),
)


def demo_plant(now: float) -> list[SimulatedMotor]:
    """Return motors with six hours behind them. Those with a fault began to fail three hours ago."""
    plant = []
    for seed, one in enumerate(_MOTORS):
        design = Design.random(np.random.default_rng(seed))
        if one.fault:
            design = replace(design, stop_share=0, inverter=False, load_range=(0.8, 0.85))
        failure = Failure(one.fault, now - 3 * HOUR_S, 4 * HOUR_S, point=one.fault_point)
        plant.append(
            SimulatedMotor(
                one.id,
                design,
                now - 6 * HOUR_S,
                seed,
                failure,
                channels=one.channels,
                name=one.name,
                positions=one.positions,
            )
        )
    return plant
