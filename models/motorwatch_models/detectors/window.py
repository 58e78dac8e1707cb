"""The latest z-scores of a stream of readings, and the CNN-LSTM's word on many such windows at once."""

import math
import struct
from array import array
from collections.abc import Sequence
from functools import lru_cache

import msgspec
import numpy as np
from numpy.typing import NDArray

from motorwatch_models.detectors.expectation import traits
from motorwatch_models.detectors.reading_block import Columns, ReadingBlock
from motorwatch_models.networks import ReadingWindows, Scorer
from motorwatch_models.signal import Array
from motorwatch_models.signal.conditioning import condition
from motorwatch_models.state.clock import redated

# The rows that the network was trained on. Any other channel, standard or not, competes for a spare one.
NAMED_ROWS = ("vibration", "temperature", "current", "acoustic", "speed", "voltage", "humidity")
_SPARE_ROWS = 2
INPUT_ROWS = len(NAMED_ROWS) + _SPARE_ROWS
_FAR_SIGMAS = 6  # Further out says no more, and would be unlike anything that the network was trained on.
_HARMLESS_SIGMAS = -2  # Where a fall that means nothing is levelled.
_NO_VALUE = array("d", [math.nan]).tobytes()
_WIDTH = len(_NO_VALUE)

Expected = dict[str, tuple[float, float]]  # Mean and sigma by channel, on the channel's scale.


class Window(msgspec.Struct, array_like=True):
    """Stops and transients are left out. Each course is packed doubles: small, and quick to stack."""

    times: bytes = b""
    scores: dict[str, bytes] = {}

    @property
    def count(self) -> int:
        return len(self.times) // _WIDTH

    def extend(self, stretch: ReadingBlock, scaled: Columns, expected: Expected, length: int) -> None:
        before, absent, start = _NO_VALUE * self.count, self.scores.keys() - expected.keys(), -length * _WIDTH
        pack = struct.Struct(f"{len(stretch.times)}d").pack  # Three times as fast as an `array`.
        self.times = (self.times + pack(*stretch.times))[start:]
        for name, (mean, sigma) in expected.items():
            fresh = pack(*[(value - mean) / sigma for value in stretch.aligned(name, scaled[name])])
            self.scores[name] = (self.scores.get(name, before) + fresh)[start:]
        for name in absent:
            self.scores[name] = (self.scores[name] + _NO_VALUE * len(stretch.times))[start:]
            if all(map(math.isnan, array("d", self.scores[name]))):
                del self.scores[name]

    def course(self, name: str) -> list[tuple[float, float]]:
        """The time and the z-score of each reading."""
        return list(zip(array("d", self.times), array("d", self.scores[name]), strict=True))

    def redate(self, now: float) -> None:
        self.times = array("d", [redated(time, now) for time in array("d", self.times)]).tobytes()


class Question(msgspec.Struct, gc=False):
    """A window that waits for its network. `answer` fills in the rest."""

    window: Window
    network: Scorer
    chance: float = math.nan  # Of a fault.
    levels: Sequence[float] = ()  # The z-score of each of the window's channels,
    excess: float = math.nan  # and the most that one of them speaks against the motor.


def answer(questions: Sequence[Question]) -> None:
    """Windows of one shape are conditioned together, and each network runs once."""
    groups: dict[Scorer, dict[tuple[object, ...], list[Question]]] = {}
    for question in questions:
        shape = (len(question.window.times), *question.window.scores)
        groups.setdefault(question.network, {}).setdefault(shape, []).append(question)
    for network, shapes in groups.items():
        inputs = [_inputs(alike, settings_of(network)) for alike in shapes.values()]
        logits = network.logits(np.concatenate(inputs)).tolist()
        asked = (question for alike in shapes.values() for question in alike)
        for question, (healthy, faulty) in zip(asked, logits, strict=True):
            question.chance = 1 / (1 + math.exp(min(healthy - faulty, 50)))


def settings_of(network: Scorer) -> ReadingWindows:
    settings = network.card.conditioning
    assert isinstance(settings, ReadingWindows)
    return settings


def conditioned(times: Array, scores: Array, settings: ReadingWindows) -> Array:
    """On a grid of running time, in which a stop is no longer than a few readings."""
    pauses = np.zeros(times.shape)
    np.maximum(times[:, 1:] - times[:, :-1], 0, out=pauses[:, 1:])
    usual = np.sort(pauses)[:, times.shape[1] // 2, None]
    running_time = (np.minimum(pauses, 3 * usual) + 1e-9).cumsum(axis=1)
    return condition(running_time, scores, settings.length, settings.cutoff)


def network_input(names: tuple[str, ...], scores: Array) -> Array:
    """Falls that mean nothing are levelled, and a fall that is a fault is shown as a rise."""
    layout, (windows, _, length) = _layout(names), scores.shape
    shifts = scores[..., length // 2 :].sum(axis=2)
    senses = np.where(layout.changes & (shifts < 0), -1.0, 1.0)
    courses = np.arcsinh(np.minimum(np.maximum(scores * senses[..., None], layout.floors), _FAR_SIGMAS))
    image = np.zeros((windows, INPUT_ROWS, length))
    image[:, layout.rows] = courses[:, layout.named]
    if len(layout.others):
        ranks = np.argsort(-layout.excess(shifts)[:, layout.others], kind="stable")[:, :_SPARE_ROWS]
        spare = courses[np.arange(windows)[:, None], layout.others[ranks]]
        image[:, len(NAMED_ROWS) : len(NAMED_ROWS) + spare.shape[1]] = spare
    return image


def _inputs(alike: list[Question], settings: ReadingWindows) -> Array:
    """The network's inputs. Notes each question's levels on the way."""
    names = tuple(alike[0].window.scores)
    times = np.frombuffer(b"".join([question.window.times for question in alike])).reshape(len(alike), -1)
    packed = b"".join([course for question in alike for course in question.window.scores.values()])
    scores = conditioned(times, np.frombuffer(packed).reshape(len(alike), len(names), -1), settings)
    # Whichever half of the window is further out, so that a change is sized right as it comes and goes.
    halves = scores.reshape(len(alike), len(names), 2, -1).sum(axis=3) / (settings.length / 2)
    early, late = halves[..., 0], halves[..., 1]
    levels = np.where(np.abs(early) >= np.abs(late), early, late)
    excesses = _layout(names).excess(levels).max(axis=1)
    for question, own, excess in zip(alike, levels.tolist(), excesses.tolist(), strict=True):
        question.levels, question.excess = own, excess
    return network_input(names, scores)


class _Layout:
    """The traits of some channels as arrays, and each one's way into the input."""

    def __init__(self, names: tuple[str, ...]) -> None:
        worries = np.array([traits(name).worry for name in names])
        self.rises, self.changes = worries == "rise", worries == "change"
        self.floors = np.where(self.rises, _HARMLESS_SIGMAS, -_FAR_SIGMAS).astype(float)[:, None]
        self.rows = np.array([NAMED_ROWS.index(name) for name in names if name in NAMED_ROWS], int)
        named = np.array([name in NAMED_ROWS for name in names])
        self.named: NDArray[np.intp] = np.flatnonzero(named)
        self.others: NDArray[np.intp] = np.flatnonzero(~named)

    def excess(self, scores: Array) -> Array:
        return np.where(self.changes, np.abs(scores), scores * self.rises)


_layout = lru_cache(maxsize=1024)(_Layout)
