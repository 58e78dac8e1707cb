"""A program that saves each visible sheet of a workbook as tab-separated text, a line for each row.

It runs apart because calamine lays a sheet out whole: two cells in far corners would ask for 500 GB, and a
refusal ends its process. It imports nothing of Motorwatch, so that it starts at once.
"""

import csv
import json
import re
import sys
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

TOO_LARGE, DAMAGED = 3, 4  # The program's exit codes.

_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]++,\d++(?: ?\D\S{0,8})?")
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def export(folder: Path, most_cells: int, most_bytes: int, most_sheets: int) -> list[str]:
    """Read the workbook on standard input. Return the sheets' names; their files are numbered from 0."""
    book = CalamineWorkbook.from_filelike(sys.stdin.buffer)
    names: list[str] = []
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
            continue
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
        if sheet.end is None:
            continue
        most_cells -= (sheet.end[0] + 1) * sheet.width
        if most_cells < 0 or len(names) == most_sheets:
            raise MemoryError
        most_bytes -= _save(sheet, folder / f"{len(names)}.tsv", most_bytes)
        names.append(about.name)
    return names


def _save(sheet: CalamineSheet, path: Path, most_bytes: int) -> int:
    texts = (cell for row in sheet.iter_rows() for cell in row if type(cell) is str and "," in cell)
    beside_commas = any(map(_DECIMAL_COMMA.fullmatch, texts))
    written = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\t\n")  # Even one column shows the tab.
        for row in sheet.iter_rows(preserve_errors=True):
            written += writer.writerow([_text(cell, beside_commas) for cell in row])
            if written > most_bytes:
                raise MemoryError
    return written


def _text(cell: Any, beside_commas: bool) -> str:
    """Spell a cell so that it can be read in only one way."""
    if type(cell) is float:
        text = repr(cell).removesuffix(".0")
        return f"{text}0" if beside_commas and _LIKE_THOUSANDS.fullmatch(text) else text
    if isinstance(cell, str):
        return " ".join(cell.replace("\0", "").split())
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return cell.value if isinstance(cell, CellError) else str(cell)


def _cap_memory(most_bytes: int) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # The system's own cap is lower.
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))


if __name__ == "__main__":
    cells, memory, sheets = map(int, sys.argv[2:])
    _cap_memory(memory)
    try:
        print(json.dumps(export(Path(sys.argv[1]), cells, memory // 4, sheets)))
    except MemoryError:
        sys.exit(TOO_LARGE)
    except BaseException as error:  # A panic in calamine is no Exception.
        sys.exit(TOO_LARGE if "limit exceeded" in str(error) else DAMAGED)
