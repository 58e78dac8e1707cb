"""Rows as CSV in which a spreadsheet finds no formula."""

import csv
import io
from collections.abc import Iterable

import msgspec

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([v if type(v) is float else _cell(v) for v in row] for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return "'" + value if value.lstrip().startswith(_FORMULA_STARTS) else value
    return msgspec.json.encode(value).decode() if isinstance(value, dict | list | msgspec.Raw) else value
