"""The one reader of text tables: recordings, readings, manifests and imports."""

import re
import sys
from collections.abc import Callable, Collection, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from motorwatch_core.data import spelling
from motorwatch_core.data.headers import Header
from motorwatch_core.data.units import conversion
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_TABLE_COLUMNS
from motorwatch_models.files import rows
from motorwatch_models.files.cells import CellError, Cells, Values
from motorwatch_models.files.layout import find_end, find_header, find_separator
from motorwatch_models.files.unpacking import check_values
from motorwatch_models.files.workbook import is_workbook, sheets

SAMPLE_LINES = 400  # The layout is judged on these; an instrument's title block is shorter than half of it.
SAMPLE_ROWS = 100  # Whether a column holds numbers is judged on this many of its filled cells.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # What spreadsheets write. Nearly anything passes for the last.

_TOO_WIDE = f"more than {MAX_TABLE_COLUMNS} columns; put each signal in a column, not in a row"


@dataclass(frozen=True)
class Heading:
    """This is what an instrument's own kind of header says. A column with no name is not measured."""

    names: list[str]
    separator: str
    lines_above: int
    rate_hz: float | None = None
    start: float | None = None


class Table:
    """Columns and rows count from 0; messages give the line in the file.

    The header is the first row that holds one of the `wanted` keys, or else the words above the numbers.
    Without one, `headers` are blank. Of a workbook, the sheet with such a header is read.
    """

    def __init__(
        self,
        data: bytes | str,
        wanted: Collection[str] = (),
        max_rows: int = sys.maxsize,
        heading: Heading | None = None,
    ) -> None:
        self._text = data if isinstance(data, str) else _text_with(data, wanted)
        self._end = find_end(self._text, statistics=not wanted)
        self.heading = heading
        self.titles: list[str] = []
        self._repeated: list[str] = []
        if heading:
            names, self._separator, self._skipped = heading.names, heading.separator, heading.lines_above
        else:
            names = self._find_layout(wanted)
        if len(names) > MAX_TABLE_COLUMNS:
            raise InputError(_TOO_WIDE)
        self._start = sum(map(len, islice(self._text_lines(), self._skipped)))
        self._read_rows(len(names), max_rows, len(self._text))
        if not self._length:
            raise InputError("there are no rows under the header")
        self.headers = [_header(name, cells) for name, cells in zip(names, self._first_cells, strict=True)]

    def _find_layout(self, wanted: Collection[str]) -> list[str]:
        """Find the separator, the titles and the first row, and return the columns' names."""
        self._separator, top = top_rows(self._text, self._end)
        if not top:
            raise InputError("the file is empty")
        sample = [row for _, row in top]
        titles, header, first = find_header(sample, wanted)
        if header and self._separator == rows.WHITESPACE:
            header = re.findall(r"[^\s#%]\S*(?: [(\[][^)\]]*[)\]])?", " ".join(header))
        self.titles = [" ".join(row) for row in sample[:titles]]
        self._skipped = top[first - 1][0] if first else 0
        # A logger writes its header again at each start, and so do files that were joined.
        self._repeated = [next(islice(self._text_lines(), line - 1, None)) for line, _ in top[titles:first]]
        return header or [""] * max(map(len, sample[first:]))

    def with_rows(self, text: str, lines_above: int) -> Self:
        """Return a table that is laid out as this one, of whole lines from further on in the same file."""
        part = copy(self)
        for cached in ("_lines", "_decimal_mark"):
            vars(part).pop(cached, None)
        part._text, part._start, part._end, part._skipped = text, 0, len(text), lines_above
        part._read_rows(len(self.headers), sys.maxsize, len(text))
        return part

    @property
    def lines_above(self) -> int:
        """The lines of the titles and the header."""
        return self._skipped

    def __len__(self) -> int:
        return self._length

    def line(self, row: int) -> int:
        return int(self._lines[row])

    def error(self, row: int, column: int, problem: str) -> InputError:
        cell = next(islice(self._columns[column], row, None))
        if row == 0 and not self.headers[column].text:
            problem += ". If the line is a title, start it with '# '"
        name = self.headers[column].text or column + 1
        return InputError(f"line {self.line(row)}, column {name}: {cell[:60]!r} {problem}")

    def texts(self, column: int) -> list[str]:
        return list(self._columns[column])

    def first_cells(self, column: int) -> list[str]:
        """The first cells of a column that are not missing."""
        return self._first_cells[column]

    def is_numeric(self, column: int) -> bool:
        filled = self.first_cells(column)
        return bool(filled) and 2 * sum(map(spelling.is_number, filled)) >= len(filled)

    def numbers(self, column: int) -> Values:
        """In the unit of the header. Missing cells are NaN."""
        if column not in self._numbers:
            read = self.reader(column, self.headers[column].unit)
            self._numbers[column] = self.numbers_by(column, read, self.marks(column)[0])
        return self._numbers[column]

    def numbers_by(self, column: int, read: Callable[[str], float], mark: str | None) -> Values:
        """`read` gets the cells that are no plain numbers. `mark` is the decimal mark, if it is known."""
        unit, sure = self.headers[column].unit, mark or (None if self._separator == ";" else ".")
        suffix = unit if any(cell.endswith(unit) for cell in self.first_cells(column)) else ""
        return self.parse(column, lambda cells: cells.numbers(read, sure, suffix))

    def reader(self, column: int, wanted: str, usual: str = "") -> Callable[[str], float]:
        """Return what reads a cell into the `wanted` unit, from its own, the header's or else the `usual`."""
        mark, doubted = self.marks(column)
        usual = self.headers[column].unit or usual

        def read(cell: str) -> float:
            digits, unit = spelling.split_unit(cell)
            value = spelling.number(digits, mark, doubted)
            if not (converts := conversion(unit or usual, wanted)):
                advice = f"use {wanted}" if wanted else "write the whole column in one unit"
                raise ValueError(f"is in {unit or usual}; {advice}")
            return value * converts[0] + converts[1]

        return read

    def parse(self, column: int, parser: Callable[[Cells], Values]) -> Values:
        try:
            return parser(self._columns[column])
        except CellError as error:
            raise self.error(error.row, column, str(error)) from None

    def _read_rows(self, width: int, max_rows: int, file_bytes: int) -> None:
        self._columns, self._length = [Cells() for _ in range(width)], 0
        for block in rows.columns(self._body(), self._separator, width, self._skipped):
            self._length += len(block[0])
            if self._length > max_rows:
                raise InputError(f"more than {max_rows} rows; split the file")
            check_values(self._length * width, file_bytes)
            for cells, texts in zip(self._columns, block, strict=True):
                cells.add(texts)
        self._first_cells = [cells.first(SAMPLE_ROWS) for cells in self._columns]
        self._numbers: dict[int, Values] = {}

    def marks(self, column: int) -> tuple[str | None, str]:
        """The decimal mark if it is known, and those that may otherwise part thousands."""
        cells = self._columns[column]
        marked = cells.holds(".") or cells.holds(",")
        doubted = ".," if self._separator == ";" else ","  # Semicolons often go with 1.468 for 1468.
        return (cells.decimal_mark() or self._decimal_mark) if marked else ".", doubted

    def _text_lines(self) -> Iterator[str]:
        return rows.lines(rows.blocks(self._text, 0, self._end))

    def _body(self) -> Iterator[str]:
        for text in rows.blocks(self._text, self._start, self._end):
            for line in self._repeated:
                text = f"\n{text}".replace(f"\n{line}", "\n\n")[1:]
            yield text

    @cached_property
    def _lines(self) -> NDArray[np.int64]:
        return np.fromiter(
            (line for line, _ in rows.numbered(self._body(), self._separator, self._skipped)), int
        )

    @cached_property
    def _decimal_mark(self) -> str | None:
        numeric = (cells for column, cells in enumerate(self._columns) if self.is_numeric(column))
        return next(filter(None, map(Cells.decimal_mark, numeric)), None)


def encoding_of(data: bytes) -> str:
    readable = from_bytes(data, cp_isolation=ENCODINGS, threshold=np.inf, preemptive_behaviour=False)
    if not readable:
        raise InputError("not a text table; save it as CSV")
    return min(readable, key=lambda match: match.encoding == ENCODINGS[-1]).encoding


def decoded(data: bytes) -> str:
    """Return a file's text, in which every line ends in a line feed."""
    text = data.decode(encoding_of(data)).rstrip("\0\x1a")  # What a power cut, or DOS, leaves at the end.
    if "\0" in text:
        raise InputError("not a text table; save it as CSV")
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    return text if text.endswith("\n") else text + "\n"


def texts_of(data: bytes) -> dict[str, str]:
    """Return the text of each sheet of a workbook by its name, or that of any other file under no name."""
    if is_workbook(data):
        return {name: sheet.decode() for name, sheet in sheets(data).items()}
    return {"": decoded(data)}


def top_rows(text: str, end: int | None = None) -> tuple[str, list[tuple[int, list[str]]]]:
    """Return a table's separator, and its first rows with their lines."""
    end = len(text) if end is None else end
    head = list(islice(filter(str.strip, rows.lines(rows.blocks(text, 0, end))), SAMPLE_LINES))
    separator = find_separator(head) if head else ","
    top = list(islice(rows.numbered(rows.blocks(text, 0, end), separator), SAMPLE_LINES))
    if any(len(row) > MAX_TABLE_COLUMNS for _, row in top):
        raise InputError(_TOO_WIDE)
    return separator, [(line, [cell.strip() for cell in row]) for line, row in top]


def has_header(text: str, wanted: Collection[str]) -> bool:
    """Say whether a row near the top holds one of the `wanted` keys."""
    words = (cell for _, row in top_rows(text)[1] for cell in row if not spelling.is_number(cell))
    return any(Header.parse(word).key in wanted for word in words)


def _text_with(data: bytes, wanted: Collection[str]) -> str:
    """Of a workbook, return the one sheet that has a `wanted` header above rows, or else the first."""
    texts = texts_of(data)
    if len(texts) == 1:
        return texts.popitem()[1]
    names = [name for name, text in texts.items() if has_header(text.rstrip().rpartition("\n")[0], wanted)]
    if len(names) > 1:
        raise InputError(
            f"the sheets {names[0]!r} and {names[1]!r} both hold such a table; join them, or hide all but one"
        )
    return texts[names[0]] if names else next(iter(texts.values()))


def _header(name: str, cells: list[str]) -> Header:
    """A unit that every cell has is the column's."""
    header, units = Header.parse(name), {spelling.split_unit(cell)[1] for cell in cells}
    return replace(header, unit=units.pop()) if len(units) == 1 and not header.unit else header
