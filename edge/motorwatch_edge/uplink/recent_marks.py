"""The marks of the records that an edge committed last. The cloud drops the repeats that are older."""

import sqlite3
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.plant.handheld import is_handheld
from motorwatch_core.protocol import duplicates
from motorwatch_core.protocol.batch import NodeReport

# The newest marks are a set, and a row for each commit. At this size they become one sorted run.
RUN_MARKS = 1 << 15
RUNS = 32  # These take 8 MB, and hold a minute at the greatest rate, or 36 hours of 40 nodes.

SCHEMA = "CREATE TABLE marks (id INTEGER PRIMARY KEY, is_run INTEGER NOT NULL, marks BLOB NOT NULL)"
_STORED_AS = "<i8"


def marks_of(reports: Sequence[NodeReport]) -> list[int]:
    """A handheld's recordings have none: the cloud leaves out their repeats, and may have deleted one."""
    sent = (report for report in reports if not is_handheld(report.node))
    return duplicates.marks(*(one for report in sent for one in report.measurements))


class RecentMarks:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._runs: deque[NDArray[np.int64]] = deque(maxlen=RUNS)
        self._newest: set[int] = set()
        for is_run, stored in db.execute("SELECT is_run, marks FROM marks ORDER BY id"):
            if is_run:
                self._runs.append(np.frombuffer(stored, _STORED_AS))
            else:
                self._newest.update(np.frombuffer(stored, _STORED_AS).tolist())

    def among(self, marks: Sequence[int]) -> set[int]:
        """Return those of the marks that are known."""
        known, asked = self._newest.intersection(marks), np.sort(np.array(marks, np.int64))
        for run in self._runs:
            known.update(asked[run.take(run.searchsorted(asked), mode="clip") == asked].tolist())
        return known

    @contextmanager
    def committing(self, marks: Sequence[int]) -> Iterator[None]:
        """Make the block one transaction that also adds the marks. They count only if it succeeds."""
        run = None
        with self._db:
            yield
            if len(self._newest) + len(marks) >= RUN_MARKS:
                run = np.sort(np.array([*self._newest, *marks], _STORED_AS))
                self._db.execute("DELETE FROM marks WHERE NOT is_run")
                self._db.execute("INSERT INTO marks VALUES (NULL, 1, ?)", [run.tobytes()])
                self._db.execute("DELETE FROM marks WHERE id <= (SELECT max(id) FROM marks) - ?", [RUNS])
            elif marks:
                self._db.execute(
                    "INSERT INTO marks VALUES (NULL, 0, ?)", [np.array(marks, _STORED_AS).tobytes()]
                )
        if run is None:
            self._newest.update(marks)
        else:
            self._runs.append(run)
            self._newest = set()
