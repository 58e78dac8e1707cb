"""Reads a payload, be it JSON or a bare number or text."""

from typing import Any

from motorwatch_core.protocol.wire import WireError
from motorwatch_core.protocol.wire import _json as decode_json

_BARE_BYTES = 256  # A longer payload is no number with a unit, so it was meant to be JSON.


def document_of(payload: bytes, max_bytes: int) -> Any:
    """Return None for an empty payload."""
    try:
        document = decode_json(payload, max_bytes)
    except WireError:
        if len(payload) > _BARE_BYTES or b"{" in payload or b"[" in payload:
            raise
        document = None
    return _text(payload) or None if document is None else document


def _text(payload: bytes) -> str:
    try:
        text = payload.decode("utf-8-sig")
    except UnicodeDecodeError:  # Older devices write the degree sign in this.
        text = payload.decode("latin-1")
    return text.strip("\0 \t\r\n")
