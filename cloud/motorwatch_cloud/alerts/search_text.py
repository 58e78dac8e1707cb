"""Keeps with each alert what it shows in words, folded, since no database folds case as Python does."""

from collections.abc import Mapping
from typing import Any

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import alerts, keep_remarks
from motorwatch_cloud.alerts.views import kind_of
from motorwatch_cloud.plant.areas import folded
from motorwatch_models.findings.wording import place_in_words

_MOST_BYTES = 1_500  # An entry of PostgreSQL's index holds 2,704, with the alert's other columns in it.
_AT_ONCE = 5_000


def of(alert: Mapping[Any, Any]) -> str:
    """Return the column `search_text` for an alert's other columns."""
    kind, evidence = alert["subject_kind"], msgspec.json.decode(alert["evidence"])
    said = (
        "" if kind == "motor" else f"{kind} {alert['subject']}",
        alert["fault"],
        kind_of(kind, alert["fault"], alert["place"], alert["evidence"]).title,
        place_in_words(alert["point"], alert["axis"], alert["component"], evidence.get("channel")),
        evidence["summary"],
    )
    text = folded(" ".join(said).replace("\0", " "))  # PostgreSQL stores no such character.
    return text.encode()[:_MOST_BYTES].decode(errors="ignore")


def add_missing(db: sa.Connection) -> None:
    """Make the alerts of an earlier version searchable."""
    missing, last = alerts.select().filter_by(search_text="").order_by(alerts.c.id).limit(_AT_ONCE), -1
    while rows := db.execute(missing.where(alerts.c.id > last)).all():
        texts = [{"alert": row.id, "search_text": of(row._mapping)} for row in rows]
        db.execute(alerts.update().where(alerts.c.id == sa.bindparam("alert")), texts)
        keep_remarks(db, [row.id for row in rows])
        last = rows[-1].id
