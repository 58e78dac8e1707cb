"""Compresses columns of numbers and waveforms' samples with pcodec. Every bit comes back."""

import msgspec
import numpy as np
from numpy.typing import NDArray
from pcodec import ChunkConfig, DeltaSpec, ModeSpec, standalone

_LEVEL = 4  # Level 8 takes three times as long, and saves 2%.
_MOST_DECIMALS = 9  # The wire rounds a converted value to so many.
_EXACT_BELOW = 2.0**53  # A float holds every whole number up to this.
_TRIED_FIRST = 32  # So many values mostly show how many decimals all of them need.
# Noise is smaller as it is, and a drift as its steps. Left to itself, pcodec often picks the worse.
_FOR_WHOLE_NUMBERS = [
    ChunkConfig(_LEVEL, mode_spec=ModeSpec.classic(), delta_spec=delta)
    for delta in (DeltaSpec.no_op(), DeltaSpec.try_consecutive(1))
]
_FOR_FLOATS = ChunkConfig(_LEVEL)
_FOR_SAMPLES = ChunkConfig(_LEVEL, mode_spec=ModeSpec.classic())


class Column(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """These are compressed floats. With `decimals`, each is a whole number times `step` / 10**decimals."""

    numbers: bytes
    decimals: int | None = None
    step: int = 1
    present: bytes = b""  # If some are NaN, these are the packed bits that say which are not.


def pack_floats(values: NDArray[np.float64]) -> Column:
    """Compress a column in which at least one value is not NaN."""
    present = ~np.isnan(values)
    bits = b"" if present.all() else pack_integers(np.packbits(present).astype(np.int16))
    values = values[present]
    for decimals in range(_MOST_DECIMALS + 1):
        fits = _as_whole(values[:_TRIED_FIRST], decimals) is not None
        if fits and (whole := _as_whole(values, decimals)) is not None:
            step = int(np.gcd.reduce(whole)) or 1  # A DS18B20 counts in steps of 0.0625.
            return Column(pack_integers(whole // step), decimals, step, bits)
    return Column(standalone.simple_compress(values, _FOR_FLOATS), present=bits)


def unpack_floats(column: Column, count: int) -> NDArray[np.float64]:
    values: NDArray[np.float64] = standalone.simple_decompress(column.numbers)
    if column.decimals is not None:
        values = values * column.step / 10.0**column.decimals
    if not column.present:
        return values
    with_gaps = np.full(count, np.nan)
    with_gaps[np.unpackbits(unpack_integers(column.present).astype(np.uint8), count=count) > 0] = values
    return with_gaps


def pack_integers(numbers: NDArray[np.integer]) -> bytes:
    numbers = np.ascontiguousarray(numbers)
    tried: list[bytes] = [standalone.simple_compress(numbers, config) for config in _FOR_WHOLE_NUMBERS]
    return min(tried, key=len)


def unpack_integers(packed: bytes) -> NDArray[np.int64]:
    return np.asarray(standalone.simple_decompress(packed), np.int64)


def pack_samples(counts: NDArray[np.int16]) -> bytes:
    """Compress a waveform's counts one phase after the other, since each phase is smooth by itself."""
    return bytes(standalone.simple_compress(np.require(counts.T.ravel(), np.int16, ["A", "C"]), _FOR_SAMPLES))


def unpack_samples(packed: bytes, phases: int) -> bytes:
    counts: NDArray[np.int16] = standalone.simple_decompress(packed)
    return counts.reshape(phases, -1).T.astype("<i2").tobytes()


def _as_whole(values: NDArray[np.float64], decimals: int) -> NDArray[np.int64] | None:
    """Return the values times 10**decimals, if dividing those gives the same bits back."""
    if np.abs(values).max() >= _EXACT_BELOW / 10.0**decimals:
        return None
    whole = np.rint(values * 10.0**decimals).astype(np.int64)
    return whole if (whole / 10.0**decimals).tobytes() == values.tobytes() else None
