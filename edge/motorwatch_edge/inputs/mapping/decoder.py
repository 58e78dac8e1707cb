"""Decodes a message by a mapping: its topic, its records, and each record's node, time and fields."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from motorwatch_core import limits
from motorwatch_core.data.measurement import Record
from motorwatch_core.data.spelling import is_missing
from motorwatch_core.errors import InputError
from motorwatch_core.plant.labels import axis_in, point_in
from motorwatch_core.plant.points import AXES, ENDS, PHASES
from motorwatch_core.protocol.fields import WireError, wrong
from motorwatch_core.protocol.wire import check_id
from motorwatch_edge.inputs.collector import Collector
from motorwatch_edge.inputs.dating.eras import RIGHT_S
from motorwatch_edge.inputs.mapping.allowance import TooSlowError
from motorwatch_edge.inputs.mapping.gathering import Gathering
from motorwatch_edge.inputs.mapping.labels import Compiler, Scope, is_name, is_template
from motorwatch_edge.inputs.mapping.payloads import document_of
from motorwatch_edge.inputs.mapping.quality import Quality
from motorwatch_edge.inputs.mapping.readers import EveryKey, NamedFields, Reader, Tag, TaggedValue
from motorwatch_edge.inputs.mapping.schema import MappedField, Mapping
from motorwatch_edge.inputs.mapping.stamps import Stamps, zone_of
from motorwatch_edge.inputs.mapping.topics import topic_pattern
from motorwatch_edge.inputs.mapping.waveforms import WaveformField
from motorwatch_edge.inputs.mqtt.link import Message

_NOT_IN_AN_ID = re.compile("[/+#]")
_EVERY_KEY = "*"


class MappingDecoder:
    """Making one raises `InputError`, with the name of the setting, if the mapping is wrong."""

    def __init__(self, mapping: Mapping) -> None:
        self._filter, self._topic = mapping.topic, topic_pattern(mapping.topic)
        compiler = Compiler(self._topic.groups)
        with _setting("node"):
            self._node = compiler.label(mapping.node, "node")
            if is_name(mapping.node):
                check_id(mapping.node)
        with _setting("point"):
            self._point = mapping.point and compiler.label(mapping.point, "point", ENDS)
        with _setting("axis"):
            self._axis = mapping.axis and compiler.label(mapping.axis, "axis", AXES | PHASES)
        with _setting("records"):
            self._records = compiler.path(mapping.records) if mapping.records else None
        with _setting("timezone"):
            zone = zone_of(mapping.timezone) if mapping.timezone else None
        with _setting("time"):
            self._stamps = Stamps(compiler.path(mapping.time) if mapping.time else None, zone)
        with _setting("quality"):
            self._quality = Quality(compiler.path(mapping.quality) if mapping.quality else None, mapping.good)
        self._readers, self._allowance = _readers(mapping, compiler), compiler.allowance
        self._paths = [path for reader in self._readers for path in reader.paths]
        self._splits_lists = not any(path.reads_a_list for path in self._paths)
        has_waveforms = any(isinstance(reader, WaveformField) for reader in self._readers)
        self._max_bytes = limits.MAX_MESSAGE_BYTES if has_waveforms else limits.MAX_READINGS_BYTES

    def __call__(self, message: Message, into: Collector) -> None:
        if not (topic := self._topic.fullmatch(message.topic)):
            raise WireError("unknown_topic", f"the mapping reads only the topic {self._filter}")
        self._allowance.renew()
        levels, document, found = topic.groups(), document_of(message.payload, self._max_bytes), Gathering()
        try:
            for record in self._records_in(document):
                try:
                    self._read(Scope(levels, record, document), message.retained, into, found)
                except WireError as error:
                    found.refuse(error)
        except TooSlowError:
            problem = f"the mapping needs more than {limits.MAX_MAPPING_CPU_S} s for this message"
            raise WireError("oversized", f"{problem}; simplify its paths, or send less at a time") from None
        for records in found.streams() if len(found.records) != 1 else (found.records,):
            if message.retained:
                _add_retained(records, into)
            else:
                into.add(records[0].node, records)
        for (node, _), refusal in found.errors.items():
            into.refuse(node, refusal)
        if not found.records and not found.errors:
            raise self._nothing_found(found.unlisted)

    def _records_in(self, document: Any) -> Iterator[Any] | tuple[Any]:
        if self._records:
            if (records := self._records.find(document)) is None:
                raise WireError("not_found", f"the message has no records at `{self._records.text:.80}`")
            if type(records) is not list:
                return (records,)
        elif (
            type(records := document) is not list or not self._splits_lists or dict not in map(type, records)
        ):
            return (document,)
        if len(records) > limits.MAX_READINGS_PER_MESSAGE:
            raise WireError(
                "oversized", f"more than {limits.MAX_READINGS_PER_MESSAGE} records in one message"
            )
        return self._while_allowed(records)

    def _while_allowed(self, records: list[Any]) -> Iterator[Any]:
        for record in records:
            self._allowance.check()
            yield record

    def _read(self, scope: Scope, retained: bool, into: Collector, found: Gathering) -> None:
        found.node = ""
        found.node = node = into.admit(_NOT_IN_AN_ID.sub("-", self._node(scope)))
        found.time, found.stamp = self._stamps.of(scope, node, into.arrived)
        if retained and not self._stamps.is_certain(found.time, found.stamp, into.arrived):
            raise WireError("retained", "a retained message is left out unless it says when it was measured")
        if self._point:
            found.point = _place(self._point(scope), "point")
        if self._axis:
            found.axis = _place(self._axis(scope), "axis")
        doubt = self._quality.doubt(scope)
        read = found.beside() if doubt else found
        for reader in self._readers:
            try:
                reader.read(scope, read)
            except WireError as error:
                read.refuse(error)
        if doubt and read.records:  # Its nodes are alive, and do not measure.
            found.refuse(doubt)
            for record in read.records:
                found.add({}, record.node, record.point)
        elif doubt:
            found.unlisted = read.unlisted
        if found.stamp == "none" and self._stamps.path and found.records:
            problem = f"the message has no time at `{self._stamps.path.text:.80}`"
            found.refuse(WireError("not_found", f"{problem}, so it is stored with that of its arrival"))

    def _nothing_found(self, unlisted: str) -> WireError:
        if unlisted:
            return WireError("not_found", f"the message has only tags that `tags` lacks, as {unlisted!r:.80}")
        paths = ", ".join(f"`{path.text:.80}`" for path in self._paths)
        return WireError("not_found", f"the message has no value at {paths:.400}")


@contextmanager
def _setting(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name:.80}: {error}") from None


def _readers(mapping: Mapping, compiler: Compiler) -> list[Reader]:
    readers: list[Reader] = []
    named: dict[str, MappedField] = {}
    for name, field in mapping.fields.items():
        with _setting(f"fields.{name}"):
            if field.rate:
                readers.append(WaveformField(name, field, compiler))
            elif field.rpm or field.rate == 0:
                raise InputError("a waveform needs a `rate` above 0")
            elif name == _EVERY_KEY:
                readers.append(EveryKey(field, _tags(mapping, field, compiler), compiler))
            elif is_template(name):
                readers.append(TaggedValue(name, field, _tags(mapping, field, compiler), compiler))
            else:
                NamedFields({name: field}, compiler)  # Alone, so that an error is given its name.
                named[name] = field
    if mapping.tags and not any(isinstance(reader, EveryKey | TaggedValue) for reader in readers):
        raise InputError('tags: they need a field that the message names, such as "{Tag}": "Value"')
    with _setting("fields"):
        return [NamedFields(named, compiler), *readers] if named else readers


def _tags(mapping: Mapping, field: MappedField, compiler: Compiler) -> dict[str, Tag]:
    tags = {}
    for name, tag in mapping.tags.items():
        with _setting(f"tags.{name}"):
            if (key := name.strip().lower()) in tags:
                raise InputError("it is listed twice; upper and lower case are alike")
            tags[key] = Tag.of(tag, compiler, field)
    return tags


def _place(label: str, what: str) -> str:
    name = point_in(what, label) if what == "point" else axis_in(label)
    if not name and not is_missing(label):
        raise wrong(what, label, f"must be a name of up to {limits.MAX_NAME_LENGTH} letters or digits")
    return name


def _add_retained(records: list[Record], into: Collector) -> None:
    """The broker repeats these, so they say nothing of the clock, and old ones nothing of its life."""
    for record in records:
        record.stamp = "kept"
    report = into.report(node := records[0].node)
    before = report.heard_at, report.gone_at
    into.add(node, records)
    if into.arrived - records[-1].time > RIGHT_S:
        report.heard_at, report.gone_at = before
