"""The open requests of the edges for their next posts."""

import threading
from collections.abc import Collection
from concurrent.futures import Future
from typing import NamedTuple


class Request(NamedTuple):
    site: str
    held: Collection[str]
    ids: Future[list[str]]

    def answer(self, ids: list[str]) -> None:
        if self.ids.set_running_or_notify_cancel():  # The edge may just have stopped waiting.
            self.ids.set_result(ids)


class AskingEdges:
    def __init__(self) -> None:
        self._requests: list[Request] = []
        self._changing = threading.Lock()

    def add(self, site: str, held: Collection[str]) -> Future[list[str]]:
        request = Request(site, held, Future())
        with self._changing:
            self._requests = [*self.open(), request]
        return request.ids

    def open(self) -> list[Request]:
        return [request for request in self._requests if not request.ids.done()]
