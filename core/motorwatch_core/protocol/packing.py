"""MessagePack for documents that hold NumPy arrays: batches, journal entries and a monitor's memory."""

from functools import cache
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

Document = TypeVar("Document")

_TYPES = {"f": "<f8", "i": "<i8"}


def _pack_array(array: NDArray[Any]) -> tuple[str, tuple[int, ...], bytes]:
    kind = array.dtype.kind
    return kind, array.shape, array.astype(_TYPES[kind], copy=False).tobytes()


def _unpack_array(_: type, packed: Any) -> NDArray[Any]:
    """Return a read-only array. msgspec reports a ValueError or a TypeError as a bad document."""
    kind, shape, content = packed
    return np.frombuffer(content, _TYPES.get(kind, "unknown")).reshape(shape)


@cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_unpack_array)


def encode(document: object) -> bytes:
    return msgspec.msgpack.encode(document, enc_hook=_pack_array)


def decode(body: bytes | msgspec.Raw, kind: type[Document]) -> Document:
    document: Document = _decoder(kind).decode(body)  # type: ignore[arg-type]
    return document
