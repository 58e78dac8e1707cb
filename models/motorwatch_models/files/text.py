"""Text files: a waveform, or a table of readings."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data import spelling
from motorwatch_core.data.headers import Header
from motorwatch_core.data.quantities import ELECTRICAL, WAVEFORM_CHANNELS, waveform_unit
from motorwatch_core.data.units import conversion
from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_naming import channel_of_header
from motorwatch_models.files.choice import place_in_name
from motorwatch_models.files.field_naming import meaning_in
from motorwatch_models.files.hints import Hints
from motorwatch_models.files.layout import RATE
from motorwatch_models.files.readings import ReadingTable, is_measured, to_readings
from motorwatch_models.files.row_groups import RowGroup, label_columns, row_groups
from motorwatch_models.files.signals import MIN_RATE_HZ, Signal, rate_of
from motorwatch_models.files.table import Table
from motorwatch_models.files.timeline import Timeline, find_timeline

SWING_SHARE = 0.2  # A waveform spends at least this share of its time on each side of zero.
MIN_RAMP_ROWS = 8  # Fewer samples than this can rise evenly by chance.


def read_text(path: Path, hints: Hints) -> list[Signal] | ReadingTable:
    table = Table(path.read_bytes())
    timeline = find_timeline(table)
    named = any(header.key for header in table.headers)
    channels = {c: found[0] for c, header in enumerate(table.headers) if (found := _channel_of(header))}
    labels = label_columns(table)
    columns = [
        column
        for column, header in enumerate(table.headers)
        if not (timeline and column in timeline.columns)
        and ((is_measured(header) and column not in labels.values()) or not named or len(table.headers) == 1)
        and (table.is_numeric(column) or (column in channels and table.first_cells(column)))
    ]
    if not columns:
        raise InputError("no column holds measured numbers")
    if not named and not timeline and len(columns) > 1 and _is_ramp(table.numbers(columns[0])):
        timeline = Timeline(columns[:1], table.numbers(columns.pop(0)), False)

    groups = row_groups(table, labels)
    rate_hz = _rate(table, timeline, groups[0], hints)
    if rate_hz and rate_hz >= MIN_RATE_HZ:
        return _signals(table, columns, groups, timeline, hints)
    if timeline and timeline.dated:
        if not named:
            raise InputError("a table of readings needs a header row that names its columns")
    elif not named or not (channels or timeline) or _swings(table, columns, channels):
        return _signals(table, columns, groups, timeline, hints)
    return to_readings(table, columns, groups, timeline, hints)


def _channel_of(header: Header) -> tuple[str, str] | None:
    """Return a column's channel and unit. An acceleration is left out, as it is mostly a waveform's."""
    meaning = meaning_in(header)
    is_known = meaning.quantity and meaning.channel != "acceleration"
    return channel_of_header(header) or ((meaning.channel, meaning.unit) if is_known else None)


def _rate(table: Table, timeline: Timeline | None, group: RowGroup, hints: Hints) -> float | None:
    """Rows that are dated seconds apart stay readings, whatever rate is given for the files beside them."""
    stated = hints.rate_hz or _rate_in(table.titles)
    if timeline is None:
        return stated
    seconds = timeline.seconds[group.rows]
    if stated and not (timeline.dated and np.any(np.diff(seconds))):
        return stated
    try:
        shown = rate_of(seconds)
    except InputError:
        if not stated:
            raise
        return stated
    return shown and (stated or shown)


def _signals(
    table: Table, columns: list[int], groups: list[RowGroup], timeline: Timeline | None, hints: Hints
) -> list[Signal]:
    """A channel that is never a waveform, such as the speed, may be logged beside one."""
    channels = {c: found for c in columns if (found := _channel_of(table.headers[c]))}
    slow = {c: found for c, found in channels.items() if found[0] not in WAVEFORM_CHANNELS}
    to_rpm = {c: conversion(unit, "rpm") for c, (channel, unit) in slow.items() if channel == "speed"}
    speeds = [table.numbers(column) * factor[0] for column, factor in to_rpm.items() if factor]
    known = speeds[0][np.isfinite(speeds[0])] if speeds else ()
    rpm = abs(float(np.median(known))) if len(known) else None
    start = float(np.nanmin(timeline.seconds)) if timeline and timeline.dated else None
    # An axis whose column is empty must not go unnoticed beside the others.
    axes = {column for column, header in enumerate(table.headers) if place_in_name(header.text)[1]}
    empty = sorted(column for column in axes if not table.first_cells(column)) if axes & {*columns} else []
    signals = []
    for group in groups:
        rate_hz = _rate(table, timeline, group, hints)
        rate_hz = rate_hz if rate_hz and rate_hz >= MIN_RATE_HZ else None
        rows, sensor = (
            (group.rows, (group.node, group.point, group.axis)) if groups[1:] else (slice(None), ())
        )
        for column in (column for column in (*columns, *empty) if column not in slow):
            header = table.headers[column]
            name = " ".join(filter(None, (*sensor, header.text)))
            facts = header.unit or _unit_in(header.key), rate_hz, rpm, start, group.point, group.axis
            signals.append(Signal(name, table.numbers(column)[rows], 1.0, *facts, None if name else ""))
    return signals


def _unit_in(key: str) -> str:
    """Return the unit that ends a name such as `accel_x_m_s2`. In `current_a` it may as well be a phase."""
    words = key.split("_")
    suffixes = ("_".join(words[at:]) for at in range(1, len(words)))
    mechanical = [channel for channel in WAVEFORM_CHANNELS if channel not in ELECTRICAL]
    units = (waveform_unit(channel, suffix) for suffix in suffixes for channel in mechanical)
    return next((unit.symbol for unit in units if unit), "")


def _rate_in(titles: list[str]) -> float | None:
    for found in filter(None, map(RATE.search, titles)):
        khz = (found[1] or found[3] or "").lower() == "khz"
        try:  # 12,800 Hz and 12,800 kHz are one rate.
            return spelling.number(found[2], "," if ("," in found[2]) == khz else ".") * (1000 if khz else 1)
        except ValueError:
            return None
    return None


def _swings(table: Table, columns: list[int], channels: dict[int, str]) -> bool:
    """Whether the columns alternate about zero, as waveforms do."""
    alternating = [c for c in columns if channels.get(c) in ("vibration", "current", "voltage")]
    judged = alternating if channels else columns
    return any(SWING_SHARE < np.mean(table.numbers(column) < 0) < 1 - SWING_SHARE for column in judged)


def _is_ramp(values: NDArray[np.float64]) -> bool:
    """Whether an unnamed column is time or a row number."""
    values = values[np.isfinite(values)]
    return len(values) >= MIN_RAMP_ROWS and bool(
        np.all(np.diff(values) >= 0) and len(np.unique(values[:MIN_RAMP_ROWS])) > 2
    )
