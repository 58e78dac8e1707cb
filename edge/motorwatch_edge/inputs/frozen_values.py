"""Notices polled values that stand still. A gateway or a halted PLC goes on serving the last that it had."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from motorwatch_core.plant.motor import Nameplate
from motorwatch_core.plant.series import Meaning
from motorwatch_models.kinematics.running import running_floor, standstill_floor

_HOUR_S = 3600
_HEARTBEAT_S = 10  # A PLC counts at least every second, but a gateway may pass that on more slowly.
# A running motor's vibration moves within minutes. Whole degrees or amperes can stand for a night.
_FROZEN_AFTER_S = {"vibration": _HOUR_S, "acceleration": _HOUR_S, "speed": 0, "voltage": 0, "humidity": 0}
_OTHERS_S = 24 * _HOUR_S
_LEAST_POLLS = 50  # Fewer could be alike by chance, however long they took.
_LEAST_HEARTBEAT_POLLS = 3
# These tell whether a node's motor rests, the first that it has. A drive gives an exact 0 for the first two.
_FLOORS = {one: running_floor(one, Nameplate()) for one in ("speed", "current")} | {
    "vibration": standstill_floor(),
    "acceleration": 0.0,  # A monitor would take any other constant for a quiet motor, if that runs after all.
}


class Watched(NamedTuple):
    """This is a field, as far as it matters for telling whether it is frozen."""

    node: str
    meaning: Meaning
    is_heartbeat: bool
    frozen_after_s: float | None  # None leaves it to the meaning, and 0 is never.

    def patience_s(self, interval_s: float) -> float:
        if self.frozen_after_s is not None:
            return self.frozen_after_s
        if self.is_heartbeat:
            return max(_HEARTBEAT_S, _LEAST_HEARTBEAT_POLLS * interval_s)
        if not self.meaning.quantity or self.meaning.role == "recorded":  # It may be a set point.
            return 0
        usual_s = _FROZEN_AFTER_S.get(self.meaning.channel, _OTHERS_S)
        return usual_s and max(usual_s, _LEAST_POLLS * interval_s)


class FrozenValues:
    """It counts polls, so neither an outage nor a change of the date makes a value look frozen."""

    def __init__(self) -> None:
        self._last: dict[str, float] = {}
        self._repeats: dict[str, int] = {}
        self._changed: set[str] = set()  # These have been seen to change.

    def find(
        self, fields: Mapping[str, Watched], values: Mapping[str, float], interval_s: float
    ) -> dict[str, str]:
        """Take one poll's values, and say of each that cannot be believed why that is."""
        resting, frozen = _resting(fields, values), {}
        for key, value in values.items():
            field, is_new = fields[key], key not in self._last
            if is_new or value != self._last[key]:
                self._last[key], self._repeats[key] = value, 0
                if not is_new:
                    self._changed.add(key)
            elif field.is_heartbeat or field.node not in resting:
                self._repeats[key] += 1
            if 0 < (patience_s := field.patience_s(interval_s)) <= self._repeats[key] * interval_s:
                frozen[key] = f"the value is frozen: it has not changed in {_span(patience_s)}"
        halted = {
            field.node: f"the heartbeat {key} " + ("stands still" if key in values else "has no value")
            for key, field in fields.items()
            if field.is_heartbeat and (key in frozen or key not in values or key not in self._changed)
        }
        return frozen | {key: halted[fields[key].node] for key in values if fields[key].node in halted}


def _resting(fields: Mapping[str, Watched], values: Mapping[str, float]) -> set[str]:
    """Return the nodes whose motor is at rest, where nothing needs to change.

    No vibration at all counts too, since a current may show an offset then. If the motor runs after all,
    its monitor finds that sensor dead.
    """
    highest: dict[str, dict[str, float]] = defaultdict(dict)
    for key, value in values.items():
        if (channel := fields[key].meaning.channel) in _FLOORS:
            own = highest[fields[key].node]
            own[channel] = max(own.get(channel, value), value)
    return {
        node
        for node, own in highest.items()
        if own.get("vibration") == 0 or next(own[one] <= _FLOORS[one] for one in _FLOORS if one in own)
    }


def _span(seconds: float) -> str:
    return f"{seconds / _HOUR_S:.3g} h" if seconds >= _HOUR_S else f"{seconds:g} s"
