"""Keeps the latest z-scores of a station, and has the CNN-LSTM judge many such windows at once."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.quantities import NODE_CHANNELS
from motorwatch_core.plant.series import Meaning
from motorwatch_models.detectors.expectation import traits
from motorwatch_models.detectors.series_fit import aligned
from motorwatch_models.networks import ReadingWindows, Scorer
from motorwatch_models.signal import Array
from motorwatch_models.signal.conditioning import condition
from motorwatch_models.state.saved import Window

# The network has a row for each of a node's channels. Any further series competes for a spare one.
_SPARE_ROWS = 2
INPUT_ROWS = len(NODE_CHANNELS) + _SPARE_ROWS
_FAR_SIGMAS = 6  # Further out says no more, and would be unlike anything that the network was trained on.
_HARMLESS_SIGMAS = -2  # Where a fall that means nothing is levelled.


class WindowInput(NamedTuple):
    window: Window
    meanings: tuple[Meaning, ...]  # Of its fields.
    network: Scorer


class WindowScore(NamedTuple):
    chance: float  # Of a fault.
    levels: Sequence[float]  # The z-score of each of the window's fields,
    excess: float  # and the most that one of them speaks against the motor.


def extend(window: Window, fields: tuple[str, ...], times: Array, scores: Array, length: int) -> None:
    """Add z-scores, and keep the last `length`. A field leaves once the window holds no value of it."""
    earlier, every = window.scores, window.fields
    if fields != every:
        every = (*fields, *(name for name in every if name not in fields))
        earlier, scores = aligned(window.fields, earlier, every), aligned(fields, scores, every)
    window.times = np.concatenate([window.times, times])[-length:]
    window.fields, window.scores = every, np.concatenate([earlier, scores], axis=1)[:, -length:]
    if len(every) > len(fields):
        kept = np.count_nonzero(~np.isnan(window.scores), axis=1) > 0
        window.fields, window.scores = tuple(compress(every, kept.tolist())), window.scores[kept]


def infer(asked: Sequence[WindowInput]) -> list[WindowScore]:
    """Return a score for each. Windows of one shape are conditioned together, and each network runs once."""
    groups: dict[Scorer, dict[tuple[int, tuple[Meaning, ...]], list[int]]] = {}
    for at, (window, meanings, network) in enumerate(asked):
        groups.setdefault(network, {}).setdefault((len(window.times), meanings), []).append(at)
    scores: dict[int, WindowScore] = {}
    for network, shapes in groups.items():
        parts = [_inputs([asked[at] for at in alike]) for alike in shapes.values()]
        logits = iter(network.logits(np.concatenate([inputs for inputs, _, _ in parts])).tolist())
        for alike, (_, levels, excesses) in zip(shapes.values(), parts, strict=True):
            for at, own, excess in zip(alike, levels.tolist(), excesses.tolist(), strict=True):
                healthy, faulty = next(logits)
                scores[at] = WindowScore(1 / (1 + math.exp(min(healthy - faulty, 50))), own, excess)
    return [scores[at] for at in range(len(asked))]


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


def network_input(meanings: tuple[Meaning, ...], scores: Array) -> Array:
    """Falls that mean nothing are levelled, and a fall that is a fault is shown as a rise."""
    layout, (windows, _, length) = _layout(meanings), scores.shape
    shifts = scores[..., length // 2 :].sum(axis=2)
    senses = np.where(layout.changes & (shifts < 0), -1.0, 1.0)
    courses = np.arcsinh(np.minimum(np.maximum(scores * senses[..., None], layout.floors), _FAR_SIGMAS))
    image = np.zeros((windows, INPUT_ROWS, length))
    image[:, layout.rows] = courses[:, layout.named]
    if len(layout.others):
        ranks = np.argsort(-layout.excess(shifts)[:, layout.others], kind="stable")[:, :_SPARE_ROWS]
        spare = courses[np.arange(windows)[:, None], layout.others[ranks]]
        image[:, len(NODE_CHANNELS) : len(NODE_CHANNELS) + spare.shape[1]] = spare
    return image


def _inputs(alike: list[WindowInput]) -> tuple[Array, Array, Array]:
    """Return the network's inputs, each field's level, and each window's greatest excess."""
    _, meanings, network = alike[0]
    settings = settings_of(network)
    times, z_scores = (
        np.array([one.window.times for one in alike]),
        np.array([one.window.scores for one in alike]),
    )
    scores = conditioned(times, z_scores, settings)
    # The half of the window that is further out counts, so a change is sized right as it comes and goes.
    halves = scores.reshape(len(alike), len(meanings), 2, -1).sum(axis=3) / (settings.length / 2)
    early, late = halves[..., 0], halves[..., 1]
    levels = np.where(np.abs(early) >= np.abs(late), early, late)
    return network_input(meanings, scores), levels, _layout(meanings).excess(levels).max(axis=1)


class _Layout:
    """This holds the traits of some series as arrays, and each one's way into the input."""

    def __init__(self, meanings: tuple[Meaning, ...]) -> None:
        worries = np.array([traits(meaning).worry for meaning in meanings])
        self.rises, self.changes = worries == "rise", worries == "change"
        self.floors = np.where(self.rises, _HARMLESS_SIGMAS, -_FAR_SIGMAS).astype(float)[:, None]
        firsts: dict[int, int] = {}  # By the network's row, the first series of its channel.
        for at, meaning in enumerate(meanings):
            if (
                meaning.quantity
                and meaning.channel in NODE_CHANNELS
                and meaning.role == meaning.quantity.role
            ):
                firsts.setdefault(NODE_CHANNELS.index(meaning.channel), at)
        self.rows, self.named = np.array(list(firsts), int), np.array(list(firsts.values()), int)
        self.others: NDArray[np.intp] = np.setdiff1d(np.flatnonzero(worries != "never"), self.named)

    def excess(self, scores: Array) -> Array:
        return np.where(self.changes, np.abs(scores), scores * self.rises)


_layout = lru_cache(maxsize=1024)(_Layout)
