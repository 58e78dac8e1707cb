"""Text files: a waveform, or a table of readings."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data import spelling
from motorwatch_core.data.headers import conversion
from motorwatch_core.data.quantities import WAVEFORM_UNITS
from motorwatch_core.errors import InputError
from motorwatch_models.files.layout import RATE
from motorwatch_models.files.readings import Readings, channel_of, is_measured, to_readings
from motorwatch_models.files.signals import MIN_RATE_HZ, Hints, Signal, rate_of
from motorwatch_models.files.table import Table
from motorwatch_models.files.timeline import Timeline, find_timeline

SWING_SHARE = 0.2  # A waveform spends at least this share of its time on each side of zero.
MIN_RAMP_ROWS = 8  # Fewer samples than this can rise evenly by chance.

_UNIT_IN_KEY = re.compile(r".+_(m?g|pa|m_s2|mm_s|in_s)")


def read_text(path: Path, hints: Hints) -> list[Signal] | Readings:
    table = Table(path.read_bytes())
    timeline = find_timeline(table)
    named = any(header.key for header in table.headers)
    channels = {c: found[0] for c, header in enumerate(table.headers) if (found := channel_of(header))}
    columns = [
        column
        for column, header in enumerate(table.headers)
        if not (timeline and column in timeline.columns)
        and (is_measured(header) or not named or len(table.headers) == 1)
        and (table.is_numeric(column) or (column in channels and table.first_cells(column)))
    ]
    if not columns:
        raise InputError("no column holds measured numbers")
    if not named and not timeline and len(columns) > 1 and _is_ramp(table.numbers(columns[0])):
        timeline = Timeline(columns[:1], table.numbers(columns.pop(0)), False)

    rate_hz = _rate(table, timeline, hints)
    if rate_hz and rate_hz >= MIN_RATE_HZ:
        return _signals(table, columns, timeline, rate_hz)
    if timeline and timeline.dated:
        if not named:
            raise InputError("a table of readings needs a header row that names its columns")
    elif not named or not (channels or timeline) or _swings(table, columns, channels):
        return _signals(table, columns, timeline, None)
    return to_readings(table, columns, timeline, 1 / (hints.rate_hz or 1))


def _rate(table: Table, timeline: Timeline | None, hints: Hints) -> float | None:
    """Rows that are dated seconds apart stay readings, whatever rate is given for the files beside them."""
    stated = hints.rate_hz or _rate_in(table.titles)
    if timeline is None or (stated and not (timeline.dated and np.any(np.diff(timeline.seconds)))):
        return stated
    try:
        shown = rate_of(timeline.seconds)
    except InputError:
        if not stated:
            raise
        return stated
    return shown and (stated or shown)


def _signals(
    table: Table, columns: list[int], timeline: Timeline | None, rate_hz: float | None
) -> list[Signal]:
    """A channel that is never a waveform, such as the speed, may be logged beside one."""
    channels = {c: found for c in columns if (found := channel_of(table.headers[c]))}
    slow = {c: found for c, found in channels.items() if found[0] not in WAVEFORM_UNITS}
    to_rpm = {c: conversion(*found) for c, found in slow.items() if found[0] == "speed"}
    speeds = [table.numbers(column) * factor[0] for column, factor in to_rpm.items() if factor]
    known = speeds[0][np.isfinite(speeds[0])] if speeds else ()
    rpm = abs(float(np.median(known))) if len(known) else None
    start = float(np.nanmin(timeline.seconds)) if timeline and timeline.dated else None
    signals = []
    for column in columns:
        header = table.headers[column]
        suffix = _UNIT_IN_KEY.fullmatch(header.key)
        unit = header.unit or (suffix[1].replace("_", "/") if suffix else "")
        if column not in slow:
            signals.append(Signal(header.text, table.numbers(column), 1.0, unit, rate_hz, rpm, start))
    return signals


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
