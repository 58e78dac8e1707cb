"""The one answer to whether a motor is running."""

from collections.abc import Mapping
from enum import IntEnum

from motorwatch_core.plant.motor import Nameplate

WITNESSES = ("current", "speed", "vibration")  # These channels show a stop, the surest first.
STOPPED_RPM = 30
_STOPPED_A = 0.05
_STOPPED_CURRENT_SHARE = 0.1  # Of the rated or usual current; magnetising current alone is over 0.2.
_STOPPED_MM_S = 0.1
_QUIET_SHARE = 0.12  # Of the usual vibration,
_LOUDEST_STOP_MM_S = 0.3  # but no more than this, or a rough motor would seem stopped once it is repaired.
_SHAKEN_MM_S = 0.5  # A neighbour can shake a stopped motor so much,
_VIOLENT_MM_S = 4.5  # but hardly into ISO zone C.


class Sign(IntEnum):
    """This is how strongly a witness shows a running motor."""

    NONE = 0
    FAINT = 1
    CLEAR = 2
    VIOLENT = 3


Signs = dict[str, Sign]  # By witness.


def running_floor(witness: str, motor: Nameplate, usual: float = 0.0) -> float:
    """Return the level above which a witness shows a running motor. `usual` is its level in service."""
    if witness == "speed":
        return STOPPED_RPM
    if witness == "current":
        return max(_STOPPED_A, _STOPPED_CURRENT_SHARE * (motor.rated_current_a or usual))
    return min(_QUIET_SHARE * usual, _LOUDEST_STOP_MM_S) or _STOPPED_MM_S


def sign_of(witness: str, level: float, motor: Nameplate, usual: float = 0.0) -> Sign:
    if not level > running_floor(witness, motor, usual):
        return Sign.NONE
    if witness != "vibration":
        return Sign.CLEAR
    return Sign.FAINT if level < _SHAKEN_MM_S else Sign.CLEAR if level < _VIOLENT_MM_S else Sign.VIOLENT


def strongest(one: Signs, other: Signs) -> Signs:
    """Of two sensors of one quantity, the one that shows more is believed, since a dead one shows nothing."""
    return one | {witness: max(sign, one.get(witness, sign)) for witness, sign in other.items()}


def shows_running(signs: Signs) -> bool:
    """Say whether the witnesses show a running motor. With none, it is taken to run.

    A stopped motor can coast or be shaken, so the first witness decides. It is outvoted by both others, or
    by violent vibration if no other stands by it.
    """
    votes = [signs[witness] for witness in WITNESSES if witness in signs]
    if not votes or votes[0]:
        return True
    return all(votes[1:]) and (len(votes) == len(WITNESSES) or votes[-1] == Sign.VIOLENT)


def is_running(
    motor: Nameplate, levels: Mapping[str, float], usual: Mapping[str, float] | None = None
) -> bool:
    """Say whether a motor runs at these levels, which are by channel."""
    usual, heard = usual or {}, [witness for witness in WITNESSES if witness in levels]
    return shows_running({one: sign_of(one, levels[one], motor, usual.get(one, 0.0)) for one in heard})
