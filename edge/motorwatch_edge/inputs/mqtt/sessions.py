"""Remembers the sessions that brokers keep for us, since MQTT has no way to ask what one holds."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from motorwatch_core.quiet import QuietLog

_log = QuietLog(__name__)


class _Saved(msgspec.Struct):
    format: Literal[1]
    filters: dict[str, list[str]]  # These are by client id.


class Sessions:
    def __init__(self, file: Path | None = None) -> None:
        self._file, self._saving = file, threading.Lock()
        self._filters: dict[str, list[str]] = {}
        try:
            if file and file.exists():
                self._filters = msgspec.json.decode(file.read_bytes(), type=_Saved).filters
        except (OSError, msgspec.DecodeError) as error:
            _log.warn("load", f"Cannot read {file} ({error}). Brokers may send topics that no input wants.")

    def filters(self, client_id: str) -> list[str]:
        """Return all that the session may be subscribed to."""
        return self._filters.get(client_id, [])

    def note(self, client_id: str, filters: Sequence[str]) -> None:
        with self._saving:
            if self.filters(client_id) == list(filters):
                return
            self._filters[client_id] = list(filters)
            try:
                if self._file:
                    draft = self._file.with_suffix(".new")
                    draft.write_bytes(msgspec.json.encode(_Saved(1, self._filters)))
                    draft.replace(self._file)
            except OSError as error:
                _log.warn("save", f"Cannot save the inputs' subscriptions: {error}")
