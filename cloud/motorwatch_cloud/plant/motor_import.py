"""Reads a plant's motors from the table that a spreadsheet saves."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from pydantic import BaseModel, Field, ValidationError

from motorwatch_cloud.plant import imported_lists
from motorwatch_cloud.plant.motor_columns import ID_HEADERS, Columns
from motorwatch_cloud.plant.nameplates import check_train, parse
from motorwatch_core.data.spelling import is_missing
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_IMPORT_MOTORS, MAX_NAME_LENGTH
from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_core.protocol.wire import check_id
from motorwatch_models.files.nameplate import NUMBER_UNITS, NameplateChanges, warnings
from motorwatch_models.files.table import Table

_NO_MOTOR = re.compile(r"\W*|(grand |sub)?total:?|sum", re.I)  # As the id of a rule or a sum in the list.
_MERGED = {"train", "points", "limits"}  # An empty one in an export leaves the motor's as it is.
_THREE_AFTER_A_MARK = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![\d.,])")
# Under these, a spreadsheet has likely made 1.47 of 1.470. An induction motor with 48 poles turns at 120 rpm.
_RATINGS = {"rated_rpm": ("speed", 100), "rated_voltage_v": ("voltage", 20)}
_RATINGS |= {"rated_power_kw": ("power", 0), "rated_current_a": ("current", 0)}
_EXPORTED_BEARINGS = msgspec.json.Decoder(dict[str, str | int | dict[str, float] | None])


class CellProblem(BaseModel):
    line: int
    column: str
    detail: str


class ImportedMotor(BaseModel):
    line: int
    id: str
    new: bool
    nameplate: NameplateChanges = Field(
        description="If the row sets any `limits`, all that the motor will have."
    )
    nodes: dict[str, str] = Field(description="By point.")
    warnings: list[str]
    cautions: list[str] = Field(
        description="What the row does that may not be meant, such as taking another motor's node."
    )


class MotorImport(BaseModel):
    imported: bool = False
    motors: list[ImportedMotor]
    errors: list[CellProblem]
    ignored_columns: list[str]
    version: str = Field("", description="It changes with what the rows would do. Send it as `seen`.")


def read_motors(data: bytes, stored: Mapping[str, str] | None = None) -> MotorImport:
    """Read the motors and note every bad cell, where other tables stop at the first.

    `stored` has the nameplates of the motors that exist, whose limits are merged with those of their rows.
    """
    sheet, stored = Table(data, ID_HEADERS, MAX_IMPORT_MOTORS), stored or {}
    found_columns = Columns(sheet)
    columns, readers = found_columns.places, found_columns.readers
    found = MotorImport(motors=[], errors=[], ignored_columns=[])
    first_lines: dict[tuple[bool, str], int] = {}
    for row, texts in enumerate(zip(*map(sheet.texts, columns.values()), strict=True)):
        line, cells = sheet.line(row), found_columns.as_connected(dict(zip(columns, texts, strict=True)))
        given, problems = {}, {}
        for field, cell in cells.items():
            try:
                if not is_missing(cell) and (value := readers[field](cell)) is not None:
                    given[field] = value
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
        additions = {f: given.pop(f) for f in list(given) if f == "machine" or f in found_columns.levels}
        nameplate = _nameplate(given, problems)
        if additions or given.keys() & {"limits", "train", "points"}:
            had = parse(stored.get(ids["id"], "{}"))
            nameplate = _merged(had, nameplate, additions, found_columns, problems)
        for field, problem in problems.items():
            column = sheet.headers[columns[field]].text
            found.errors.append(
                CellProblem(line=line, column=column, detail=f"{cells[field][:60]!r} {problem}")
            )
        found.motors.append(
            ImportedMotor(
                line=line,
                id=ids["id"],
                new=ids["id"] not in stored,
                nameplate=nameplate,
                nodes=nodes,
                warnings=warnings(nameplate),
                cautions=list(_doubted_ratings(cells, nameplate)),
            )
        )
    found.ignored_columns = [
        header.text for at, header in enumerate(sheet.headers) if header.text and at not in columns.values()
    ]
    return found


def _doubted_ratings(cells: dict[str, str], nameplate: Nameplate) -> Iterator[str]:
    """Say how a number was read that has a mark before its last three digits, or that no plate would bear."""
    for field, (name, least) in _RATINGS.items():
        if value := getattr(nameplate, field):
            cell, unit = cells[field], NUMBER_UNITS[field]
            read = f"The {name} {cell[:60]!r} is read as {value:g} {unit}"
            if value < least:
                yield f"{read}, which is very low. Were thousands meant?"
            elif _THREE_AFTER_A_MARK.search(cell):
                yield f"{read}."


def _nodes_by_point(ids: dict[str, str], point: str, problems: dict[str, str]) -> dict[str, str]:
    """The column `node` is at the given point, and the others at that of their header."""
    nodes = {field.removeprefix("nodes."): id for field, id in ids.items() if field.startswith("nodes.")}
    if "node" in ids and nodes.setdefault(point, ids["node"]) != ids["node"]:
        problems["node"] = f"is at the same point as {nodes[point]!r}; keep one"
    return nodes


def _merged(
    had: Nameplate,
    row: NameplateChanges,
    additions: dict[str, Any],
    columns: Columns,
    problems: dict[str, str],
) -> NameplateChanges:
    """Return a row's nameplate with the `train` and `limits` that the motor will have, if the row has any."""
    fields: dict[str, Any] = {name: getattr(row, name) for name in row.model_fields_set - _MERGED}
    kind = additions.pop("machine", None)
    try:
        machine: dict[str, Any] = {"points": row.points} if row.points else {}
        machine |= {"train": imported_lists.train_of(had, row.train, kind)} if kind or row.train else {}
        check_train(had, NameplateChanges(**machine))
        fields |= machine
    except ValueError as error:
        named = "points" if row.points and (not row.train or str(error).startswith("points")) else "train"
        problems.setdefault(named if row.points or row.train else "machine", f"is not right: {error}")
    try:
        if additions or row.limits:
            levels = {columns.levels[field]: value for field, value in additions.items()}
            fields["limits"] = imported_lists.limits_of(had, row.limits, levels)
    except imported_lists.LimitError as error:
        at_fault = (field for field in additions if error.scope in (None, columns.levels[field].scope))
        problems[next(at_fault, "limits")] = str(error)
    return NameplateChanges(**fields)


def _nameplate(given: dict[str, Any], problems: dict[str, str]) -> NameplateChanges:
    """Return the nameplate of the fields that are right. The others are added to `problems`."""
    with suppress(ValueError):
        return _validated(given)
    for field, value in given.items():
        try:
            _validated({field: value})
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].replace("Value error, ", "is not right: ")
            problems[field] = re.sub("^(Input|String) ", "", problem)
            if field in ("train", "points") and (place := ".".join(map(str, first["loc"][1:]))):
                problems[field] = f"is not right at {place}: {first['msg'].removeprefix('Value error, ')}"
        except ValueError:
            problems[field] = "names no end; head the column `bearing DE` or `bearing NDE`"
    return _validated({field: value for field, value in given.items() if field not in problems})


def _validated(given: dict[str, Any]) -> NameplateChanges:
    fields = {field: value for field, value in given.items() if "." not in field}
    ends = {field.partition(".")[2]: value for field, value in given.items() if "." in field}
    exported = _EXPORTED_BEARINGS.decode(fields["bearings"]) if "bearings" in fields else {}
    return NameplateChanges.model_validate(fields | {"bearings": exported | ends})
