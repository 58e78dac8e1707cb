"""Text files and workbooks: a waveform, or a table of readings."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from motorwatch_core.data import spelling
from motorwatch_core.data.headers import key_of
from motorwatch_core.data.quantities import ELECTRICAL, WAVEFORM_CHANNELS, waveform_unit
from motorwatch_core.errors import InputError
from motorwatch_models.files.cells import Values
from motorwatch_models.files.choice import place_in_name
from motorwatch_models.files.field_naming import channel_in
from motorwatch_models.files.hints import Hints
from motorwatch_models.files.layout import RATE, is_time
from motorwatch_models.files.lvm import is_lvm, lvm_table
from motorwatch_models.files.readings import ReadingTable, is_measured, to_readings
from motorwatch_models.files.row_groups import RowGroup, label_columns, row_groups
from motorwatch_models.files.scopes import scope_heading
from motorwatch_models.files.signals import MIN_RATE_HZ, Signal, is_over_frequency, is_ramp, with_speed
from motorwatch_models.files.table import Table, texts_of, top_rows
from motorwatch_models.files.time_grid import is_waveform_step, on_grid, usual_step
from motorwatch_models.files.timeline import Timeline, find_timeline, is_time_header, read_times

SWING_SHARE = 0.2  # A waveform spends at least this share of its time on each side of zero.
MIN_SHEET_ROWS = 32  # Beside a longer sheet, a shorter one holds settings or a summary.

_RAW_AXIS = re.compile(r"(a|acc|accel|acceleration|linear_acceleration|accelerometer|gf)?_?[xyz]")
_ACCOUNTING = re.compile(r"\(\d+[.,]\d+\)|\d+[.,]\d+-")
_WITH_UNIT = re.compile(r"[-+]?\d+(?:[.,]\d+ ?| )([^\d\s.,:-]\S{0,9})")
_G_FORCE = re.compile(r"gf[xyz]")


def read_text(path: Path, hints: Hints) -> list[Signal] | ReadingTable:
    texts = texts_of(path.read_bytes())
    return _read(texts[""], hints) if "" in texts else _read_sheets(texts, hints)


def _read(text: str, hints: Hints) -> list[Signal] | ReadingTable:
    text, heading = lvm_table(text) if is_lvm(text) else (text, scope_heading(text))
    return read_table(Table(text, heading=heading), hints)


def _read_sheets(texts: dict[str, str], hints: Hints) -> list[Signal] | ReadingTable:
    """No sheet of measurements is passed over, since the fault may be on any of them."""
    asked = [name for name in texts if hints.channel and key_of(name) == key_of(str(hints.channel))]
    measured = [name for name, text in texts.items() if _holds_measurements(text)]
    long = [name for name in measured if texts[name].count("\n") > MIN_SHEET_ROWS]
    names = asked or long or measured or [next(iter(texts))]
    signals = []
    for name in names:
        try:
            contents = _read(texts[name], hints)
        except InputError as error:
            raise error.within(f"sheet {name!r}") from error
        if len(names) == 1 and (not asked or isinstance(contents, ReadingTable)):
            return contents
        if isinstance(contents, ReadingTable):
            raise InputError(
                f"{len(names)} sheets hold tables; choose with --channel: {', '.join(names)}",
                field="channel",
                sentence=f"Several sheets hold tables. Name one under `channel`: {', '.join(names)}.",
            )
        signals += [
            replace(one, name=f"{name} {one.name}".strip(), track_of=None if one.name else name)
            for one in contents
        ]
    return signals


def _holds_measurements(text: str) -> bool:
    """Notes have few numbers, and a list of settings has another word at the start of each row."""
    rows = [[cell for cell in row if cell] for _, row in top_rows(text)[1]]
    valued = [row for row in rows if any(map(spelling.is_number, row))]
    words = {row[0] for row in valued if not (spelling.is_number(row[0]) or is_time(row[0]))}
    return len(words) < len(valued)


def read_table(table: Table, hints: Hints) -> list[Signal] | ReadingTable:
    timeline = find_timeline(table)
    named = any(header.key for header in table.headers)
    channels = {c: found[0] for c, header in enumerate(table.headers) if (found := channel_in(header))}
    labels = label_columns(table)
    columns = [
        column
        for column, header in enumerate(table.headers)
        if not (timeline and column in timeline.columns)
        and ((is_measured(header) and column not in labels.values()) or not named or len(table.headers) == 1)
        and (_has_numbers(table, column) or (column in channels and table.first_cells(column)))
    ]
    if not columns:
        raise InputError("no column holds measured numbers")
    _refuse_unknown_units(table, {*columns, *labels.values(), *(timeline.columns if timeline else ())})
    if not timeline and is_over_frequency(table.headers[columns[0]], table.numbers(columns[0])):
        raise InputError("holds a spectrum, and no time waveform; export the time waveform")
    if not named and not timeline and len(columns) > 1 and is_ramp(table.numbers(columns[0])):
        timeline = Timeline(columns[:1], table.numbers(columns.pop(0)), False)

    groups = row_groups(table, labels)
    own_hz = table.heading.rate_hz if table.heading else _rate_in(table.titles)
    stated_hz = hints.rate_hz or own_hz
    step_s = usual_step(timeline.seconds[groups[0].rows]) if timeline else 0.0
    if timeline and _counts_milliseconds(table, columns, timeline, step_s):
        timeline, step_s = replace(timeline, seconds=timeline.seconds / 1000), step_s / 1000
    dated = timeline is not None and timeline.dated
    # Rows that are dated seconds apart stay readings, whatever rate is given for the files beside them.
    if is_waveform_step(1 / stated_hz if stated_hz and not (dated and step_s) else step_s):
        return _signals(table, columns, groups, timeline, stated_hz)
    if dated and not named:
        raise InputError("a table of readings needs a header row that names its columns")
    is_raw = _are_raw_axes(table, columns) and (not dated or 0 < step_s < 1)
    if is_raw or (
        not dated and (not named or not (channels or timeline) or _swings(table, columns, channels))
    ):
        if not hints.rate_hz and (slow_s := step_s or (own_hz and 1 / own_hz)):
            raise InputError(
                f"the samples are {slow_s:.4g} s apart, and a waveform needs {MIN_RATE_HZ} a second; if the "
                "times are not in seconds, name their unit, as in 'time (ms)', or give --rate",
                field="rate",
                sentence=f"The samples are {slow_s:.4g} s apart, which is too slow for a waveform. "
                "If the times are not in seconds, name their unit, as in time (ms), or fill in `rate`.",
            )
        return _signals(table, columns, groups, timeline, stated_hz)
    readings = to_readings(table, columns, groups, timeline, replace(hints, rate_hz=stated_hz or None))
    if dated or not (table.heading and table.heading.start):
        return readings
    parts = [msgspec.structs.replace(one, times=one.times + table.heading.start) for one in readings.parts]
    return replace(readings, parts=parts, dated=True)


def _has_numbers(table: Table, column: int) -> bool:
    """A column with an accountant's negative numbers is to be refused at one of them, and not passed over."""
    return table.is_numeric(column) or any(map(_ACCOUNTING.fullmatch, table.first_cells(column)))


def _refuse_unknown_units(table: Table, read: set[int]) -> None:
    """A measurement must not be passed over as a column of notes because of the unit in its cells."""
    for column, header in enumerate(table.headers):
        cells = table.first_cells(column)
        found = [match for cell in cells if (match := _WITH_UNIT.fullmatch(cell))]
        is_measurement = 2 * len(found) > len(cells) and len({match[1] for match in found}) == 1
        if is_measurement and column not in read and is_measured(header) and len(set(cells)) > 1:
            problem = (
                f"has a unit that is not known; move it to the header, as in '{header.key} ({found[0][1]})'"
            )
            raise table.error(table.texts(column).index(found[0][0]), column, problem)


def _counts_milliseconds(table: Table, columns: list[int], timeline: Timeline, step_s: float) -> bool:
    """Edge Impulse's `timestamp` counts milliseconds and does not say so. Steps of 1 may be row numbers."""
    header = table.headers[timeline.columns[0]]
    is_bare = header.key == "timestamp" and not header.unit and not timeline.dated
    axes = [column for column in columns if _RAW_AXIS.fullmatch(table.headers[column].key)]
    return is_bare and len(axes) > 1 and step_s > 1 and is_waveform_step(step_s / 1000)


def _are_raw_axes(table: Table, columns: list[int]) -> bool:
    """Say whether the columns are an accelerometer's own samples. No level of vibration is below zero."""
    are_axes = all(_RAW_AXIS.fullmatch(table.headers[column].key) for column in columns[:3])
    return are_axes and any(np.mean(table.numbers(column) < 0) > SWING_SHARE for column in columns[:3])


def _signals(
    table: Table, columns: list[int], groups: list[RowGroup], timeline: Timeline | None, rate_hz: float | None
) -> list[Signal]:
    start = table.heading.start if table.heading else None
    start = float(np.nanmin(timeline.seconds)) if timeline and timeline.dated else start
    # An axis whose column is empty, or is mostly words such as OVL, must not go unnoticed beside the others.
    axes = {
        c for c, one in enumerate(table.headers) if place_in_name(one.text)[1] and not is_time_header(one)
    }
    unread = sorted(c for c in axes - {*columns} if _is_spoiled(table, c)) if axes & {*columns} else []
    signals = []
    for group in groups:
        rows, sensor = (
            (group.rows, (group.node, group.point, group.axis)) if groups[1:] else (slice(None), ())
        )
        by_clock: dict[int, list[Signal]] = {}
        for column in (*columns, *unread):
            header = table.headers[column]
            name = " ".join(filter(None, (*sensor, header.text)))
            facts = header.unit or _unit_in(header.key), rate_hz, None, start, group.point, group.axis
            signal = Signal(name, _clipped(table.numbers(column)[rows]), 1.0, *facts, None if name else "")
            by_clock.setdefault(_own_clock(table, timeline, column), []).append(signal)
        for clock, own in by_clock.items():
            if timeline:
                seconds = (read_times(table, clock) if clock else timeline.seconds)[rows]
                own = on_grid(own, seconds, rate_hz, partial(_line, table, group))
            signals += own
    return with_speed(signals)


def _is_spoiled(table: Table, column: int) -> bool:
    """Say whether a column is empty, or is named as an axis and nothing else, or has a number somewhere."""
    is_bare = not table.first_cells(column) or _RAW_AXIS.fullmatch(table.headers[column].key)
    return bool(is_bare) or (
        is_measured(table.headers[column]) and any(map(spelling.is_number, table.texts(column)))
    )


def _clipped(samples: Values) -> Values:
    """A scope writes infinity beyond its range. Filled in as gaps, a bearing's impacts would vanish."""
    if not np.isinf(samples).any() or not len(finite := samples[np.isfinite(samples)]):
        return samples
    return np.clip(samples, finite.min(), finite.max())


def _own_clock(table: Table, timeline: Timeline | None, column: int) -> int:
    """Return the time column of a channel that has one of its own on its left, and otherwise 0."""
    clocks = [clock for clock in timeline.columns if clock < column] if timeline else []
    is_apart = len(clocks) > 1 and clocks[-1] - 1 not in clocks and table.is_numeric(clocks[-1])
    return clocks[-1] if is_apart else 0


def _line(table: Table, group: RowGroup, row: int) -> str:
    return f"line {table.line(group.rows[row])}"


def _unit_in(key: str) -> str:
    """Return the unit that ends a name such as `accel_x_m_s2`. In `current_a` it may as well be a phase."""
    words = key.split("_")
    suffixes = ("_".join(words[at:]) for at in range(1, len(words)))
    mechanical = [channel for channel in WAVEFORM_CHANNELS if channel not in ELECTRICAL]
    units = (waveform_unit(channel, suffix) for suffix in suffixes for channel in mechanical)
    return next((unit.symbol for unit in units if unit), "g" if _G_FORCE.fullmatch(key) else "")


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
