"""All that users set and that judging needs. The store owns it, and each pipeline keeps a copy."""

from typing import Literal

import msgspec

from motorwatch_core.plant import handheld
from motorwatch_core.plant.assignments import Assignment
from motorwatch_core.plant.inputs import SavedInput
from motorwatch_core.plant.motor import Motor
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_core.plant.series import Meaning, SeriesKey

InterventionKind = Literal["repair", "relapse", "dismissal", "acceptance", "departure", "retirement"]


class Placement(msgspec.Struct, frozen=True, gc=False):
    motor: str
    point: str


class Intervention(msgspec.Struct, frozen=True, omit_defaults=True):
    """This is something that a person did, which the motor's monitor must take in once.

    After a `repair`, a finding ends at the first measurement that does not show it; with no episode, all do.
    A `relapse` takes that back, once the finding has a new alert. A `dismissal` ends a finding that no sensor
    is left to see. An `acceptance` makes a finding's levels the normal ones. A `departure` takes a node from
    a point, or with none from the motor. A `retirement` ends every finding.
    """

    id: str
    kind: InterventionKind
    episode: str = ""
    node: str = ""
    point: str = ""


class MotorSettings(msgspec.Struct, frozen=True):
    nameplate: str = "{}"  # As JSON, so that only the motors that are heard need to be parsed.
    baseline_generation: int = 0
    meanings: tuple[tuple[SeriesKey, Meaning], ...] = ()  # Those that differ from what `meaning_of` gives.
    interventions: tuple[Intervention, ...] = ()  # The latest, oldest first.
    revision: str = ""  # It stands for all of the above. A report names the one that it was judged by.
    imported_baseline: bytes = b""  # It was learned from imported history. The revision stands for it too.

    def motor(self, id: str) -> Motor:
        """Return the motor, less any fields that only a newer cloud knows."""
        fields = msgspec.json.decode(self.nameplate)
        known = {name: value for name, value in fields.items() if name in Motor.model_fields}
        return Motor(id=id, baseline_generation=self.baseline_generation, **known)


class Settings(msgspec.Struct):
    """What has only the defaults is left out, so that a node's first message changes nothing here."""

    revision: str = ""  # Any change gives a revision that was never used before.
    motors: dict[str, MotorSettings] = {}
    nodes: dict[str, Placement] = {}
    passwords: dict[str, str] = {}  # Hashed, by node.
    assignments: list[Assignment] = []
    inputs: dict[str, SavedInput] = {}  # These are this pipeline's own, with their trials.
    operators: list[str] | None = None  # These are the hashes of the tokens that may post to an edge.
    restored: str = ""  # It changes when a backup is restored, and the store has lost what it was told.

    def placement(self, node: str) -> Placement:
        """Return where a node sits. An unknown one is at the drive end of the motor with its id."""
        return self.nodes.get(node) or Placement(handheld.motor_of(node) or node, DRIVE_END)

    def of_motor(self, motor: str) -> MotorSettings:
        return self.motors.get(motor) or MotorSettings()
