"""MATLAB and NumPy files: named arrays, some of them signals and some facts about those."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.headers import key_of
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_TABLE_COLUMNS
from motorwatch_models.files import matlab
from motorwatch_models.files.hints import Hints
from motorwatch_models.files.signals import Signal, is_ramp
from motorwatch_models.files.time_grid import is_waveform_step, on_grid, usual_step
from motorwatch_models.files.unpacking import VALUE_BYTES, check_arrays, check_values

Fact = TypeVar("Fact")

MIN_SAMPLES = 32  # A shorter array is a setting or a list of results.
MAX_SIGNALS = 100  # In one array; a wider one is a batch of windows, not a recording.

_LONGEST_NAME = 200  # Characters. Matching a signal with its facts takes the square of that.

# The group is the name of the record that the fact belongs to: X105 in X105RPM. A bare `rate` is not among
# them when `sr` or `fs` is there too: some rigs call the shaft's speed so.
_RATES = (
    re.compile(r"(.*?)_?(?:(?<![a-z])(?:fs|sr)|sampl(?:e|ing)_?(?:rate|freq(?:uency)?)|rate_hz)(?:_hz)?"),
    re.compile(r"(.*?)_?(?<![a-z])rate"),
)
_SPEEDS = (re.compile(r"(.*?)_?rpm"),)
_UNITS = (re.compile(r"(.*?)_?units?"),)
_TIME = re.compile(r"(.*?)_?(?<![a-z])(?:t|time|times|time_s)")


def read_matlab(path: Path, hints: Hints) -> list[Signal]:
    return _signals(matlab.variables(path), hints, path.stat().st_size)


def read_numpy(path: Path, hints: Hints) -> list[Signal]:
    size = path.stat().st_size
    with path.open("rb") as file:
        try:
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return _signals({"": loaded}, hints, size)
            members = loaded.zip.infolist()
            check_arrays(len(members))
            check_values(sum(member.file_size for member in members) / VALUE_BYTES, size)
            if any(
                member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members
            ):
                raise ValueError("zipfile bounds no other method, and NumPy writes none")
            return _signals(dict(loaded), hints, size)
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            raise InputError(
                "holds something other than arrays of numbers; pickles are never loaded"
            ) from None


def _leaves(name: str, array: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    if not array.dtype.names:
        yield name[-_LONGEST_NAME:], np.squeeze(array)
    for field in array.dtype.names or ():
        yield from _leaves(f"{name}.{field}".lstrip("."), array[field])


def _signals(variables: dict[str, NDArray[Any]], hints: Hints, file_bytes: int) -> list[Signal]:
    leaves = dict(leaf for variable in variables.items() for leaf in _leaves(*variable))
    check_arrays(len(leaves))
    check_values(sum(array.size for array in leaves.values()), file_bytes)
    numeric = {name: array for name, array in leaves.items() if array.dtype.kind in "iuf"}
    facts = {key_of(name): float(array) for name, array in numeric.items() if array.ndim == 0}
    words = {
        key_of(name): str(array)
        for name, array in leaves.items()
        if array.ndim == 0 and array.dtype.kind == "U"
    }
    arrays, tracks, clocks = {}, {}, {}
    for name, array in numeric.items():
        if array.ndim not in (1, 2) or max(array.shape) < MIN_SAMPLES:
            continue
        key = key_of(name)
        if array.ndim == 1 and _TIME.fullmatch(key) and is_ramp(array):
            clocks[key] = array.astype(float)
        elif array.ndim == 1 and _SPEEDS[0].fullmatch(key):
            facts[key] = float(np.median(array))
        elif array.ndim == 1:
            arrays[name] = array
        elif min(array.shape) <= MAX_SIGNALS:
            for index, samples in enumerate(array.T if len(array) > array.shape[1] else array):
                track = f"{name}[{index}]" if name else f"column {index}"
                arrays[track], tracks[track] = samples, name
    if len(arrays) > MAX_TABLE_COLUMNS:
        raise InputError(f"more than {MAX_TABLE_COLUMNS} signals; save the one to be judged alone")
    keys = [key_of(name) for name in arrays]
    rates, speeds, units = (
        _owned(keys, facts, _RATES),
        _owned(keys, facts, _SPEEDS),
        _owned(keys, words, _UNITS),
    )
    times = _owned(keys, {key: key for key in clocks}, (_TIME,))
    signals = []
    for (name, samples), key in zip(arrays.items(), keys, strict=True):
        rpm = speeds[key] if 0 <= speeds.get(key, -1) < np.inf else None
        unit = units.get(key, "")
        signals.append(Signal(name, samples, 1.0, unit, rates.get(key), rpm, track_of=tracks.get(name)))
    for clock, seconds in clocks.items():
        own = [at for at, key in enumerate(keys) if times.get(key) == clock]
        own = [at for at in own if len(signals[at].samples) == len(seconds)]
        stated_hz = hints.rate_hz or (signals[own[0]].rate_hz if own else None)
        if stated_hz or is_waveform_step(usual_step(seconds)):
            for at, signal in zip(own, on_grid([signals[at] for at in own], seconds, stated_hz), strict=True):
                signals[at] = signal
    return signals


def _owned(
    signals: list[str], facts: dict[str, Fact], patterns: tuple[re.Pattern[str], ...]
) -> dict[str, Fact]:
    """For each signal its own fact, or else the only one that is no other signal's."""
    owned: dict[str, Fact] = {}
    for pattern in reversed(patterns):
        owners = {found[1]: facts[name] for name in reversed(facts) if (found := pattern.fullmatch(name))}
        shared = [
            fact
            for owner, fact in owners.items()
            if not re.search(r"\d", owner) and not any(signal.startswith(owner) for signal in signals)
        ]
        for signal in signals:
            words = signal.split("_")
            starts = ("_".join(words[:count]) for count in range(len(words), -1, -1))
            own = [owners[start] for start in starts if start in owners]
            if own or len(shared) == 1:
                owned[signal] = (own or shared)[0]
    return owned
