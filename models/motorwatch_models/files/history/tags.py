"""Gives each tag of a file its number. A tag is a column, as far as the labels of its rows are the same."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.headers import Header
from motorwatch_core.data.spelling import is_missing
from motorwatch_core.data.units import spell_unit
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_HISTORY_TAGS
from motorwatch_core.plant.labels import axis_in, point_in
from motorwatch_models.files.table import Table

Labels = dict[str, str]  # By the kinds of `Columns.labels`.
_LONGEST_LABEL = 200  # Characters.


@dataclass
class Tag:
    name: str  # A user maps it by this.
    header: Header  # This says what it measures.
    motor: str
    node: str
    point: str
    axis: str
    values: int = 0  # Those that are good,
    missing: int = 0  # and the others.
    first: float = 0.0
    last: float = 0.0
    least: float = 0.0
    most: float = 0.0


def spelled(name: str) -> str:
    """Return what stands for a tag's name in any case, spacing or form of Unicode."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def label_rows(part: Table, columns: Mapping[str, int]) -> tuple[list[Labels], NDArray[np.intp]]:
    """Return the different sets of labels that a part's rows have, and for each row the index of its set."""
    if not columns:
        return [{}], np.zeros(len(part), np.intp)
    rows = list(zip(*map(part.texts, columns.values()), strict=True))
    places = {row: at for at, row in enumerate(dict.fromkeys(rows))}
    sets = [
        {kind: "" if is_missing(text) else text for kind, text in zip(columns, row, strict=True)}
        for row in places
    ]
    return sets, np.fromiter(map(places.__getitem__, rows), np.intp, len(rows))


class Tags:
    def __init__(self) -> None:
        self.found: list[Tag] = []
        self._numbers: dict[str, int] = {}

    def number(self, column: Header, labels: Labels, alone: bool) -> int:
        """Return a tag's number, and add the tag if it is new. `alone` is the only column of values."""
        own = labels.get("tag") if alone else None
        motor, node, point, axis = (labels.get(kind, "") for kind in ("motor", "node", "point", "axis"))
        words = " ".join(filter(None, [labels.get("tag"), None if own else column.text]))
        name = " ".join(filter(None, [motor, node, point, axis, words]))
        if len(name) > _LONGEST_LABEL:
            raise InputError(f"the tag {name[:60]!r} is longer than {_LONGEST_LABEL} characters")
        header = Header.parse(words)
        unit = labels.get("unit") or header.unit or column.unit
        if (number := self._numbers.setdefault(spelled(name), len(self.found))) == len(self.found):
            if number >= MAX_HISTORY_TAGS:
                raise InputError(f"more than {MAX_HISTORY_TAGS} tags; export fewer at a time")
            place = point_in("location", point) or point_in("point", point), axis_in(axis)
            self.found.append(Tag(name, header, motor, node, *place))
        known = self.found[number].header
        if unit and known.unit and spell_unit(unit).lower() != spell_unit(known.unit).lower():
            raise InputError(f"{name} is in {known.unit} and in {unit}; give each unit a file of its own")
        self.found[number].header = Header(known.text, known.key, known.unit or unit)
        return number
