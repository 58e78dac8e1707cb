"""Turns local times into UTC. The order of the rows tells apart the two passes of autumn's repeated hour."""

from datetime import UTC, datetime, tzinfo

import numpy as np

from motorwatch_core.data.times import DAY_S
from motorwatch_models.files.cells import Values
from motorwatch_models.files.history.stamps import Flags

_STEP_S = 900  # Every zone changes its clocks at a multiple of this.


def offsets(zone: tzinfo, local: Values) -> tuple[Values, Values]:
    """Return how far each time is ahead of UTC, before and after a change of the clocks that it lies in.

    The first is larger in an hour that is repeated, and smaller in one that is skipped.
    """
    steps, places = np.unique(local // _STEP_S * _STEP_S, return_inverse=True)
    both = [
        [
            step - datetime.fromtimestamp(step, UTC).replace(tzinfo=zone, fold=fold).timestamp()
            for fold in (0, 1)
        ]
        for step in steps.tolist()
    ]
    before, after = np.array(both).reshape(-1, 2)[places].T
    return before, after


def in_second_pass(local: Values, newest_first: bool, earliest: float) -> Flags:
    """Say which of one tag's times in repeated hours, in the file's order, came after the clocks went back.

    `earliest` is the first local time of the whole file.
    """
    second = np.zeros(len(local), bool)
    for night in np.unique(nights := np.round(local / DAY_S)):
        rows = np.flatnonzero(nights == night)[:: -1 if newest_first else 1]
        times = local[rows]
        steps_back = np.flatnonzero(np.diff(times) < 0)
        if len(steps_back) == 1:
            second[rows[steps_back[0] + 1 :]] = True
        elif len(firsts := np.unique(times, return_index=True)[1]) < len(times):
            second[np.delete(rows, firsts)] = True  # The rows were sorted by their local times.
        else:
            second[rows] = (
                times.min() <= earliest
            )  # A file that begins in the first pass also has the second.
    return second
