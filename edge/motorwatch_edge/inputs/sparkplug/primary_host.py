"""The `STATE` for which edge nodes wait, if they are set to have Motorwatch as their primary host."""

import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from motorwatch_edge.inputs.mqtt.link import Reply


class _State(msgspec.Struct):
    online: bool
    timestamp: int = 0  # By this an edge node knows which connection a will is of.


class PrimaryHost:
    """It lasts for one connection."""

    def __init__(self, topic: str) -> None:
        now_ms = round(1000 * time.time())
        self._birth = Reply(topic, msgspec.json.encode(_State(True, now_ms)), retain=True)
        self.will = Reply(topic, msgspec.json.encode(_State(False, now_ms)), retain=True)
        self._is_due = True

    def hear(self, payload: bytes) -> None:
        """The will of an earlier connection may come late, and replace what the broker retains."""
        with suppress(msgspec.DecodeError):
            if not msgspec.json.decode(payload, type=_State).online:
                self._is_due = True

    def announce(self, publish: Callable[[Reply], None]) -> None:
        if self._is_due:
            self._is_due = False
            publish(self._birth)
