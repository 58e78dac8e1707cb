"""Turns manifests and tables of readings into examples. Needs no torch."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, repeat

import msgspec
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from motorwatch_core.data.columns import Readings
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.errors import InputError
from motorwatch_models.files import Source
from motorwatch_models.files.recording_groups import together
from motorwatch_models.networks import ModelCard
from motorwatch_models.signal import Array
from motorwatch_models.signal.presets import (
    MAX_LENGTH,
    PIXELS,
    Held,
    Preset,
    ReadingRows,
    Sensor,
    SignalWindows,
)
from motorwatch_models.training.examples import Examples, Recording

_PAPER_RATE_HZ = 1000.0
_LENGTHS = {"filter-bank": PIXELS, "grey-image": PIXELS, "low-pass": 512}  # 512 fits a node's 0.6 s capture.
_SPECTRUM_S = 0.5  # At most; for the same reason.
_LEAST_LENGTH = 64
_STEPS_PER_WINDOW = 8  # In training. Each shift is a new example to a network.


@dataclass(frozen=True)
class _Table:
    """These are the rows of one node and point of a table."""

    source: Source
    readings: Readings
    labels: list[str]


Capture = tuple[Source, list[Waveform]]  # It has a waveform for each axis.
_Part = tuple[Recording, Array, Sequence[str]]  # Rows, with the label of each sample or one for all.


def examples(
    sources: Sequence[Source],
    preset: str | None = None,
    channels: Sequence[str] = (),
    length: int | None = None,
    rate_hz: float | None = None,
    step: int | None = None,
) -> Examples:
    """For training. What is not given is chosen from the data; the labels are those found in it."""
    captures, tables = _read(sources)
    preset = preset or ("spectrum" if len(captures) >= len(tables) else "readings")
    if not (tables if preset == "readings" else captures):
        wanted = "tables of readings" if preset == "readings" else "waveforms"
        raise InputError(f"the preset {preset} takes {wanted}, and the labelled files hold none")
    settings: Preset = (
        _reading_rows(tables, channels, length or 1)
        if preset == "readings"
        else _signal_windows([axes[0] for _, axes in captures], preset, channels, length, rate_hz)
    )
    found = _cut(settings, captures, tables, [], step or max(1, settings.length // _STEPS_PER_WINDOW))
    if len(found.labels) < 2:
        only = f"training needs two classes or more, and all examples are {found.labels[0]!r}"
        raise InputError("; ".join([only, *found.notes]))
    return found


def examples_for(card: ModelCard, sources: Sequence[Source]) -> Examples:
    """For a model that exists: windows end to end. Labels that it does not know follow its own."""
    if not isinstance(card.conditioning, SignalWindows | ReadingRows):
        raise InputError("this model stands in for a shipped one, and has no classes of its own")
    step = 1 if isinstance(card.conditioning, ReadingRows) else card.conditioning.length
    return _cut(card.conditioning, *_read(sources), card.labels, step)


def standardised(training: Examples) -> Preset:
    """The conditioning, with the means and deviations of these examples and of no others."""
    settings = training.conditioning
    if isinstance(settings, ReadingRows):
        values = training.rows[:, training.starts + settings.length - 1].astype(np.float64)
        return msgspec.structs.replace(
            settings, mean=tuple(values.mean(axis=1).tolist()), sigma=_deviations(values)
        )
    if settings.preset != "low-pass":
        return settings
    plain = msgspec.structs.replace(settings, sigma=())
    values = plain.inputs(training.at_most(1000).windows()).swapaxes(0, 1)
    return msgspec.structs.replace(settings, sigma=_deviations(values.reshape(len(values), -1)))


def _deviations(rows: Array) -> tuple[float, ...]:
    return tuple(np.where(np.ptp(rows, axis=1) > 0, rows.std(axis=1), 1.0).tolist())


def _read(sources: Sequence[Source]) -> tuple[list[Capture], list[_Table]]:
    captures, tables = [], []
    in_time = sorted(sources, key=lambda source: source.time or 0)
    for source in tqdm(in_time, "reading", disable=None, leave=False, delay=1):
        measurements = source.measurements("file")
        if axes := [one for one in measurements if isinstance(one, Waveform)]:
            captures += [(source, axes)] if source.label else []
            continue
        labels = iter(source.row_labels() or repeat(source.label or ""))
        for readings in (one for one in measurements if isinstance(one, Readings)):
            if any(own := list(islice(labels, len(readings)))):
                tables.append(_Table(source, readings, own))
    if not captures and not tables:
        raise InputError("no recording has a `label`, and no table has a column of labels")
    return captures, tables


def _reading_rows(tables: list[_Table], channels: Sequence[str], length: int) -> ReadingRows:
    each = [set(table.readings.fields) for table in tables]
    names = tuple(channels or sorted(set.intersection(*each)))
    if not names:
        raise InputError("the tables have no channel in common; choose some with --channels")
    return ReadingRows(names, (0.0,) * len(names), (1.0,) * len(names), length)


def _signal_windows(
    waveforms: list[Waveform], preset: str, channels: Sequence[str], length: int | None, rate_hz: float | None
) -> SignalWindows:
    commonest: dict[str, Sensor] = {}
    for sensor, _ in Counter(map(Sensor.of, waveforms)).most_common():
        commonest.setdefault(sensor.channel, sensor)
    for channel in set(channels) - commonest.keys():
        raise InputError(f"no labelled waveform is of {channel!r}; there are: {', '.join(commonest)}")
    channels = list(dict.fromkeys(channels)) or list(commonest)[: None if preset == "low-pass" else 1]
    used = [waveform for waveform in waveforms if waveform.channel in channels]
    rate_hz = rate_hz or (_PAPER_RATE_HZ if preset == "low-pass" else min(one.rate_hz for one in used))
    usual = float(np.median([waveform.duration_s for waveform in used])) * rate_hz
    longest = _LENGTHS.get(preset) or min(_SPECTRUM_S * rate_hz, MAX_LENGTH)
    length = length or max(_LEAST_LENGTH, 1 << int(np.log2(max(1, min(longest, round(usual))))))
    if length < _LEAST_LENGTH:
        raise InputError(f"a window of a waveform needs at least {_LEAST_LENGTH} samples")
    chosen = {"preset": preset, "rate_hz": rate_hz, "length": length}
    sensors = [msgspec.to_builtins(commonest[channel]) for channel in channels]
    return msgspec.convert(chosen | {"sensors": sensors}, SignalWindows)


def _cut(
    settings: Preset, captures: list[Capture], tables: list[_Table], known: list[str], step: int
) -> Examples:
    left_out: Counter[str] = Counter()
    if isinstance(settings, SignalWindows):
        left_out["the model takes waveforms, not readings"] = len(tables)
        parts = _waveform_parts(settings, captures, left_out)
    else:
        left_out["the model takes readings, not waveforms"] = len(captures)
        parts = _table_parts(settings, tables, left_out)
    notes = tuple(f"{count} of the files left out: {reason}" for reason, count in (+left_out).items())
    starts: list[NDArray[np.intp]] = []
    names: list[str] = []
    offset = 0
    for _, rows, labels in parts:
        own = np.arange(0, rows.shape[1] - settings.length + 1, step)
        ends = [labels[start + settings.length - 1 if len(labels) > 1 else 0] for start in own]
        starts.append(offset + own[np.array(ends) != ""])
        names += filter(None, ends)
        offset += rows.shape[1]
    if not names:
        raise InputError("; ".join(["no labelled example fits the model", *notes]))
    index = {label: at for at, label in enumerate([*known, *sorted(set(names) - set(known))])}
    return Examples(
        settings,
        list(index),
        [recording for recording, _, _ in parts],
        np.concatenate([rows for _, rows, _ in parts], axis=1, dtype=np.float32),
        np.concatenate(starts),
        np.array([index[name] for name in names]),
        np.repeat(np.arange(len(parts)), [len(own) for own in starts]),
        notes,
    )


def _table_parts(settings: ReadingRows, tables: list[_Table], left_out: Counter[str]) -> list[_Part]:
    parts: list[_Part] = []
    for table in tables:
        held = Held()
        rows = [held.row(reading, settings.channels) for reading in table.readings.records()]
        labels = [label for row, label in zip(rows, table.labels, strict=True) if row]
        if len(labels) >= settings.length:
            parts.append((_recording(table.source), np.array(list(filter(None, rows))).T, labels))
        else:
            left_out[f"fewer than {settings.length} rows hold all of {', '.join(settings.channels)}"] += 1
    return parts


def _waveform_parts(settings: SignalWindows, captures: list[Capture], left_out: Counter[str]) -> list[_Part]:
    left_out.update(filter(None, (settings.misfit(axes[0]) for _, axes in captures)))
    fitting = [capture for capture in captures if not settings.misfit(capture[1][0])]
    sets = together([(source, axes[0].channel) for source, axes in fitting], settings.channels)
    alone = f"the model takes {' and '.join(settings.channels)} of the same unit, label, load, rpm and time"
    left_out[alone] = len(fitting) - len(set().union(*sets))
    parts: list[_Part] = []
    for chosen in sets:
        source, sensors = fitting[chosen[0]][0], [fitting[at][1] for at in chosen]
        # A model is shown one axis at a time in service, so each is an example.
        for track in range(max(map(len, sensors))):
            rows = settings.rows([axes[track % len(axes)] for axes in sensors])
            parts.append((_recording(source, track), rows, [str(source.label)]))
    return parts


def _recording(source: Source, track: int = 0) -> Recording:
    return Recording(source.file, source.unit, source.time, track)
