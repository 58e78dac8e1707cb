"""Sorts any number of values by time, in a file: sorted runs are written, and merged a window at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motorwatch_core.data.times import iso
from motorwatch_core.errors import InputError
from motorwatch_core.limits import MAX_HISTORY_VALUES_AT_A_TIME

VALUE = np.dtype([("time", "<f8"), ("value", "<f8"), ("tag", "<u2"), ("quality", "<u2")])
Records = NDArray[Any]  # Of `VALUE`.

RUN_VALUES = 500_000  # So many are sorted at once, in 10 MB.
WINDOW_VALUES = 200_000  # About so many are read at once.
_PAGE_VALUES = 512  # One time in so many is kept in memory, to find a window by.


@dataclass
class SortedValues:
    path: Path
    count: int = 0
    # Each run has its start in the file, its length, and the first time of each page.
    _runs: list[tuple[int, int, NDArray[np.float64]]] = field(default_factory=list)
    _waiting: list[Records] = field(default_factory=list)

    def add(self, values: Records) -> None:
        self._waiting.append(values)
        if sum(map(len, self._waiting)) >= RUN_VALUES:
            self.flush()

    def flush(self) -> None:
        run, self._waiting = np.concatenate([np.empty(0, VALUE), *self._waiting]), []
        run = run[np.argsort(run["time"], kind="stable")]
        with self.path.open("ab") as file:
            file.write(run.tobytes())
        self._runs.append((self.count, len(run), run["time"][::_PAGE_VALUES].copy()))
        self.count += len(run)

    def check(self) -> None:
        """Refuse values that no window could part."""
        times, pages = np.unique(self._page_times(), return_counts=True)
        if pages.max(initial=0) > len(self._runs) + MAX_HISTORY_VALUES_AT_A_TIME / _PAGE_VALUES:
            raise InputError(
                f"more than {MAX_HISTORY_VALUES_AT_A_TIME} values are dated {iso(times[pages.argmax()])}; "
                "export the times with their seconds"
            )

    def runs(self) -> Iterator[Records]:
        """Yield all values, in no order."""
        for start, length, _ in self._runs:
            yield np.fromfile(self.path, VALUE, length, offset=start * VALUE.itemsize)

    def windows(self) -> Iterator[Records]:
        """Yield all values by time. Those of one time come together, in the order of their adding."""
        step = max(1, WINDOW_VALUES // _PAGE_VALUES)
        bounds = np.unique(np.sort(self._page_times())[step::step]).tolist()
        with self.path.open("rb") as file:
            for since, until in pairwise([-math.inf, *bounds, math.inf]):
                found = []
                for start, length, times in self._runs:
                    first, stop = max(0, int(times.searchsorted(since)) - 1), int(times.searchsorted(until))
                    count = min(stop * _PAGE_VALUES, length) - first * _PAGE_VALUES
                    file.seek((start + first * _PAGE_VALUES) * VALUE.itemsize)
                    pages = np.frombuffer(file.read(count * VALUE.itemsize), VALUE)
                    found.append(pages[(pages["time"] >= since) & (pages["time"] < until)])
                window = np.concatenate(found)
                yield window[np.argsort(window["time"], kind="stable")]

    def _page_times(self) -> NDArray[np.float64]:
        return np.concatenate([times for _, _, times in self._runs])
