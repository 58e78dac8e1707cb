"""Keeps a small file from filling the memory."""

from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_FILE_ARRAYS, MAX_FILE_DEPTH, MAX_UNPACKED_VALUES

VALUE_BYTES = 8


def max_values(file_bytes: int) -> int:
    """Only a compressed file can hold more than one value for each of its bytes."""
    return max(MAX_UNPACKED_VALUES, file_bytes)


def check_values(count: float, file_bytes: int) -> None:
    if count > max_values(file_bytes):
        raise InputError(
            f"unpacks to more than {max_values(file_bytes)} values; split it, or save it uncompressed"
        )


def check_arrays(count: int, depth: int = 0) -> None:
    if count > MAX_FILE_ARRAYS or depth > MAX_FILE_DEPTH:
        raise InputError(
            f"more than {MAX_FILE_ARRAYS} arrays, or {MAX_FILE_DEPTH} levels of them; save the signal alone"
        )
