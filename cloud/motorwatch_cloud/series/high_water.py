"""How far a source's stored readings reach. A reading beyond that is new, and needs no look-up."""

import math
from typing import Self

import msgspec

from motorwatch_core.data.columns import NO_SEQUENCE

_BOOTS = 4  # Are remembered. A node sends the backlog of an earlier boot beside its present readings.


class HighWater(msgspec.Struct, array_like=True, gc=False):
    time: float = -1.0  # This is the newest of the readings without numbers,
    ahead: tuple[float, float] | None = None  # but for those in this span, which came from the future.
    seqs: dict[int, int] = {}  # The highest seq of each recent boot, the most recent last.
    forgotten: tuple[int, int] | None = None  # All other boots lie in this range.

    def could_hold(self, boot: int, seq: int, time: float) -> bool:
        if seq == NO_SEQUENCE:
            return time <= self.time or (self.ahead is not None and self.ahead[0] <= time <= self.ahead[1])
        top = self.seqs.get(boot)
        return self.may_have_forgotten(boot) if top is None else seq <= top

    def may_have_forgotten(self, boot: int) -> bool:
        return bool(
            self.forgotten and self.forgotten[0] <= boot <= self.forgotten[1] and boot not in self.seqs
        )

    def raise_to(self, boot: int, seq: int, time: float = 0.0, horizon: float = math.inf) -> None:
        """Take in a reading. One from beyond the horizon must not make all that follow it look late."""
        if seq != NO_SEQUENCE:
            self.seqs[boot] = max(seq, self.seqs.pop(boot, seq))
        elif time > horizon:
            first, last = self.ahead or (time, time)
            self.ahead = min(first, time), max(last, time)
        elif time > self.time:
            self.time = time
            if self.ahead and self.ahead[1] <= time:
                self.ahead = None

    def trimmed(self) -> Self:
        """Forget the oldest boots. This comes last in a commit, or one could return with too low a seq."""
        while len(self.seqs) > _BOOTS:
            del self.seqs[oldest := next(iter(self.seqs))]
            least, most = self.forgotten or (oldest, oldest)
            self.forgotten = min(least, oldest), max(most, oldest)
        return self


HighWaters = dict[
    tuple[int, str], HighWater
]  # These are of one node, by the id and the point of each source.
