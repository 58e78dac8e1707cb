"""Reads a historian's values. A word in place of one, such as `I/O Timeout`, is a missing value."""

import math
from collections import Counter
from contextlib import suppress

import numpy as np

from motorwatch_core.data import spelling
from motorwatch_core.data.units import conversion
from motorwatch_core.limits import MAX_VALUE
from motorwatch_models.files.cells import Values
from motorwatch_models.files.history.stamps import Flags
from motorwatch_models.files.table import Table

_WORDS_KEPT, _WORD_LENGTH = 50, 40  # A column of comments must not fill the memory or the answer.
OTHER_WORDS = "other"


class NumberReader:
    """It remembers the decimal mark from one part of a file to the next, and counts the words."""

    def __init__(self, mark: str | None) -> None:
        self._mark = mark
        self.words = Counter[str]()

    def read(self, part: Table, column: int, dated: Flags) -> Values:
        """Return a column in the unit of its header, with NaN for each missing value. Dated ones count."""
        cells, unit = part.texts(column), part.headers[column].unit
        shown, doubted = part.marks(column)
        if not self._mark and any(mark in "".join(cells) for mark in doubted):
            self._mark = shown
        plain = self._mark or (None if "." in doubted else ".")

        def read(cell: str) -> float:
            if (plain == "." or "." not in cell) and "_" not in cell:
                with suppress(ValueError):
                    return float(cell.replace(",", ".") if plain == "," else cell)
            return self._closer_look(cell, unit, doubted)

        values = part.numbers_by(column, read, self._mark)
        values[missing := ~(np.abs(values) <= MAX_VALUE)] = np.nan
        for word, count in Counter(map(cells.__getitem__, np.flatnonzero(missing & dated).tolist())).items():
            self.count(word, count)
        return values

    def count(self, word: str, count: int) -> None:
        word = word[:_WORD_LENGTH]
        self.words[word if word in self.words or len(self.words) < _WORDS_KEPT else OTHER_WORDS] += count

    def _closer_look(self, cell: str, unit: str, doubted: str) -> float:
        digits, own = spelling.split_unit(cell)
        if not digits:
            return math.nan
        if not (converts := conversion(own, unit)):
            raise ValueError(f"is in {own}; give the unit a column of its own, or put it in the header")
        try:
            return spelling.number(digits, self._mark, doubted) * converts[0] + converts[1]
        except spelling.AmbiguousError:
            raise ValueError(
                "could be a fraction or thousands; give the decimal mark with `decimal`"
            ) from None
