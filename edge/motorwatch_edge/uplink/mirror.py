"""The cloud's settings and models, as an edge last saw them."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from motorwatch_core.availability.presence import Presence
from motorwatch_core.plant.assignments import Assignment, model_id
from motorwatch_core.plant.settings import Settings
from motorwatch_edge.uplink.cloud_client import MAY_PASS, CloudClient, CloudError
from motorwatch_edge.uplink.outbox import Outbox

_NODES_S = 30  # The list of nodes is long, so a run of changes fetches it only this often.
_RETRY_S = 1.0  # A cloud that did not answer is asked again after this long.


class Mirror(Outbox):
    """This is the outbox with the settings beside it: an edge's whole `Sink`, and its `Shelf`."""

    def __init__(self, folder: Path, cloud: CloudClient, stop: threading.Event) -> None:
        super().__init__(folder / "outbox.db", stop.is_set)
        self._stop = stop
        self.current, self._models = self.saved_settings(), folder / "models"
        self._on_change: Callable[[Settings, Settings], None] = lambda before, after: None
        self._cloud, self._linked, self._refreshing = cloud, False, threading.Lock()

    def settings(self, known_revision: str) -> Settings | None:
        current = self.current
        return None if current.revision == known_revision else current

    def presences(self) -> dict[str, Presence]:
        """Leave out the nodes that the cloud no longer has at this site, if it has all that we heard."""
        own = super().presences()
        with suppress(CloudError):
            if own and self._linked and not self.waiting:
                self.forget_presences(own.keys() - self._cloud.presences().keys())
        return super().presences()

    def follow_nodes(self, adopt: Callable[[dict[str, Presence]], None], stop: threading.Event) -> None:
        """Hand on the site's nodes, so that a new box, or a motor's new site, misses one that never comes."""
        known = ""
        while not stop.is_set():
            if (revision := self.current.revision) != known:
                with suppress(CloudError):
                    adopt(self._cloud.presences())
                    known = revision
            stop.wait(_NODES_S)

    def refresh(self) -> None:
        """Take up the cloud's settings, if they have another revision."""
        with self._refreshing:
            try:
                is_whole = self.current.operators is not None  # An earlier release saved none.
                settings = self._cloud.settings(self.current.revision if is_whole else "")
                self._linked = True
                if settings:
                    self._adopt(settings)
            except CloudError:
                self._linked = False
                raise

    def follow(self, on_change: Callable[[Settings, Settings], None]) -> None:
        """Take up each change from now until the stop.

        `on_change` gets the settings before and after it. It is also called now, as if none had been known.
        """
        with self._refreshing:
            on_change(Settings(), self.current)
            self._on_change = on_change
        if self._linked:  # From here on, the cloud holds the answer to a change back until we have it.
            with suppress(*MAY_PASS):
                self._take_up_next_change(wait=False)
        # Nothing joins this thread, since it is nearly always waiting for the cloud.
        threading.Thread(target=self._keep_following, name="settings", daemon=True).start()

    def assignments(self) -> list[Assignment]:
        return self.current.assignments

    def model(self, id: str) -> bytes:
        """Return a model, which is fetched once. A copy that a power cut has damaged is fetched again."""
        file = self._models / f"{id}.onnx"
        if file.exists() and model_id(content := file.read_bytes()) == id:
            return content
        if not self._linked:
            raise CloudError("the cloud does not answer")
        if model_id(content := self._cloud.model(id)) != id:
            raise CloudError("it came damaged")
        self._models.mkdir(exist_ok=True)
        with file.open("wb") as copy:
            copy.write(content)
            copy.flush()
            os.fsync(copy.fileno())
        return content

    def _keep_following(self) -> None:
        while not self._stop.is_set():
            try:
                self._take_up_next_change(wait=True)
            except MAY_PASS:  # The courier meets the same error, and reports it.
                self._stop.wait(_RETRY_S)

    def _take_up_next_change(self, wait: bool) -> None:
        with self._refreshing:  # The cloud must not hear of a revision that is only half taken up.
            known = self.current.revision
        if self._cloud.next_revision(known, wait) != known and not self._stop.is_set():
            self.refresh()

    def _adopt(self, settings: Settings) -> None:
        # A new box takes over the baselines of the one that it replaces.
        memories = {} if self.current.revision else self._cloud.memories()
        self.save_settings(settings, memories)
        before, self.current = self.current, settings
        try:
            self._on_change(before, settings)
        except Exception:
            self.current = before  # The change is then tried again.
            raise
        in_use = {one.model for one in settings.assignments}
        for withdrawn in {one.model for one in before.assignments} - in_use:
            (self._models / f"{withdrawn}.onnx").unlink(missing_ok=True)
