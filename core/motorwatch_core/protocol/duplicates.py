"""How a record is recognised when it comes again.

A record with `boot` and `seq` is the same as an earlier one with its node, numbers and content. A reading's
values often recur, so it must also agree in what its message said: in the point, if it named one, and roughly
in the time, if it had one. Any other record is the same as one with its node, point, time and content. A mark
is a hash of just that. An edge stores marks, so a change to them is a new format of the outbox.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import product

import msgspec
import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.columns import NO_SEQUENCE, Measurement, Readings
from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.times import DAY_S

RESEND_S = 7 * DAY_S  # Numbered records that are dated further apart than this need not be compared.
# A publisher may date a resend anew. A mark counts these periods, so that of the next period is one more.
_PERIOD_S = 1800
# A boot this high is a date or a random number, and is not used twice. Its time does not count, since our
# node may date a record later by the whole length of a power cut.
_UNIQUE_BOOT = 1 << 20

# These are the constants of SplitMix64, whose every output bit depends on every input bit.
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SHIFT = np.uint64(31)


def marks(*measurements: Measurement) -> list[int]:
    """Return a signed 64-bit mark for each record. Those of one measurement come in its order."""
    found, by_fields = [], defaultdict(list)
    for one in measurements:
        if isinstance(one, Waveform):
            found.append(_waveform_mark(one))
        else:
            by_fields[one.fields].append(one)
    for blocks in by_fields.values():
        found += _reading_marks(blocks).view(np.int64).tolist()
    return found


def marks_of_stored(readings: Readings) -> list[int]:
    """Return each mark that they could have had. A store does not keep what their messages left out."""
    either = product((False, True), repeat=2)
    return marks(*(msgspec.structs.replace(readings, timeless=a, placed=b) for a, b in either))


def without_repeats(measurements: Iterable[Measurement], seen: set[int]) -> list[Measurement]:
    """Return the records that `seen` has no mark of, each once and in order, and add their marks to it."""
    kept: list[Measurement] = []
    for measurement in measurements:
        new = []
        for row, mark in enumerate(own := marks(measurement)):
            if seen.isdisjoint((mark, mark - 1, mark + 1)):
                seen.add(mark)
                new.append(row)
        if new:
            whole = isinstance(measurement, Waveform) or len(new) == len(own)
            kept.append(measurement if whole else measurement[np.array(new)])  # type: ignore[index]
    return kept


def _waveform_mark(one: Waveform) -> int:
    stamp = (one.point, float(one.time)) if one.seq is None else (one.boot, one.seq)
    return _hash((one.node, stamp, one.channel, one.axis, one.phases, float(one.scale), one.samples))


def _reading_marks(blocks: Sequence[Readings]) -> NDArray[np.uint64]:
    """The blocks share their fields, whose hashes are added up, so order and empty columns do not count."""
    salts = [_salts(one.node, one.point, one.capture, one.axis, one.fields) for one in blocks]
    of_blocks = [
        (of_node if one.placed else of_node ^ of_point, of_point, not one.timeless)
        for one, (_, of_node, of_point) in zip(blocks, salts, strict=True)
    ]
    of_sender, of_point, is_dated = np.array(of_blocks, np.uint64).repeat(list(map(len, blocks)), axis=0).T
    values, times, boots, seqs = (
        np.concatenate([getattr(one, name) for one in blocks], axis=-1)
        for name in ("values", "times", "boots", "seqs")
    )
    content = _mix(values.view(np.uint64) ^ salts[0][0]).sum(axis=0, where=~np.isnan(values))
    numbers = boots.view(np.uint64) * _FIRST + seqs.view(np.uint64) + of_sender
    stamps = np.where(seqs == NO_SEQUENCE, times.view(np.uint64) + of_point, numbers)
    periods = (times / _PERIOD_S).astype(np.uint64) * is_dated * (boots.view(np.uint64) < _UNIQUE_BOOT)
    return np.asarray(content + _mix(stamps) + periods, np.uint64)


@lru_cache(maxsize=32_768)
def _salts(
    node: str, point: str, capture: str, axis: str, fields: tuple[str, ...]
) -> tuple[NDArray[np.uint64], np.uint64, np.uint64]:
    hashes = np.array([_hash(name) for name in (node, (node, point, capture, axis), *fields)], np.int64)
    of_node, of_point, *_ = salts = hashes.view(np.uint64)
    return salts[2:, None], of_node, of_point


def _mix(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    words = (words ^ words >> _SHIFT) * _FIRST
    words = (words ^ words >> _SHIFT) * _SECOND
    return words ^ words >> _SHIFT


def _hash(identity: object) -> int:
    return int.from_bytes(blake2b(msgspec.msgpack.encode(identity), digest_size=8).digest(), signed=True)
