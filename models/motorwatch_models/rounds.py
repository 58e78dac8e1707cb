"""Runs many monitors in rounds of prepare, infer and apply.

Each monitor prepares its readings until a window needs the network, all of those windows are scored at once,
and each monitor applies its score. That costs a fraction of scoring them one at a time.
"""

from collections import deque
from collections.abc import Sequence

from motorwatch_core.data.columns import Measurement
from motorwatch_models.detectors.window import WindowInput, WindowScore, infer
from motorwatch_models.monitor import Monitor, MonitorResult, Progress

_MONITORS_AT_ONCE = 128  # The network gains no more from more, and their memories still fit the CPU's cache.


def observe_together(
    jobs: Sequence[tuple[Monitor, Sequence[Measurement]]],
) -> list[MonitorResult | Exception]:
    """Return what `observe` would return or raise for each job, if they ran one after another."""
    progresses = [Progress(deque(measurements)) for _, measurements in jobs]
    results: list[MonitorResult | Exception] = [progress.result for progress in progresses]
    turns: dict[Monitor, deque[int]] = {}  # Each monitor's unfinished jobs.
    for at, (monitor, _) in enumerate(jobs):
        turns.setdefault(monitor, deque()).append(at)
    monitors = list(turns)
    for first in range(0, len(monitors), _MONITORS_AT_ONCE):
        busy = monitors[first : first + _MONITORS_AT_ONCE]
        while busy:
            asked: dict[int, WindowInput] = {}
            for monitor in busy:
                at = turns[monitor][0]
                try:
                    if window := monitor.prepare(progresses[at]):
                        asked[at] = window
                        continue
                except Exception as error:
                    results[at] = error
                turns[monitor].popleft()
            for at, score in zip(asked, _scores(list(asked.values())), strict=True):
                monitor = jobs[at][0]
                try:
                    if isinstance(score, Exception):
                        raise score
                    monitor.apply(progresses[at], score)
                except Exception as error:
                    results[turns[monitor].popleft()] = error
            busy = [monitor for monitor in busy if turns[monitor]]
    return results


def _scores(asked: list[WindowInput]) -> Sequence[WindowScore | Exception]:
    """A window that cannot be scored costs no other its score."""
    try:
        return infer(asked)
    except Exception as error:
        return [error] if len(asked) == 1 else [score for one in asked for score in _scores([one])]
