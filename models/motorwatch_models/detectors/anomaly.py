"""Compares readings with their baseline, before the CNN-LSTM has judged the z-scores and after it."""

import math
from collections.abc import Collection, Mapping
from copy import copy
from typing import Literal

import msgspec
import numpy as np

from motorwatch_core.data.notches import notches
from motorwatch_core.data.quantities import unit_of
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.faults import Severity
from motorwatch_core.finding import Evidence, Figure
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.series import Meaning
from motorwatch_models.detectors import thermal
from motorwatch_models.detectors.expectation import (
    Traits,
    learns_for_a_week,
    sigma_from_past,
    top_from_past,
    traits,
)
from motorwatch_models.detectors.reading_block import DUTY, ReadingBlock, samples_of, steady_part
from motorwatch_models.detectors.window import WindowInput, WindowScore, extend, settings_of
from motorwatch_models.findings.symptom import DUTY_NOT_CHECKED, Symptom, in_field, rounded, size_name
from motorwatch_models.networks import Scorer
from motorwatch_models.signal import Array
from motorwatch_models.state import baseline
from motorwatch_models.state.baseline import FREEZE_S, MIN_SAMPLES, OperatingPoint, Sample
from motorwatch_models.state.clock import pace_s
from motorwatch_models.state.saved import OperatingState, Pair, ReadingQueue, ReadingsState, Thermal, Window

_RAISE_CHANCE = 0.6
_STIR_SIGMAS = 0.6  # From here a field is worth a closer watch.
_MOVED_SIGMAS = 1.25  # From here it is named in the evidence, holds a finding open, and is not learned.
_LIMIT_SIGMAS, _CRITICAL_SIGMAS = 2.0, 6.0
_RESTING_SIGMAS = -3.0  # No scatter goes so low. It is a stop or a light load that nothing else shows.
_BESIDE_LEAD = 0.75  # Under its limit, a field raises a finding only with this share of the largest change.
_LONGEST_PACE_S = 2 * HOUR_S  # A day on one side of the mean takes a dozen readings at least.
_SHOWN_SIGMAS = 0.1  # The range that users are shown follows the baseline in steps of this.

# Trusted readings are known to be healthy: they are learned from and not judged.
Learning = Literal["trusted", "if_healthy", "never"]


class Comparison(msgspec.Struct, gc=False):
    """This is one step's readings beside what the baseline expects of them."""

    time: float
    count: int
    seconds: float
    point: OperatingPoint
    gap: Pair  # From the nearest learned state.
    duty_is_lost: bool
    learning: Learning
    meanings: Mapping[str, Meaning]
    samples: dict[str, Sample]
    expected: dict[str, Pair] = {}  # The mean and sigma of each field that has a baseline, on its scale.
    tops: dict[str, Pair] = {}  # These take their place for a rise, where low levels have widened the sigma.
    excess: float = 0.0  # The most that a sample speaks against the motor, in sigmas.
    past_limit: Mapping[str | None, Severity | None] = {}  # These fields are, by so much.
    wandering: list[str] = []  # These fields are learned for longer than their state is.
    window: WindowInput | None = None  # It is set if the network is to be asked.

    def towards(self, name: str, direction: float) -> Pair:
        """Return the level and sigma that a field's rise is measured by, or its fall if that is negative."""
        return self.tops[name] if direction > 0 and name in self.tops else self.expected[name]


class AnomalyResult(msgspec.Struct, gc=False):
    fields: Collection[str] = ()  # Those that were judged.
    symptoms: list[Symptom] = []
    calm: dict[str, Pair] = {}  # If nothing stirred in a learned state: a sigma around each field's level.


def compare(
    state: ReadingsState,
    queue: ReadingQueue,
    block: ReadingBlock,
    seconds: float,
    unknown: Collection[str],
    network: Scorer,
    learning: Learning,
) -> Comparison | None:
    """Return None if no reading is steady. `unknown` are the parts of the duty that nothing measures now."""
    point, block, columns = steady_part(queue, block.scaled())
    if not columns:
        return None
    lost = [at for at, channel in enumerate(DUTY) if channel in unknown and not math.isnan(point.at[at])]
    nearest, gap = _reference(state, point, lost)
    meanings = dict(zip(block.fields, block.meanings, strict=True))
    step = Comparison(
        float(block.times[-1]),
        len(block.times),
        seconds,
        point,
        gap,
        bool(lost),
        learning,
        meanings,
        samples_of(queue, columns),
    )
    # A slow sensor's pauses hardly count as running time, but a change has lasted through them.
    _expect(state, nearest, step, max(seconds, step.count * min(pace_s(queue.clock), _LONGEST_PACE_S)))
    state.baseline.seconds += seconds
    if step.expected:
        judged, length = block.without(meanings.keys() - step.expected.keys()), settings_of(network).length
        extend(queue.window, judged.fields, judged.times, _z_scores(step, judged), length)
        if len(queue.window.times) >= length // 2 and learning != "trusted":
            own = judged.meanings
            if judged.fields != queue.window.fields:
                every = dict(zip(state.fields, state.meanings, strict=True)) | meanings
                own = tuple(every.get(name) or meaning_of(name) for name in queue.window.fields)
            step.window = WindowInput(queue.window, own, network)
    return step


def conclude(state: ReadingsState, step: Comparison, score: WindowScore | None) -> AnomalyResult:
    """Take the network's word, and learn from the readings if they are healthy."""
    result = AnomalyResult()
    if step.window and score:
        result.fields = step.expected
        if score.excess >= _MOVED_SIGMAS:
            result.symptoms = _symptoms(step, step.window, score)
        if resting := _resting(step, step.window.window) - {one.field for one in result.symptoms}:
            result.fields = step.expected.keys() - resting
        if baseline.within_band(step.gap) and max(step.excess, score.excess) < _STIR_SIGMAS:
            result.calm = {
                name: traits(step.meanings[name]).range(step.samples[name].level, sigma)
                for name, (_, sigma) in (step.expected | step.tops).items()
                if step.samples[name].count == step.count
            }
    healthy = step.excess <= _MOVED_SIGMAS and not result.symptoms and not step.duty_is_lost
    if step.learning == "trusted" or (step.learning == "if_healthy" and healthy):
        for name in step.samples.keys() & step.past_limit.keys():
            # What is critical is no normal, and the return of a level that is too low would be an anomaly.
            if step.past_limit[name] == "critical" or traits(step.meanings[name]).worry == "change":
                del step.samples[name]
        for name, own in state.thermals.items():
            if name in step.samples:
                young = step.learning == "trusted" or state.baseline.seconds < FREEZE_S
                thermal.learn(own, step.time, step.samples.pop(name).level, step.point, young)
        _restrain(state, step)
        unfrozen = step.samples if step.learning == "trusted" else step.wandering
        baseline.learn(state.baseline, step.point, step.samples, step.count, step.seconds, unfrozen)
        if state.first_hand:
            baseline.learn(state.first_hand, step.point, step.samples, step.count, step.seconds)
    return result


def accept(state: ReadingsState) -> None:
    """Use the baseline as it is, and the last temperatures."""
    baseline.accept(state.baseline)
    for own in state.thermals.values():
        thermal.accept(own)


def _z_scores(step: Comparison, judged: ReadingBlock) -> Array:
    """Readings at rest count as normal, or they would cancel the rise of those between them."""
    moments = np.array(list(step.expected.values()))
    scores = (judged.values - moments[:, :1]) / moments[:, 1:]
    if not step.tops and not (scores < _RESTING_SIGMAS).any():
        return np.asarray(scores)
    for name, meaning, values, own in zip(judged.fields, judged.meanings, judged.values, scores, strict=True):
        if traits(meaning).worry == "rise":
            own[own < (0 if name in step.tops else _RESTING_SIGMAS)] = 0
        if name in step.tops:
            top, sigma = step.tops[name]
            own[:] = np.where(values > top, (values - top) / sigma, np.minimum(own, 0))
    return np.asarray(scores)


def _resting(step: Comparison, window: Window) -> set[str]:
    """Return the fields that are too low to show that a rise has passed.

    A level that the baseline has never seen may be that of a repair, so it waits only for one window.
    """
    resting = set()
    for name, (mean, _) in step.expected.items():
        level, (usual, sigma) = step.samples[name].level, step.towards(name, 1)
        if level - usual >= _RESTING_SIGMAS * sigma:
            continue
        has_risen = (window.scores[window.fields.index(name)] >= _MOVED_SIGMAS).any()
        if has_risen or (name in step.tops and level < mean):
            resting.add(name)
    return resting


def _restrain(state: ReadingsState, step: Comparison) -> None:
    """Hold back what would spoil the normal of a field that is compared with its top.

    Beside a current, low levels are no stop and no lighter load, so they are learned as any others are.
    """
    if step.tops and baseline.within_band(step.gap) and math.isnan(step.point.at[DUTY.index("current")]):
        normals, trusted = _reference(state, step.point, [])[0].normals, step.learning == "trusted"
        for name in step.tops.keys() & step.samples.keys():
            if sample := baseline.restrained(normals[name], step.samples.pop(name), trusted):
                step.samples[name] = sample


def _reference(state: ReadingsState, point: OperatingPoint, lost: list[int]) -> tuple[OperatingState, Pair]:
    nearest, gap = baseline.reference(state.baseline, point) or (OperatingState(point.at), (0.0, 0.0))
    if not lost:
        return nearest, gap
    # The motor may be in any state that it was ever in.
    speed, load = (baseline.reach(state.baseline, nearest, at) if at in lost else gap[at] for at in (0, 1))
    return nearest, (speed, load)


def _expect(state: ReadingsState, nearest: OperatingState, step: Comparison, span_s: float) -> None:
    for name, sample in step.samples.items():
        kind, top = traits(step.meanings[name]), None
        if kind.thermal:
            own = state.thermals.get(name) or state.thermals.setdefault(name, Thermal())
            if not (found := thermal.expect(own, step.time, step.point)):
                continue
            mean, sigma = found
        elif not (normal := nearest.normals.get(name)) or (
            normal.samples < MIN_SAMPLES and not nearest.accepted
        ):
            continue
        elif kind.leeway:
            mean, sigma = normal.mean, kind.leeway.sigma(normal, step.gap)
            top = kind.leeway.top(normal, step.gap)
        else:
            aside_s = _follow_side(state, name, sample.level - normal.mean, span_s)
            normal = nearest.normals[name]
            if learns_for_a_week(kind, state.baseline, normal, aside_s):
                step.wandering.append(name)
                if nearest.seconds >= FREEZE_S and step.learning != "trusted":
                    nearest.before_aside.setdefault(name, copy(normal))
            mean = normal.mean
            sigma = sigma_from_past(name, kind, state.baseline, nearest, step.gap, step.point.doubt, aside_s)
            top = top_from_past(kind, normal, step.gap, sigma)
        step.expected[name] = mean, sigma
        if kind.worry != "never":
            score = (sample.level - mean) / sigma
            if top:
                step.tops[name] = top
                score = (sample.level - top[0]) / top[1] if sample.level > top[0] else min(score, 0.0)
            step.excess = max(step.excess, kind.excess(score))
            _show_range(state, name, kind, (mean, sigma), top)


def _show_range(state: ReadingsState, name: str, kind: Traits, usual: Pair, top: Pair | None) -> None:
    (level, sigma), shown = top or usual, state.expected.get(name)
    if not shown or abs(level - shown[0]) / sigma + abs(1 - shown[1] / usual[1]) > _SHOWN_SIGMAS:
        state.expected[name] = level, usual[1]
        low, high = kind.from_scale(usual[0] - 2 * usual[1]), kind.from_scale(level + 2 * sigma)
        state.normal[name] = rounded(low), rounded(high)


def _follow_side(state: ReadingsState, name: str, deviation: float, seconds: float) -> float:
    """Return for how long a series has stayed on one side. What a day of that has taught is taken back."""
    before = state.aside_s.get(name, 0.0)
    state.aside_s[name] = (before if before * deviation > 0 else 0.0) + math.copysign(seconds, deviation)
    if before * deviation <= 0 or abs(before) < FREEZE_S <= abs(state.aside_s[name]):
        for one in state.baseline.states:
            if (earlier := one.before_aside.pop(name, None)) and before * deviation > 0:
                one.normals[name] = earlier
    return state.aside_s[name]


def _symptoms(step: Comparison, asked: WindowInput, score: WindowScore) -> list[Symptom]:
    """The window says that the motor has changed, and the step's own readings say what is true of it now."""
    levels, moved = dict(zip(asked.window.fields, score.levels, strict=True)), {}
    for name in step.expected:
        mean, sigma = step.towards(name, levels[name])
        present = math.copysign(1, levels[name]) * (step.samples[name].level - mean) / sigma
        if traits(step.meanings[name]).excess(levels[name]) >= _MOVED_SIGMAS and present >= _STIR_SIGMAS:
            moved[name] = min(abs(levels[name]), present)
    if not moved:
        return []
    least = min(max(_MOVED_SIGMAS, _BESIDE_LEAD * max(moved.values())), _LIMIT_SIGMAS)
    least = least if score.chance >= _RAISE_CHANCE else math.inf
    symptoms = []
    for name, sigmas in sorted(moved.items(), key=lambda pair: -pair[1]):
        # The scatter of a step's few readings must not make a lasting change come and go.
        sample, (_, sigma) = step.samples[name], step.towards(name, levels[name])
        doubt = math.sqrt(sample.noise / sample.count) / sigma if sample.count > 1 else 0.0
        raises = min(abs(levels[name]), sigmas + doubt) >= least
        symptoms.append(_symptom(step, asked, score, name, levels[name], sigmas, raises))
    return symptoms


def _symptom(
    step: Comparison,
    asked: WindowInput,
    score: WindowScore,
    name: str,
    level: float,
    sigmas: float,
    raises: bool,
) -> Symptom:
    """`level` is the field's z-score over the window, and `sigmas` as much of it as shows now."""
    (mean, sigma), meaning, window = step.towards(name, level), step.meanings[name], asked.window
    sign, critical = math.copysign(1, level), sigmas >= _CRITICAL_SIGMAS and meaning.quantity

    def value(z_score: float) -> float:
        return rounded(traits(meaning).from_scale(mean + sign * z_score * sigma))

    now = rounded(traits(meaning).from_scale(step.samples[name].level))
    unit = unit_of(meaning.channel) if meaning.quantity else meaning.unit
    figure = Figure(name, now, unit, value(_CRITICAL_SIGMAS if critical else _LIMIT_SIGMAS), value(0))
    summary = f"{name.capitalize()} is {f'{now:g} {unit}'.strip()} against a baseline of {value(0):g}"
    summary += f", and from {figure.limit:g} that is critical." if critical else "."
    if all(map(math.isnan, step.point.at)):
        summary += f" {DUTY_NOT_CHECKED}"
    shown = window.times[window.scores[window.fields.index(name)] / level > 0.5].tolist()
    # A quantity is sized as it is against a limit, so that both tell of one thing.
    size = {size_name(name, meaning, sign < 0): sign * notches(meaning.channel, now)}
    symptom = Symptom(
        "anomaly",
        None if not raises else "critical" if critical else "warning",
        score.chance,
        Evidence(summary, (figure,), meaning.channel, model=asked.network.version),
        value(_CRITICAL_SIGMAS) if meaning.quantity and not critical else None,
        (shown[0], shown[-1]) if shown else None,
        sigmas,
        sizes=size
        if meaning.quantity
        else {f"{name} {'under' if sign < 0 else 'over'} baseline": math.log2(sigmas)},
    )
    return in_field(symptom, name, meaning)
