"""Sparkplug B's payloads, from and to bytes. The schema has only the fields that Motorwatch uses."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from motorwatch_core import limits
from motorwatch_core.data.times import is_set
from motorwatch_core.protocol.wire import WireError

REBIRTH, BD_SEQ = "Node Control/Rebirth", "bdSeq"
NUMBERS, BOOLEAN, TEMPLATE = range(1, 11), 11, 19  # These are data types.
_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # By data type. They travel as unsigned numbers.
_GOOD = range(192, 256)  # The specification has only 192, and gateways pass on its variants from OPC.
_UNIT_KEYS = (b"engunit", b"engunits", b"unit", b"units", b"engineeringunit", b"engineeringunits")
_COMPRESSED = b"SPBV1.0_COMPRESSED"
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS

# Each field has its number and its type, which is a list's if it ends in `[]`. Text is read as bytes, since
# a `°C` in another encoding must not spoil a birth. The fields named `as_…` are a value's alternatives.
_SCHEMA = {
    "Payload": {
        "time_ms": (1, "uint64"),
        "metrics": (2, "Metric[]"),
        "seq": (3, "uint64"),
        "uuid": (4, "bytes"),
        "body": (5, "bytes"),
    },
    "Metric": {
        "name": (1, "bytes"),
        "alias": (2, "uint64"),
        "time_ms": (3, "uint64"),
        "datatype": (4, "uint32"),
        "is_historical": (5, "bool"),
        "is_null": (7, "bool"),
        "properties": (9, "Properties"),
        "as_int": (10, "uint32"),
        "as_long": (11, "uint64"),
        "as_float": (12, "float"),
        "as_double": (13, "double"),
        "as_boolean": (14, "bool"),
        "as_text": (15, "bytes"),
        "as_bytes": (16, "bytes"),
        "as_template": (18, "Template"),
    },
    "Properties": {"keys": (1, "bytes[]"), "values": (2, "Property[]")},
    "Property": {"as_int": (3, "uint32"), "as_long": (4, "uint64"), "as_text": (8, "bytes")},
    "Template": {"members": (2, "Metric[]"), "definition": (4, "bytes"), "is_definition": (5, "bool")},
}


def _payload_class() -> Any:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug.proto")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            label = kinds.LABEL_REPEATED if kind.endswith("[]") else kinds.LABEL_OPTIONAL
            field, kind = message.field.add(name=field_name, number=number, label=label), kind.rstrip("[]")
            if kind in _SCHEMA:
                field.type, field.type_name = kinds.TYPE_MESSAGE, kind
            else:
                field.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
            if field_name.startswith("as_"):
                field.oneof_index = 0
        if "as_int" in fields:
            message.oneof_decl.add(name="value")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


_Payload = _payload_class()


class Metric(msgspec.Struct, gc=False):
    """The member of a template is a metric too, and is named as if the template were a folder."""

    name: str  # It is empty if the alias is not known.
    alias: int | None
    datatype: int
    time: float | None
    is_historical: bool
    raw: float | str | bytes | None = None
    doubt: str = ""  # This says why it has no value that can be trusted.
    unit: str = ""
    defined_as: str = ""  # A member has this name in the definition of its template.
    is_definition: bool = False

    def number(self, datatype: int) -> float | None:
        """Return its value, given the data type that its birth has declared."""
        if type(self.raw) is int and (bits := _SIGNED_BITS.get(datatype)):
            half = 1 << bits - 1
            return float((self.raw + half) % (2 * half) - half)
        return float(self.raw) if isinstance(self.raw, int | float) else None


class Payload(msgspec.Struct, gc=False):
    time: float | None  # It is None if the sender has no clock, or one that is not set.
    seq: int
    metrics: list[Metric]

    @property
    def bd_seq(self) -> float | None:
        return next((one.number(0) for one in self.metrics if one.name == BD_SEQ), None)


def decode(payload: bytes, names: Mapping[int, str]) -> Payload:
    """`names` are those that the sender's birth has given its aliases."""
    try:
        outer = inner = _Payload.FromString(payload)
        if outer.uuid == _COMPRESSED:
            inflater = zlib.decompressobj(_ZLIB_OR_GZIP)
            body = inflater.decompress(outer.body, limits.MAX_MESSAGE_BYTES)
            if inflater.unconsumed_tail:
                raise WireError("oversized", f"a message has at most {limits.MAX_MESSAGE_BYTES} bytes")
            inner = _Payload.FromString(body)
    except (DecodeError, zlib.error):
        raise WireError("malformed", "it is not a payload of Sparkplug B") from None
    if not (inner.metrics or inner.HasField("seq") or inner.HasField("time_ms")):
        raise WireError("malformed", "it is not a payload of Sparkplug B")
    metrics: list[Metric] = []
    for metric in _flattened(inner.metrics, names):
        if len(metrics) == limits.MAX_SPARKPLUG_METRICS:
            raise WireError("oversized", f"a message has at most {limits.MAX_SPARKPLUG_METRICS} metrics")
        metrics.append(metric)
    return Payload(_time(inner.time_ms), inner.seq or outer.seq, metrics)


def rebirth_request(now: float) -> bytes:
    payload = _Payload(time_ms=round(1000 * now))
    payload.metrics.add(name=REBIRTH.encode(), time_ms=payload.time_ms, datatype=BOOLEAN, as_boolean=True)
    return bytes(payload.SerializeToString())


def _flattened(
    sent: Any, names: Mapping[int, str], parent: Metric | None = None, definition: str = ""
) -> Iterator[Metric]:
    for one in sent:
        own_name = _text(one.name)
        name = f"{parent.name}/{own_name}" if parent and own_name else own_name or names.get(one.alias, "")
        if len(name) > limits.MAX_METRIC_NAME_LENGTH:
            raise WireError("oversized", f"a name has at most {limits.MAX_METRIC_NAME_LENGTH} characters")
        alias = one.alias if one.HasField("alias") else None
        metric = Metric(name, alias, one.datatype, _time(one.time_ms), one.is_historical)
        if parent:
            metric.time, metric.doubt = metric.time or parent.time, parent.doubt
            metric.is_historical |= parent.is_historical
            metric.is_definition, metric.defined_as = parent.is_definition, f"{definition}/{own_name}"
        if one.HasField("properties"):
            _take_properties(one.properties, metric)
        kind = one.WhichOneof("value")
        if one.is_null:
            metric.doubt = "is null"
        elif kind == "as_float":
            metric.raw = float(f"{one.as_float:.7g}")  # Further digits are only those of its 32 bits.
        elif kind == "as_text":
            metric.raw = _text(one.as_text[: limits.MAX_NAME_LENGTH])
        elif kind == "as_template":
            metric.is_definition |= one.as_template.is_definition
        elif kind:
            metric.raw = getattr(one, kind)
        yield metric
        if kind == "as_template" and name:
            reference = _text(one.as_template.definition[: limits.MAX_METRIC_NAME_LENGTH])
            yield from _flattened(one.as_template.members, names, metric, reference)


def _take_properties(properties: Any, metric: Metric) -> None:
    for key, value in zip(map(bytes.lower, properties.keys), properties.values, strict=False):
        if key in _UNIT_KEYS:
            metric.unit = _text(value.as_text[: limits.MAX_NAME_LENGTH]).strip()
        elif key == b"quality":
            code = _text(value.as_text[: limits.MAX_NAME_LENGTH]) or value.as_int or value.as_long
            if code not in _GOOD and not str(code).lower().startswith("good") and code != "192":
                metric.doubt = f"has the quality {code}"


def _text(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def _time(time_ms: int) -> float | None:
    time = time_ms / 1000
    return time if is_set(time) and time <= limits.MAX_TIME_S else None
