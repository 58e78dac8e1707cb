"""The work that goes by the clock and not by measurements."""

import logging
import threading

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.alerts import handling
from motorwatch_cloud.api.context import Parts
from motorwatch_cloud.availability import silence
from motorwatch_cloud.availability.missing_measurements import Lapses
from motorwatch_cloud.plant import sites
from motorwatch_cloud.series import retention
from motorwatch_core.data.times import DAY_S, HOUR_S
from motorwatch_core.protocol.uplink import EdgeStatus
from motorwatch_core.quiet import QuietLog
from motorwatch_core.self_health import Listening, disk_warning

PERIOD_S = 1.0
_RETENTION_PERIOD_S = HOUR_S
_WARNING_PERIOD_S = HOUR_S


def keep_up(parts: Parts, stop: threading.Event) -> None:
    listening, failing = Listening(parts.clock()), False
    failures, reminders = QuietLog(__name__), QuietLog(__name__, _WARNING_PERIOD_S)
    lapses = Lapses()
    while not stop.wait(PERIOD_S):
        now = parts.clock()
        since = listening.look(now, deaf=failing or bool(parts.trouble()))
        try:
            handling.expire_shelves(parts.database, now)
            if since != now:
                silence.sweep(parts.database, now, since)
                lapses.sweep(parts.database, now)
            for source, warning in warnings(parts).items():
                reminders.warn(source, f"{source}: {warning}")
            failing = False
        except sa.exc.SQLAlchemyError as error:
            failures.warn("store", f"Cannot check for silent nodes: {_cause(error)}")
            failing = True


def keep_only(days: float, parts: Parts, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            for _ in retention.prune(parts.database, parts.clock() - days * DAY_S):
                if stop.wait(0.01):  # Other writers get their turn.
                    return
        except sa.exc.SQLAlchemyError as error:
            logging.getLogger(__name__).warning("Cannot delete old measurements: %s", _cause(error))
        stop.wait(_RETENTION_PERIOD_S)


def warnings(parts: Parts) -> dict[str, str]:
    """What needs seeing to before it stops the monitoring, by where it is."""
    found = {"This server": parts.data and disk_warning(parts.data)}
    with parts.database.read() as db:
        for site in db.execute(sites.sites.select()):
            status = msgspec.json.decode(site.status, type=EdgeStatus)
            refused = (
                f"{status.set_aside} batches were refused and are set aside." if status.set_aside else None
            )
            found[f"Site {site.id}"] = status.warning or refused
    return {source: warning for source, warning in found.items() if warning}


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0]
