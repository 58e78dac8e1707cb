"""A manifest: a table with one recording in each row."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from motorwatch_core.data.headers import Header, key_of
from motorwatch_core.data.spelling import is_missing, split_unit
from motorwatch_core.data.units import spell_unit
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_MANIFEST_ROWS
from motorwatch_core.plant.bearings import Orders
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.points import ENDS
from motorwatch_models.files.bearing import ORDERS, bearing_end, checked_orders, parse_bearing
from motorwatch_models.files.formats import check_size, format_of
from motorwatch_models.files.hints import Hints
from motorwatch_models.files.readings import label_of
from motorwatch_models.files.source import Source, naming, time_in_name
from motorwatch_models.files.table import Table, has_header, texts_of
from motorwatch_models.files.timeline import timeline_of

_SYNONYMS = {
    "file": ("filename", "file_name", "path"),
    "unit_id": ("unitid",),
    "unit": ("units",),
    "rate_hz": ("rate", "ratehz", "sample_rate", "sample_rate_hz", "sampling_rate", "fs"),
    "rpm": ("speed", "speed_rpm"),
    "supply_hz": ("supply", "supplyhz", "supply_frequency"),
    "axis": ("axes",),
    "time": ("timestamp", "datetime", "date_time", "date"),
}
_KEYS = {synonym: key for key, synonyms in _SYNONYMS.items() for synonym in synonyms}
_FILE = ("file", *_SYNONYMS["file"])
_UNITS = {"rate_hz": "Hz", "rpm": "rpm", "supply_hz": "Hz"}


def read_manifest(path: Path, hints: Hints = Hints()) -> list[Source]:  # noqa: B008 (frozen)
    """No recording is opened until its measurements are asked for."""
    with naming(str(path)):
        check_size(path)
        table = Table(path.read_bytes(), _FILE, MAX_MANIFEST_ROWS)
        columns = _columns(table.headers)
        texts = {key: table.texts(column) for key, column in columns.items()}
        numbers = {
            key: _numbers(table, key, columns[key]) for key in ("scale", *_UNITS, *ORDERS) if key in columns
        }
        if dates := [
            columns[key] for key in ("time", "date") if key in columns and table.first_cells(columns[key])
        ]:
            numbers["time"] = _times(table, dates)
        sources = []
        for row in range(len(table)):
            text = {key: cells[row] for key, cells in texts.items()}
            number = {key: cells[row] for key, cells in numbers.items() if not math.isnan(cells[row])}
            line = f"line {table.line(row)}"
            try:
                sources.append(_source(path.parent, text, number, hints, f"{path}: {line}, column file: "))
            except InputError as error:
                raise InputError(f"{line}, {error}") from error
        return sources


def is_manifest(path: Path) -> bool:
    """As against a recording, or a table that holds the readings itself."""
    with naming(str(path)):
        check_size(path)
        texts = {} if format_of(path) else texts_of(path.read_bytes())
        return any(has_header(text, _FILE) for text in texts.values())


def _source(folder: Path, row: dict[str, str], number: dict[str, float], hints: Hints, origin: str) -> Source:
    text = {key: cell for key, cell in row.items() if not is_missing(cell)}
    if row.get("label", "").lower() == "none":  # A class of its own: no fault.
        text["label"] = "none"
    if "file" not in text:
        raise InputError("column file: names no file")
    own = Hints(number.get("rate_hz"), number.get("rpm"), text.get("channel"), text.get("unit"))
    with naming("column quantity"):
        own = replace(own, quantity=key_of(text.get("quantity", "")) or None)
    with naming("column point"):  # A training set of the first release has the point under `end`.
        own = replace(own, point=text.get("point") or ENDS.get(key_of(text.get("end", ""))))
    with naming("column axis"):
        own = replace(own, axis=text.get("axis"))
    hints = replace(own, **{name: value for name, value in vars(hints).items() if value is not None})
    orders = _orders(text, number)
    try:
        bearings = {bearing_end(hints.point): orders} if orders else {}
        nameplate = Nameplate.model_validate({"supply_hz": number.get("supply_hz"), "bearings": bearings})
    except ValidationError:
        raise InputError(f"column supply_hz: {row['supply_hz']!r} is not a supply frequency in Hz") from None
    path = folder / text["file"].replace("\\", "/")
    return Source(
        text["file"],
        path,
        hints,
        scale=number.get("scale", 1.0),
        label=label_of(text.get("label", "")) or None,
        unit_id=text.get("unit_id"),
        time=number["time"] if "time" in number else time_in_name(path),
        nameplate=nameplate,
        columns=row,
        origin=origin,
    )


def _columns(headers: list[Header]) -> dict[str, int]:
    columns: dict[str, int] = {}
    own = {header.key for header in headers}
    for column, header in enumerate(headers):
        key = _KEYS.get(header.key, header.key)
        key = header.key if key in own else key
        if key in columns:
            raise InputError(f"two columns are named {key!r}; rename one")
        if key:
            columns[key] = column
    if "file" not in columns:
        raise InputError("a manifest needs a header row with a column named 'file'")
    return columns


def _numbers(table: Table, key: str, column: int) -> list[float]:
    unit = _UNITS.get(key, table.headers[column].unit)
    read = _speed_reader(table, column) if key == "rpm" else table.reader(column, unit)
    values = table.parse(column, lambda cells: cells.values(read))
    for row, value in enumerate(values):
        if math.isinf(value) or value < 0 or (value == 0 and key != "rpm"):
            raise table.error(row, column, "must be a number above 0")
    return list(values.tolist())


def _speed_reader(table: Table, column: int) -> Callable[[str], float]:
    """A shaft's speed may also be given as its frequency."""
    in_rpm, in_hz, usual = table.reader(column, "rpm"), table.reader(column, "Hz"), table.headers[column].unit
    return lambda cell: 60 * in_hz(cell) if spell_unit(split_unit(cell)[1] or usual) == "Hz" else in_rpm(cell)


def _times(table: Table, columns: list[int]) -> list[float]:
    timeline = timeline_of(table, columns)
    if not timeline.dated and not table.is_numeric(columns[0]):
        raise table.error(0, columns[0], "has no date; write it as 2024-02-01 13:30:00+01:00")
    return list(timeline.seconds.tolist())


def _orders(text: dict[str, str], number: dict[str, float]) -> Orders | None:
    missing = [name for name in ORDERS if name not in number]
    if not missing:
        with naming(f"columns {', '.join(ORDERS)}"):
            return checked_orders({name: number[name] for name in ORDERS})
    if "bearing" in text:
        with naming("column bearing"):
            return parse_bearing(text["bearing"])
    if len(missing) < len(ORDERS):
        raise InputError(f"column {missing[0]}: empty; give all of {', '.join(ORDERS)}, or none")
    return None
