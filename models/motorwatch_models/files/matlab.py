"""The numbers and texts in a MATLAB file.

SciPy reads only the flat format of version 4 for us. Its compiled reader of the later ones takes types and
sizes on trust, so one flipped bit can end the process, and the server with it.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from itertools import count, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.errors import InputError
from motorwatch_models.files.unpacking import VALUE_BYTES, check_arrays, check_values, max_values

Named = Iterator[tuple[str, NDArray[Any]]]

_HEADER_BYTES = 128
_NUMBERS = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_COMPRESSED = 15
_CHARACTERS = {1: "u1", 2: "u1", 4: "u2", 17: "u2", 18: "u4"}
_CELL, _STRUCT, _TEXT, _NUMERIC = 1, 2, 4, range(6, 16)  # The classes of array.
_COMPLEX_OR_LOGICAL = 0x0A00
_MAX_NAME_BYTES = 64  # MATLAB's own.


def variables(path: Path) -> dict[str, NDArray[Any]]:
    """Those in structs and cells are named as in `run.de[0]`."""
    data = path.read_bytes()
    if 0 in data[:4]:
        from scipy.io import loadmat

        return dict(loadmat(str(path), appendmat=False))
    order = {b"IM": "<", b"MI": ">"}[data[_HEADER_BYTES - 2 : _HEADER_BYTES]]
    if struct.unpack_from(f"{order}H", data, _HEADER_BYTES - 4)[0] > 0x0100:
        raise InputError("MATLAB v7.3 files are not read; in MATLAB, load it and save('copy.mat', '-v7')")
    found: dict[str, NDArray[Any]] = {}
    reader, unpacked = _Reader(order), 0
    for kind, body in reader.elements(memoryview(data)[_HEADER_BYTES:]):
        if kind == _COMPRESSED:
            stream = zlib.decompressobj()
            body = memoryview(stream.decompress(body, max_values(len(data)) * VALUE_BYTES - unpacked + 1))
            unpacked += len(body)
            check_values(unpacked / VALUE_BYTES, len(data))
            if not stream.eof:  # Only there is the checksum.
                raise ValueError("cut short")
            _, body = next(reader.elements(body))
        found.update(reader.arrays(body, "", 0))
    return found


class _Reader:
    def __init__(self, order: str) -> None:
        self._order = order
        self._arrays = count(1)

    def elements(self, data: memoryview) -> Iterator[tuple[int, memoryview]]:
        while data:
            kind, size = struct.unpack_from(f"{self._order}II", data)
            if kind >> 16:  # Up to four bytes share their tag.
                yield kind & 0xFFFF, data[4:8][: kind >> 16]
                size = 0
            elif size > len(data) - 8:
                raise ValueError("cut short")
            else:
                yield kind, data[8 : 8 + size]
            data = data[8 + size + (0 if kind == _COMPRESSED else -size % 8) :]

    def arrays(self, data: memoryview, name: str, depth: int) -> Named:
        check_arrays(next(self._arrays), depth)
        parts = self.elements(data)
        flags = int(self._numbers(*next(parts))[0]) if data else 0
        kind = flags & 0xFF
        if kind not in (_CELL, _STRUCT, _TEXT, *_NUMERIC) or flags & _COMPLEX_OR_LOGICAL:
            return
        shape, own = self._numbers(*next(parts))[:32].tolist(), _name(next(parts)[1])
        if not (name := name or own):  # MATLAB's own data about objects.
            return
        if kind in _NUMERIC:
            yield name, self._numbers(*next(parts)).reshape(shape, order="F")
        elif kind == _TEXT:
            yield name, np.array(self._text(*next(parts)))
        else:
            fields = [""] if kind == _CELL else self._fields(parts)
            size = math.prod(shape)
            check_arrays(size * max(1, len(fields)))
            for index, field in product(range(size), fields):
                inner = f"{name}[{index}]{field}" if size > 1 else f"{name}{field}"
                yield from self.arrays(next(parts)[1], inner, depth + 1)

    def _fields(self, parts: Iterator[tuple[int, memoryview]]) -> list[str]:
        size, names = int(self._numbers(*next(parts))[0]), next(parts)[1]
        check_arrays(len(names) // size)
        return [f".{_name(names[at : at + size])}" for at in range(0, len(names), size)]

    def _numbers(self, kind: int, data: memoryview) -> NDArray[Any]:
        return np.frombuffer(data, self._order + _NUMBERS[kind])

    def _text(self, kind: int, data: memoryview) -> str:
        """Only a unit's name is ever needed."""
        data = data[:_MAX_NAME_BYTES]
        if kind not in _CHARACTERS:
            return str(data, "utf-8", "replace")
        return "".join(map(chr, np.frombuffer(data, self._order + _CHARACTERS[kind])))


def _name(data: memoryview) -> str:
    return str(data[:_MAX_NAME_BYTES], "latin-1").partition("\0")[0]
