"""Compares the monitor's answers with labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from motorwatch_core.errors import InputError
from motorwatch_core.measurement import Measurement, Waveform
from motorwatch_core.motor import Nameplate
from motorwatch_models.assessment import Assessment, assess
from motorwatch_models.diagnosis.bearings import BEARING_FAULTS
from motorwatch_models.diagnosis.classes import means_healthy
from motorwatch_models.evaluation.curves import Curve
from motorwatch_models.evaluation.trials import Protocol, trials
from motorwatch_models.files import Source
from motorwatch_models.networks import Networks

_PARTS = BEARING_FAULTS[:3]


@dataclass(frozen=True)
class Answer:
    """To one recording, one burst, or one row of a table."""

    source: Source
    label: str
    said: str  # No more specific than the label: to the label `fault`, any fault is `fault`.
    healthy: bool  # By the label.
    verdict: str
    faults: tuple[str, ...] = ()  # All that the monitor found, most specific first.
    log_odds: dict[str, float] = field(default_factory=dict)  # The bearing network's.

    @property
    def right(self) -> bool:
        return self.said == self.label

    @property
    def accuses_bearing(self) -> bool:
        return any(fault in BEARING_FAULTS for fault in self.faults)


def answers(sources: Sequence[Source], networks: Networks, protocol: Protocol) -> Iterator[Answer]:
    """What a fresh monitor with these networks says of each labelled recording, or row of a table."""
    for source in tqdm(sources, "evaluating", disable=None, leave=False, delay=1):
        nameplate = (
            source.nameplate if protocol.geometry else source.nameplate.model_copy(update={"bearings": {}})
        )
        measurements = source.measurements("file")
        if isinstance(waveform := measurements[0], Waveform):
            for trial in trials(waveform, protocol) if source.label else ():
                yield _answer(source, assess([trial], nameplate, networks))
        elif labels := source.row_labels():
            yield from _row_answers(source, measurements, labels, nameplate, networks, protocol.baseline_rows)
        elif source.label:
            yield _answer(source, assess(measurements, nameplate, networks, protocol.baseline_rows))


def summary(given: Sequence[Answer]) -> dict[str, Any]:
    """Each share is None where there is nothing to take it of."""
    if not given:
        raise InputError(
            "nothing to evaluate: no recording has a `label`, and no table has a column of labels"
        )
    healthy = [answer.verdict == "fault" for answer in given if answer.healthy]
    faulty = [answer.verdict == "fault" for answer in given if not answer.healthy]
    confusion: dict[str, Counter[str]] = {}
    for answer in given:
        confusion.setdefault(answer.label, Counter())[answer.said] += 1
    said = Counter(answer.said for answer in given)
    classes = {label: _class_scores(row[label], row.total(), said[label]) for label, row in confusion.items()}
    judged = [answer for answer in given if answer.log_odds]
    sound = [answer for answer in judged if answer.label not in (*BEARING_FAULTS, "fault")]
    damaged = [answer for answer in given if judged and answer.label in BEARING_FAULTS]
    return {
        "count": len(given),
        "accuracy": _mean([answer.right for answer in given]),
        **{
            f"macro_{name}": _mean([scores[name] for scores in classes.values()])
            for name in ("precision", "recall", "f1")
        },
        "faults_flagged": _mean(faulty),
        "false_alarms": _mean(healthy),
        "f1": round(2 * sum(faulty) / (sum(faulty) + len(faulty) + sum(healthy)), 4) if faulty else None,
        "bearing_faults_flagged": _mean([answer.accuses_bearing for answer in damaged]),
        "sound_bearings_accused": _mean([answer.accuses_bearing for answer in sound]),
        "bearing_macro_auroc": macro_auroc(given),
        "classes": classes,
        "confusion": {label: dict(row) for label, row in confusion.items()},
    }


def part_curves(given: Sequence[Answer]) -> dict[str, Curve]:
    """How well the chance of each of the bearing's three parts tells it from all else."""
    scored = [a for a in given if _PARTS[0] in a.log_odds and a.label not in ("bearing", "fault")]
    odds = np.exp([[answer.log_odds[part] for part in _PARTS] for answer in scored]).reshape(-1, len(_PARTS))
    chances = odds / (1 + odds.sum(axis=1, keepdims=True))
    return {
        part: curve
        for part, own in zip(_PARTS, chances.T, strict=True)
        if (curve := Curve.of([answer.label == part for answer in scored], own))
    }


def macro_auroc(given: Sequence[Answer]) -> float | None:
    return _mean([curve.roc_area for curve in part_curves(given).values()])


def _class_scores(hits: int, count: int, said: int) -> dict[str, float]:
    shares = {"precision": hits / (said or 1), "recall": hits / count, "f1": 2 * hits / (said + count)}
    return {"count": count} | {name: round(share, 4) for name, share in shares.items()}


def _mean(values: Sequence[float]) -> float | None:
    return round(sum(values) / len(values), 4) if values else None


def _answer(source: Source, assessment: Assessment) -> Answer:
    label = "healthy" if means_healthy(str(source.label)) else str(source.label)
    faults = tuple(finding.fault for finding in assessment.findings)
    flagged = assessment.verdict == "fault"
    said: str = faults[0] if flagged else assessment.verdict
    if flagged and (label == "fault" or (label == "bearing" and said in BEARING_FAULTS)):
        said = label
    heard: dict[str, list[float]] = {}
    for outcome in assessment.outcomes:
        for fault, log_odds in outcome.log_odds.items():
            heard.setdefault(fault, []).append(log_odds)
    means = {fault: float(np.mean(each)) for fault, each in heard.items()}
    return Answer(source, label, said, label == "healthy", assessment.verdict, faults, means)


def _row_answers(
    source: Source,
    readings: Sequence[Measurement],
    labels: list[str],
    nameplate: Nameplate,
    networks: Networks,
    baseline_rows: int | None,
) -> Iterator[Answer]:
    """Each row gets what the monitor had last seen by that row's time: nothing looks ahead."""
    verdicts = iter(assess(readings, nameplate, networks, baseline_rows).verdicts)
    upcoming = next(verdicts, None)
    seen: dict[str, tuple[str, ...]] = {}
    for reading, label in list(zip(readings, labels, strict=True))[baseline_rows:]:
        while upcoming and upcoming.time <= reading.time:
            shown = (symptom.fault for symptom in upcoming.symptoms if symptom.severity)
            seen[upcoming.source] = tuple(fault for fault in shown if fault != "sensor_fault")
            upcoming = next(verdicts, None)
        faults = sum(seen.values(), ())
        if label:
            healthy, said = means_healthy(label), "fault" if faults else "healthy"
            yield Answer(source, "healthy" if healthy else "fault", said, healthy, said, faults)
