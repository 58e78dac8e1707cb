"""Keeps the clocks of an input's nodes, and a file of those that are wrong."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from motorwatch_core.data.measurement import Record, Waveform
from motorwatch_core.protocol.batch import NodeReport
from motorwatch_core.quiet import QuietLog
from motorwatch_edge.inputs.dating.eras import STUCK, Era
from motorwatch_edge.inputs.dating.node_clock import NodeClock
from motorwatch_edge.inputs.dating.strays import Strays

_SAVE_S = 60  # A wrong clock that does not change is saved this often, for how far its era has got.
_log = QuietLog(__name__)


class _Saved(msgspec.Struct):
    format: Literal[1]
    eras: dict[str, list[Era]]


class _Node:
    __slots__ = ("eras", "noted_at", "readings", "strays", "waveforms")

    def __init__(self, eras: list[Era]) -> None:
        self.eras, self.strays, self.noted_at = eras, Strays(), 0.0
        self.readings, self.waveforms = NodeClock(eras), NodeClock(eras)


class Clocks:
    """The file dates what a broker queued or a node resends after a restart as it would have been dated."""

    def __init__(self, file: Path | None = None) -> None:
        self._file, self._saving = file, threading.Lock()
        self._nodes = {node: _Node(eras) for node, eras in _load(file).items()}
        self._changed = False

    def date(self, records: Sequence[Record], report: NodeReport, arrived: float, uptime_s: float) -> None:
        """Put the true time into the records of one message, and what they show into their node's report.

        `arrived` is the date of its arrival, and `uptime_s` the same moment on a monotonic clock.
        """
        newest, node = records[-1], self._nodes.get(report.node)
        if newest.stamp == "none":
            report.clock_offset_s = report.clock_offset_s if node else 0.0
            return
        node = node or self._nodes.setdefault(report.node, _Node([]))
        if newest.stamp != "kept":
            clock = node.waveforms if type(newest) is Waveform else node.readings
            before, stamp = clock.era, newest.time
            was_guess = before and before.first == before.last and before.ticks_per_s != STUCK
            if era := clock.date(records, arrived, uptime_s):
                report.clock_offset_s = stamp - arrived if era.ticks_per_s == STUCK else era.offset_s
                if era is not before or was_guess or uptime_s - node.noted_at > _SAVE_S:
                    node.noted_at = uptime_s
                    self._changed = self._changed or _has_been_wrong(node)
        report.strays = node.strays.follow(records, arrived)

    def save(self) -> None:
        """Write the file if a clock has changed. Any thread may call this."""
        with self._saving:
            if not (self._changed and self._file):
                return
            self._changed = False
            wrong = {id: list(node.eras) for id, node in self._nodes.copy().items() if _has_been_wrong(node)}
            try:
                (draft := self._file.with_suffix(".new")).write_bytes(msgspec.json.encode(_Saved(1, wrong)))
                draft.replace(self._file)
            except OSError as error:
                self._changed = True
                _log.warn("save", f"Cannot save the offsets of the nodes' clocks: {error}")


def _has_been_wrong(node: _Node) -> bool:
    return any(not era.is_right for era in node.eras)


def _load(file: Path | None) -> dict[str, list[Era]]:
    if not (file and file.exists()):
        return {}
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Saved).eras
    except (OSError, msgspec.DecodeError) as error:
        _log.warn("load", f"Cannot read {file} ({error}). The nodes' clocks are measured anew.")
        return {}
