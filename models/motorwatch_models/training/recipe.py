"""The settings of one training run."""

import math
from dataclasses import dataclass
from typing import Literal

from motorwatch_core.errors import InputError

Architecture = Literal["iinception", "cnn-lstm"]


@dataclass(frozen=True)
class Recipe:
    network: Architecture
    hidden: tuple[int, ...] = ()  # Of the two GRUs, or of the LSTM and the dense layer. Empty: the paper's.
    dropout: float = 0.2
    epochs: int = 20
    learning_rate: float = 2e-3  # The peak of a one-cycle schedule.
    noise_db: tuple[float, float] | None = (10, 50)  # Each window gets fresh noise at an SNR in this range.
    seed: int = 0
    batch: int = 32
    epoch_size: int = 2048  # At most so many windows make an epoch, so that time does not grow with the data.
    patience: int = 6  # Epochs without a better validation score that stop training. 0: keep the last epoch.

    def __post_init__(self) -> None:
        if math.isnan(sum(self.noise_db or (), self.dropout + self.learning_rate)):
            raise InputError("--dropout, --learning-rate and --noise-db must be numbers")
