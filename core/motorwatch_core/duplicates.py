"""How a measurement is recognised when it comes again. These marks are stored, so they must never change."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b

import msgspec

from motorwatch_core.batch import NodeReport
from motorwatch_core.measurement import Measurement

BLOCK = 1024  # Sequence numbers in one bitmap.
_in_key_order = msgspec.msgpack.Encoder(order="sorted").encode

Bitmaps = list[tuple[str, bytes]]  # By name.
Mark = tuple[float, int]  # The time and digest of a measurement without a sequence number.


def sift(
    reports: Sequence[NodeReport],
    stored_bitmaps: Callable[[Collection[str]], Iterable[tuple[str, bytes]]],
    stored_marks: set[Mark],
) -> tuple[list[list[Measurement]], Bitmaps]:
    """Each report's measurements less repeats and those stored, and the bitmaps with these added."""
    names = {
        key: "{}/{}/{}".format(*key)
        for key in {
            (m.node, m.boot, m.seq // BLOCK) for r in reports for m in r.measurements if m.seq is not None
        }
    }
    stored = dict(stored_bitmaps(names.values()))
    bitmaps = {key: bytearray(stored.get(name) or BLOCK // 8) for key, name in names.items()}
    marks, sifted = set(stored_marks), []
    for report in reports:
        new = []
        for m in report.measurements:
            if (seq := m.seq) is not None:
                bits, byte, bit = bitmaps[m.node, m.boot, seq // BLOCK], seq % BLOCK >> 3, 1 << (seq & 7)
                if not bits[byte] & bit:
                    bits[byte] |= bit
                    new.append(m)
            elif (mark := (m.time, digest(m))) not in marks:
                marks.add(mark)
                new.append(m)
        sifted.append(new)
    return sifted, [(names[key], bytes(bits)) for key, bits in bitmaps.items()]


def digest(measurement: Measurement) -> int:
    """Tells apart a motor's measurements of one time and `seq`."""
    return _hash(measurement) if measurement.seq is None else _boot_digest(measurement.node, measurement.boot)


@lru_cache(maxsize=20_000)
def _boot_digest(node: str, boot: int) -> int:
    return _hash((node, boot))


def _hash(identity: object) -> int:
    return int.from_bytes(blake2b(_in_key_order(identity), digest_size=8).digest(), signed=True)
