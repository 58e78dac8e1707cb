"""Shows a person a message, and what it became or would become."""

import time
from collections.abc import Sequence

from motorwatch_core.data.measurement import Record, Waveform
from motorwatch_core.plant.inputs import Decoded, LastMessage
from motorwatch_edge.inputs.collector import Collector, Decoder
from motorwatch_edge.inputs.dating.clocks import Clocks
from motorwatch_edge.inputs.message import Message

SHOWN_BYTES = 8 << 10  # A LoRaWAN uplink with its metadata has about 3 KB.
_SHOWN_RECORDS = 20


def preview(message: Message, decoder: Decoder) -> LastMessage:
    """Decode a message by itself, and keep nothing of it."""
    collector = Collector(Clocks())
    collector.arrived = time.time()
    collector.decode(message, decoder)
    errors = [rejection.detail for rejection in collector.rejections]
    return shown(message, collector.arrived, collector.latest, errors)


def shown(message: Message, arrived: float, records: Sequence[Record], errors: Sequence[str]) -> LastMessage:
    text = message.payload[:SHOWN_BYTES].decode(errors="backslashreplace")
    decoded = [_decoded(record) for record in records[:_SHOWN_RECORDS]]
    return LastMessage(arrived, message.topic[:SHOWN_BYTES], text, decoded, list(errors[:_SHOWN_RECORDS]))


def _decoded(record: Record) -> Decoded:
    if not isinstance(record, Waveform):
        return Decoded(record.node, record.time, record.point, record.values)
    what = " ".join(filter(None, (record.channel, record.axis)))
    unit = record.unit if record.calibration else "no known unit"
    peak = abs(record.values()).max()
    words = f"{what}: {record.duration_s:.3g} s at {record.rate_hz:g} Hz, peak {peak:.3g} in {unit}"
    return Decoded(record.node, record.time, record.point, waveform=words)
