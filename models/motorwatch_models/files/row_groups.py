"""Splits a table's rows by its `node`, `point` and `axis` columns, so that two sensors are never blended."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.spelling import is_missing
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_NAME_LENGTH, MAX_TABLE_SENSORS
from motorwatch_core.plant.labels import AXIS_KEY, PLACE_KEYS, POINT_KEYS, axis_in, is_fraction, point_in
from motorwatch_models.files.table import Table

_KEYS = {"node": ("node", "node_id", "node_name"), "point": POINT_KEYS + PLACE_KEYS, "axis": (AXIS_KEY,)}


@dataclass(frozen=True)
class RowGroup:
    """These are the rows of one sensor. What the table does not say is empty."""

    node: str
    point: str
    axis: str  # It is not yet spelled as an axis, since it may be a phase.
    rows: NDArray[np.intp]


def label_columns(table: Table) -> dict[str, int]:
    """Return the columns that name each row's `node`, `point` and `axis`, of those that there are."""
    found: dict[str, int] = {}
    for kind, keys in _KEYS.items():
        named = (at for key in keys for at, header in enumerate(table.headers) if header.key == key)
        if (
            column := next((at for at in named if kind == "node" or _has_names(table, at)), None)
        ) is not None:
            found[kind] = column
    return found


def row_groups(table: Table, labels: Mapping[str, int]) -> list[RowGroup]:
    """Return them in the order in which each first appears."""
    columns = [_names(table, kind, labels.get(kind)) for kind in _KEYS]
    if not any(columns):
        return [RowGroup("", "", "", np.arange(len(table)))]
    groups: dict[tuple[str, ...], list[int]] = {}
    for row, sensor in enumerate(zip(*(names or [""] * len(table) for names in columns), strict=True)):
        groups.setdefault(sensor, []).append(row)
        if len(groups) > MAX_TABLE_SENSORS:
            raise InputError(
                f"line {table.line(row)} names more than {MAX_TABLE_SENSORS} nodes, points and axes; "
                "give each motor a file of its own"
            )
    return [RowGroup(node, point, axis, np.array(rows)) for (node, point, axis), rows in groups.items()]


def are_row_numbers(texts: list[str]) -> bool:
    return len(set(texts)) == len(texts) > 2 and all(map(str.isdigit, texts))


def _has_names(table: Table, column: int) -> bool:
    """A column of measured numbers has none. One known place in a `location` makes names of the others."""
    key = table.headers[column].key
    if key in PLACE_KEYS:
        return not table.is_numeric(column) and any(map(partial(point_in, key), set(table.texts(column))))
    if not table.is_numeric(column):
        return bool(table.first_cells(column))
    texts = table.texts(column)
    return are_row_numbers(texts) or not (len(set(texts)) > MAX_TABLE_SENSORS or any(map(is_fraction, texts)))


def _names(table: Table, kind: str, column: int | None) -> list[str]:
    """Return each row's name, or nothing if the table has no such column."""
    texts = [] if column is None else table.texts(column)
    if column is None or (kind == "point" and are_row_numbers(texts)):
        return []
    spell: dict[str, Callable[[str], str]] = {
        "node": str,
        "point": lambda text: point_in(table.headers[column].key, text) or point_in("point", text),
        "axis": axis_in,
    }
    names: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for text in dict.fromkeys(texts):
        names[text] = "" if is_missing(text) else spellings.setdefault(text.lower(), spell[kind](text))
        if not (names[text] or is_missing(text)):
            problem = f"is not right: a name is 1 to {MAX_NAME_LENGTH} letters or digits"
            raise table.error(texts.index(text), column, problem)
    return [names[text] for text in texts]
