"""Takes a message apart: the levels of its topic, and its payload, be it JSON or a bare number."""

import re
from typing import Any

from motorwatch_core.errors import InputError
from motorwatch_core.protocol.wire import WireError, decode_json

_BARE_BYTES = 256  # A longer payload is no number with a unit, so it was meant to be JSON.


def topic_pattern(topic_filter: str) -> re.Pattern[str]:
    """Return a pattern with a group for each wildcard. `a/#` also matches `a`, with an empty group."""
    if re.search(r"\{\d+\}", topic_filter):
        raise InputError("write + for a level that varies")
    levels = topic_filter.split("/")
    fixed = "/".join("([^/]*)" if level == "+" else re.escape(level) for level in levels if level != "#")
    rest = "" if levels[-1] != "#" else "(.*)" if len(levels) == 1 else r"(?:/|\Z)(.*)"
    return re.compile(fixed + rest, re.DOTALL)


def document_of(payload: bytes, max_bytes: int) -> Any:
    """Return a text for what says that there is no value, such as `nan`, since that is a sign of life."""
    try:
        if (document := decode_json(payload, max_bytes)) is not None:
            return document
    except WireError:
        if len(payload) > _BARE_BYTES or b"{" in payload or b"[" in payload:
            raise
    try:
        text = payload.decode("utf-8-sig")
    except UnicodeDecodeError:  # Older devices write the degree sign in this.
        text = payload.decode("latin-1")
    return text.strip("\0 \t\r\n") or None
