"""Finds the messages that a broker has dropped from a full queue, of which MQTT itself says nothing.

Mosquitto numbers a session's messages before it queues them, so those that it drops leave their numbers out.
"""

from motorwatch_core.protocol.batch import BROKER_GAP
from motorwatch_core.protocol.wire import WireError

_IDS = 0xFFFF  # Packet ids go from 1 to this, and round again.
# Other brokers choose their ids in other ways, so ids must have counted this far to be believed.
# A queue that was full is longer.
_BELIEVED_RUN = 50


class Gaps:
    """It follows the packet ids of one connection."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._run = 0
        self._is_counting: bool | None = None

    @property
    def can_tell(self) -> bool:
        return bool(self._is_counting)

    def before(self, packet_id: int) -> int:
        """Return how many messages were dropped just before the one with this id."""
        skipped = 0 if self._last is None else (packet_id - self._last - 1) % _IDS
        self._last = packet_id
        if not skipped:
            self._run += 1
            if self._is_counting is None and self._run >= _BELIEVED_RUN:
                self._is_counting = True
            return 0
        if _IDS - skipped <= self._run < _IDS // 2:  # The broker uses an id again as soon as it is free.
            self._is_counting = False
        self._run = 1
        return skipped if self._is_counting else 0


def gap_error(dropped: int) -> WireError:
    return WireError(
        BROKER_GAP,
        f"The broker dropped {dropped:,} or more messages, since its queue for Motorwatch was full. "
        "Make that longer; in Mosquitto it is max_queued_messages.",
    )
