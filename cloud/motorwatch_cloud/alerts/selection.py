"""The filters of a list of alerts, which all combine, and the counts of what passes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, get_args

import sqlalchemy as sa

from motorwatch_cloud.alerts.alerts import OPEN, AlertState, SubjectKind, alerts, remarks
from motorwatch_cloud.alerts.search import matching
from motorwatch_cloud.plant import directory
from motorwatch_cloud.plant.areas import folded
from motorwatch_cloud.plant.directory import Criticality
from motorwatch_cloud.store.bulk import one_of
from motorwatch_cloud.store.queries import RowQuery
from motorwatch_core.faults import SEVERITY_RANK, Fault, Severity

Counts = dict[AlertState, dict[Severity, int]]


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
        tests = list(self._tests(db))
        own: dict[str, Any] = {"motor": self.motor, "fault": self.fault, "point": self.point}
        found = matching(state, *self.raised, severity=severity, **own, scan=whole or bool(tests))
        return found.where(*tests)

    def counts(self, db: sa.Connection) -> Counts:
        """Open alerts are counted apart, since they are found without reading through the others."""
        counts: Counts = {state: dict.fromkeys(SEVERITY_RANK, 0) for state in get_args(AlertState)}
        for chosen, is_open in (("open", True), (None, False)):
            kinds = [(state, own) for state in counts if (state in OPEN) == is_open for own in SEVERITY_RANK]
            tallies = (sa.func.count().filter(alerts.c.state == s, alerts.c.severity == v) for s, v in kinds)
            counting = self.query(db, chosen, whole=True).with_only_columns(*tallies)
            for (state, severity), count in zip(kinds, db.execute(counting).one(), strict=True):
                counts[state][severity] = count
        return counts

    def _tests(self, db: sa.Connection) -> Iterator[sa.ColumnElement[bool]]:
        column = alerts.c
        if self.news_since is not None:
            yield column.news_at >= self.news_since
        if self.subject_kind:
            yield column.subject_kind == self.subject_kind
        for assignee in self.assignees:
            yield column.assignee == assignee
        if self.area or self.criticality:
            # An outage, input, site or server may leave any area unwatched, so its alerts always pass.
            yield _on_any_of(db, directory.chosen(db, self.area, self.criticality) | {""})
        yield from _word_tests(db, folded(self.search).split())


def _word_tests(db: sa.Connection, words: list[str]) -> Iterator[sa.ColumnElement[bool]]:
    """The word that fits the fewest motors is tested first, which spares most alerts the other tests."""
    motors = {word: directory.chosen(db, search=word) for word in words}
    for before, word in sorted(pairwise(["", *words]), key=lambda pair: len(motors[pair[1]])):
        # Evidence is full of numbers, and `pump 2` must not find each pump that has a 2 among them.
        in_evidence = f"{before} {word}" if before and word.isdecimal() else word
        remarked = sa.select(remarks.c.alert).where(remarks.c.search_text.contains(word, autoescape=True))
        yield sa.or_(
            _on_any_of(db, motors[word]),
            alerts.c.search_text.contains(in_evidence, autoescape=True),
            (alerts.c.id + 0).in_(remarked) if db.scalar(remarked.limit(1)) else sa.false(),
        )


def _on_any_of(db: sa.Connection, motors: set[str]) -> sa.ColumnElement[bool]:
    """A shorter list is quicker to test. The expression keeps SQLite from reading each alert whole."""
    motor, others = sa.func.coalesce(alerts.c.motor, ""), {"", *directory.of(db)} - motors
    if not motors:
        return sa.false()
    return one_of(motor, motors) if len(motors) <= len(others) else sa.not_(one_of(motor, others))
