"""Puts the readings of a table's nodes and points back in the order of time."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from motorwatch_core.data.columns import Readings
from motorwatch_core.data.times import SAME_MOMENT_S

_ROWS_AT_ONCE = 2_000  # A progress bar moves after each slice, and a replay holds one as records.


def in_step(parts: Sequence[Readings]) -> Iterator[Readings]:
    """Yield slices in order of time, since one point may be judged by the speed that another measures."""
    slices = (_slices(part, alone=len(parts) == 1) for part in parts if len(part))
    return heapq.merge(*slices, key=lambda rows: rows.times[0])


def split_rows(parts: Sequence[Readings], count: int) -> tuple[list[Readings], list[Readings]]:
    """Return the `count` earliest rows of the whole table, and the rest."""
    owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    earliest = np.argsort(np.concatenate([part.times for part in parts]), kind="stable")[:count]
    cuts = list(zip(parts, np.bincount(owners[earliest], minlength=len(parts)).tolist(), strict=True))
    return [part[:cut] for part, cut in cuts], [part[cut:] for part, cut in cuts]


def _slices(part: Readings, alone: bool) -> Iterator[Readings]:
    cuts = set(range(0, len(part), _ROWS_AT_ONCE))
    if not alone:
        cuts.update(np.unique(part.times // (SAME_MOMENT_S / 2), return_index=True)[1].tolist())
    return (part[start:stop] for start, stop in pairwise([*sorted(cuts), len(part)]))
