"""Guards against acting on an alert that has changed since a person saw it.

An alert's `version` holds its state, severity, fault and sizes. Newer evidence of about the same size passes.
"""

import re
from zlib import crc32

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import events
from motorwatch_cloud.alerts.cover import details_of, is_larger, seen_sizes
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.errors import InputError
from motorwatch_core.finding import Size

_VERSION = re.compile(r"([a-z]+)\.([a-z]+)\.([a-z_]+)((?:\.[0-9a-f]{4}-?\d{1,9})*)")
_STEPS = 100  # To a notch.
_STATES = {"active": "has become active again", "cleared": "has cleared"}


def version_of(alert: StoredRow) -> str:
    sizes = {} if alert.state == "closed" else seen_sizes(details_of(alert).sizes)
    signs = (f"{_short(name)}{round(size * _STEPS)}" for name, size in sizes.items())
    return ".".join((alert.state, alert.severity, alert.fault, *signs))


def change_since(db: sa.Connection, alert: StoredRow, version: str) -> str | None:
    """Say in a sentence how the alert has changed since it had that version, if it matters."""
    if not (parts := _VERSION.fullmatch(version)):
        raise InputError("seen: give the `version` of the alert as you read it")
    state, severity, fault, signs = parts.groups()
    seen = {sign[:4]: int(sign[4:]) / _STEPS for sign in signs.split(".")[1:]}
    # A word on the alert covers its newest sizes, so they count here even before they have lasted.
    sizes = {_short(name): Size(size, size) for name, size in seen_sizes(details_of(alert).sizes).items()}
    changes = []
    if alert.severity != severity:
        changes.append("has become critical" if alert.severity == "critical" else "has eased to a warning")
    if alert.fault != fault:
        changes.append("has a new diagnosis")
    if not changes and seen and is_larger(sizes, seen):
        changes.append("has become clearly worse")
    if alert.state != state:
        changes.append(_STATES.get(alert.state) or f"has been {alert.state}{_by_whom(db, alert)}")
    return f"Since you saw it, alert {alert.id} {' and '.join(changes)}." if changes else None


def _by_whom(db: sa.Connection, alert: StoredRow) -> str:
    own = sa.select(events.c.actor).where(
        events.c.alert == alert.id, events.c.kind.in_((alert.state, "out_of_service"))
    )
    actor = db.scalar(own.order_by(events.c.id.desc()).limit(1))
    return f" by {actor}" if actor else ""


def _short(name: str) -> str:
    return f"{crc32(name.encode()) & 0xFFFF:04x}"
