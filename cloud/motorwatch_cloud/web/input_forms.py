"""Makes the form of an input from the JSON Schema of its settings, so that a new protocol needs no page."""

import inspect
import json
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from itertools import dropwhile
from typing import Any, Literal

from motorwatch_cloud.web import words
from motorwatch_core.plant.inputs import InputSettings

Schema = Mapping[str, Any]
Widget = Literal["text", "lines", "number", "boolean", "choice", "secret", "list", "json"]

_NOT_IN_THE_FORM = ("kind", "site", "enabled", "preset")  # The page has its own controls for these.
_EVERYDAY = (
    "type",
    "unit",
    "scale",
)  # A row shows these and those that it needs. The others are folded away.
_LONG_TEXT = 10_000  # A text that may be longer than this, such as a certificate, gets several lines.
_WIDGETS: dict[str, Widget] = {
    "string": "text",
    "integer": "number",
    "number": "number",
    "boolean": "boolean",
    "array": "list",
}


@dataclass(frozen=True)
class Control:
    name: str
    label: str
    hint: str
    widget: Widget
    required: bool
    default: str
    choices: list[str]
    value: str = ""

    def filled(self, values: Mapping[str, Any]) -> "Control":
        return replace(self, value=_as_text(values.get(self.name)))


@dataclass(frozen=True)
class Table:
    """This is a setting such as `fields`, which has a row of the same controls for each name."""

    name: str
    label: str
    hint: str
    columns: list[Control]
    rows: dict[str, list[Control]]

    @property
    def everyday(self) -> list[str]:
        return [self.columns[0].name, *_EVERYDAY, *(one.name for one in self.columns if one.required)]


def form_of(kind: type[InputSettings], values: Mapping[str, Any]) -> tuple[list[Control], list[Table]]:
    schema = kind.model_json_schema()
    controls, tables = [], []
    for control, own in _controls(schema, schema, inspect.get_annotations(kind)):
        if control.name in _NOT_IN_THE_FORM:
            continue
        row = _row_of(own, schema)
        if row is None:
            controls.append(control.filled(values))
            continue
        columns = [column for column, _ in _controls(row, schema, _from_the_address_on(row))]
        rows = {}
        for name, given in (values.get(control.name) or {}).items():
            cells = given if isinstance(given, Mapping) else {columns[0].name: given}
            rows[name] = [column.filled(cells) for column in columns]
        tables.append(Table(control.name, control.label, control.hint, columns, rows))
    return controls, tables


def _controls(model: Schema, root: Schema, early: Container[str]) -> list[tuple[Control, Schema]]:
    """Those that must be given come first, and then the `early` ones, so that a port follows its host."""
    found = []
    for name, own in model["properties"].items():
        options = _options(own, root)
        choices = [_as_text(one) for option in options for one in option.get("enum", ())]
        label = words.label(name.removesuffix("_s")) + (" (s)" if name.endswith("_s") else "")
        required = name in model.get("required", ())
        default = _as_text(own.get("default")).removesuffix("[]")
        widget = "choice" if choices and len(options) == 1 else _widget(options)
        found.append(
            (Control(name, label, own.get("description", ""), widget, required, default, choices), own)
        )
    return sorted(found, key=lambda pair: (not pair[0].required, pair[0].name not in early))


def _from_the_address_on(row: Schema) -> list[str]:
    """A row's own settings begin with the first that it needs. Those before are shared by all protocols."""
    return list(dropwhile(lambda name: name not in row.get("required", ()), row["properties"]))


def _options(own: Schema, root: Schema) -> list[Schema]:
    """Return the types that a setting may have, but for null."""
    if "$ref" in own:
        return _options(root["$defs"][own["$ref"].rpartition("/")[2]], root)
    if "anyOf" in own:
        return [option for one in own["anyOf"] for option in _options(one, root)]
    return [] if own.get("type") == "null" else [own]


def _widget(options: list[Schema]) -> Widget:
    if len(options) != 1:
        return "json"
    if options[0].get("format") == "password":
        return "secret"
    if options[0].get("maxLength", 0) > _LONG_TEXT:
        return "lines"
    return _WIDGETS.get(options[0].get("type", ""), "json")


def _row_of(own: Schema, root: Schema) -> Schema | None:
    """Return the model of a setting's values, if it is a dictionary of models."""
    for option in _options(own, root):
        if isinstance(values := option.get("additionalProperties"), Mapping):
            return next((one for one in _options(values, root) if "properties" in one), None)
    return None


def _as_text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
