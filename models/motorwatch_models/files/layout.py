"""Finds a text table's separator, title rows, header and end."""

import re
from collections.abc import Iterable
from itertools import zip_longest

from motorwatch_core.data.headers import Header
from motorwatch_core.data.spelling import UNIT, is_missing, is_number
from motorwatch_models.files.rows import NO_SEPARATOR, WHITESPACE

RATE = re.compile(
    r"\b(?:sampl\w{0,4}[ _]?(?:rate|freq\w{0,6})|fs)\W*+(k?hz)?\W*+(\d[\d.,]*+) ?(k?hz)?\s*$", re.I
)

_FOOT = 4_096  # Characters at the end in which sums are looked for.
_SUMS = r"(?:grand |sub)?totals?|sum|summe|gesamt|rt_count\$"  # WinCC ends a log with $RT_COUNT$.
_STATISTICS = r"|average|avg|mean|median|min(?:imum)?|max(?:imum)?|count|st(?:d|dev)"
_BARE_UNIT = re.compile(rf"[(\[].*[)\]]|{UNIT.pattern}", re.I)
_UNITS_LABEL = re.compile(
    r"(?:eng\w*\W*)?units?:?|uom|einheit(?:en)?|utc|gmt|(?:yy|dd|mm|hh)[ymdhs\W]+", re.I
)
_RATIO = re.compile(r"\S{1,6}/\S{1,4}")
_DATE = re.compile(r"\d:\d\d|\d[-/.]\w{1,9}[-/.]\d")
_COMMENT = re.compile(r"(?:[#%]|//)(?:\s|$)|.*[:=]$")
# A value that cannot be read: a spreadsheet's error, or a fraction with something round it.
_SPOILED = re.compile(r"#[A-Z/0]+[!?]|(?:\w+\.? |\W{0,2})[-+]?\d+[.,]\d+\S{0,2}")


def find_end(text: str, statistics: bool) -> int:
    """Where the rows end, above any rules and sums. With `statistics`, also above a mean or a maximum."""
    words = _SUMS + _STATISTICS * statistics
    foot = re.compile(rf'\W*+(?:(?:{words}):?"?(?:[,;\t|].*| +[-+\d].*)?)?\s*', re.I)
    end = len(text)
    for line in reversed(text[-_FOOT:].split("\n")[1:-1]):
        if not foot.fullmatch(line) or line.count('"') % 2:
            break
        end -= len(line) + 1
    return end


def find_separator(lines: list[str]) -> str:
    lines = [re.sub(r'"[^"]*"', "x", line).strip("\r\n ") for line in lines]
    body = lines[len(lines) // 2 :]  # Title rows are at the top.
    usual = [mark for mark in "\t;|," if 2 * sum(mark in line for line in body) > len(body)]
    if usual not in ([], [","]):
        without_decimals = [re.sub(r"(?<=\d),(?=\d)", "", line) for line in lines]
        return max(usual, key=lambda mark: sum(mark in line for line in without_decimals))
    words = [line.split() for line in body]
    if all(len(row) > 1 and all(is_number(word.rstrip(",")) for word in row) for row in words):
        return "," if any(", " in line for line in body) else WHITESPACE
    if usual:
        return NO_SEPARATOR if _one_column_with_decimal_commas(lines, body) else ","
    if 2 * sum(len(row) > 1 and any(map(is_number, row)) for row in words) > len(words):
        return WHITESPACE
    if all(map(is_number, body)):
        return NO_SEPARATOR
    return next((mark for mark in "\t;," if mark in lines[0]), NO_SEPARATOR)  # Rows that stop short.


def _one_column_with_decimal_commas(lines: list[str], body: list[str]) -> bool:
    if not all(re.fullmatch(r"[-+]?\d+(,\d+)?(e[-+]?\d+)?", line, re.I) for line in body):
        return False
    words = [line for line in lines if not is_number(line.replace(",-", ","))]
    return "," not in words[-1] if words else any(re.search(r"^-0,|,0\d", line) for line in body)


def is_time(cell: str) -> bool:
    return _DATE.search(cell) is not None and len(re.findall(r"[^\W\d]", cell)) < 10


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_time(cell)


def find_header(rows: list[list[str]], wanted: Iterable[str]) -> tuple[int, list[str] | None, int]:
    """The number of title rows, the header's cells if there is one, and the first row of data."""
    keys = set(wanted)
    named = [index for index, row in enumerate(rows) if keys and keys & {Header.parse(c).key for c in row}]
    valued = {column for row in rows[len(rows) // 2 :] for column, cell in enumerate(row) if _is_value(cell)}
    if named or not valued:
        index = max(named or range(len(rows)), key=lambda index: sum(map(bool, rows[index])))
    else:
        headers, first = _above_the_values(rows, valued)
        if not headers:
            return first, None, first
        index = headers[-1]
        if index - 1 in headers and _are_units(rows[index], rows[index - 1], valued):
            index -= 1
    names, below = rows[index], rows[index + 1] if index + 1 < len(rows) else []
    if not _are_units(below, names, set() if named else valued):
        return index, names, index + 1
    units = zip_longest(names, (cell.strip("()[]") for cell in below), fillvalue="")
    return index, [name if is_missing(unit) else f"{name} ({unit})" for name, unit in units], index + 2


def _above_the_values(rows: list[list[str]], valued: set[int]) -> tuple[list[int], int]:
    """The rows that could name the `valued` columns, and the first row of values."""
    headers, data = [], []
    for index, row in enumerate(rows):
        cells = [cell for column, cell in enumerate(row) if column in valued and not is_missing(cell)]
        values = [cell for cell in cells if _is_value(cell) or _SPOILED.fullmatch(cell)]
        words = len(cells) - len(values)
        numbered = values in ([str(n + start) for n in range(len(values))] for start in (0, 1))
        # The column of row numbers often has no name, and the others may have numbers: time,1,2,3.
        names = words > len(values) and 2 * words + (not row[0]) > len(valued)
        if RATE.search(" ".join(row)):
            continue
        if (names or (words and numbered and len(values) > 1)) and not _is_value(row[0]):
            headers.append(index)
        elif numbered and values[:1] == ["0"] and not words and index == 0 and "." in "".join(rows[-1]):
            continue  # Columns numbered from 0, as pandas writes them.
        elif values and not words:
            data.append(index)
            if 2 * len(values) > len(valued):
                break
        elif values and len(row) > max(valued) and not _is_title(rows, index):
            data.append(index)  # To be refused for its bad cell, and not passed over.
    return headers, min(data, default=0)


def _is_title(rows: list[list[str]], index: int) -> bool:
    """Whether a row of words and values is a fact about the file, such as `Serial,123`."""
    name = rows[index][0]
    neighbours = [row[0] for row in rows[max(0, index - 1) : index + 2]]
    in_a_block = sum(cell[:1].isalpha() for cell in neighbours) > 1 and name[:1].isalpha()
    return bool(in_a_block or _COMMENT.match(name))


def _are_units(row: list[str], names: list[str], valued: set[int]) -> bool:
    """Above `valued` columns, a row may hold unknown units too, if its first cell shows what it is."""
    filled = [cell for cell in row if not is_missing(cell)]
    under_names = len(row) <= len(names) and all(names[1 : len(row)])
    if not filled or not under_names:
        return False
    if all(map(_BARE_UNIT.fullmatch, filled)):
        return True
    units = {column: cell for column, cell in enumerate(row) if column and not is_missing(cell)}
    if not units or not units.keys() <= valued or any(map(_is_value, units.values())):
        return False
    is_one_sure = any(
        len(cell) > 1 and (UNIT.fullmatch(cell) or _RATIO.fullmatch(cell)) for cell in units.values()
    )
    has_no_name = is_missing(row[0]) or row[0] in ("s", "sec", "ms")
    return bool(_UNITS_LABEL.fullmatch(row[0]) or (names[0] and has_no_name and is_one_sure))
