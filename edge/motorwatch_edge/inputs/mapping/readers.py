"""A reader takes one field of a mapping out of a record. There is one for each way to name a field."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from motorwatch_core import limits
from motorwatch_core.errors import InputError
from motorwatch_core.plant.points import point_name
from motorwatch_core.protocol.fields import (
    WireError,
    channel_values,
    fields_of,
    is_channel_name,
    take_labels,
    wrong,
)
from motorwatch_core.protocol.wire import check_id
from motorwatch_edge.inputs.mapping.gathering import Gathering
from motorwatch_edge.inputs.mapping.labels import Compiler, Scope, is_template
from motorwatch_edge.inputs.mapping.paths import Path
from motorwatch_edge.inputs.mapping.quality import flagged_bad
from motorwatch_edge.inputs.mapping.schema import MappedField, MappedTag
from motorwatch_edge.inputs.mapping.stamps import TIME_KEYS
from motorwatch_edge.inputs.mapping.values import Numbers, fixed
from motorwatch_edge.inputs.scaling import Converter, Scaling, converters

_VALUE_KEYS = ("value", "val", "v")  # Beside one of these, a quality flag is about that value.
_REMEMBERED_TAGS = 4096


class Reader(Protocol):
    @property
    def paths(self) -> list[Path]: ...

    def read(self, scope: Scope, into: Gathering) -> None: ...


class Tag(NamedTuple):
    numbers: Numbers
    converter: Converter
    node: str = ""
    point: str = ""

    @classmethod
    def of(cls, tag: MappedTag, compiler: Compiler, unless_given: Scaling) -> "Tag":
        """A tag has the unit and the scale of its field, but for those that it gives itself."""
        if any(map(is_template, (tag.field, tag.node, tag.point))):
            raise InputError("a tag's field, node and point are names, without braces")
        own = tag.model_dump(include=set(Scaling.model_fields), exclude_defaults=True)
        numbers = Numbers(unless_given.model_copy(update=own), compiler)
        place = tag.node and check_id(tag.node), tag.point and point_name(tag.point)
        return cls(numbers, numbers.converter(tag.field.strip().lower()), *place)

    def read(self, raw: Any, scope: Scope, into: Gathering) -> None:
        values: dict[str, float] = {}
        try:
            self.numbers.read(raw, self.converter, scope, values)
        except WireError as error:
            into.refuse(error)
        into.add(values, self.node, self.point)


class NamedFields:
    """These have their names in the mapping, such as `"current": "ENERGY.Current"`."""

    def __init__(self, fields: Mapping[str, MappedField], compiler: Compiler) -> None:
        named = converters({name: fixed(field) for name, field in fields.items()})
        self.paths = [compiler.path(field.path) for field in fields.values()]
        self._fields = [
            (path, _holder(path), Numbers(field, compiler, field.axes), named[name])
            for path, (name, field) in zip(self.paths, fields.items(), strict=True)
        ]

    def read(self, scope: Scope, into: Gathering) -> None:
        values: dict[str, float] = {}
        record, is_found = scope.record, False
        for path, holder, numbers, converter in self._fields:
            try:
                if (raw := path.find(record)) is not None:
                    is_found = True
                    if holder and (doubt := flagged_bad(holder.find(record))):
                        raise doubt
                    numbers.read(raw, converter, scope, values)
            except WireError as error:
                into.refuse(error)
        if is_found:
            into.add(values)


class TaggedValue:
    """The message names this field, as with `"{Tag}": "Value"` or `"{2}": "@"`."""

    def __init__(self, name: str, field: MappedField, tags: Mapping[str, Tag], compiler: Compiler) -> None:
        self.paths = [compiler.path(field.path)]
        self._name, self._numbers = compiler.template(name, "tag"), Numbers(field, compiler, field.axes)
        self._tags, self._takes_all = dict(tags), not tags

    def read(self, scope: Scope, into: Gathering) -> None:
        if (raw := self.paths[0].find(scope.record)) is None:
            return
        name = self._name(scope)
        if tag := self._tags.get(key := name.lower()) or (self._takes_all and self._as_named(key)):
            tag.read(raw, scope, into)
        else:
            into.unlisted = name

    def _as_named(self, name: str) -> Tag:
        if len(self._tags) >= _REMEMBERED_TAGS:
            self._tags.clear()
        try:
            return self._tags.setdefault(name, Tag(self._numbers, self._numbers.converter(name)))
        except InputError as error:
            raise WireError("wrong_type", str(error)) from None


class EveryKey:
    """Each key of an object is a field, as with `"*": "values"`. It means what it would on our own topics."""

    def __init__(self, field: MappedField, tags: Mapping[str, Tag], compiler: Compiler) -> None:
        if not tags and field != MappedField(path=field.path):
            raise InputError("the field * takes only a path; give units and scales in `tags`")
        self.paths, self._tags, self._allowance = [compiler.path(field.path)], tags, compiler.allowance

    def read(self, scope: Scope, into: Gathering) -> None:
        if (found := (path := self.paths[0]).find(scope.record)) is None:
            return
        if type(found) is not dict or len(found) > limits.MAX_SERIES:
            raise wrong(path.text, found, f"must be an object with up to {limits.MAX_SERIES} keys")
        if doubt := flagged_bad(found):
            into.refuse(doubt)
            into.add({})
        elif self._tags:
            self._read_tags(found, scope, into)
        else:
            self._read_all(fields_of(found), into)

    def _read_tags(self, found: dict[str, Any], scope: Scope, into: Gathering) -> None:
        for name, raw in found.items():
            if tag := self._tags.get(name.strip().lower()):
                tag.read(raw, scope, into)
            else:
                into.unlisted = name

    def _read_all(self, fields: dict[str, Any], into: Gathering) -> None:
        point, axis = take_labels(fields)
        fields = {key: one for key, one in fields.items() if key not in TIME_KEYS and is_channel_name(key)}
        try:
            values = channel_values(fields)
        except WireError:  # One bad value must not cost the others.
            values = {}
            for key, one in fields.items():
                self._allowance.check()
                try:
                    values |= channel_values({key: one})
                except WireError as error:
                    into.refuse(error)
        if values:
            into.add(values, point="" if into.point else point, axis="" if into.axis else axis)


def _holder(path: Path) -> Path | None:
    """Return the path of the object around a value such as `temperature.value`."""
    is_wrapped = path.keys and len(path.keys) > 1 and path.keys[-1].lower() in _VALUE_KEYS
    return path.parent() if is_wrapped else None
