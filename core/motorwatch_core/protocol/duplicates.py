"""How a measurement is recognised when it comes again. These marks are stored, so they must never change."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b

import msgspec

from motorwatch_core.data.measurement import Measurement, Reading
from motorwatch_core.protocol.batch import NodeReport

BLOCK = 1024  # Sequence numbers in one bitmap.
_in_key_order = msgspec.msgpack.Encoder(order="sorted").encode
_END = Reading("", 0, {})  # Follows no other.

Bitmaps = list[tuple[str, bytes]]  # By name.
Mark = tuple[float, int]  # The time and digest of a measurement without a sequence number.


def sift(
    reports: Sequence[NodeReport],
    stored_bitmaps: Callable[[Collection[str]], Iterable[tuple[str, bytes]]],
    stored_marks: set[Mark],
) -> tuple[list[list[Measurement]], Bitmaps]:
    """Each report's measurements less repeats and those stored, and the bitmaps with these added."""
    runs = [list(_runs(report.measurements)) for report in reports]
    stored = dict(stored_bitmaps({name for own in runs for name, _, _ in own if name}))
    bitmaps = {name: int.from_bytes(bits) for name, bits in stored.items()}
    marks, sifted = set(stored_marks), []
    for own in runs:
        new = []
        for name, first, run in own:
            if name:
                before, ones = bitmaps.get(name, 0), (1 << len(run)) - 1
                bitmaps[name] = before | ones << first
                seen = before >> first & ones
                new += [m for at, m in enumerate(run) if not seen >> at & 1] if seen else run
            elif (mark := (run[0].time, digest(run[0]))) not in marks:
                marks.add(mark)
                new += run
        sifted.append(new)
    return sifted, [(name, bits.to_bytes(BLOCK // 8)) for name, bits in bitmaps.items()]


def _runs(measurements: list[Measurement]) -> Iterator[tuple[str, int, list[Measurement]]]:
    """One node's, in runs of consecutive numbers, each with the name of its bitmap and its first bit there.

    A measurement without a number is a run of its own, with no name.
    """
    start, following, boot = 0, None, None
    for at, m in enumerate([*measurements, _END]):
        if at and (m.seq != following or m.boot != boot or not following or not following % BLOCK):
            first = measurements[start]
            block, bit = divmod(first.seq or 0, BLOCK)
            yield f"{first.node}/{boot}/{block}" if following else "", bit, measurements[start:at]
            start = at
        following, boot = None if m.seq is None else m.seq + 1, m.boot


def digest(measurement: Measurement) -> int:
    """Tells apart a motor's measurements of one time and `seq`."""
    return _hash(measurement) if measurement.seq is None else _boot_digest(measurement.node, measurement.boot)


@lru_cache(maxsize=20_000)
def _boot_digest(node: str, boot: int) -> int:
    return _hash((node, boot))


def _hash(identity: object) -> int:
    return int.from_bytes(blake2b(_in_key_order(identity), digest_size=8).digest(), signed=True)
