"""What `train` tells the user about a model with their own classes."""

from pathlib import Path
from statistics import mean
from typing import Any

import msgspec
import numpy as np

from motorwatch_models.detectors.classes import fault_of
from motorwatch_models.networks import ModelCard
from motorwatch_models.training.examples import Examples

_DOUBTFUL = 0.8  # Below this validation accuracy, a model in service is wrong too often to be left unwatched.


def facts(card: ModelCard, examples: Examples, path: Path) -> dict[str, Any]:
    assert card.training
    training, notes = card.training, list(examples.notes)
    accuracy = training.curves[training.best_epoch - 1].validation_accuracy
    if not card.healthy:
        notes.append("no class is healthy, so the model will always raise an alert; name one with --healthy")
    if accuracy < _DOUBTFUL:
        notes.append("the model is often wrong on what it has not seen, and may raise false alarms")
    counts = np.bincount(examples.targets).tolist()
    return {
        "model": str(path),
        "network": card.network,
        "conditioning": msgspec.to_builtins(card.conditioning),
        "classes": {
            label: {"windows": count, "raises": None if label in card.healthy else fault_of(label)}
            for label, count in zip(card.labels, counts, strict=True)
        },
        "split": training.split,
        "epochs": len(training.curves),
        "best_epoch": training.best_epoch,
        "validation_accuracy": accuracy,
        "fold_accuracies": training.fold_accuracies,
        "notes": notes,
    }


def as_text(facts: dict[str, Any]) -> str:
    settings = facts["conditioning"]
    channels = ", ".join(settings.get("channels") or (sensor["channel"] for sensor in settings["sensors"]))
    rate = f" at {settings['rate_hz']:g} Hz" if "rate_hz" in settings else ""
    preset = settings.get("preset", "readings")
    lines = [
        f"Input: {preset} of {channels}, in windows of {settings['length']}{rate}",
        *(
            f"  {label}: {about['windows']:,} windows, raises {about['raises'] or 'nothing'}"
            for label, about in facts["classes"].items()
        ),
        f"Split: {facts['split']}",
        f"Validation accuracy: {facts['validation_accuracy']:.1%}, "
        f"at epoch {facts['best_epoch']} of {facts['epochs']}",
    ]
    if folds := facts["fold_accuracies"]:
        lines.append(
            f"Over {len(folds)} folds: {mean(folds):.1%} ({', '.join(f'{one:.1%}' for one in folds)})"
        )
    return "\n".join([*lines, *(f"Note: {note}" for note in facts["notes"]), f"Wrote {facts['model']}"])
