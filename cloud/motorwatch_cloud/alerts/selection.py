"""The filters of a list of alerts, which all combine, and the counts of what passes them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, get_args

import msgspec
import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import OPEN, AlertState, SubjectKind, alerts, remarks
from motorwatch_cloud.alerts.search import matching
from motorwatch_cloud.plant import directory
from motorwatch_cloud.plant.areas import search_words
from motorwatch_cloud.plant.directory import Criticality
from motorwatch_cloud.store.bulk import one_of
from motorwatch_cloud.store.queries import RowQuery
from motorwatch_core.faults import SEVERITY_RANK, Fault, Severity

STATES: tuple[AlertState, ...] = get_args(AlertState)
Counts = dict[AlertState, dict[Severity, int]]
Ids = dict[AlertState, dict[Severity, list[int]]]

_PAST = [state for state in STATES if state not in OPEN]


@dataclass(frozen=True)
class Selection:
    """This holds all filters but state and severity, by which the alerts are counted."""

    motor: str | None = None
    fault: Fault | None = None
    point: str | None = None
    subject_kind: SubjectKind | None = None
    raised: tuple[float | None, float | None] = (None, None)
    area: str | None = None
    criticality: Criticality | None = None
    assignees: tuple[str | None, ...] = ()  # It must have each of them. None stands for nobody.
    news_since: float | None = None
    search: str = ""

    def query(
        self, db: sa.Connection, state: str | None, severity: Severity | None = None, *, whole: bool = False
    ) -> RowQuery:
        """`whole` says that all of them will be read, and not just the first page."""
        tests = list(self._tests(db, are_few=bool(self.motor) or state in ("open", *OPEN)))
        if (motors := self._motors(db)) is not None:
            tests.insert(0, _on_any_of(db, motors))
        return self._matching(state, severity, scan=whole or bool(tests)).where(*tests)

    def counts(self, db: sa.Connection, only_open: bool = False) -> Counts:
        if self.search.strip() and not only_open:
            return counts_of(self.ids(db))
        column, states = alerts.c, OPEN if only_open else STATES
        # Naming each state and severity lets SQLite seek the motors in `ix_alerts_counted`.
        tests = [column.state.in_(states), column.severity.in_(SEVERITY_RANK), *self._tests(db, are_few=True)]
        if (motors := self._motors(db)) is not None:
            seeks = db.dialect.name == "sqlite"  # PostgreSQL would seek in an index that has no states.
            tests.append(one_of(column.motor, motors) if seeks else _on_any_of(db, motors))
        kinds = column.state, column.severity
        found = self._matching(None, None, scan=True).where(*tests).with_only_columns(*kinds, sa.func.count())
        counts: Counts = {state: dict.fromkeys(SEVERITY_RANK, 0) for state in STATES}
        for state, severity, count in db.execute(found.group_by(*kinds)).all():
            counts[state][severity] = count
        return counts

    def ids(self, db: sa.Connection) -> Ids:
        """A search reads every alert's text. This does so once, for both its counts and any of its pages."""
        ids: Ids = {state: {} for state in STATES}
        listed, column = sa.func.aggregate_strings(alerts.c.id.cast(sa.Text), ","), alerts.c
        parts: list[tuple[str | None, Sequence[Any]]] = [("open", OPEN), (None, _PAST)]
        for chosen, states in parts:
            kinds = list(product(states, SEVERITY_RANK))
            lists = (listed.filter(column.state == state, column.severity == own) for state, own in kinds)
            texts = db.execute(self.query(db, chosen, whole=True).with_only_columns(*lists)).one()
            for (state, severity), text in zip(kinds, texts, strict=True):
                ids[state][severity] = msgspec.json.decode(f"[{text or ''}]")
        return ids

    def _matching(self, state: str | None, severity: Severity | None, scan: bool) -> RowQuery:
        own: dict[str, Any] = {"motor": self.motor, "fault": self.fault, "point": self.point}
        return matching(state, *self.raised, severity=severity, **own, scan=scan)

    def _motors(self, db: sa.Connection) -> set[str] | None:
        """An outage, input, site or server may leave any area unwatched, so its alerts always pass."""
        is_narrowed = self.area or self.criticality
        return directory.chosen(db, self.area, self.criticality) | {""} if is_narrowed else None

    def _tests(self, db: sa.Connection, are_few: bool) -> Iterator[sa.ColumnElement[bool]]:
        column = alerts.c
        if self.news_since is not None:
            yield column.news_at >= self.news_since
        if self.subject_kind:
            yield column.subject_kind == self.subject_kind
        for assignee in self.assignees:
            yield column.assignee == assignee
        yield from _word_tests(db, search_words(self.search), are_few)


def counts_of(ids: Ids) -> Counts:
    return {state: {severity: len(own[severity]) for severity in own} for state, own in ids.items()}


def _word_tests(db: sa.Connection, words: list[str], are_few: bool) -> Iterator[sa.ColumnElement[bool]]:
    """The word that fits the fewest motors is tested first, which spares most alerts the other tests."""
    motors = {word: directory.chosen(db, search=word) for word in words}
    for before, word in sorted(pairwise(["", *words]), key=lambda pair: len(motors[pair[1]])):
        # Evidence is full of numbers, and `pump 2` must not find each pump that has a 2 among them.
        in_evidence = f"{before} {word}" if before and word.isdecimal() else word
        remarked = sa.select(remarks.c.alert).where(_has(remarks.c.search_text, word))
        own_remarks = remarked.where(remarks.c.alert == alerts.c.id).exists()
        yield sa.or_(
            _on_any_of(db, motors[word]),
            _has(alerts.c.search_text, in_evidence),
            own_remarks if are_few else (alerts.c.id + 0).in_(remarked),
        )


def _has(text: sa.ColumnElement[str], part: str) -> sa.ColumnElement[bool]:
    """With `contains`, SQLite would put the pattern together anew for each row."""
    return text.like("%" + re.sub(r"[%_/]", r"/\g<0>", part) + "%", escape="/")


def _on_any_of(db: sa.Connection, motors: set[str]) -> sa.ColumnElement[bool]:
    """A shorter list is quicker to test. The expression keeps SQLite from reading each alert whole."""
    motor, known = sa.func.coalesce(alerts.c.motor, ""), directory.of(db)
    if 2 * len(motors) > len(known) + 1:
        return sa.not_(one_of(motor, {"", *known} - motors))
    return one_of(motor, motors) if motors else sa.false()
