"""Turns the sheets of a workbook (xlsx, xlsb, xls or ods) into text for the table reader."""

import json
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

from motorwatch_core.errors import InputError
from motorwatch_core.limits import (
    MAX_WORKBOOK_MEMORY_BYTES,
    MAX_WORKBOOK_RATIO,
    MAX_WORKBOOK_S,
    MAX_WORKBOOK_SHEETS,
)
from motorwatch_models.files.unpacking import max_values

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # A zip archive, and the container of Office 97.

# A small workbook gets little memory and time, so that one which only claims to be large is refused quickly.
# A cell takes about 100 bytes of memory, and at least 2 of the file.
_LEAST_MEMORY_BYTES, _MEMORY_PER_BYTE = 256 << 20, 64
_LEAST_S, _BYTES_PER_S = 30, 100_000
_LEAST_UNPACKED_BYTES = 64 << 20


def is_workbook(start: bytes) -> bool:
    """Say by its first bytes whether a file is a workbook."""
    return start.startswith(SIGNATURES)


def save_sheets(path: Path, folder: Path) -> dict[str, Path]:
    """Save each visible sheet that has cells in `folder`, as a text table whose lines are its rows."""
    from motorwatch_models.files import sheet_export

    size = path.stat().st_size
    memory = min(MAX_WORKBOOK_MEMORY_BYTES, _LEAST_MEMORY_BYTES + _MEMORY_PER_BYTE * size)
    arguments = map(str, (folder, max_values(size), memory, MAX_WORKBOOK_SHEETS))
    too_large = InputError(
        "the workbook unpacks to too many cells or sheets; delete stray cells far from the table, "
        "or save the sheet as CSV"
    )
    # An archive that lies about its sizes meets the caps on memory and time instead.
    with suppress(zipfile.BadZipFile, NotImplementedError, UnicodeError), zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > max(_LEAST_UNPACKED_BYTES, MAX_WORKBOOK_RATIO * size):
            raise too_large
    try:
        with path.open("rb") as file:
            done = subprocess.run(
                [sys.executable, "-P", sheet_export.__file__, *arguments],
                stdin=file,
                capture_output=True,
                timeout=min(MAX_WORKBOOK_S, _LEAST_S + size / _BYTES_PER_S),
            )
    except subprocess.TimeoutExpired:
        raise too_large from None
    if done.returncode == sheet_export.DAMAGED:
        raise InputError("damaged, locked with a password, or not a workbook; save it again as xlsx or CSV")
    if done.returncode:
        raise too_large
    if not (names := json.loads(done.stdout)):
        raise InputError("the workbook is empty")
    return {name: folder / f"{number}.tsv" for number, name in enumerate(names)}


def sheets(data: bytes) -> dict[str, bytes]:
    """Return the text of each visible sheet that has cells, by its name."""
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "workbook")
        path.write_bytes(data)
        return {sheet: saved.read_bytes() for sheet, saved in save_sheets(path, path.parent).items()}
