"""A reader takes fields out of a record. There is one for each way in which a mapping names a field."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from motorwatch_core import limits
from motorwatch_core.errors import InputError
from motorwatch_core.plant.field_names import meaning_of
from motorwatch_core.plant.field_naming import channel_of_key
from motorwatch_core.plant.points import point_name
from motorwatch_core.protocol.fields import channel_values, fields_of, is_channel_name, take_labels, wrong
from motorwatch_core.protocol.wire import WireError, check_id
from motorwatch_edge.inputs.mapping.gathering import Gathering
from motorwatch_edge.inputs.mapping.labels import Compiler, Scope, is_template
from motorwatch_edge.inputs.mapping.quality import VALUE_KEYS, flagged_bad
from motorwatch_edge.inputs.mapping.schema import MappedField, MappedTag
from motorwatch_edge.inputs.mapping.stamps import TIME_KEYS
from motorwatch_edge.inputs.mapping.values import Numbers, unit_beside
from motorwatch_edge.inputs.scaling import Converter, Scaling, converters

Reader = Callable[[Scope, Gathering], None]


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

    def read(self, raw: Any, holder: Any, scope: Scope, into: Gathering) -> None:
        into.add(self.numbers.read(raw, holder, self.converter, scope, into), self.node, self.point)


class NamedFields:
    """These have their names in the mapping, such as `"current": "ENERGY.Current"`."""

    def __init__(self, fields: Mapping[str, MappedField], compiler: Compiler) -> None:
        numbers = {name: Numbers(field, compiler, field.axes) for name, field in fields.items()}
        named = converters({name: one.scaling for name, one in numbers.items()})
        self._fields = [(compiler.path(one.path), numbers[name], named[name]) for name, one in fields.items()]

    def __call__(self, scope: Scope, into: Gathering) -> None:
        values: dict[str, float] = {}
        record, is_found = scope.record, False
        for path, numbers, converter in self._fields:
            try:
                raw, holder = path.locate(record)
            except WireError as error:
                into.refuse(error)
                continue
            if raw is not None:
                is_found = True
                values |= numbers.read(raw, holder, converter, scope, into)
        if is_found or any(path.is_null(record) for path, *_ in self._fields):
            into.add(values)


class TaggedValue:
    """The message names this field, as with `"{Tag}": "Value"` or `"{2}": "@"`."""

    def __init__(self, name: str, field: MappedField, tags: Mapping[str, Tag], compiler: Compiler) -> None:
        self._path, self._name = compiler.path(field.path), compiler.template(name, "tag")
        self._numbers, self._tags = Numbers(field, compiler, field.axes), tags

    def __call__(self, scope: Scope, into: Gathering) -> None:
        raw, holder = self._path.locate(scope.record)
        if raw is None and not self._path.is_null(scope.record):
            return
        name = self._name(scope).lower()
        if tag := self._tags.get(name):
            tag.read(raw, holder, scope, into)
        elif self._tags:
            into.passed_over = f"`tags` does not list {name!r:.80}"
        elif type(raw) is str and not meaning_of(name).quantity and not _holds_a_number(name, raw):
            into.passed_over = f"{name!r:.80} holds text"  # It is a state, a version or an address.
        else:
            Tag(self._numbers, self._numbers.converter(name)).read(raw, holder, scope, into)


class EveryKey:
    """Each key of an object is a field, as with `"*": "values"`. It means what it would on our own topics."""

    def __init__(self, field: MappedField, tags: Mapping[str, Tag], compiler: Compiler) -> None:
        """It is made last, since it leaves out the keys that the rest of the mapping reads."""
        if not tags and field != MappedField(path=field.path):
            raise InputError("it takes only a path; give a key with a unit or a scale a field of its own")
        self._path, self._tags, self._interpreter = compiler.path(field.path), tags, compiler.interpreter
        self._numbers = Numbers(field, compiler)
        siblings = [one.keys for one in compiler.paths if one.keys and one.keys[:-1] == self._path.keys]
        self._taken = {*TIME_KEYS, *(keys[-1] for keys in siblings)}

    def __call__(self, scope: Scope, into: Gathering) -> None:
        if (found := self._path.find(scope.record)) is None:
            return
        if type(found) is not dict or len(found) > limits.MAX_SERIES:
            raise wrong(self._path.text, found, f"must be an object with up to {limits.MAX_SERIES} keys")
        into.doubt = into.doubt or flagged_bad(found)
        if not self._tags:
            self._read_all(found, scope, into)
            return
        for name, raw, holder in _keys_in(found):
            self._interpreter.check()
            if tag := self._tags.get(name):
                tag.read(raw, holder, scope, into)
            else:
                into.passed_over = f"`tags` does not list {name!r:.80}"

    def _read_all(self, found: dict[str, Any], scope: Scope, into: Gathering) -> None:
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
        if dict in map(type, fields.values()) or unit_beside(fields):
            self._read_in_units_beside(fields, values, scope, into)
        if values or any(meaning_of(key).quantity for key in fields):
            into.add(values, point="" if into.point else point, axis="" if into.axis else axis)

    def _read_in_units_beside(
        self, found: dict[str, Any], values: dict[str, float], scope: Scope, into: Gathering
    ) -> None:
        """Read those values again whose object gives a unit, as `{"value": 0.4, "unit": "in/s"}` does."""
        for name, raw, holder in _keys_in(found):
            self._interpreter.check()
            if type(raw) is dict or not (unit_beside(holder) and is_channel_name(name)):
                continue
            stored = name if name in values else channel_of_key(name)[0]
            if values.pop(stored, None) is not None:
                outer, _, key = name.rpartition(".")
                converter = self._numbers.converter(outer if outer and key in VALUE_KEYS else name)
                values |= self._numbers.read(raw, holder, converter, scope, into)


def _keys_in(
    holder: dict[str, Any], outer: str = "", depth: int = 0
) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """Yield each name, such as `probe.temp` for a nested key, with its value and the object that holds it."""
    for key, raw in holder.items():
        yield (name := outer + key.strip().lower()), raw, holder
        if type(raw) is dict and depth < limits.MAX_FIELD_DEPTH:
            yield from _keys_in(raw, f"{name}.", depth + 1)


def _holds_a_number(name: str, text: str) -> bool:
    try:
        return bool(channel_values({name: text}))
    except WireError:  # The number is in doubt, which reading it will show.
        return True
