"""The headings of oscilloscopes' CSV files that do not simply name their columns."""

import re
from itertools import zip_longest

from motorwatch_core.data import spelling
from motorwatch_core.data.headers import key_of
from motorwatch_core.data.units import spell_unit
from motorwatch_core.errors import InputError
from motorwatch_models.files.table import Heading, top_rows
from motorwatch_models.files.timeline import SECONDS_IN

_SCOPE_UNIT = re.compile(r"volts?|amp(?:ere)?s?|value|", re.I)


def scope_heading(text: str) -> Heading | None:
    """Return the heading of a scope's file, or None for any other table."""
    separator, top = top_rows(text)
    rows = [row for _, row in top]
    settings: dict[str, str] = {}
    for at, (line, row) in enumerate(top):
        keys, above = list(map(key_of, row)), rows[at - 1] if at else []
        if keys[0] == "record_length" and len(row) >= 5 and spelling.is_number(row[3]):
            return Heading(_beside_settings(rows[at:]), separator, line - 1)
        if {"start", "increment"} <= set(map(key_of, above)) and (stepped := _stepped(above, row, line)):
            return Heading(stepped[0], separator, line, stepped[1])
        if names := _with_seconds(above, row, settings.get("vertical_units", "")):
            return Heading(names, separator, line)
        if len(row) > 1 and row[0][:1].isalpha():
            settings[keys[0]] = row[1]
    return None


def _stepped(names: list[str], units: list[str], line: int) -> tuple[list[str], float] | None:
    """Rigol writes the step among the units, and may number the samples in a column `X`."""
    cells = dict(zip(map(key_of, names), units, strict=False))
    if not spelling.is_number(cells.get("increment", "")) or sum(map(spelling.is_number, units)) > 2:
        return None
    channels = [
        "" if key_of(name) in ("", "x", "start", "increment") else _named(name, unit)
        for name, unit in zip_longest(names, units, fillvalue="")
    ]
    return channels, _rate(cells["increment"], line)


def _with_seconds(above: list[str], row: list[str], stated_unit: str) -> list[str] | None:
    """Return the columns' names if this row heads a scope's times and samples."""
    keys = list(map(key_of, row))
    if stated_unit and keys[0] == "time" and all(re.fullmatch(r"ch\d|", key) for key in keys[1:]):
        return ["Time (s)", *(name and _named(name, stated_unit) for name in row[1:])]
    # An older Siglent keeps its settings in three columns on the left.
    first = 3 if keys[0] == "sample_interval" else 0
    units = [key for key in keys[first:] if key != "second"]
    if len(units) != len(keys[first:]) - 1 or not any(units) or not all(map(_SCOPE_UNIT.fullmatch, units)):
        return None
    clock = keys.index("second", first)
    is_named = len(above) > clock and key_of(above[clock]) in ("", "x", "x_axis", "source", "time")
    names = [""] * first
    for at in range(first, len(row)):
        name = above[at] if is_named and at < len(above) else ""
        unit = stated_unit if keys[at] == "value" and stated_unit else row[at]
        names.append("Time (s)" if at == clock else _named(name or str(at - first), unit) if unit else "")
    return names


def _beside_settings(rows: list[list[str]]) -> list[str]:
    """Tektronix writes six columns for each channel: three of settings, the time, the samples and a gap."""
    names = []
    for at in range(0, len(rows[0]) - 4, 6):
        settings = {key_of(row[at]): row[at + 1] for row in rows if len(row) > at + 1}
        if (across := settings.get("horizontal_units", "s")).lower() not in SECONDS_IN:
            raise InputError(
                f"holds a spectrum or another curve over {across[:20]}; export the time waveform"
            )
        channel = _named(settings.get("source", ""), settings.get("vertical_units", "V"))
        names += ["", "", "", f"Time ({across})", channel, ""]
    return names + [""] * (len(rows[0]) - len(names))


def _named(name: str, unit: str) -> str:
    name = f"CH{name}" if name.isdigit() or not name else name
    return f"{name} ({spell_unit('V' if unit.lower() == 'value' else unit)})"


def _rate(increment: str, line: int) -> float:
    step_s = spelling.number(increment, "," if "," in increment else ".")
    if step_s <= 0:
        raise InputError(f"line {line}: the increment must be above 0, not {increment}")
    return float(f"{1 / step_s:.7g}")
