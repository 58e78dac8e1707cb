"""Reads a text table that is too long for the memory, a part at a time."""

from collections.abc import Iterator
from functools import partial
from io import TextIOWrapper
from pathlib import Path

from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_TABLE_LINE
from motorwatch_models.files.layout import find_end
from motorwatch_models.files.table import Table, encoding_of

PART_CHARACTERS = 1 << 20  # As cells, a part takes some 20 MB. Smaller ones are no faster.
_CHARACTER_BYTES = 4  # At most, in UTF-8.


class TableParts:
    """The first part is the `head`, which settles the layout of all."""

    def __init__(self, path: Path) -> None:
        self._path, self._encoding = path, _encoding(path)
        self.bytes_read = 0
        self.head = Table(next(self._texts(), "").encode())

    def __iter__(self) -> Iterator[Table]:
        """Yield each part that has rows."""
        above, titles = self.head.lines_above, self.head.lines_above
        for text in self._texts():
            rows, titles = text.split("\n", titles)[-1], 0
            if part := self.head.with_rows(rows, above):
                yield part
            above += rows.count("\n")

    def _texts(self) -> Iterator[str]:
        """Each ends with a whole row. Sums under the last row are left out."""
        with self._path.open("rb") as raw, TextIOWrapper(raw, self._encoding) as file:

            def read() -> str:
                text = file.read(PART_CHARACTERS) + file.readline(MAX_TABLE_LINE)
                quotes, most = text.count('"'), len(text) + MAX_TABLE_LINE
                while quotes % 2 and len(text) < most and (line := file.readline(MAX_TABLE_LINE)):
                    text, quotes = text + line, quotes + line.count('"')
                self.bytes_read = raw.tell()
                return text.replace("\N{BYTE ORDER MARK}", "")

            try:
                text = read()
                while len(following := read()) > MAX_TABLE_LINE:
                    yield _checked(text)
                    text = following
            except UnicodeError:
                raise InputError("the file is in more than one encoding; save it as UTF-8") from None
        text = (text + following).rstrip("\0\x1a").removesuffix("\n") + "\n"
        yield _checked(text[: find_end(text, statistics=True)])


def _checked(text: str) -> str:
    if "\0" in text:
        raise InputError("not a text table; save it as CSV")
    return text


def _encoding(path: Path) -> str:
    """The first stretch that is not plain ASCII tells. A degree sign may come only near the end."""
    with path.open("rb") as file:
        for stretch in iter(partial(file.read, PART_CHARACTERS), b""):
            if not stretch.isascii() or b"\0" in stretch[:_CHARACTER_BYTES]:
                while not stretch[-1:].isascii() and len(stretch) < PART_CHARACTERS + MAX_TABLE_LINE:
                    if not (more := file.read(2)):  # Two bytes keep the characters of UTF-16 whole.
                        break
                    stretch += more
                return encoding_of(stretch)
    return "utf_8"
