"""Bounds the work on one message, since all inputs share the pipeline's thread."""

import time

from motorwatch_core import limits

_LOOK_S = 0.01  # The thread's clock is a system call, so it is only read this often, and for most never.


class TooSlowError(Exception):
    """A message has used up its allowance."""


class Allowance:
    """It counts CPU time, so that a busy machine loses no message."""

    __slots__ = ("_look_at", "_until")

    def __init__(self) -> None:
        self.renew()

    def renew(self) -> None:
        self._look_at = time.monotonic() + _LOOK_S
        self._until: float | None = None

    def check(self) -> None:
        if (now := time.monotonic()) > self._look_at:
            self._look_at, used = now + _LOOK_S, time.thread_time()
            self._until = self._until or used + limits.MAX_MAPPING_CPU_S
            if used > self._until:
                raise TooSlowError
