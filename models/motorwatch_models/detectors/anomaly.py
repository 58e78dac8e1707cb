"""Compares readings with the motor's baseline, and has the CNN-LSTM judge the z-scores."""

import math
from collections.abc import Collection, Generator
from typing import Literal

import msgspec

from motorwatch_core.data.quantities import CHANNELS, unit_of
from motorwatch_core.finding import Evidence, Figure
from motorwatch_models.detectors.expectation import sigma_from_past, traits
from motorwatch_models.detectors.reading_block import DUTY, Course, ReadingBlock
from motorwatch_models.detectors.thermal import Thermal
from motorwatch_models.detectors.window import Expected, Question, Window, settings_of
from motorwatch_models.findings.symptom import Symptom, rounded
from motorwatch_models.networks import Scorer
from motorwatch_models.state.baseline import (
    FREEZE_S,
    MIN_SAMPLES,
    Baseline,
    OperatingPoint,
    OperatingState,
    Pair,
    Sample,
    within_band,
)

_RAISE_CHANCE = 0.6
_STIR_SIGMAS = 0.6  # From here a channel is worth a closer watch.
_MOVED_SIGMAS = 1.25  # From here it is named in the evidence, holds a finding open, and is not learned.
_CRITICAL_SIGMAS = 6.0
_SHOWN_SIGMAS = 0.1  # The range that users are shown follows the baseline in steps of this.

# Trusted readings are known to be healthy: they are learned from and not judged.
Learning = Literal["trusted", "if_healthy", "never"]


class AnomalyResult(msgspec.Struct, gc=False):
    channels: Collection[str]  # Those that were judged.
    symptoms: list[Symptom]
    calm: dict[str, Pair] = {}  # If nothing stirred in a learned state: a sigma around each channel's level.


class Anomalies(msgspec.Struct, array_like=True):
    baseline: Baseline = msgspec.field(default_factory=Baseline)
    thermals: dict[str, Thermal] = {}
    shown: Expected = {}  # About what is expected in the present state,
    normal: dict[str, Pair] = {}  # and its range in each channel's unit.

    def judge(
        self,
        course: Course,
        window: Window,
        stretch: ReadingBlock,
        seconds: float,
        unknown: Collection[str],
        network: Scorer,
        learning: Learning,
    ) -> Generator[Question, None, AnomalyResult]:
        """`unknown` are the parts of the duty that nothing measures now."""
        point, stretch, scaled = course.steady(stretch)
        look = AnomalyResult((), [])
        if not scaled:
            return look
        time, samples = stretch.times[-1], course.samples(scaled)
        lost = [axis for axis, name in enumerate(DUTY) if name in unknown and not math.isnan(point.at[axis])]
        state, gap = self._reference(point, lost)
        expected, excess = self._expect(time, point, state, gap, samples)
        self.baseline.seconds += seconds
        if expected:
            length = settings_of(network).length
            window.extend(stretch, scaled, expected, length)
            if window.count >= length // 2 and learning != "trusted":
                question = Question(window, network)
                yield question
                symptoms = _symptoms(question, expected) if question.excess >= _MOVED_SIGMAS else []
                look = AnomalyResult(expected, symptoms)
                if within_band(gap) and max(excess, question.excess) < _STIR_SIGMAS:
                    look.calm = {
                        name: traits(name).range(samples[name].level, sigma)
                        for name, (_, sigma) in expected.items()
                        if samples[name].count == len(stretch.times)
                    }
        healthy = excess <= _MOVED_SIGMAS and not look.symptoms and not lost
        if learning == "trusted" or (learning == "if_healthy" and healthy):
            for name, thermal in self.thermals.items():
                if name in samples:
                    thermal.learn(time, samples.pop(name).level, point, self.baseline.seconds < FREEZE_S)
            self.baseline.learn(point, samples, len(stretch.times), seconds)
        return look

    def accept(self) -> None:
        """Use the baseline as it is, and the last temperatures."""
        self.baseline.accept()
        for thermal in self.thermals.values():
            thermal.accept()

    def _reference(self, point: OperatingPoint, lost: list[int]) -> tuple[OperatingState, Pair]:
        state, gap = self.baseline.reference(point) or (OperatingState(point.at), (0.0, 0.0))
        if not lost:
            return state, gap
        # The motor may be in any state that it was ever in.
        speed, load = (self.baseline.reach(state, axis) if axis in lost else gap[axis] for axis in (0, 1))
        return state, (speed, load)

    def _expect(
        self, time: float, point: OperatingPoint, state: OperatingState, gap: Pair, samples: dict[str, Sample]
    ) -> tuple[Expected, float]:
        """What is expected of each channel that has a baseline, and the most that a sample exceeds it."""
        expected, most = {}, 0.0
        for name, sample in samples.items():
            kind = traits(name)
            if kind.thermal:
                thermal = self.thermals.get(name) or self.thermals.setdefault(name, Thermal())
                if not (found := thermal.expect(time, point)):
                    continue
                mean, sigma = found
            elif not (normal := state.normals.get(name)) or (
                normal.samples < MIN_SAMPLES and not state.accepted
            ):
                continue
            elif kind.leeway:
                mean, sigma = normal.mean, kind.leeway.sigma(normal, gap)
            else:
                mean, sigma = normal.mean, sigma_from_past(name, self.baseline, state, gap, point.doubt)
            expected[name] = mean, sigma
            if kind.worry != "never":
                if (excess := kind.excess((sample.level - mean) / sigma)) > most:
                    most = excess
                shown = self.shown.get(name)
                if not shown or abs(mean - shown[0]) + abs(sigma - shown[1]) > _SHOWN_SIGMAS * sigma:
                    self.shown[name] = mean, sigma
                    low, high = kind.range(mean, 2 * sigma)
                    self.normal[name] = rounded(low), rounded(high)
        return expected, most


def _symptoms(question: Question, expected: Expected) -> list[Symptom]:
    levels = dict(zip(question.window.scores, question.levels, strict=True))
    moved = sorted(
        (name for name in expected if traits(name).excess(levels[name]) >= _MOVED_SIGMAS),
        key=lambda name: -abs(levels[name]),
    )
    if not moved:
        return []

    def value(name: str, score: float) -> float:
        return rounded(traits(name).from_scale(expected[name][0] + score * expected[name][1]))

    figures = tuple(
        Figure(
            name,
            value(name, z := levels[name]),
            unit_of(name),
            value(name, math.copysign(2, z)),
            value(name, 0),
        )
        for name in moved
    )
    changes = (f"{f.name} {f.value:g}{f.unit and ' '}{f.unit} against {f.baseline:g}" for f in figures)
    summary, lead = f"Away from this motor's baseline: {'; '.join(changes)}.", moved[0]
    shown = [time for time, z in question.window.course(lead) if z / levels[lead] > 0.5]
    critical = abs(levels[lead]) >= _CRITICAL_SIGMAS and lead in CHANNELS
    return [
        Symptom(
            "anomaly",
            None if question.chance < _RAISE_CHANCE else "critical" if critical else "warning",
            question.chance,
            Evidence(summary, figures, lead, model=question.network.version),
            value(lead, _CRITICAL_SIGMAS) if lead in CHANNELS and not critical else None,
            (shown[0], shown[-1]) if shown else None,
        )
    ]
