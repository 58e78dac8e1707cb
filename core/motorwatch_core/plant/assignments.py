"""Which of the user's own models judges which motor."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Annotated, Protocol

import msgspec

SHIPPED = "shipped"  # In place of a model's id: the job is done as if no model had been assigned.


class Assignment(msgspec.Struct, frozen=True):
    model: Annotated[str, msgspec.Meta(pattern=r"^\w+$")]  # An edge names a file after it.
    job: str  # A motor has one model for each.
    motor: str | None = None  # None stands for all, and for those that come later.


class Shelf(Protocol):
    """Where models are kept. Either method may raise while that is out of reach."""

    def assignments(self) -> list[Assignment]:
        """Those that were not rolled back, the oldest first."""

    def model(self, id: str, /) -> bytes: ...


def model_id(content: bytes) -> str:
    """The start of the file's SHA-256, which is also the end of the version that alerts name."""
    return sha256(content).hexdigest()[:8]


class InForce:
    """The newest assignment counts, and a motor's own comes before one for all.

    One whose model is not `usable` is passed over, so that the model before it goes on.
    """

    def __init__(
        self, assignments: Sequence[Assignment], usable: Callable[[Assignment], bool] = lambda _: True
    ) -> None:
        self.by_motor: dict[str | None, dict[str, str]] = {}
        for one in reversed(assignments):
            if one.job not in self.by_motor.get(one.motor, ()) and (one.model == SHIPPED or usable(one)):
                self.by_motor.setdefault(one.motor, {})[one.job] = one.model

    def of(self, motor: str | None) -> dict[str, str]:
        """The ids of its models by job, less the shipped ones."""
        jobs = self.by_motor.get(None, {}) | self.by_motor.get(motor, {})
        return {job: model for job, model in jobs.items() if model != SHIPPED}

    def users(self, model: str) -> list[str | None]:
        """The motors that have it as their own, and None if all others have it."""
        return [motor for motor, jobs in self.by_motor.items() if model in jobs.values()]
