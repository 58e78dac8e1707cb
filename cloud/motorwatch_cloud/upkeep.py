"""The work that goes by the clock and not by measurements."""

import logging
import threading
import time
from collections.abc import Iterator

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.alerts import handling
from motorwatch_cloud.availability.lookout import Lookout
from motorwatch_cloud.availability.own_trouble import OwnTrouble
from motorwatch_cloud.plant import inputs, sites
from motorwatch_cloud.series import rejections, retention
from motorwatch_cloud.server_date import ServerDate
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.believed_date import believed
from motorwatch_cloud.store.database import STORAGE_ERRORS, cause_of
from motorwatch_core.data.times import DAY_S, HOUR_S
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.protocol.uplink import EdgeStatus
from motorwatch_core.quiet import QuietLog
from motorwatch_core.self_health import disk_warning

PERIOD_S = 1.0
_BUSY_SHARE = 0.01  # Of a core. With thousands of nodes offline, the rounds are further apart,
_LONGEST_PERIOD_S = 15  # but never so far that the pause could be taken for a stall.
_RETENTION_PERIOD_S = HOUR_S
_WARNING_PERIOD_S = HOUR_S


def keep_up(services: Services, date: ServerDate, own_trouble: OwnTrouble, stop: threading.Event) -> None:
    failures, reminders = QuietLog(__name__), QuietLog(__name__, _WARNING_PERIOD_S)
    lookout, busy_s = Lookout(services), 0.0
    while not stop.wait(min(max(PERIOD_S, busy_s / _BUSY_SHARE), _LONGEST_PERIOD_S)):
        began = time.thread_time()
        try:
            with services.watchdog.over("upkeep", STORAGE_ERRORS):
                handling.expire_shelves(services.database, date.look())
                end_overdue_trials(services)
                lookout.look()
                own_trouble.record()
                for source, warning in warnings(services).items():
                    reminders.warn(source, f"{source}: {warning}")
        except sa.exc.SQLAlchemyError as error:
            failures.warn("store", f"Cannot keep the alerts up to date: {cause_of(error)}")
        busy_s = time.thread_time() - began


def end_overdue_trials(services: Services) -> None:
    with services.database.read() as db:
        overdue = inputs.overdue_trials(db, services.clock())
    if overdue:
        with services.database.write() as db:
            for key in inputs.overdue_trials(db, services.clock()):
                inputs.remove(db, key)


def keep_only(days: float, services: Services, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            for _ in delete_old(days, services):
                if stop.wait(0.01):  # This lets other writers in.
                    return
        except (sa.exc.SQLAlchemyError, MotorwatchError) as error:
            logging.getLogger(__name__).warning("Cannot delete old measurements: %s", cause_of(error))
        stop.wait(_RETENTION_PERIOD_S)


def delete_old(days: float, services: Services) -> Iterator[None]:
    """Delete what is surely older than so many days. This yields after each transaction."""
    with services.database.read() as db:
        date = believed(db, services.clock())
    if date is not None:
        yield from retention.prune(services.database, date - days * DAY_S)


def warnings(services: Services) -> dict[str, str]:
    """Return what needs seeing to before it stops the monitoring, by where it is."""
    found = {
        "This server": services.data and disk_warning(services.data),
        "Heartbeat": services.heartbeat_warning(),
    }
    with services.database.read() as db:
        found["Broker"] = rejections.recent_gap(db, services.clock())
        for site in db.execute(sites.sites.select()):
            status = msgspec.json.decode(site.status, type=EdgeStatus)
            refused = (
                f"{status.set_aside} batches were refused and are set aside." if status.set_aside else None
            )
            found[f"Site {site.id}"] = status.warning or refused
    return {source: warning for source, warning in found.items() if warning}
