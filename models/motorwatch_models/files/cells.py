"""A column's cells and their values. A block is read at once, and cell by cell where that fails."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain, filterfalse, islice

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data import spelling
from motorwatch_core.data.times import DAY_S

Values = NDArray[np.float64]

_END = "\0"  # No text holds it.
_EPOCH = datetime.fromtimestamp(0, UTC)


class CellError(ValueError):
    """What is wrong with the cell at `row` of a column."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


class Cells:
    """Kept as a few long strings: a string for each cell would take ten times the memory."""

    def __init__(self) -> None:
        self._blocks: list[str] = []

    def add(self, cells: Iterable[str]) -> None:
        self._blocks.append(_END.join(map(str.strip, cells)))

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(block.split(_END) for block in self._blocks)

    def first(self, count: int) -> list[str]:
        """The first cells that are not missing."""
        filled = chain.from_iterable(block.split(_END) for block in self._blocks if block.strip(_END))
        return list(islice(filterfalse(spelling.is_missing, filled), count))

    def holds(self, text: str) -> bool:
        return any(text in block for block in self._blocks)

    def decimal_mark(self) -> str | None:
        """That of the first number which can be read in only one way."""
        return next(filter(None, map(spelling.decimal_mark, self._distinct(".,"))), None)

    def numbers(self, read: Callable[[str], float], mark: str | None, unit: str) -> Values:
        """`mark` is the decimal mark, if that is sure."""

        def quick(block: str) -> Values:
            if any(other in block for other in ".,_" if other != mark):
                raise ValueError("needs a closer look")
            if unit:
                block = (block + _END).replace(unit + _END, _END)[:-1]
            cells = block.replace(",", ".").split(_END)
            try:
                return np.array(cells, float)
            except ValueError:
                return np.array(["nan" if spelling.is_missing(cell) else cell for cell in cells], float)

        return self.values(read, quick)

    def times(self) -> Values:
        """Epoch seconds. One date that can be read in only one way settles the order of day and month."""
        year_first = all(cell[:4].isdigit() for cell in self.first(1))
        dates = () if year_first else self._distinct("./-")
        day_first = next((order for order in map(spelling.is_day_first, dates) if order is not None), None)
        return self.values(
            partial(spelling.moment, day_first=day_first), lambda block: iso_times(block.split(_END))
        )

    def times_of_day(self) -> Values:
        """Seconds from the first midnight, for clock times without a date."""
        values = self.values(lambda cell: spelling.moment(f"1970-01-01 {cell}"))
        known = ~np.isnan(values)
        values[known] = np.unwrap(values[known], period=DAY_S)
        return values

    def _distinct(self, marks: str) -> Iterator[str]:
        for block in self._blocks:
            if any(mark in block for mark in marks):
                yield from dict.fromkeys(block.split(_END))

    def values(self, read: Callable[[str], float], quick: Callable[[str], Values] | None = None) -> Values:
        """Missing cells are NaN."""
        parts: list[Values] = []
        for block in self._blocks:
            with suppress(ValueError, TypeError):
                if quick:
                    parts.append(quick(block))
                    continue
            cells = block.split(_END)
            known = dict.fromkeys(cells, np.nan)
            for cell in known:
                try:
                    known[cell] = np.nan if spelling.is_missing(cell) else read(cell)
                except ValueError as error:
                    raise CellError(sum(map(len, parts)) + cells.index(cell), str(error)) from None
            parts.append(np.array([known[cell] for cell in cells]))
        return np.concatenate(parts)


def iso_times(cells: Iterable[str]) -> Values:
    """A TypeError where only some have a zone."""
    moments = list(map(datetime.fromisoformat, cells))
    epoch = _EPOCH if moments[0].tzinfo else _EPOCH.replace(tzinfo=None)
    return np.array([(moment - epoch).total_seconds() for moment in moments])
