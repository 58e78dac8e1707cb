"""What a running server knows about itself: since when it has listened, and whether its disk will last."""

import shutil
from pathlib import Path

_STALL_S = 30  # A longer gap between looks means that we were suspended, or that the clock was set.
# The larger of these is the least that should be free. Forty motors fill about a gigabyte a day.
_LOW_DISK_BYTES = 2 << 30
_LOW_DISK_SHARE = 0.05


class Listening:
    """Silence from before `since` was ours, and no node's."""

    def __init__(self, now: float) -> None:
        self.since = self._last_look = now

    def look(self, now: float, deaf: bool) -> float:
        if deaf or abs(now - self._last_look) > _STALL_S:
            self.since = now
        self._last_look = now
        return self.since


def disk_warning(folder: Path) -> str | None:
    total, _, free = shutil.disk_usage(folder)
    if free >= max(_LOW_DISK_BYTES, _LOW_DISK_SHARE * total):
        return None
    return f"Only {free / 2**30:.1f} GiB of disk is free. When it is full, no measurement is accepted."
