"""Reads a plant's motors from the table that a spreadsheet saves."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
from pydantic import BaseModel, Field, ValidationError

from motorwatch_cloud.plant.nameplates import TypedNameplate, warnings
from motorwatch_core.data.spelling import is_missing
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_IMPORT_MOTORS, MAX_NAME_LENGTH
from motorwatch_core.plant.points import DRIVE_END, point_name
from motorwatch_core.protocol.wire import check_id
from motorwatch_models.files.bearing import bearing_number
from motorwatch_models.files.table import Table

_DE, _NDE = "(de|drive_end)", "(nde|ode|non_drive_end)"
# Each field, and the headers that mean it.
_HEADERS = {
    "name": "(motor_)?name|description",
    "rated_power_kw": "(rated_)?(power(_kw|_hp)?|kw|hp)",
    "rated_rpm": "(rated_)?(speed|rpm|speed_rpm)",
    "rated_current_a": "(rated_)?(current(_a)?|amps|fla)",
    "rated_voltage_v": "(rated_)?(voltage(_v)?|volts)",
    "supply_hz": "(supply_)?(hz|frequency(_hz)?)|supply",
    "service_factor": "service_factor|sf",
    "insulation_class": "insulation(_class)?",
    "mounting": "mounting",
    "inverter": "inverter|vfd|vsd",
    "bearings": "bearings",  # As the list of motors exports them.
    "bearings.drive_end": f"bearing|bearings?_{_DE}|{_DE}(_bearing)?",
    "bearings.non_drive_end": f"bearings?_{_NDE}|{_NDE}(_bearing)?",
    "node": "node(_id)?",
    "point": "(node_)?point",  # This is where `node` sits. Without it, that is the drive end.
    "nodes.drive_end": f"node_{_DE}|{_DE}_node",
    "nodes.non_drive_end": f"node_{_NDE}|{_NDE}_node",
}
_ID_HEADERS = ("id", "motor_id", "tag", "asset_id", "asset", "motor")  # The first that is there.
_NODE_AT = re.compile(r"node_at_(.+)")  # The column of the nodes at a point of any name.
_UNITS = {
    "rated_power_kw": "kW",
    "rated_rpm": "rpm",
    "rated_current_a": "A",
    "rated_voltage_v": "V",
    "supply_hz": "Hz",
    "service_factor": "",
}
_NO_MOTOR = re.compile(r"\W*|(grand |sub)?total:?|sum", re.I)  # As the id of a rule or a sum in the list.
_EXPORTED_BEARINGS = msgspec.json.Decoder(dict[str, str | int | dict[str, float] | None])
_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+@-])")
_SPELLING: dict[str, Callable[[str], Any]] = {
    "insulation_class": lambda text: text.upper().removeprefix("CLASS").strip(),
    "mounting": str.lower,
    "point": point_name,
    "bearings.drive_end": bearing_number,
    "bearings.non_drive_end": bearing_number,
}


class CellProblem(BaseModel):
    line: int
    column: str
    detail: str


class ImportedMotor(BaseModel):
    line: int
    id: str
    new: bool = True
    nameplate: TypedNameplate
    nodes: dict[str, str] = Field(description="By point.")
    warnings: list[str]


class MotorImport(BaseModel):
    imported: bool = False
    motors: list[ImportedMotor]
    errors: list[CellProblem]
    ignored_columns: list[str]


def read_motors(data: bytes) -> MotorImport:
    """Read the motors and note every bad cell, where other tables stop at the first."""
    sheet = Table(data, _ID_HEADERS, MAX_IMPORT_MOTORS)
    columns = _columns(sheet)
    readers = {field: cache(_reader(sheet, field, column)) for field, column in columns.items()}
    found = MotorImport(motors=[], errors=[], ignored_columns=[])
    first_lines: dict[tuple[bool, str], int] = {}
    for row, texts in enumerate(zip(*map(sheet.texts, columns.values()), strict=True)):
        line, cells = sheet.line(row), dict(zip(columns, texts, strict=True))
        given, problems = {}, {}
        for field, cell in cells.items():
            try:
                if not is_missing(cell):
                    given[field] = readers[field](cell)
            except ValueError as error:
                problems[field] = str(error)
        if _NO_MOTOR.fullmatch(given.get("id", "")) and ("id" in given or not (given or problems)):
            continue
        point = given.pop("point", DRIVE_END)
        ids = {"id": given.pop("id", "")} | {f: given.pop(f) for f in list(given) if f.startswith("node")}
        nodes = _nodes_by_point(ids, point, problems)
        for field, id in ids.items():
            try:
                if first := first_lines.get((field == "id", check_id(id))):
                    problems[field] = f"is on line {first} already"
                first_lines.setdefault((field == "id", id), line)
            except InputError:
                problems[field] = f"is no id: use 1 to {MAX_NAME_LENGTH} characters without / + or #"
        nameplate = _nameplate(given, problems)
        for field, problem in problems.items():
            column = sheet.headers[columns[field]].text
            found.errors.append(
                CellProblem(line=line, column=column, detail=f"{cells[field][:60]!r} {problem}")
            )
        found.motors.append(
            ImportedMotor(
                line=line, id=ids["id"], nameplate=nameplate, nodes=nodes, warnings=warnings(nameplate)
            )
        )
    found.ignored_columns = [
        header.text for at, header in enumerate(sheet.headers) if header.text and at not in columns.values()
    ]
    return found


def _nodes_by_point(ids: dict[str, str], point: str, problems: dict[str, str]) -> dict[str, str]:
    """The column `node` is at the given point, and the others at that of their header."""
    nodes = {field.removeprefix("nodes."): id for field, id in ids.items() if field.startswith("nodes.")}
    if "node" in ids and nodes.setdefault(point, ids["node"]) != ids["node"]:
        problems["node"] = f"is at the same point as {nodes[point]!r}; keep one"
    return nodes


def _columns(sheet: Table) -> dict[str, int]:
    keys = [header.key for header in sheet.headers]
    ids = [keys.index(key) for key in _ID_HEADERS if key in keys]
    if not ids:
        raise InputError("no column is headed `id`; add one with a short id for each motor, such as pump-1")
    columns = {"id": ids[0]}
    for column, header in enumerate(sheet.headers):
        spellings = (f"{header.key}_{header.unit.lower().replace(' ', '_').replace('-', '_')}", header.key)
        fields = [field for key in spellings for field, known in _HEADERS.items() if re.fullmatch(known, key)]
        if at := _NODE_AT.fullmatch(header.key):
            fields.append(f"nodes.{point_name(at[1])}")
        if fields and (other := columns.setdefault(fields[0], column)) != column:
            raise InputError(
                f"the columns {sheet.headers[other].text!r} and {header.text!r} say the same; keep one"
            )
    if "node" not in columns:
        columns.pop("point", None)
    return columns


def _reader(sheet: Table, field: str, column: int) -> Callable[[str], Any]:
    if field not in _UNITS:
        spell = _SPELLING.get(field, str)
        return lambda cell: spell(_FORMULA_GUARD.sub("", cell))
    read = sheet.reader(column, _UNITS[field], "hp" if sheet.headers[column].key.endswith("hp") else "")
    return lambda cell: round(read(cell), 6)


def _nameplate(given: dict[str, Any], problems: dict[str, str]) -> TypedNameplate:
    """Return the nameplate of the fields that are right. The others are added to `problems`."""
    with suppress(ValueError):
        return _validated(given)
    for field, value in given.items():
        try:
            _validated({field: value})
        except ValidationError as error:
            problem = error.errors()[0]["msg"].replace("Value error, ", "is not right: ")
            problems[field] = re.sub("^(Input|String) ", "", problem)
        except ValueError:
            problems[field] = "names no end; head the column `bearing DE` or `bearing NDE`"
    return _validated({field: value for field, value in given.items() if field not in problems})


def _validated(given: dict[str, Any]) -> TypedNameplate:
    fields = {field: value for field, value in given.items() if "." not in field}
    ends = {field.partition(".")[2]: value for field, value in given.items() if "." in field}
    exported = _EXPORTED_BEARINGS.decode(fields["bearings"]) if "bearings" in fields else {}
    return TypedNameplate.model_validate(fields | {"bearings": exported | ends})
