"""ROC and precision-recall curves. Here and not from scikit-learn, which only the `train` extra brings."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from motorwatch_models.signal import Array


@dataclass(frozen=True)
class Curve:
    """One point for each threshold, from the strictest, at which nothing is picked."""

    recall: Array
    false_share: Array  # Of the others, how many are picked too.
    precision: Array

    @classmethod
    def of(cls, members: ArrayLike, scores: ArrayLike) -> Self | None:
        """How well high scores pick the members of a class; none unless there are members and others."""
        thresholds, rank = np.unique(-np.asarray(scores, float), return_inverse=True)
        hits = np.bincount(rank, np.asarray(members, float), len(thresholds)).cumsum()
        picked = np.bincount(rank).cumsum()
        if not len(thresholds) or hits[-1] in (0, picked[-1]):
            return None
        false = picked - hits
        return cls(np.r_[0, hits / hits[-1]], np.r_[0, false / false[-1]], np.r_[1, hits / picked])

    @property
    def roc_area(self) -> float:
        return float(np.trapezoid(self.recall, self.false_share))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall) @ self.precision[1:])
