"""Makes monitors, and keeps each on the models that are assigned to its motor."""

import logging
import threading
from functools import reduce

from motorwatch_core.errors import InputError
from motorwatch_core.plant.assignments import Assignment, InForce, Shelf
from motorwatch_core.plant.motor import Motor
from motorwatch_core.quiet import QuietLog
from motorwatch_models.monitor import Monitor
from motorwatch_models.networks import Network, Networks

log = logging.getLogger(__name__)

_PERIOD_S = 1.0  # The wait for a change that another server made, or for a model that was out of reach.


class Monitors:
    """Without a shelf, every monitor has the shipped models."""

    def __init__(self, shelf: Shelf | None = None) -> None:
        self.warning: str | None = None  # Why an assigned model is not running.
        self._shelf = shelf
        self._made: dict[str, Monitor] = {}
        self._followed: list[Assignment] | None = None  # None while a model is still to be fetched.
        self._in_force = InForce([])
        self._loaded: dict[str, Network] = {}
        self._refused: dict[str, str] = {}
        self._refreshing, self._swapping = threading.Lock(), threading.Lock()
        self._log = QuietLog(__name__)

    def __call__(self, motor: Motor, memory: bytes | None) -> Monitor:
        with self._swapping:
            self._made[motor.id] = Monitor(motor, self._networks(motor.id), memory)
            return self._made[motor.id]

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(_PERIOD_S):
            self.refresh()

    def refresh(self) -> None:
        """Take up the shelf's assignments. Where a model cannot be had or run, the one before it goes on."""
        with self._refreshing:
            try:
                if self._shelf and (assignments := self._shelf.assignments()) != self._followed:
                    self._follow(self._shelf, assignments)
            except Exception as error:
                cause = str(error).partition("\n")[0]
                self._log.warn("shelf", f"Cannot look for new models ({cause}). The present ones go on.")

    def _follow(self, shelf: Shelf, assignments: list[Assignment]) -> None:
        loaded: dict[str, Network] = {}
        failed: dict[str, str] = {}

        def usable(assignment: Assignment) -> bool:
            model = assignment.model
            if model in self._refused:
                failed[model] = self._refused[model]
            elif model not in loaded and model not in failed:
                try:
                    loaded[model] = self._loaded.get(model) or Network(shelf.model(model))
                except InputError as error:
                    failed[model] = self._refused[model] = str(error)
                except Exception as error:
                    failed[model] = "it cannot be fetched: " + str(error).partition("\n")[0]
            return model in loaded

        in_force = InForce(assignments, usable)
        for model in loaded.keys() - self._loaded.keys():
            log.info("Judging with model %s.", loaded[model].version)
        with self._swapping:
            self._in_force, self._loaded = in_force, loaded
            for motor, monitor in self._made.items():
                monitor.networks = self._networks(motor)
        self._followed = assignments if failed.keys() <= self._refused.keys() else None
        warnings = [
            f"Model {model} is not running ({why}). The one before goes on." for model, why in failed.items()
        ]
        self.warning = " ".join(warnings) or None
        if self.warning:
            self._log.warn(" ".join(failed), self.warning)

    def _networks(self, motor: str) -> Networks:
        own = (self._loaded[model] for model in self._in_force.of(motor).values())
        return reduce(Networks.using, own, Networks.shipped())
