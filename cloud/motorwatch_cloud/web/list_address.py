"""The filters and the page of a list, which both live in its address."""

import math
from collections.abc import Mapping
from typing import Annotated, NamedTuple

from fastapi import Query, Request

from motorwatch_cloud.plant.directory import NO_AREA, Entry, areas_of
from motorwatch_cloud.web.rendering import ROWS, query

PageNumber = Annotated[int, Query(ge=1)]


class ListAddress:
    def __init__(self, request: Request) -> None:
        self.filters = {name: value for name, value in request.query_params.items() if name != "page"}

    def link(self, **changes: object) -> str:
        """Return the address with these changes. None takes a filter away."""
        return query(**self.filters | changes)

    def toggle(self, name: str, value: str, **others: object) -> str:
        """Return the address that sets a filter, or takes it away if it is set."""
        return self.link(**others, **{name: None if self.filters.get(name) == value else value})


def area_choices(entries: Mapping[str, Entry]) -> dict[str, str]:
    """A plant that uses no areas gets no filter by them."""
    named = {area: area for area in areas_of(entries) if area != NO_AREA}
    return named and named | {NO_AREA: "No area"}


class Paging(NamedTuple):
    number: int
    last: int
    total: int
    start: int
    stop: int


def paging(total: int, wanted: int) -> Paging:
    """A list may have shrunk since its page was asked for, and then shows its last."""
    last = max(1, math.ceil(total / ROWS))
    number = min(wanted, last)
    return Paging(number, last, total, (number - 1) * ROWS, min(number * ROWS, total))
