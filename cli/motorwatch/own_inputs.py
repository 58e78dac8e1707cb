"""Keeps the inputs that `serve` runs itself in step with the store, as the uplink does for an edge."""

import threading
from contextlib import suppress

import sqlalchemy as sa

from motorwatch_cloud.plant import inputs
from motorwatch_cloud.plant.revision import revision
from motorwatch_cloud.store.database import Database
from motorwatch_edge.inputs.running import RunningInputs

_PERIOD_S = 0.5  # A change that another replica has made, and an input's new state, take this long.


class OwnInputs:
    def __init__(self, database: Database, running: RunningInputs) -> None:
        self._database, self._running = database, running
        self._revision, self._following = "", threading.Lock()

    def follow(self) -> None:
        """Take up the present settings."""
        with self._following:
            with self._database.read() as db:
                if (current := revision(db)) == self._revision:
                    return
                wanted = inputs.of_site(db, None)
            self._running.follow(wanted)
            self._revision = current

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(_PERIOD_S):
            # The intake and the upkeep meet the same error, and report it.
            with suppress(sa.exc.SQLAlchemyError):
                self.follow()
                with self._running.news() as statuses:
                    if statuses:
                        with self._database.write() as db:
                            inputs.record(db, None, statuses)
