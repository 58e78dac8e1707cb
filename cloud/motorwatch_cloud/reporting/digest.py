"""Puts a week of one target's motors into words."""

from collections.abc import Callable, Container, Iterator, Sequence
from datetime import datetime
from heapq import nlargest, nsmallest
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from motorwatch_cloud.alerts import causes
from motorwatch_cloud.alerts.alerts import alerts
from motorwatch_cloud.alerts.search import by_id
from motorwatch_cloud.alerts.views import AlertView, alert_view
from motorwatch_cloud.availability import motor_status
from motorwatch_cloud.notifications import routing, targets, wording
from motorwatch_cloud.notifications.addresses import units_of
from motorwatch_cloud.notifications.messages import Text
from motorwatch_cloud.notifications.routing import Filter
from motorwatch_cloud.plant import directory
from motorwatch_cloud.plant.directory import CRITICALITIES, Entry
from motorwatch_cloud.reporting import due
from motorwatch_cloud.reporting.tallies import END, START, Tallies, is_estimated
from motorwatch_cloud.services import Services
from motorwatch_cloud.store.database import StoredRow
from motorwatch_cloud.store.queries import WholeQuery
from motorwatch_core.data import display
from motorwatch_core.data.shares import percent
from motorwatch_core.data.times import DAY_S, iso
from motorwatch_core.plant.points import spoken
from motorwatch_models.files.history.options import zone_named

WEEK_S = 7 * DAY_S
_LINES = (20, 8, 3, 0)  # Of each list. A target gets the first of these lengths that it has room for.
_UNWATCHED = ("offline", "cannot_assess", "sensor_fault")
_RAISED, _CLOSED = (
    WholeQuery(sa.select(alerts.c.id, alerts.c.motor, alerts.c.severity).where(time > START, time <= END))
    for time in (alerts.c.raised_at, alerts.c.closed_at)
)


class _Section(NamedTuple):
    heading: str
    length: int = 0  # Of its whole list,
    lines: Sequence[str] = ()  # which begins with these.
    page: str = ""  # All of the list is there.


def versions(services: Services, target: StoredRow, end: float, start: float | None = None) -> list[Text]:
    """Return the digest at several lengths, the longest first. By default it is of a week."""
    with services.database.snapshot() as db, display.using(units_of(target, services)):
        digest = _Digest(db, services, target, end - WEEK_S if start is None else start, end)
    return [digest.text(lines) for lines in _LINES]


class _Digest:
    def __init__(
        self, db: sa.Connection, services: Services, target: StoredRow, start: float, end: float
    ) -> None:
        self._db, self._start, self._end = db, start, end
        self._pages = targets.pages_url(target, services.public_url)
        self._zone = zone_named(target.digest_timezone or "UTC")
        self._entries, own = directory.of(db), Filter.of(target)
        self._motors = routing.in_digest(own, targets.filters(db), self._entries)
        scope = ", ".join(own.areas) or "The whole plant"
        scope += f", {' and '.join(own.criticalities)} criticality" if own.criticalities else ""
        places = due.in_order(db, self._motors, end)
        new = self._alerts(
            "New alerts", _RAISED, f"/alerts?state=all&from={iso(round(start))}", _present_state
        )
        unwatched = self._unwatched(services.trouble())
        self._title = (
            f"Motorwatch weekly digest: {due.counts(places)['overdue']} overdue, {len(places)} open, "
            f"{new.length} new, {unwatched.length} not watched"
        )
        period = f"{self._time(start)} to {self._time(end)} ({self._zone})"
        self._sections = [
            _Section(f"{scope}, from {period}.\n{self._pages}/report"),
            *self._due(places),
            new,
            self._alerts("Closed alerts", _CLOSED, "/alerts?state=closed", _verdict),
            unwatched,
            *self._uncovered(),
            self._run_hours(),
        ]

    def text(self, most: int) -> Text:
        parts = []
        for heading, length, lines, page in self._sections:
            shown = [f"- {' '.join(line.split())}" for line in lines[:most]]
            rest = (
                [f"And {length - len(shown)} more: {self._pages}{page}"]
                if most and length > len(shown)
                else []
            )
            parts.append("\n".join([heading, *shown, *rest]))
        return Text(self._title, ("\n\n" if most else "\n").join(parts))

    def _due(self, places: Sequence[due.Place]) -> Iterator[_Section]:
        if not places:
            yield _Section("What is due: no alert is open.")
        for rank, group in groupby(places, lambda place: place[0]):
            own, lines = list(group), []
            for one in due.alerts_at(self._db, own[: _LINES[0]]):
                alert, date = one.alert, one.act_by and f"act by {self._time(one.act_by)[:10]}"
                order = alert.work_order and f"work order {alert.work_order}"
                lines.append(
                    self._line(alert, _present_state(alert), date, alert.assignee or "not assigned", order)
                )
            yield _Section(f"{due.HEADINGS[due.DUES[rank]]}: {len(own)}", len(own), lines, "/report/due")

    def _alerts(
        self, heading: str, query: WholeQuery, page: str, say: Callable[[AlertView], str]
    ) -> _Section:
        """The critical ones come first, and then the newest."""
        rows = query.rows(self._db, start=self._start, end=self._end)
        ranked = [
            (severity == "critical", id) for id, motor, severity in rows if not motor or motor in self._motors
        ]
        found = map(alert_view, by_id(self._db, [id for _, id in nlargest(_LINES[0], ranked)]))
        lines = [self._line(one, say(one)) for one in found]
        return _Section(f"{heading}: {len(ranked)}", len(ranked), lines, page)

    def _unwatched(self, trouble: str | None) -> _Section:
        states = motor_status.states_of_all(self._db, trouble, but=self._entries.keys() - self._motors)
        unmeasured = motor_status.never_measured(self._db)
        ids = [
            id
            for id, state in states.items()
            if state in _UNWATCHED or (state == "learning" and id in unmeasured)
        ]
        first = self._most_critical(ids, last=unmeasured)  # A lost motor matters more than a new one.
        found = motor_status.of_motors(self._db, first, trouble)
        lines = [f"{self._name(id)}: {display.text(found[id].reason)}" for id in first]
        return _Section(f"Motors that are not watched: {len(ids)}", len(ids), lines, "/")

    def _uncovered(self) -> Iterator[_Section]:
        """These are of the whole plant, since no other digest may cover them either."""
        if missed := [id for id, what in targets.uncovered(self._db).items() if what == "all"]:
            heading = f"Motors in the whole plant of whose alerts nobody is notified: {len(missed)}"
            lines = [self._name(id) for id in self._most_critical(missed)]
            yield _Section(heading, len(missed), lines, "/setup/notifications")

    def _run_hours(self) -> _Section:
        tallies = Tallies(self._db, self._motors, self._start, self._end, self._end)
        first, total = [id for _, id in tallies.in_order("run_hours")[: _LINES[0]]], tallies.total()
        found = zip(first, tallies.of_each(first), strict=True)
        lines = [f"{self._name(id)}: {_hours(one)}" for id, one in found if one["run_hours"] is not None]
        coverage = "" if total["coverage"] is None else f" Coverage: {percent(total['coverage'])}."
        page = f"/report?order=run_hours&from={iso(round(self._start))}&to={iso(round(self._end))}"
        return _Section(f"Run hours: {_hours(total)}.{coverage}", len(tallies.motors), lines, page)

    def _line(self, alert: AlertView, *facts: str | float | None) -> str:
        name = self._entries.get(alert.motor or "", Entry()).name or alert.motor or ""
        said = ", ".join(str(fact) for fact in (alert.severity, *facts) if fact)
        return f"{wording.subject(alert, name)} ({said}) {self._pages}/alerts/{alert.id}"

    def _most_critical(self, ids: Sequence[str], last: Container[str] = ()) -> list[str]:
        ranked = [(id in last, CRITICALITIES.index(self._entries[id].criticality), id) for id in ids]
        return [id for *_, id in nsmallest(_LINES[0], ranked)]

    def _name(self, motor: str) -> str:
        entry = self._entries[motor]
        return (entry.name or motor) + (f" ({entry.area})" if entry.area else "")

    def _time(self, time: float) -> str:
        return f"{datetime.fromtimestamp(time, self._zone):%Y-%m-%d %H:%M}"


def _present_state(alert: AlertView) -> str:
    return "" if alert.state == "active" else alert.state


def _verdict(alert: AlertView) -> str:
    cause = alert.cause and f"real cause: {causes.in_words(alert.cause)}"
    return ", ".join(filter(None, (spoken(alert.verdict or ""), cause)))


def _hours(tally: dict[str, float | None]) -> str:
    if tally["run_hours"] is None:
        return "not known"
    said = [f"{'about ' if is_estimated(tally) else ''}{tally['run_hours']:.1f} h"]
    said += [] if tally["starts"] is None else [f"{tally['starts']} start{'s' * (tally['starts'] != 1)}"]
    said += [f"{unknown:.1f} h unknown"] if (unknown := round(tally["unknown_hours"] or 0, 1)) else []
    return ", ".join(said)
