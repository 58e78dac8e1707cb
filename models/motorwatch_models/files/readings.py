"""A table of readings: which column is which channel, in which unit."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.headers import Header, conversion, key_of
from motorwatch_core.data.measurement import Reading
from motorwatch_core.data.quantities import CHANNELS
from motorwatch_core.errors import InputError
from motorwatch_core.faults import FAULTS
from motorwatch_core.limits import MAX_EXTRA_CHANNELS, MAX_NAME_LENGTH, MAX_TABLE_READINGS, MAX_VALUE
from motorwatch_models.files.table import Table
from motorwatch_models.files.timeline import Timeline

_FILLER = {"motor", "shaft", "rotor", "supply", "line", "relative", "overall", "level", "rms", "avg", "mean"}

# A column with one of these words is the answer, best first. Diagnosis must not see it.
LABELS = ("label", "condition", "class", "fault", "failure", "anomaly", "target", "status", "state")
_ANSWERS = re.compile(rf"({'|'.join(LABELS)}|alarm|alert)s?|faulty|changepoint|severity|healthy?|rul")
_COUNTERS = re.compile(r"|0|index|idx|u?id|udi|row|[ns]|no|nr|number|sample|seq|boot|unnamed")
_MOTORS = re.compile(r"(motor|node|machine|asset|device|equipment)(_id|_name)?|unit_id")
# Beside a column of values, as a historian exports them: the name of what each row measures.
_TAGS = re.compile(
    r"(tag|sensor|signal|channel|parameter|measurement|metric|field|variable|topic)_?(id|name)?|name"
)


@dataclass(frozen=True)
class Readings:
    """Rows in order of time."""

    seconds: NDArray[np.float64]
    dated: bool
    names: list[str]
    values: NDArray[np.float64]  # A column for each name. NaN is a missing value.
    labels: list[str] | None

    def stamped(self, node: str, start: float) -> list[Reading]:
        times = (self.seconds if self.dated else self.seconds + (start - self.seconds[0])).tolist()
        names, rows = self.names, zip(*self.values.T.tolist(), strict=True)
        readings = [Reading(node, time, dict(zip(names, row))) for time, row in zip(times, rows)]  # noqa: B905
        for row, column in zip(*np.nonzero(np.isnan(self.values)), strict=True):
            del readings[row].values[names[column]]
        return readings


def label_of(text: str) -> str:
    """In lower case; a fault's name as Motorwatch spells it."""
    key = key_of(text)
    return key if key in FAULTS or key == "healthy" else unicodedata.normalize("NFC", text.lower())


def is_measured(header: Header) -> bool:
    """False for labels, row numbers and ids."""
    words = header.key.split("_")
    is_id = words[-1] == "id" or _MOTORS.fullmatch(header.key)
    return not (is_id or all(map(_COUNTERS.fullmatch, words)) or any(map(_ANSWERS.fullmatch, words)))


def channel_of(header: Header) -> tuple[str, str] | None:
    """The standard channel that a header names, and its unit."""
    words = [word for word in header.key.split("_") if word not in _FILLER]
    for channel in CHANNELS:
        names = (channel, *CHANNELS[channel].synonyms)
        suffix = "".join(word for word in words if word not in names)
        if words and words[0] in names and conversion(channel, suffix):
            return channel, header.unit or suffix
    return None


def to_readings(table: Table, columns: list[int], timeline: Timeline | None, step_s: float) -> Readings:
    if len(table) > MAX_TABLE_READINGS:
        raise InputError(f"more than {MAX_TABLE_READINGS} rows of readings; split the file")
    _refuse_mixed_rows(table)
    channels = _channels(table, columns)
    matrix = np.column_stack(list(channels.values()))
    known = np.abs(matrix) <= MAX_VALUE
    rows = np.flatnonzero(known.any(axis=1))
    if not len(rows):
        raise InputError("the table holds no readings")
    seconds = timeline.seconds if timeline else np.arange(len(matrix), dtype=np.float64) * step_s
    for row in rows[np.isnan(seconds[rows])][:1]:
        raise InputError(f"line {table.line(row)} has readings but no time; fill it in or delete the line")
    rows = rows[np.argsort(seconds[rows], kind="stable")]
    matrix[~known] = np.nan
    labels = _labels(table)
    dated = timeline is not None and timeline.dated
    return Readings(
        seconds[rows], dated, list(channels), matrix[rows], labels and [labels[row] for row in rows]
    )


def _channels(table: Table, columns: list[int]) -> dict[str, NDArray[np.float64]]:
    channels: dict[str, NDArray[np.float64]] = {}
    for column in sorted(columns, key=lambda column: table.headers[column].key not in CHANNELS):
        header, values = table.headers[column], table.numbers(column)
        name, unit = channel_of(header) or ("", "")
        if name and name not in channels and (converts := conversion(name, unit)):
            channels[name] = values * converts[0] + converts[1]
            continue
        name = (
            key_of(f"{header.key} {header.unit.replace('%', 'pct')}")
            if name or header.key in channels
            else header.key
        )
        name = name[:MAX_NAME_LENGTH]
        if name in channels:
            raise InputError(f"two columns are named {header.text!r}; rename one")
        channels[name] = values
        if len(channels.keys() - CHANNELS.keys()) > MAX_EXTRA_CHANNELS:
            raise InputError(
                f"more than {MAX_EXTRA_CHANNELS} columns beside the standard channels; delete some"
            )
    return channels


def _labels(table: Table) -> list[str] | None:
    for word in LABELS:
        for column, header in enumerate(table.headers):
            if word in header.key.split("_") and any(texts := table.texts(column)):
                labels = {text: label_of(text) for text in set(texts)}
                if len(labels) == len(texts) > 2 and all(map(str.isdigit, labels)):
                    continue  # Row numbers, as under `Label` in the CNN-LSTM paper's table.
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
