"""National Instruments' TDMS files: groups of channels, each with its properties."""

import csv
import io
from collections import Counter
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.headers import Header, key_of
from motorwatch_core.data.times import is_set
from motorwatch_core.data.units import spell_unit
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_TABLE_COLUMNS, MAX_TABLE_READINGS
from motorwatch_models.files.hints import Hints
from motorwatch_models.files.readings import ReadingTable, is_measured
from motorwatch_models.files.signals import Signal, is_over_frequency, with_speed
from motorwatch_models.files.table import Heading, Table
from motorwatch_models.files.text import read_table
from motorwatch_models.files.time_grid import is_waveform_step, on_grid, usual_step
from motorwatch_models.files.timeline import SECONDS_IN, is_time_header
from motorwatch_models.files.unpacking import check_values

_Group = tuple[list[Signal], NDArray[np.float64] | None]  # The signals, and the times of their rows.


def read_tdms(path: Path, hints: Hints) -> list[Signal] | ReadingTable:
    """Return the waveforms. A file with only slow channels is a table of readings."""
    from nptdms import TdmsFile

    with path.open("rb") as file:  # Given a name, the library would trust an index file beside it.
        channels = [one for group in TdmsFile.read_metadata(file).groups() for one in group.channels()]
        if len(channels) > MAX_TABLE_COLUMNS:
            raise InputError(f"more than {MAX_TABLE_COLUMNS} channels; save those to be judged alone")
        check_values(sum(map(len, channels)), path.stat().st_size)
        file.seek(0)
        filled = [group for group in TdmsFile.read(file).groups() if any(map(len, group.channels()))]
    names = Counter(one.name for one in channels if len(one) and _is_over_time(one))
    groups = [found for group in filled if (found := _group(group, names))[0]]
    if not groups:
        raise InputError("holds no channel over time, only spectra or texts; export the time waveform")
    fast: list[Signal] = []
    slow: list[Signal] = []
    for signals, seconds in groups:
        if seconds is None:
            for signal in signals:
                is_fast = not signal.rate_hz or is_waveform_step(1 / (hints.rate_hz or signal.rate_hz))
                (fast if is_fast else slow).append(signal)
        elif is_waveform_step(usual_step(seconds)):
            fast += on_grid(signals, seconds, hints.rate_hz)
        else:
            slow += signals
    if waveforms := with_speed(fast, beside=slow):
        return waveforms
    return _readings(groups, hints)


def _group(group: Any, names: Counter[str]) -> _Group:
    """A channel whose name occurs in several groups gets that of its group too."""
    channels = [one for one in group.channels() if len(one) and one.dtype.kind in "iufM"]
    clocks = [one for one in channels if one.dtype.kind == "M" or is_time_header(_header(one))]
    if not clocks and channels and is_over_frequency(_header(channels[0]), channels[0][:]):
        return [], None
    measured = [
        one for one in channels if one not in clocks and is_measured(_header(one)) and _is_over_time(one)
    ]
    signals = [
        _signal(one, f"{group.name} {one.name}" if names[one.name] > 1 else one.name) for one in measured
    ]
    if not clocks or any(len(one) != len(clocks[0]) for one in measured):
        return signals, None
    seconds = _seconds(clocks[0][:]) * SECONDS_IN.get(key_of(_header(clocks[0]).unit), 1)
    start = float(seconds[0]) if is_set(seconds[0]) else None
    return [replace(signal, time=start or signal.time) for signal in signals], seconds


def _header(channel: Any) -> Header:
    header, properties = Header.parse(channel.name), channel.properties
    unit = properties.get("unit_string") or properties.get("NI_UnitDescription") or header.unit
    return replace(header, unit=spell_unit(str(unit)))


def _is_over_time(channel: Any) -> bool:
    name, unit = (key_of(str(channel.properties.get(key, ""))) for key in ("wf_xname", "wf_xunit_string"))
    return (not unit or unit in SECONDS_IN) and not name.startswith(("freq", "order"))


def _signal(channel: Any, name: str) -> Signal:
    properties = channel.properties
    unit_s = SECONDS_IN.get(key_of(str(properties.get("wf_xunit_string", ""))), 1)
    step_s = float(properties.get("wf_increment", 0)) * unit_s
    rate_hz = float(f"{1 / step_s:.9g}") if step_s > 0 else None
    stamp = properties.get("wf_start_time")
    start = float(_seconds(np.array(stamp))) if isinstance(stamp, np.datetime64) else 0.0
    return Signal(
        name, channel[:], 1.0, _header(channel).unit, rate_hz, None, start if is_set(start) else None
    )


def _seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    is_dated = times.dtype.kind == "M"
    return np.asarray((times - np.datetime64(0, "s")) / np.timedelta64(1, "s") if is_dated else times, float)


def _readings(groups: list[_Group], hints: Hints) -> list[Signal] | ReadingTable:
    """Slow channels go through the table reader, so that their names and units mean what a CSV file's do."""
    (signals, seconds), first = groups[0], groups[0][0][0]
    if len(groups) > 1 or (seconds is None and len({signal.rate_hz for signal in signals}) > 1):
        raise InputError("the slow channels are in several groups or at several rates; save one group alone")
    if max(len(signal.samples) for signal in signals) > MAX_TABLE_READINGS:
        raise InputError(f"more than {MAX_TABLE_READINGS} rows of readings; split the file")
    names = [f"{Header.parse(one.name).key} ({one.unit})" if one.unit else one.name for one in signals]
    columns = [signal.samples.tolist() for signal in signals]
    if seconds is not None:
        names, columns = ["Time (s)", *names], [seconds.tolist(), *columns]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip_longest(*columns))
    heading = Heading(names, ",", 0, first.rate_hz if seconds is None else None, first.time)
    return read_table(Table(text.getvalue(), heading=heading), hints)
