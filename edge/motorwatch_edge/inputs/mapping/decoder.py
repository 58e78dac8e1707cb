"""Decodes a message by a mapping: its topic, its records, and each record's node, time and fields."""

import re
from collections.abc import Iterator, Sequence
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
from motorwatch_edge.inputs.mapping.gathering import Gathering
from motorwatch_edge.inputs.mapping.labels import Compiler, Scope, is_name, is_template
from motorwatch_edge.inputs.mapping.messages import document_of, topic_pattern
from motorwatch_edge.inputs.mapping.paths import TooSlowError
from motorwatch_edge.inputs.mapping.quality import Quality
from motorwatch_edge.inputs.mapping.readers import EveryKey, NamedFields, Reader, Tag, TaggedValue
from motorwatch_edge.inputs.mapping.schema import MappedField, Mapping
from motorwatch_edge.inputs.mapping.stamps import Stamps
from motorwatch_edge.inputs.mapping.waveforms import WaveformField
from motorwatch_edge.inputs.message import Message
from motorwatch_models.files.history.options import zone_named

_NOT_IN_AN_ID = re.compile("[/+#]")
_EVERY_KEY = "*"
# Such a path takes the payload to be a list: `[0].value`, `max([*].value)` or `max_by(@, &time).value`.
_READS_A_LIST = re.compile(r"(^|\()\s*(@?\[[-\d*?:\]]|@\s*[,|])")


class MappingDecoder:
    def __init__(self, mapping: Mapping, is_trial: bool = False) -> None:
        """Raise `InputError`, with the name of the setting, if the mapping is wrong.

        In a trial, it says why it passes a message over, and reads a retained message as a new one.
        """
        self._mapping, self._is_trial = mapping, is_trial
        with _setting("topic"):
            self._topic = topic_pattern(mapping.topic)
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
            self._records = compiler.optional_path(mapping.records)
        with _setting("timezone"):
            zone = zone_named(mapping.timezone) if mapping.timezone else None
        with _setting("time"):
            self._stamps = Stamps(compiler.optional_path(mapping.time), zone)
        with _setting("quality"):
            self._quality = Quality(compiler.optional_path(mapping.quality), mapping.good)
        self._readers, self._interpreter = _readers(mapping, compiler), compiler.interpreter
        with _setting("when"):  # It comes after the fields, since * is to read its key too.
            self._when = compiler.optional_path(mapping.when)
        self._splits_lists = not any(_READS_A_LIST.search(path.text) for path in compiler.paths)
        has_waveforms = any(field.rate for field in mapping.fields.values())
        self._max_bytes = limits.MAX_MESSAGE_BYTES if has_waveforms else limits.MAX_READINGS_BYTES

    def __call__(self, message: Message, into: Collector) -> None:
        if not (topic := self._topic.fullmatch(message.topic)):
            raise WireError("unknown_topic", f"the mapping reads only the topic {self._mapping.topic}")
        levels, document, found = topic.groups(), document_of(message.payload, self._max_bytes), Gathering()
        retained = message.retained and not self._is_trial
        self._interpreter.start(len(message.payload))
        try:
            for record in self._records_in(document, found):
                try:
                    self._read(Scope(levels, record, document), retained, into, found)
                except WireError as error:
                    found.refuse(error)
                if found.has_values:
                    self._interpreter.allow_for_record()
                self._interpreter.check()
        except TooSlowError:
            problem = "the mapping is too slow for this message; simplify its paths, or send less at a time"
            raise WireError("oversized", problem) from None
        for records in found.streams():
            if retained:
                _add_retained(records, into)
            else:
                into.add(records[0].node, records)
        for (node, _), refusal in found.errors.items():
            into.refuse(node, refusal)
        if not (found.records or found.errors or found.passed_over):
            paths = ", ".join(f"`{field.path:.80}`" for field in self._mapping.fields.values())
            raise WireError("not_found", f"the message has no value at {paths:.400}")
        if self._is_trial and not (found.records or found.errors):
            raise WireError("not_found", f"the message is passed over, since {found.passed_over}")

    def _records_in(self, document: Any, found: Gathering) -> Sequence[Any]:
        if self._records:
            if (records := self._records.find(document)) is None:
                raise WireError("not_found", f"the message has no records at `{self._records.text:.80}`")
        elif not (type(records := document) is list and self._splits_lists and dict in map(type, records)):
            return [document]
        if type(records) is not list:
            return [records]
        if len(records) > (most := limits.MAX_READINGS_PER_MESSAGE):
            raise WireError("oversized", f"more than {most} records in one message")
        if not records:
            found.passed_over = "its list of records is empty"
        return records

    def _read(self, scope: Scope, retained: bool, into: Collector, found: Gathering) -> None:
        found.node, found.has_values = "", False
        if self._when and not self._when.find(scope.record):
            found.passed_over = "`when` does not hold for it"
            return
        found.node = into.admit(_NOT_IN_AN_ID.sub("-", self._node(scope)))
        found.time, found.stamp = self._stamps.of(scope, found.node, into.arrived)
        if retained and not self._stamps.is_certain(found.time, found.stamp, into.arrived):
            raise WireError("retained", "a retained message is left out unless it says when it was measured")
        if self._point:
            found.point = _place(self._point(scope), "point")
        if self._axis:
            found.axis = _place(self._axis(scope), "axis")
        found.doubt = self._quality.doubt(scope)
        for read in self._readers:
            try:
                read(scope, found)
            except WireError as error:
                found.refuse(error)
        if found.stamp == "none" and self._stamps.path and found.records:
            problem = f"the message has no time at `{self._stamps.path.text:.80}`"
            found.refuse(WireError("not_found", f"{problem}, so it is stored with that of its arrival"))


@contextmanager
def _setting(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name:.80}: {error}") from None


def _readers(mapping: Mapping, compiler: Compiler) -> list[Reader]:
    readers: list[Reader] = []
    named: dict[str, MappedField] = {}
    takes_tags = [name for name in mapping.fields if name == _EVERY_KEY or is_template(name)]
    if mapping.tags and len(takes_tags) != 1:
        raise InputError('tags: they need one field that the message names, such as "{Tag}": "Value"')
    for name, field in sorted(mapping.fields.items(), key=lambda one: one[0] == _EVERY_KEY):
        tags = _tags(mapping, field, compiler) if name in takes_tags else {}
        with _setting(f"fields.{name}"):
            if field.rate:
                readers.append(WaveformField(name, field, compiler).read)
            elif field.rpm or field.rate == 0:
                raise InputError("a waveform needs a `rate` above 0")
            elif name == _EVERY_KEY:
                readers.append(EveryKey(field, tags, compiler))
            elif is_template(name):
                readers.append(TaggedValue(name, field, tags, compiler))
            else:
                NamedFields({name: field}, compiler)  # It is tried alone, so that an error is given its name.
                named[name] = field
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
    """The broker repeats these, so they say nothing of a node's clock, and old ones nothing of its life."""
    for record in records:
        record.stamp = "kept"
    report = into.report(node := records[0].node)
    before = report.heard_at, report.gone_at
    into.add(node, records)
    if into.arrived - records[-1].time > RIGHT_S:
        report.heard_at, report.gone_at = before
