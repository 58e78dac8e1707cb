"""What it costs to let a calm motor's step wait: `python -m benchmarks.accuracy.steps`.

The same simulated motors, with a reading a second, are judged with the wait and without it.
"""

from dataclasses import replace
from unittest.mock import patch

import numpy as np

from motorwatch_core.data.columns import in_columns
from motorwatch_core.data.quantities import NODE_CHANNELS
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.finding import Finding
from motorwatch_models.detectors import reading_queue
from motorwatch_models.monitor import Monitor
from motorwatch_models.networks import Networks
from motorwatch_models.simulation.design import Design
from motorwatch_models.simulation.plant import Failure, SimulatedMotor

_FAULTS = ("unbalance", "bearing", "overload", "overheating", "supply_voltage", "anomaly", "sensor_fault")
_GROWTHS_S = (1, 300)
_FAILING, _HEALTHY, _HEALTHY_S = 140, 12, 6 * HOUR_S
_FIRST_SEED, _START, _LEARNING_S, _PATIENCE_S = 9400, 1.8e9, 1200, 900


def both_ways(seed: int, failure: Failure, until: float, **duty: float) -> list[list[Finding]]:
    design = replace(Design.random(np.random.default_rng(seed)), **duty)
    motor = SimulatedMotor(
        "motor", design, _START, seed, failure, 1, None, (*NODE_CHANNELS, "flow", "pressure")
    )
    readings, findings = in_columns(motor.advance(until)), []
    for rows in (reading_queue.CALM_STEP_ROWS, reading_queue.STEP_ROWS):
        with patch.object(reading_queue, "CALM_STEP_ROWS", rows):
            findings.append(Monitor(motor.motor, Networks.shipped()).observe(readings).changed)
    return findings


def delays_s(number: int) -> list[float]:
    onset = _START + _LEARNING_S + number  # At every place in a step.
    failure = Failure(_FAULTS[number % len(_FAULTS)], onset, _GROWTHS_S[number % len(_GROWTHS_S)])
    runs = both_ways(_FIRST_SEED + number, failure, onset + _PATIENCE_S, stop_share=0)
    return [findings[0].raised_at - onset if findings else np.nan for findings in runs]


def main() -> None:
    delays = np.array([delays_s(number) for number in range(_FAILING)])
    found = ~np.isnan(delays)
    both = delays[found.all(axis=1)]
    healthy = [both_ways(_FIRST_SEED - 1 - n, Failure(), _START + _HEALTHY_S) for n in range(_HEALTHY)]
    for way, name in enumerate(("With the wait", "Without it")):
        alerts = sum(len({finding.episode for finding in runs[way]}) for runs in healthy)
        print(
            f"{name}: {found[:, way].sum()} of {_FAILING} faults found; those that both find after a mean of "
            f"{both[:, way].mean():.1f} s and a median of {np.median(both[:, way]):.0f} s; "
            f"{alerts} alerts on healthy motors"
        )
    print("Later with the wait, in s:", *np.unique(both[:, 0] - both[:, 1], return_counts=True))


if __name__ == "__main__":
    main()
