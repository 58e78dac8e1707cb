"""What is due by when: the open alerts, in the order of their dates to act by."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Container, Sequence
from typing import Literal, NamedTuple, get_args

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import OPEN, alerts
from motorwatch_cloud.alerts.search import by_id
from motorwatch_cloud.alerts.views import AlertView, alert_view
from motorwatch_cloud.plant import directory
from motorwatch_cloud.plant.directory import CRITICALITIES, Entry
from motorwatch_cloud.store.queries import WholeQuery
from motorwatch_core.data.times import DAY_S

# No forecast does not mean a long life, so a critical alert without one comes before all that can wait.
Due = Literal["overdue", "critical_undated", "within_7_days", "within_30_days", "later", "undated"]
DUES: tuple[Due, ...] = get_args(Due)
HEADINGS: dict[Due, str] = {
    "overdue": "Overdue",
    "critical_undated": "Critical, with no forecast",
    "within_7_days": "Within 7 days",
    "within_30_days": "Within 30 days",
    "later": "Later",
    "undated": "No forecast",
}
_DATED = [DUES.index(due) for due in ("overdue", "within_7_days", "within_30_days", "later")]
_LEFT_S = (0, 7 * DAY_S, 30 * DAY_S)  # These lie between the four.
_OPEN = WholeQuery(sa.select(*alerts.c["id", "motor", "severity", "act_by"]).where(alerts.c.state.in_(OPEN)))

Place = tuple[int, float, int, int]  # Its rank in `DUES`, its date, its motor's criticality, and its id.


class DueAlert(NamedTuple):
    due: Due
    act_by: float | None
    alert: AlertView
    motor: Entry


def in_order(db: sa.Connection, motors: Container[str], now: float) -> list[Place]:
    """Return the places of these motors' open alerts, and of those that are on no motor."""
    entries, places = directory.of(db), []
    for id, motor, severity, act_by in _OPEN.rows(db):
        if not motor or motor in motors:
            criticality = CRITICALITIES.index(entries[motor].criticality) if motor in entries else 0
            places.append((_rank(severity, act_by, now), act_by or 0.0, criticality, id))
    return sorted(places)


def counts(places: Sequence[Place]) -> dict[Due, int]:
    ranks = Counter(place[0] for place in places)
    return {due: ranks[rank] for rank, due in enumerate(DUES)}


def alerts_at(db: sa.Connection, places: Sequence[Place]) -> list[DueAlert]:
    found, entries = map(alert_view, by_id(db, [place[-1] for place in places])), directory.of(db)
    return [
        DueAlert(DUES[rank], act_by or None, alert, entries.get(alert.motor or "", Entry()))
        for (rank, act_by, _, _), alert in zip(places, found, strict=True)
    ]


def _rank(severity: str, act_by: float | None, now: float) -> int:
    if act_by is None:
        return DUES.index("critical_undated" if severity == "critical" else "undated")
    return _DATED[bisect_right(_LEFT_S, act_by - now)]
