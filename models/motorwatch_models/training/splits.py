"""Keeps validation examples apart from those that a network learns from. Needs no torch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.errors import InputError
from motorwatch_models.training.examples import Examples, Indices

_IN_TIME = -1
_OWN_TIMELINE = 4  # An undated recording of at least this many windows' length is cut by itself.


@dataclass(frozen=True)
class Split:
    training: Examples
    validation: Examples
    method: str  # In words, for the user.


def split(examples: Examples, seed: int = 0, parts: int = 5) -> Split:
    """About one part in `parts` is held out: whole units, or else the latest windows."""
    return folds(examples, parts, seed)[0]


def folds(examples: Examples, count: int, seed: int = 0) -> list[Split]:
    """Each example is held out once. There are fewer than `count` folds where there are too few units."""
    names, of_recording = np.unique(
        [recording.unit for recording in examples.recordings], return_inverse=True
    )
    units = of_recording[examples.origins]
    fold = _by_unit(units, examples.targets, count, seed)
    timed = fold == _IN_TIME
    fold[timed] = _in_time(examples[timed], units[timed], count)
    method = _method(examples, names[np.unique(units[timed])].tolist(), bool(timed.all()))
    splits = []
    for held in (fold == number for number in np.unique(fold)):
        training = examples[~held & ~_overlapping(examples, held)]
        for target in np.setdiff1d(examples.targets, training.targets):
            raise InputError(
                f"there is too little of the class {examples.labels[target]!r} to both learn from and "
                "validate on; add to it, or leave it out"
            )
        splits.append(Split(training, examples[held], method))
    return splits


def _by_unit(units: Indices, targets: Indices, count: int, seed: int) -> Indices:
    """Each window's fold. The classes with the fewest units choose first, so that fold 0 has them all."""
    rng = np.random.default_rng(seed)
    fold = np.full(units.max() + 1, count)
    holders = sorted((np.unique(units[targets == target]) for target in np.unique(targets)), key=len)
    for own in holders:
        for unit in rng.permutation(own[fold[own] == count]):
            fold[unit] = np.argmin([np.sum(fold[own] == number) for number in range(count)])
    for own in holders:
        if len(set(fold[own])) == 1:  # Holding that fold out would leave nothing of the class.
            fold[own] = _IN_TIME
    return fold[units]


def _in_time(examples: Examples, units: Indices, count: int) -> Indices:
    """Each class of each unit is cut into spans, of which the latest is fold 0."""
    undated = np.array([recording.time is None for recording in examples.recordings])
    fold = np.zeros(len(examples), np.intp)
    timelines = np.full(len(examples), -1)
    for origin in np.unique(examples.origins):
        own = examples.origins == origin
        if undated[origin] and np.ptp(examples.starts[own]) >= _OWN_TIMELINE * examples.conditioning.length:
            timelines[own] = origin
    _, groups = np.unique(np.c_[units, timelines, examples.targets], axis=0, return_inverse=True)
    for group in np.unique(groups):
        size = np.sum(groups == group)
        fold[groups == group] = np.arange(size)[::-1] * count // size
    return fold


def _overlapping(examples: Examples, held: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The windows that share a sample with a held one."""
    starts, length = np.sort(examples.starts[held]), examples.conditioning.length
    before = np.searchsorted(starts, examples.starts - length, "right")
    return np.asarray(np.searchsorted(starts, examples.starts + length, "left") > before)


def _method(examples: Examples, timed: list[str], wholly: bool) -> str:
    doubt = "so the score may not hold for another machine"
    if wholly:
        return f"in time, since the classes are not each seen on two units; {doubt}"
    named = all(recording.unit != recording.file for recording in examples.recordings)
    method = "by unit_id" if named else "by unit_id, or by file where there is none"
    return (
        f"{method}, but in time for {', '.join(timed)}, which alone show a class; {doubt}"
        if timed
        else method
    )
