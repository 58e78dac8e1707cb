"""Splits a table's rows by its `node`, `point` and `axis` columns, so that two sensors are never blended."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.headers import Header, key_of
from motorwatch_core.data.spelling import is_missing
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_TABLE_SENSORS
from motorwatch_core.plant.points import axis_name, point_name
from motorwatch_models.files.table import Table

_HEADERS = {
    "node": re.compile(r"node(_id|_name)?"),
    "point": re.compile(r"(measur(ement|ing)_)?point(_id|_name)?"),
    "axis": re.compile(r"axis"),
}


@dataclass(frozen=True)
class RowGroup:
    """These are the rows of one sensor. What the table does not say is empty."""

    node: str
    point: str
    axis: str  # It is not yet spelled as an axis, since it may be a phase.
    rows: NDArray[np.intp]


def names_a_sensor(header: Header) -> bool:
    return any(pattern.fullmatch(header.key) for pattern in _HEADERS.values())


def row_groups(table: Table) -> list[RowGroup]:
    """Return them in the order in which each first appears."""
    columns = _names(table, "node", str), _names(table, "point", point_name), _names(table, "axis", _axis)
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


def _axis(text: str) -> str:
    axis_name(text)  # It refuses what is no name.
    return key_of(text)


def _names(table: Table, kind: str, spell: Callable[[str], str]) -> list[str]:
    """Return each row's name, or nothing if the table has no such column."""
    column = next((at for at, one in enumerate(table.headers) if _HEADERS[kind].fullmatch(one.key)), None)
    texts = [] if column is None else table.texts(column)
    if column is None or (kind == "point" and are_row_numbers(texts)):
        return []
    names: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for text in dict.fromkeys(texts):
        try:
            names[text] = "" if is_missing(text) else spellings.setdefault(text.lower(), spell(text))
        except InputError as error:
            raise table.error(texts.index(text), column, f"is not right: {error}") from None
    return [names[text] for text in texts]
