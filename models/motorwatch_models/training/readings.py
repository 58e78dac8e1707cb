"""Trains the readings network, on simulation alone."""

from functools import partial
from pathlib import Path

import torch

from motorwatch_models.detectors.window import INPUT_ROWS
from motorwatch_models.networks import ModelCard
from motorwatch_models.training.architectures import CnnLstm
from motorwatch_models.training.cache import cached, joined
from motorwatch_models.training.fitting import cross_entropy, export, fit, load
from motorwatch_models.training.reading_examples import SETTINGS, motor_examples, shift_examples

_MOTORS = 500
_CHUNK = 100
_SHIFTS_PER_MOTOR = 200
_LABELS = ["normal", "fault"]


def train_readings(out: Path, work: Path, seed: int = 0, motors: int | None = None) -> None:
    motors = motors or _MOTORS
    size, shifts = min(_CHUNK, motors), _SHIFTS_PER_MOTOR * motors
    parts = [
        cached(work, "simulated-motors", (seed, chunk, size), partial(motor_examples, (seed, chunk), size))
        for chunk in range(motors // size)
    ]
    parts.append(cached(work, "shifts", (seed, shifts), partial(shift_examples, seed, shifts)))
    torch.manual_seed(seed)
    network = CnnLstm(INPUT_ROWS, len(_LABELS))
    training = partial(fit, network, joined(parts), cross_entropy, epochs=3, rate=2e-3, batch=128, seed=seed)
    load(network, cached(work, "readings-weights", (seed, motors), training))
    card = ModelCard(
        "CNN-LSTM", _LABELS, SETTINGS, [f"{motors} simulated motors and {shifts} shifts, seed {seed}"]
    )
    export(network, (INPUT_ROWS, SETTINGS.length), card, out)
