"""Parts the text of a table into rows and cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest

from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_TABLE_LINE

WHITESPACE = " "
NO_SEPARATOR = "\x1f"  # For a single column: a character that text does not hold.

_BLOCK_ROWS = 500  # Few enough to be gone before the garbage collector looks at them.


def blocks(text: str, start: int, end: int) -> Iterator[str]:
    """Whole lines. None is longer than the limit, so no line in them is."""
    while start < end:
        stop = end if end - start <= MAX_TABLE_LINE else text.rfind("\n", start, start + MAX_TABLE_LINE) + 1
        if not stop:
            line = text.count("\n", 0, start) + 1
            raise InputError(
                f"line {line} is longer than {MAX_TABLE_LINE} characters; put each signal in a column"
            )
        yield text[start:stop]
        start = stop


def lines(texts: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(map(io.StringIO, texts))


def numbered(texts: Iterable[str], separator: str, before: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the number of its last line."""
    source = lines(map(_single_spaced, texts) if separator == WHITESPACE else texts)
    reader = csv.reader(chain(source, ["\n"]), delimiter=separator, skipinitialspace=True)
    start, last, row = 0, 0, []
    try:
        for row in reader:
            start, last = last, reader.line_num
            if "".join(row).strip():
                yield before + last, row
    except csv.Error:
        start, row = last, ["too long"]
    if row:  # The empty line at the end has become part of a cell.
        raise InputError(f"line {before + start + 1} has a quote that is not closed")


def columns(
    texts: Iterable[str], separator: str, width: int, before: int
) -> Iterator[Sequence[Sequence[str]]]:
    """Some rows at a time, column by column. `before` counts the lines above them."""
    texts = iter(texts)
    for text in texts:
        if regular := _regular(text, separator, width):
            yield regular
        else:  # A quoted cell may go on in the next block.
            rows = numbered(chain([text], texts if '"' in text else ()), separator, before)
            while batch := list(islice(rows, _BLOCK_ROWS)):
                yield _transposed(batch, width)
        before += text.count("\n")


def _regular(text: str, separator: str, width: int) -> list[list[str]] | None:
    """None if there is a quote, an empty row, or a row of another width."""
    if separator == WHITESPACE:
        text = _single_spaced(text)
    if '"' in text or re.search(rf"\n[\s{separator}]*?\n", f"\n{text}"):
        return None
    cells, rows = text.replace("\n", f"{separator}\n{separator}").split(separator), text.count("\n")
    step = cells.index("\n") + 1
    beyond = (cell for column in range(width, step - 1) for cell in cells[column::step])
    if (
        step <= width
        or len(cells) != rows * step + 1
        or set(cells[step - 1 :: step]) != {"\n"}
        or any(beyond)
    ):
        return None
    return [cells[column:-1:step] for column in range(width)]


def _transposed(batch: list[tuple[int, list[str]]], width: int) -> list[Sequence[str]]:
    rows = [row for _, row in batch]
    if max(map(len, rows)) > width:
        for line, row in batch:
            if "".join(row[width:]).strip():
                raise InputError(
                    f"line {line} has {len(row)} cells where {width} are expected; "
                    "put quotes round a cell that holds the separator"
                )
    found: list[Sequence[str]] = list(islice(zip_longest(*rows, fillvalue=""), width))
    return found + [[""] * len(rows)] * (width - len(found))


def _single_spaced(text: str) -> str:
    return "\n".join(map(" ".join, map(str.split, text.split("\n"))))
