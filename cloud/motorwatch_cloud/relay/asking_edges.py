"""The open requests of the edges for their next posts."""

import threading
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from motorwatch_cloud.store.database import StoredRow


class _Request(NamedTuple):
    site: str
    held: Collection[str]
    ids: Future[list[str]]


class AskingEdges:
    def __init__(self) -> None:
        self._requests: list[_Request] = []
        self._changing = threading.Lock()

    def __bool__(self) -> bool:
        return any(not request.ids.done() for request in self._requests)

    def add(self, site: str, held: Collection[str]) -> Future[list[str]]:
        request = _Request(site, held, Future())
        with self._changing:
            self._requests = [*(one for one in self._requests if not one.ids.done()), request]
        return request.ids

    def offer(self, waiting: Sequence[StoredRow], even_none: bool) -> None:
        """Answer each request with the posts of its site that its edge does not hold yet."""
        for site, held, future in self._requests:
            ids = [row.id for row in waiting if row.site == site and row.id not in held]
            if (ids or even_none) and not future.done() and future.set_running_or_notify_cancel():
                future.set_result(ids)
