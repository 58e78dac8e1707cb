"""When a target may be sent to, and by which server. No date comes into it, since a date can jump.

A target's row says how long to wait, and gets a new `turn` with each change. Each server counts the wait on
its own monotonic clock, from when it first saw that turn.
"""

import secrets
import time
from collections.abc import Callable

import sqlalchemy as sa

from motorwatch_cloud.notifications.targets import targets
from motorwatch_cloud.store.database import StoredRow

CLAIM_S = 60  # Longer than a send may take. A sender that dies holds its target up for this long.
LONGEST_RETRY_S = 300
# A target gets so many messages at once, and then all that has gathered once in each period.
FLOOD_MESSAGES = 5
FLOOD_PERIOD_S = 60


class Waits:
    """This is one server's view of the turns in a table, whose rows have a `name` and a `turn`."""

    def __init__(self, table: sa.Table, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._table, self._monotonic = table, monotonic
        self._seen: dict[str, tuple[str, float]] = {}  # Each target's turn, and since when it has had it.

    def waited_s(self, target: StoredRow) -> float:
        turn, since = self._seen.get(target.name, (None, 0.0))
        if turn == target.turn:
            return self._monotonic() - since
        self._seen[target.name] = target.turn, self._monotonic()
        return 0.0

    def change(self, db: sa.Connection, target: StoredRow, **changes: object) -> StoredRow | None:
        """Give a row its next turn. None means that another server has had one meanwhile."""
        unchanged = self._table.update().filter_by(name=target.name, turn=target.turn)
        row = db.execute(
            unchanged.values(turn=secrets.token_hex(8), **changes).returning(self._table)
        ).first()
        if row:
            self._seen[row.name] = row.turn, self._monotonic()
        return row


class Turns(Waits):
    """These are the turns in which the targets' alerts are sent."""

    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        super().__init__(targets, monotonic)

    def is_due(self, target: StoredRow) -> bool:
        """`target` has its counts. An event that keeps failing does not make a new one wait."""
        wait_s = target.wait_s if target.untried else max(target.wait_s, target.retry_s)
        return bool(self.waited_s(target) >= wait_s and target.waiting)

    def claim(self, db: sa.Connection, target: StoredRow) -> StoredRow | None:
        """Claim a target or renew the claim."""
        return self.change(db, target, wait_s=CLAIM_S, paced_s=self._paced_s(target))

    def release(self, db: sa.Connection, target: StoredRow, sent: int, wait_s: float, **more: object) -> None:
        """`sent` is the number of messages that the target has taken in this turn."""
        paced_s = min(self._paced_s(target) + sent * FLOOD_PERIOD_S, FLOOD_MESSAGES * FLOOD_PERIOD_S)
        wait_s = max(wait_s, paced_s - (FLOOD_MESSAGES - 1) * FLOOD_PERIOD_S)
        self.change(db, target, wait_s=wait_s, paced_s=paced_s, **more)

    def _paced_s(self, target: StoredRow) -> float:
        return float(max(0, target.paced_s - self.waited_s(target)))


def retry_s(failures: int) -> float:
    """Return the pause after so many failures in a row."""
    return float(min(2 ** min(failures, 16), LONGEST_RETRY_S))
