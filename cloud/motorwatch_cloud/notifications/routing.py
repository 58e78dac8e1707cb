"""Decides which targets are told of an alert, by its severity and by its motor's area and criticality."""

from collections.abc import Callable, Collection, Mapping, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple, Self, TypeVar, get_args

import msgspec

from motorwatch_cloud.plant.areas import is_within
from motorwatch_cloud.plant.directory import Criticality, Entry
from motorwatch_cloud.store.database import StoredRow
from motorwatch_core.faults import SEVERITY_RANK, Severity

LeastSeverity = Literal[Severity, "none"]  # With `none`, a target gets its digest alone.
Missed = Literal["all", "warnings"]
Answer = TypeVar("Answer")


class Filter(NamedTuple):
    """A list that is empty lets every motor pass."""

    name: str
    severity: LeastSeverity
    areas: list[str]
    criticalities: list[Criticality]

    @classmethod
    def of(cls, target: StoredRow) -> Self:
        lists = map(msgspec.json.decode, (target.areas, target.criticalities))
        return cls(target.name, target.severity, *lists)

    def takes(self, severity: Severity, criticality: Criticality | None = None) -> bool:
        is_enough = self.severity != "none" and SEVERITY_RANK[self.severity] <= SEVERITY_RANK[severity]
        return is_enough and self.has_criticality(criticality)

    def has_area(self, area: str | None) -> bool:
        return not self.areas or any(is_within(area, wider) for wider in self.areas)

    def has_criticality(self, criticality: Criticality | None) -> bool:
        return not (criticality and self.criticalities) or criticality in self.criticalities


def told(filters: Sequence[Filter], severity: Severity, motor: Entry | None) -> list[str]:
    """An alert on no motor may concern any, and a motor with no area may stand in any.

    So the first passes every filter of motors, and the second every area, unless another target takes it.
    """
    if motor is None:
        return [one.name for one in filters if one.takes(severity)]
    willing = [one for one in filters if one.takes(severity, motor.criticality)]
    own = [one for one in willing if one.has_area(motor.area)]
    return [one.name for one in (own if own or motor.area else willing)]


def in_digest(own: Filter, filters: Sequence[Filter], entries: Mapping[str, Entry]) -> set[str]:
    """Return the motors that pass a target's filter, and those with no area whose alerts fall to it."""

    def passes(motor: Entry) -> bool:
        if own.has_area(motor.area):
            return own.has_criticality(motor.criticality)
        return any(own.name in told(filters, severity, motor) for severity in get_args(Severity))

    return set(_ask(entries, passes))


def empty_areas(own: Filter, areas: Collection[str]) -> list[str]:
    """Return those of a target's areas that are not among the plant's, as after a renaming."""
    return [named for named in own.areas if not any(is_within(one, named) for one in areas)]


def uncovered(filters: Sequence[Filter], entries: Mapping[str, Entry]) -> dict[str, Missed]:
    """Return the motors with alerts of which no target is told."""

    def missed(motor: Entry) -> Missed | None:
        if not told(filters, "critical", motor):
            return "all"
        return None if told(filters, "warning", motor) else "warnings"

    return _ask(entries, missed)


def _ask(entries: Mapping[str, Entry], question: Callable[[Entry], Answer | None]) -> dict[str, Answer]:
    """Return the answers that are true, by motor. Each area and criticality is asked about once."""
    kinds = list(map(attrgetter("area", "criticality"), entries.values()))
    answers = {kind: answer for kind in set(kinds) if (answer := question(Entry(None, *kind)))}
    return {id: answers[kind] for id, kind in zip(entries, kinds, strict=True) if kind in answers}
