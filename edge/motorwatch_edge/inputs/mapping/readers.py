"""A reader takes fields out of a record. There is one for each way in which a mapping names a field."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from motorwatch_core import limits
from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.points import point_name
from motorwatch_core.protocol.fields import channel_values, fields_of, is_channel_name, take_labels, wrong
from motorwatch_core.protocol.wire import WireError, check_id
from motorwatch_edge.inputs.mapping.gathering import Gathering
from motorwatch_edge.inputs.mapping.labels import Compiler, Scope, is_template
from motorwatch_edge.inputs.mapping.paths import follow
from motorwatch_edge.inputs.mapping.quality import flagged_bad
from motorwatch_edge.inputs.mapping.schema import MappedField, MappedTag
from motorwatch_edge.inputs.mapping.stamps import TIME_KEYS
from motorwatch_edge.inputs.mapping.values import Numbers
from motorwatch_edge.inputs.scaling import Converter, Scaling, converters

Reader = Callable[[Scope, Gathering], None]
_VALUE_KEYS = ("value", "val", "v")  # Beside one of these, a quality flag is about that value.


class Tag(NamedTuple):
    numbers: Numbers
    converter: Converter
    node: str = ""
    point: str = ""

    @classmethod
    def of(cls, tag: MappedTag, compiler: Compiler, field: MappedField) -> "Tag":
        """A tag has the unit and the scale of its field, but for those that it gives itself."""
        if any(map(is_template, (tag.field, tag.node, tag.point))):
            raise InputError("a tag's field, node and point are names, without braces")
        own = tag.model_dump(include=set(Scaling.model_fields), exclude_defaults=True)
        numbers = Numbers(field.model_copy(update=own), compiler, field.axes)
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
        numbers = {name: Numbers(field, compiler, field.axes) for name, field in fields.items()}
        named = converters({name: one.scaling for name, one in numbers.items()})
        self._fields = []
        for name, field in fields.items():
            keys = (path := compiler.path(field.path)).keys or ("",)
            holder = keys[:-1] if keys[-1].lower() in _VALUE_KEYS else ()
            self._fields.append((path, holder, numbers[name], named[name]))

    def __call__(self, scope: Scope, into: Gathering) -> None:
        values: dict[str, float] = {}
        record, is_found = scope.record, False
        for path, holder, numbers, converter in self._fields:
            try:
                if (raw := path.find(record)) is not None:
                    is_found = True
                    if holder and (doubt := flagged_bad(follow(record, holder))):
                        raise doubt
                    numbers.read(raw, converter, scope, values)
            except WireError as error:
                into.refuse(error)
        if is_found or any(path.is_null(record) for path, *_ in self._fields):
            into.add(values)


class TaggedValue:
    """The message names this field, as with `"{Tag}": "Value"` or `"{2}": "@"`."""

    def __init__(self, name: str, field: MappedField, tags: Mapping[str, Tag], compiler: Compiler) -> None:
        self._path, self._name = compiler.path(field.path), compiler.template(name, "tag")
        self._numbers, self._tags = Numbers(field, compiler, field.axes), tags

    def __call__(self, scope: Scope, into: Gathering) -> None:
        if (raw := self._path.find(scope.record)) is None and not self._path.is_null(scope.record):
            return
        name = self._name(scope).lower()
        if tag := self._tags.get(name):
            tag.read(raw, scope, into)
        elif self._tags:
            into.passed_over = f"`tags` does not list {name!r:.80}"
        elif type(raw) is str and not meaning_of(name).quantity and not _holds_a_number(name, raw):
            into.passed_over = f"{name!r:.80} holds text"  # It is a state, a version or an address.
        else:
            Tag(self._numbers, self._numbers.converter(name)).read(raw, scope, into)


class EveryKey:
    """Each key of an object is a field, as with `"*": "values"`. It means what it would on our own topics."""

    def __init__(self, field: MappedField, tags: Mapping[str, Tag], compiler: Compiler) -> None:
        """It is made last, since it leaves out the keys that the rest of the mapping reads."""
        if not tags and field != MappedField(path=field.path):
            raise InputError("it takes only a path; give a key with a unit or a scale a field of its own")
        self._path, self._tags, self._interpreter = compiler.path(field.path), tags, compiler.interpreter
        siblings = [one.keys for one in compiler.paths if one.keys and one.keys[:-1] == self._path.keys]
        self._taken = {*TIME_KEYS, *(keys[-1] for keys in siblings)}

    def __call__(self, scope: Scope, into: Gathering) -> None:
        if (found := self._path.find(scope.record)) is None:
            return
        if type(found) is not dict or len(found) > limits.MAX_SERIES:
            raise wrong(self._path.text, found, f"must be an object with up to {limits.MAX_SERIES} keys")
        into.doubt = into.doubt or flagged_bad(found)
        if not self._tags:
            self._read_all(found, into)
            return
        for name, raw in found.items():
            if tag := self._tags.get(name.strip().lower()):
                tag.read(raw, scope, into)
            else:
                into.passed_over = f"`tags` does not list {name!r:.80}"

    def _read_all(self, found: dict[str, Any], into: Gathering) -> None:
        fields = fields_of({key: one for key, one in found.items() if key not in self._taken})
        point, axis = take_labels(fields)
        for key, one in list(fields.items()):
            if doubt := flagged_bad(one):
                into.refuse(doubt)
            if doubt or not is_channel_name(key):
                del fields[key]
        try:
            values = channel_values(fields)
        except WireError:  # One bad value must not cost the others.
            values = {}
            for key, one in fields.items():
                self._interpreter.check()
                try:
                    values |= channel_values({key: one})
                except WireError as error:
                    into.refuse(error)
        if values or any(meaning_of(key).quantity for key in fields):
            into.add(values, point="" if into.point else point, axis="" if into.axis else axis)


def _holds_a_number(name: str, text: str) -> bool:
    try:
        return bool(channel_values({name: text}))
    except WireError:  # The number is in doubt, which reading it will show.
        return True
