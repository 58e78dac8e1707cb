"""How far each level of a capture has risen over its baseline, and how far a change of duty could take it."""

import math
from typing import NamedTuple

from motorwatch_core.finding import Figure
from motorwatch_models.detectors.capture import Capture
from motorwatch_models.detectors.expectation import Leeway
from motorwatch_models.detectors.indicators import BROAD_BANDS
from motorwatch_models.findings.symptom import rounded

NOTCH_DB = 6  # A level that has doubled is clearly worse.
_HOLD_SHARE = 0.8  # Of the limit in dB.
_LEAST_BURSTS = 4  # A level that is newer than its baseline is compared once it has had so many.


class Rise(NamedTuple):
    name: str
    db: float
    limit_db: float

    @property
    def share(self) -> float:
        return self.db / self.limit_db

    @property
    def is_near(self) -> bool:
        """Say whether it is enough to hold a finding."""
        return self.share >= _HOLD_SHARE

    def figure(self, channel: str) -> Figure:
        return Figure(f"{channel} {self.name}", rounded(self.db), "dB", rounded(self.limit_db), 0)


def rise_of(capture: Capture, name: str, level_db: float, leeway: Leeway) -> Rise | None:
    """Return the rise over the mean or over the top, whichever tells more, or None with no baseline yet."""
    past = capture.past
    if not (normal := past.get(name)):
        return None
    if normal.samples < _LEAST_BURSTS and any(other.samples > normal.samples for other in past.values()):
        return None
    # So fine a limit must allow for a baseline from the warm-up alone.
    young = leeway.steady**2 * _LEAST_BURSTS / max(normal.samples, 1) if leeway.steady <= NOTCH_DB / 2 else 0

    def over(usual_db: float, sigma: float) -> Rise:
        return Rise(name, level_db - usual_db, 2 * math.sqrt(sigma**2 + young))

    rise, top = over(normal.mean, leeway.sigma(normal, capture.gap)), leeway.top(normal, capture.gap)
    return over(*top) if top and over(*top).share > max(rise.share, 0) else rise


def may_learn(capture: Capture, name: str, low_hz: float, high_hz: float) -> bool:
    """Say whether a level of this band may go into a baseline that may be older than it.

    A fault could be there already, and the broad levels that the baseline has always had would show it.
    """
    if (normal := capture.past.get(name)) and normal.samples >= _LEAST_BURSTS:
        return True
    rises_db = capture.rises_db
    return all(
        rises_db.get(broad, -math.inf) < NOTCH_DB / 2
        for broad, _, (start_hz, end_hz) in BROAD_BANDS
        if start_hz < high_hz and low_hz < end_hz
    )
