"""Keeps the monitors safe from a crash without saving each one's memory in every batch.

Each batch writes one entry: its readings, and the motors whose memories it saves. Once the journal is long
enough, the motors of its oldest entries are saved, and those entries go.
"""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import takewhile

import msgspec

from motorwatch_core.protocol.batch import JournalEntry, NodeReport

# With fewer, the memories are most of what is written. With more, a start after a crash is slow.
READINGS_PER_MOTOR = 128


class _Saved(msgspec.Struct):
    saved: set[str]


class _Entry(_Saved):
    reports: list[NodeReport]


class Journal:
    def __init__(self, last_number: int = 0, unsaved: Iterable[str] = ()) -> None:
        self._number = last_number
        self._unsaved = dict.fromkeys(unsaved, 0)  # Each motor's first entry, oldest first.
        self._sizes: deque[tuple[int, int]] = deque()  # Each entry's number and readings.
        self._readings = 0

    def unsaved(self) -> set[str]:
        return set(self._unsaved)

    def overdue(self, motors: int) -> set[str]:
        """The motors to save now, in a plant of so many."""
        last = -1
        while self._readings > READINGS_PER_MOTOR * motors:
            last, readings = self._sizes.popleft()
            self._readings -= readings
        return set(takewhile(lambda motor: self._unsaved[motor] <= last, self._unsaved))

    def write(self, reports: Sequence[NodeReport], saved: set[str]) -> JournalEntry:
        self._number += 1
        kept = [report for report in reports if report.motor not in saved]
        for report in kept:
            self._unsaved.setdefault(report.motor, self._number)
        for motor in saved:
            self._unsaved.pop(motor, None)
        readings = sum([len(report.measurements) for report in kept]) or 1
        self._sizes.append((self._number, readings))
        self._readings += readings
        first_needed = next(iter(self._unsaved.values()), self._number + 1) if saved or not kept else None
        return JournalEntry(self._number, msgspec.msgpack.encode(_Entry(saved, kept)), first_needed)


def unsaved_reports(bodies: Collection[bytes]) -> Iterator[list[NodeReport]]:
    """Entry by entry, the reports that no saved memory holds."""
    last_saved = {
        motor: at
        for at, body in enumerate(bodies)
        for motor in msgspec.msgpack.decode(body, type=_Saved).saved
    }
    for at, body in enumerate(bodies):
        reports = msgspec.msgpack.decode(body, type=_Entry).reports
        if reports := [report for report in reports if last_saved.get(report.motor, -1) < at]:
            yield reports
