"""The checks on readings."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from benchmarks.accuracy.rivals import MeanRule

from motorwatch_core.data.columns import in_columns
from motorwatch_core.data.quantities import NODE_CHANNELS
from motorwatch_core.data.times import DAY_S
from motorwatch_models.assessment import assess
from motorwatch_models.evaluation.answers import answers
from motorwatch_models.evaluation.scoring import summary
from motorwatch_models.evaluation.trials import Protocol
from motorwatch_models.files import Source, read_file
from motorwatch_models.monitor import Monitor
from motorwatch_models.networks import Networks
from motorwatch_models.simulation.design import Design
from motorwatch_models.simulation.plant import Failure, SimulatedMotor

MOTORS, DAYS = 40, 30
_FIRST_SEED = 9200
_SPREAD = 1.3  # Wider ranges of duty, weather, noise and disturbance than the networks were trained on.
_START = 1.8e9
_SKAB_BASELINE_ROWS = 400


def judges(judge: str) -> Networks:
    return replace(Networks.shipped(), readings=MeanRule()) if judge == "rule" else Networks.shipped()


def skab(data: Path, judge: str) -> dict[str, str]:
    files = [read_file(path) for path in sorted(data.glob("skab/*/*.csv")) if path.stem.isdigit()]
    given = list(answers(files, judges(judge), Protocol(baseline_rows=_SKAB_BASELINE_ROWS)))
    scores = summary(given)
    return {
        "rows": f"F1 {scores['f1']:.3f}, false alarms {scores['false_alarms']:.1%}",
        "files with a finding": f"{sum(_has_finding(file, judge) for file in files)}/{len(files)}",
    }


def _has_finding(file: Source, judge: str) -> bool:
    return bool(assess(file.measurements(""), file.nameplate, judges(judge), _SKAB_BASELINE_ROWS).findings)


def healthy_month(judge: str, number: int) -> dict[str, str]:
    """One motor's findings. Every fourth also has a flow and a pressure channel."""
    seed = _FIRST_SEED + number
    channels = (*NODE_CHANNELS, *("flow", "pressure") * (number % 4 == 0))
    design = Design.random(np.random.default_rng(seed), _SPREAD)
    motor = SimulatedMotor("motor", design, _START, seed, Failure(), 10, None, channels)
    monitor, raised = Monitor(motor.motor, judges(judge)), {}
    for day in range(1, DAYS + 1):
        for finding in monitor.observe(in_columns(motor.advance(_START + day * DAY_S))).changed:
            raised.setdefault(finding.episode, f"day {day}: {finding.evidence.summary}")
    return raised
