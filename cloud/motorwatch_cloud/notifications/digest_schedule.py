"""When each target's weekly digest is due, and how its last one fared."""

from datetime import datetime, time, timedelta
from typing import Literal, get_args

import sqlalchemy as sa

from motorwatch_cloud.store.bulk import upsert
from motorwatch_cloud.store.database import StoredRow, metadata
from motorwatch_models.files.history.options import zone_named

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)

# It has a row for each target that wants a digest.
digests = sa.Table(
    "digests",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("due_at", sa.Double, nullable=False),
    sa.Column("sent_at", sa.Double),  # The last one's period ended then, and the next one's begins.
    sa.Column("failures", sa.Integer, nullable=False, server_default="0"),
    sa.Column("error", sa.Text),
    sa.Column("turn", sa.Text, nullable=False, server_default=""),  # See `turns`.
    sa.Column("wait_s", sa.Double, nullable=False, server_default="0"),
)


def next_time(target: StoredRow, after: float) -> float:
    """Return the target's next hour. One that a change of the clocks skips or repeats comes once."""
    zone = zone_named(target.digest_timezone or "UTC")
    today = datetime.fromtimestamp(after, zone).date()
    ahead = (WEEKDAYS.index(target.digest_day) - today.weekday()) % len(WEEKDAYS)
    days = (today + timedelta(ahead, weeks=weeks) for weeks in (0, 1))
    times = (datetime.combine(day, time(target.digest_hour), zone).timestamp() for day in days)
    return next(one for one in times if one > after)


def follow(db: sa.Connection, target: StoredRow, now: float) -> None:
    """Go by a target's present settings. A digest that is overdue stays so, and is tried at once."""
    own = digests.c.name == target.name
    if not target.digest_day:
        db.execute(digests.delete().where(own))
    elif not db.scalar(sa.select(sa.exists().where(own, digests.c.due_at <= now))):
        upsert(db, digests, [{"name": target.name, "due_at": next_time(target, now)}])
    db.execute(digests.update().where(own, digests.c.failures > 0).values(wait_s=0))
