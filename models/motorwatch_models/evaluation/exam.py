"""What a report asks of whatever is examined: the whole monitor, or a model with its own classes."""

from abc import ABC, abstractmethod
from pathlib import PureWindowsPath
from typing import Any

from motorwatch_models.evaluation.answers import Answer
from motorwatch_models.evaluation.curves import Curve
from motorwatch_models.evaluation.scoring import summary
from motorwatch_models.networks import Epoch, Scorer
from motorwatch_models.signal import Array

_NAMED_UNITS = 6  # In a sentence. The JSON names them all.


class AbsentError(Exception):
    """Why a panel of the report cannot be drawn."""


class Exam(ABC):
    """Each abstract method also returns a sentence that says what its figures were taken from."""

    def __init__(self, models: list[Scorer], answers: list[Answer], scope: str, notes: list[str]) -> None:
        self.models, self.answers, self.scope = models, answers, scope
        self.scores: dict[str, Any] = {"models": [model.version for model in models]} | summary(answers)
        # A unit with no id goes by its file, which may since have moved to another folder or system.
        learned = {unit for model in models for unit in model.card.trained_on}
        files = {PureWindowsPath(unit).name for unit in learned}
        units = {
            source.unit: source.unit_id in learned or source.path.name in files
            for source in {id(answer.source): answer.source for answer in answers}.values()
        }
        seen = [unit for unit, known in units.items() if known]
        unseen = [answer for answer in answers if not units[answer.source.unit]]
        self.scores |= {"trained_on": seen, "notes": notes}
        self.warning = ""
        if seen:
            names = ", ".join(seen[:_NAMED_UNITS]) + ", …" * (len(seen) > _NAMED_UNITS)
            self.warning = (
                f"Going by their names, the model was trained on {len(seen)} of the {len(units)} units or "
                f"files that are scored here ({names}). Expect lower scores on a motor that it has not seen."
            )
        if seen and unseen:
            self.scores["accuracy_unseen"] = accuracy = summary(unseen)["accuracy"]
            self.warning += (
                f" On the others, which may have served to validate it, {accuracy:.1%} of {len(unseen):,} "
                "answers are right."
            )

    def as_text(self) -> str:
        lines = [
            f"{name.replace('_', ' '):24}{value:g}"
            for name, value in self.scores.items()
            if isinstance(value, int | float)
        ]
        for label, said in self.scores["confusion"].items():
            counts = ", ".join(f"{name} {count}" for name, count in said.items())
            lines.append(f"{label} was called: {counts}")
        return "\n".join(filter(None, [*lines, *self.scores["notes"], self.warning]))

    @abstractmethod
    def curves(self) -> tuple[dict[str, Curve], str]: ...

    @abstractmethod
    def features(self, limit: int) -> tuple[list[str], Array, str]:
        """At most about `limit` rows, with the label of each."""

    @abstractmethod
    def accuracies(self, levels_db: list[float | None]) -> tuple[list[float], str]:
        """With white noise at each signal-to-noise ratio."""

    def epochs(self) -> tuple[list[Epoch], int, str]:
        """With the number of the one whose weights were kept."""
        for training in filter(None, (model.card.training for model in self.models)):
            told = f"From the model's training, not from these files. Validation was split {training.split}."
            if training.fold_accuracies:
                told += f" The folds scored {', '.join(f'{fold:.1%}' for fold in training.fold_accuracies)}."
            return training.curves, training.best_epoch, told
        raise AbsentError("Only a model that was trained on your own classes carries its training curves.")
