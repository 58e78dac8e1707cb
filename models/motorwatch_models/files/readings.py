"""Turns a table into readings, with a set of columns for each node and point."""

import re
import unicodedata
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.columns import Readings
from motorwatch_core.data.headers import Header, key_of
from motorwatch_core.errors import InputError
from motorwatch_core.faults import FAULTS
from motorwatch_core.limits import MAX_TABLE_READINGS, MAX_VALUE
from motorwatch_core.plant.field_naming import on_axis
from motorwatch_core.plant.series import converted
from motorwatch_models.files.field_naming import name_fields
from motorwatch_models.files.hints import Hints
from motorwatch_models.files.row_groups import RowGroup, are_row_numbers
from motorwatch_models.files.table import Table
from motorwatch_models.files.timeline import Timeline

# A column with one of these words is the answer, best first. Diagnosis must not see it.
LABELS = ("label", "condition", "class", "fault", "failure", "anomaly", "target", "status", "state")
_ANSWERS = re.compile(rf"({'|'.join(LABELS)}|alarm|alert)s?|faulty|changepoint|severity|healthy?|rul")
_COUNTERS = re.compile(r"|0|index|idx|u?id|udi|row|[ns]|no|nr|number|sample|seq|boot|unnamed")
_MOTORS = re.compile(r"(motor|machine|asset|device|equipment)(_id|_name)?|unit_id")
# Beside a column of values, as a historian exports them: the name of what each row measures.
_TAGS = re.compile(
    r"(tag|sensor|signal|channel|parameter|measurement|metric|field|variable|topic)_?(id|name)?|name"
)


@dataclass(frozen=True)
class ReadingTable:
    """The readings of each node and point are in order of time. The labels follow them, end to end."""

    parts: list[Readings]
    dated: bool  # If not, the times count from some start.
    labels: list[str] | None

    def stamped(self, node: str, start: float) -> list[Readings]:
        """Return the readings, with this node and this start where the table gives none."""
        shift = 0.0 if self.dated else start - min(part.times[0] for part in self.parts)
        return [
            msgspec.structs.replace(part, node=part.node or node, times=part.times + shift)
            for part in self.parts
        ]


def label_of(text: str) -> str:
    """In lower case; a fault's name as Motorwatch spells it."""
    key = key_of(text)
    return key if key in FAULTS or key == "healthy" else unicodedata.normalize("NFC", text.lower())


def is_measured(header: Header) -> bool:
    """False for labels, row numbers and ids."""
    words = header.key.split("_")
    is_id = words[-1] == "id" or _MOTORS.fullmatch(header.key)
    return not (is_id or all(map(_COUNTERS.fullmatch, words)) or any(map(_ANSWERS.fullmatch, words)))


def to_readings(
    table: Table, columns: list[int], groups: list[RowGroup], timeline: Timeline | None, hints: Hints
) -> ReadingTable:
    if len(table) > MAX_TABLE_READINGS:
        raise InputError(f"more than {MAX_TABLE_READINGS} rows of readings; split the file")
    _refuse_mixed_rows(table)
    fields = name_fields([table.headers[column] for column in columns])
    values = np.empty((len(fields), len(table)))
    for row, (at, converts) in zip(values, fields.values(), strict=True):
        row[:] = converted(table.numbers(columns[at]), converts)
    values[~(np.abs(values) <= MAX_VALUE)] = np.nan
    filled = np.asarray(~np.isnan(values).all(axis=0))
    if not filled.any():
        raise InputError("the table holds no readings")
    seconds = timeline.seconds if timeline else _counted_seconds(groups, 1 / (hints.rate_hz or 1))
    for at in np.flatnonzero(filled & np.isnan(seconds))[:1]:
        raise InputError(f"line {table.line(at)} has readings but no time; fill it in or delete the line")

    stated = key_of(hints.axes[0]) if len(hints.axes) == len({group.axis for group in groups}) == 1 else ""
    places: dict[tuple[str, str], list[tuple[str, NDArray[np.intp]]]] = {}
    for group in groups:
        if len(rows := group.rows[filled[group.rows]]):
            places.setdefault((group.node, group.point), []).append((stated or group.axis, rows))
    parts, order = [], []
    for (node, point), axes in places.items():
        rows = np.sort(np.concatenate([own for _, own in axes]))
        order.append(rows := rows[np.argsort(seconds[rows], kind="stable")])
        series = _by_axis(list(fields), values[:, rows], {axis: np.isin(rows, own) for axis, own in axes})
        parts.append(
            Readings.unnumbered(node, point, list(series), seconds[rows], np.array([*series.values()]))
        )
    labels = _labels(table)
    dated = timeline is not None and timeline.dated
    return ReadingTable(parts, dated, labels and [labels[row] for row in np.concatenate(order)])


def _counted_seconds(groups: list[RowGroup], step_s: float) -> NDArray[np.float64]:
    seconds = np.empty(sum(len(group.rows) for group in groups))
    for group in groups:
        seconds[group.rows] = np.arange(len(group.rows)) * step_s
    return seconds


def _by_axis(
    fields: list[str], values: NDArray[np.float64], axes: dict[str, NDArray[np.bool_]]
) -> dict[str, NDArray[np.float64]]:
    """Return the values of each series that has any. `axes` says which rows are of each axis."""
    series: dict[str, NDArray[np.float64]] = {}
    for field, column in zip(fields, values, strict=True):
        for axis, rows in axes.items():
            if (own := rows & ~np.isnan(column)).any():
                name = on_axis(field, axis)
                name = field if name in fields else name
                series[name] = np.where(own, column, series.get(name, np.nan))
    return series


def _labels(table: Table) -> list[str] | None:
    for word in LABELS:
        for column, header in enumerate(table.headers):
            if word in header.key.split("_") and any(texts := table.texts(column)):
                if are_row_numbers(texts):  # They stand under `Label` in the CNN-LSTM paper's table.
                    continue
                labels = {text: label_of(text) for text in set(texts)}
                return [labels[text] for text in texts]
    return None


def _refuse_mixed_rows(table: Table) -> None:
    has_values = any(header.key == "value" for header in table.headers)
    for column, header in enumerate(table.headers):
        if _MOTORS.fullmatch(header.key):
            problem = "is a second motor; give each motor a file of its own"
        elif has_values and _TAGS.fullmatch(header.key):
            problem = "is a second quantity; give each quantity a column of its own"
        else:
            continue
        names = [name.lower() for name in table.texts(column)]
        first = next(filter(None, names), "")
        for row, name in enumerate(names):
            if name and name != first:
                raise table.error(row, column, problem)
