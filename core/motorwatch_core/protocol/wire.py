"""The MQTT payloads that carry measurements, to and from bytes."""

import codecs
import re
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec

from motorwatch_core import limits
from motorwatch_core.data.channels import CHANNELS, WAVEFORM_UNITS, spell_unit
from motorwatch_core.data.measurement import Reading, Status, Waveform
from motorwatch_core.protocol.fields import WireError as WireError
from motorwatch_core.protocol.fields import (
    channel_values,
    fields_of,
    is_channel_name,
    needs_no_mending,
    number,
    take_stamp,
    wrong,
)

PREFIX = "motorwatch/v1"
FROM_NODE = ("readings", "waveform", "status")
TO_NODE = ("receipt", "command", "findings")
ADMIN = "admin"  # The user of the embedded broker whose password is an admin token.
TICK_S = 1e-6  # So far apart, the readings of one message that have no time keep their order.

# What printf and Arduino's String make of a failed measurement. Not JSON, but it means "no value".
_BARE_NAN = re.compile(rb'("(?:[^"\\]|\\.)*+"?)|[-+]?\b(?:nan|inf(?:inity)?|ovf)\b', re.IGNORECASE)

_WAVEFORM_LAYOUT = "a waveform is one line of JSON, a newline, then int16 samples"
_STANDARD_KEYS = {"time", "boot", "seq", *CHANNELS}
_Numbers = dict[str, Annotated[float, msgspec.Meta(ge=-limits.MAX_VALUE, le=limits.MAX_VALUE)]]
_decode_numbers = msgspec.json.Decoder(
    _Numbers | Annotated[list[_Numbers], msgspec.Meta(max_length=limits.MAX_READINGS_PER_MESSAGE)]
).decode


def check_id(name: str) -> str:
    """The id of a node or motor has to fit in one level of a topic and of a URL."""
    fits = 0 < len(name) <= limits.MAX_NAME_LENGTH and name.isprintable() and name not in (".", "..")
    if not fits or any(character in name for character in "/+#"):
        raise WireError(
            "malformed",
            f"an id is 1 to {limits.MAX_NAME_LENGTH} printable characters without / + or #, not {name!r:.80}",
        )
    return name


def decode_readings(node: str, payload: bytes, arrived: float) -> tuple[list[Reading], list[WireError]]:
    """The good readings of a message, and an error for each bad one. Raises if none can be looked at."""
    if plain := _plain_readings(node, payload, arrived):
        return plain, []
    document = _json(payload, limits.MAX_READINGS_BYTES)
    records = document if isinstance(document, list) else [document]
    if len(records) > limits.MAX_READINGS_PER_MESSAGE:
        raise WireError("oversized", f"more than {limits.MAX_READINGS_PER_MESSAGE} readings in one message")
    readings, errors = [], []
    for index, record in enumerate(records):
        try:
            readings.append(_reading(node, record, arrived + index * TICK_S))
        except WireError as error:
            errors.append(WireError(error.reason, str(error), record))
    return readings, errors


def decode_waveform(node: str, payload: bytes, arrived: float) -> Waveform:
    line, newline, samples = payload.partition(b"\n")
    try:
        header = _json(line, limits.MAX_WAVEFORM_HEADER_BYTES)
    except WireError as error:
        raise WireError(error.reason, f"{_WAVEFORM_LAYOUT}; its first line is {error}") from None
    if not newline:
        raise WireError("malformed", _WAVEFORM_LAYOUT, header)
    try:
        return _waveform(node, fields_of(header), samples, arrived)
    except WireError as error:
        raise WireError(error.reason, str(error), header) from None


def decode_status(payload: bytes) -> Status:
    try:
        return msgspec.convert(fields_of(_json(payload, limits.MAX_STATUS_BYTES)), Status, strict=False)
    except msgspec.ValidationError as error:
        raise WireError("wrong_type", str(error)) from None


def encode_readings(readings: Sequence[Reading]) -> bytes:
    records = [_stamp(reading) | reading.values for reading in readings]
    return msgspec.json.encode(records[0] if len(records) == 1 else records)


def encode_waveform(waveform: Waveform) -> bytes:
    header = _stamp(waveform) | {
        "channel": waveform.channel,
        "unit": waveform.unit,
        "rate": waveform.rate_hz,
        "scale": waveform.scale,
        "phases": waveform.phases,
        "rpm": waveform.rpm,
    }
    return msgspec.json.encode(header) + b"\n" + waveform.samples


def _stamp(record: Reading | Waveform) -> dict[str, Any]:
    return {"time": record.time} | ({} if record.seq is None else {"boot": record.boot, "seq": record.seq})


def _json(payload: bytes, max_bytes: int) -> object:
    if len(payload) > max_bytes:
        raise WireError("oversized", f"more than {max_bytes} bytes of JSON")
    try:
        try:
            return msgspec.json.decode(payload)
        except msgspec.DecodeError:
            text = payload.removeprefix(codecs.BOM_UTF8).rstrip(b"\0")  # As an editor and C leave it.
            return msgspec.json.decode(_BARE_NAN.sub(lambda match: match[1] or b"null", text))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise WireError("malformed", f"not valid JSON: {error}") from None


def _plain_readings(node: str, payload: bytes, arrived: float) -> list[Reading] | None:
    """The short way, for a message with nothing in it to mend or refuse."""
    try:
        document = _decode_numbers(payload) if len(payload) <= limits.MAX_READINGS_BYTES else []
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    readings: list[Reading] = []
    for values in document if isinstance(document, list) else [document]:
        if not _STANDARD_KEYS.issuperset(values):
            extra = values.keys() - _STANDARD_KEYS
            if len(extra) > limits.MAX_EXTRA_CHANNELS or not all(map(needs_no_mending, extra)):
                return None
        time, boot, seq = values.pop("time", None), values.pop("boot", None), values.pop("seq", None)
        if time is None:
            time = arrived + len(readings) * TICK_S
        elif not 0 <= time <= limits.MAX_TIME_S:
            return None
        if boot is None or seq is None:
            readings.append(Reading(node, time, values))
        elif boot >= 0 and seq >= 0 and boot.is_integer() and seq.is_integer():
            readings.append(Reading(node, time, values, int(boot), int(seq)))
        else:
            return None
    return readings


def _reading(node: str, record: object, arrived: float) -> Reading:
    fields = fields_of(record)
    time, boot, seq = take_stamp(fields, arrived)
    values = channel_values(fields)
    if extra := values.keys() - CHANNELS.keys():
        if len(extra) > limits.MAX_EXTRA_CHANNELS:
            raise WireError("oversized", f"more than {limits.MAX_EXTRA_CHANNELS} extra channels")
        if not all(map(is_channel_name, extra)):
            raise WireError(
                "malformed", f"a channel name is 1 to {limits.MAX_NAME_LENGTH} printable characters"
            )
    if not values and fields and not any(key.startswith(tuple(CHANNELS)) for key in fields):
        raise WireError("wrong_type", f"no numeric field; expected some of {', '.join(CHANNELS)}")
    return Reading(node, time, values, boot, seq)


def _waveform(node: str, fields: dict[str, Any], samples: bytes, arrived: float) -> Waveform:
    time, boot, seq = take_stamp(fields, arrived)
    channel, unit = fields.get("channel", "vibration"), fields.get("unit") or ""
    if not isinstance(channel, str) or (channel := channel.strip().lower()) not in WAVEFORM_UNITS:
        raise wrong("channel", channel, f"must be one of {', '.join(WAVEFORM_UNITS)}")
    if not isinstance(unit, str) or len(unit) > limits.MAX_NAME_LENGTH or not unit.isprintable():
        raise wrong("unit", unit, "must be a short string")
    rate_hz = number("rate", fields.get("rate"))
    if rate_hz is None or not 1 <= rate_hz <= limits.MAX_RATE_HZ:
        raise WireError("wrong_type", "`rate` must be the sample rate in Hz")
    scale = number("scale", fields.get("scale", 1))
    if scale is None or not 0 < scale <= limits.MAX_VALUE / 2**15:
        raise WireError("wrong_type", "`scale` must be the value of one count, above 0")
    rpm = number("rpm", fields.get("rpm"))
    if rpm is not None and not 0 <= rpm <= CHANNELS["speed"].plausible[1]:
        rpm = None  # Noise on a speed sensor's wire must not cost the samples.
    phases = number("phases", fields.get("phases", 1))
    if phases is None or phases not in (1, 3):
        raise WireError("wrong_type", "`phases` is 1 or 3")
    if len(samples) > 2 * limits.MAX_WAVEFORM_SAMPLES:
        raise WireError("oversized", f"more than {limits.MAX_WAVEFORM_SAMPLES} samples")
    if not samples or len(samples) % (2 * phases):
        raise WireError(
            "malformed", f"{len(samples)} bytes are not whole int16 samples of {phases:g} phase(s)"
        )
    unit = spell_unit(channel, unit)
    return Waveform(node, time, channel, unit, rate_hz, scale, samples, int(phases), rpm, boot, seq)
