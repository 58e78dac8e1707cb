"""The cloud's motors, nodes, passwords and models, as an edge last saw them."""

import os
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from motorwatch_core.errors import MotorwatchError
from motorwatch_core.plant.assignments import Assignment, model_id
from motorwatch_core.plant.motor import Motor
from motorwatch_core.protocol.batch import Placement
from motorwatch_core.protocol.uplink import Plant
from motorwatch_edge.uplink.cloud_client import CloudClient, CloudError
from motorwatch_edge.uplink.outbox import Outbox


class Mirror(Outbox):
    """The outbox with the plant beside it: an edge's whole `Sink`, and its `Shelf`."""

    def __init__(self, folder: Path, cloud: CloudClient) -> None:
        super().__init__(folder / "outbox.db")
        self.plant, self._models = self.cached_plant(), folder / "models"
        self._on_change: Callable[[Plant, Plant], None] = lambda before, after: None
        self._cloud, self._linked, self._refreshing = cloud, False, threading.Lock()

    def placements(self, ids: Collection[str]) -> dict[str, Placement]:
        """While the cloud answers, it is asked first, so that a change holds for the very next message."""
        if self._linked:
            with suppress(CloudError, MotorwatchError):  # The uplink reports these.
                self.refresh()
        plant, placed = self.plant, {}
        for node in ids:
            motor, end = plant.nodes.get(node, (node, "drive_end"))
            placed[node] = Placement(_motor(motor, *plant.motors.get(motor, ("{}", 0))), end)
        return placed

    def refresh(self) -> None:
        with self._refreshing:
            try:
                plant = self._cloud.plant(self.plant.version)
                self._linked = True
                if plant.version != self.plant.version:
                    self._adopt(plant)
            except CloudError:
                self._linked = False
                raise

    def follow(self, on_change: Callable[[Plant, Plant], None]) -> None:
        """It gets the plant before and after each change, and at once, as if nothing had been known."""
        with self._refreshing:
            on_change(Plant(), self.plant)
            self._on_change = on_change

    def assignments(self) -> list[Assignment]:
        return self.plant.assignments

    def model(self, id: str) -> bytes:
        """Fetched once. A copy that a power cut has damaged is fetched again."""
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

    def _adopt(self, plant: Plant) -> None:
        # A new box takes over the baselines of the one that it replaces.
        memories = {} if self.plant.version else self._cloud.memories()
        self.cache(plant, memories)
        before, self.plant = self.plant, plant
        try:
            self._on_change(before, plant)
        except Exception:
            self.plant = before  # So that it is tried again.
            raise
        for withdrawn in {one.model for one in before.assignments} - {one.model for one in plant.assignments}:
            (self._models / f"{withdrawn}.onnx").unlink(missing_ok=True)


@lru_cache(maxsize=20_000)  # Every batch asks for the motors in it.
def _motor(motor: str, nameplate: str, generation: int) -> Motor:
    """A newer cloud may know more of a nameplate than we do."""
    known = {
        name: value for name, value in msgspec.json.decode(nameplate).items() if name in Motor.model_fields
    }
    return Motor(id=motor, baseline_generation=generation, **known)
