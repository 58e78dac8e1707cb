"""LabVIEW measurement files (LVM): a table whose units, rate and start stand in headers above it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from motorwatch_core.data import spelling
from motorwatch_core.data.headers import Header
from motorwatch_core.data.units import spell_unit
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_TABLE_COLUMNS
from motorwatch_models.files.rows import numbered
from motorwatch_models.files.signals import rate_of_step
from motorwatch_models.files.table import Heading

_START = re.compile(r'\s*"?LabVIEW Measurement')
# A segment's header runs from its count of channels to the names of its columns.
_SEGMENT = re.compile(r'^"?Channels"?([\t,;]).*\n(?:.*\n){0,60}?"?X_Value.*\n', re.M)
_SPECIAL = re.compile(r"^\*\*\*Start_Special\*\*\*.*\n(?:.*\n){0,200}?\*\*\*End_Special\*\*\*.*\n", re.M)
_MAX_SLIP = 0.01  # Of a segment's length. A rounded step, or a late clock, moves the next start by less.


@dataclass(frozen=True)
class _Segment:
    line: int
    fields: dict[str, list[str]]
    rows: int

    def values(self, field: str) -> list[str]:
        return list(filter(None, self.fields.get(field, [])))

    def number(self, field: str) -> float:
        try:
            return float(self.values(field)[0].replace(",", "."))
        except (IndexError, ValueError):
            raise InputError(f"line {self.line}: this header has no number for {field}") from None

    @property
    def start(self) -> float | None:
        with suppress(IndexError, ValueError):
            return spelling.moment(f"{self.values('Date')[0]} {self.values('Time')[0]}")
        return None


def is_lvm(text: str) -> bool:
    return _START.match(text) is not None


def lvm_table(text: str) -> tuple[str, Heading]:
    """Return the text with empty lines for its headers, so that each row keeps its line, and their facts."""
    text = _SPECIAL.sub(_emptied, text)
    found = list(_SEGMENT.finditer(text))
    if not found:
        raise InputError("this LVM file has no header that names its columns; save it with one")
    separator, segments, line = found[0][1], [], text.count("\n", 0, found[0].start()) + 1
    for header, end in zip(found, [*(one.start() for one in found[1:]), len(text)], strict=True):
        fields = {row[0]: [cell.strip() for cell in row[1:]] for _, row in numbered([header[0]], separator)}
        rows = text[header.end() : end].rstrip(f"\n {separator}").count("\n") + 1
        segments.append(_Segment(line, fields, rows))
        line += text.count("\n", header.start(), end)
    first = segments[0]
    if any(across.lower() != "time" for across in first.values("X_Dimension")):
        raise InputError("holds a spectrum or another curve that is not over time; export the time waveform")
    for segment in segments:
        if any(segment.values(key) != first.values(key) for key in ("X_Value", "Y_Unit_Label")):
            raise InputError(f"line {segment.line}: other channels start here; split the file there")
    has_times = not text[found[0].end() : found[0].end() + 999].lstrip('\n"').startswith(separator)
    rate_hz = None if has_times else _rate(segments)
    heading = Heading(_names(first), separator, first.line, rate_hz, first.start)
    return _SEGMENT.sub(_emptied, text), heading


def _emptied(lines: re.Match[str]) -> str:
    return "\n" * lines[0].count("\n")


def _names(segment: _Segment) -> list[str]:
    names, units = ["X_Value"], segment.fields.get("Y_Unit_Label", [])
    for at, name in enumerate(segment.fields.get("X_Value", [])[: MAX_TABLE_COLUMNS + 1]):
        unit = spell_unit(units[at]) if at < len(units) and not Header.parse(name).unit else ""
        names.append("" if name == "Comment" else f"{name} ({unit})" if unit and name != "X_Value" else name)
    return names


def _rate(segments: list[_Segment]) -> float:
    """With no column of times, each segment must go on where the last one ended."""
    step_s = segments[0].number("Delta_X")
    for segment in segments:
        if len(set(segment.values("Delta_X"))) > 1 or segment.number("Delta_X") != step_s:
            raise InputError(f"line {segment.line}: the channels or segments differ in rate; save each alone")
    for last, segment in pairwise(segments):
        elapsed = segment.number("X0") - last.number("X0") or (segment.start or 0) - (last.start or 0)
        if elapsed and abs(elapsed - last.rows * step_s) > step_s * (0.5 + _MAX_SLIP * last.rows):
            raise InputError(
                f"line {segment.line}: this segment starts {elapsed:.6g} s after one that lasts "
                f"{last.rows * step_s:.6g} s; split the file there, or save it with a column of times"
            )
    # LabVIEW writes six decimals, after an exponent if the step is small.
    return rate_of_step(step_s, step_s * 5e-7 if "e" in segments[0].values("Delta_X")[0].lower() else 5e-7)
