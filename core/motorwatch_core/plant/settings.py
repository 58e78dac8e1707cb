"""All that users set and that judging needs. The store owns it, and each pipeline keeps a copy."""

import msgspec

from motorwatch_core.plant.assignments import Assignment
from motorwatch_core.plant.motor import Motor
from motorwatch_core.plant.points import DRIVE_END
from motorwatch_core.plant.series import Meaning, SeriesKey


class Placement(msgspec.Struct, frozen=True, gc=False):
    motor: str
    point: str


class MotorSettings(msgspec.Struct, frozen=True):
    nameplate: str = "{}"  # As JSON, so that only the motors that are heard need to be parsed.
    baseline_generation: int = 0
    meanings: tuple[tuple[SeriesKey, Meaning], ...] = ()  # Those that differ from what `meaning_of` gives.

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

    def placement(self, node: str) -> Placement:
        """Return where a node sits. An unknown one is at the drive end of the motor with its id."""
        return self.nodes.get(node) or Placement(node, DRIVE_END)

    def of_motor(self, motor: str) -> MotorSettings:
        return self.motors.get(motor) or MotorSettings()
