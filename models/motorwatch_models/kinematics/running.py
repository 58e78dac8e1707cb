"""The one answer to whether a motor is running."""

from collections.abc import Mapping

from motorwatch_core.plant.motor import Nameplate

WITNESSES = ("current", "speed", "vibration")  # These channels show a stop, the surest first.
STOPPED_RPM = 30
_STOPPED_A = 0.05
_STOPPED_CURRENT_SHARE = 0.1  # Of the rated or usual current; magnetising current alone is over 0.2.
_STOPPED_MM_S = 0.1
_QUIET_SHARE = 0.12  # Of the usual vibration.


def running_floor(witness: str, motor: Nameplate, usual: float = 0.0) -> float:
    """Return the level above which a witness shows a running motor. `usual` is its level in service."""
    if witness == "speed":
        return STOPPED_RPM
    if witness == "current":
        return max(_STOPPED_A, _STOPPED_CURRENT_SHARE * (motor.rated_current_a or usual))
    return _QUIET_SHARE * usual or _STOPPED_MM_S


def is_running(
    motor: Nameplate, levels: Mapping[str, float], usual: Mapping[str, float] | None = None
) -> bool:
    """Say whether a motor runs at these levels, which are by channel. With no witness, it is taken to run.

    A stopped motor can coast or be shaken, so the first witness decides, unless both others outvote it.
    """
    votes = [
        levels[name] > running_floor(name, motor, usual.get(name, 0.0) if usual else 0.0)
        for name in WITNESSES
        if name in levels
    ]
    return not votes or votes[0] or sum(votes) == 2
