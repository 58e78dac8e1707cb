"""Tells a person's words in a comment from Motorwatch's own, since only ours are shown in other units."""

import re

from motorwatch_core.data import display

NORMAL_HERE = "This level is normal here."  # The limits that were set follow it.
_SET_LIMITS = re.compile(r" The (?:low )?limits of .+ are now .+\.")


def as_shown(comment: str | None, is_ours: bool = False) -> str:
    """The comment of an event that has no actor is all ours."""
    if is_ours:
        return display.text(comment or "")
    theirs, mark, rest = (comment or "").rpartition(NORMAL_HERE)
    return theirs + mark + (display.text(rest) if mark and _SET_LIMITS.fullmatch(rest) else rest)


def reason_as_shown(reason: str, state: str) -> str:
    """Return why a motor or a point is in its state. For some states, a person has said why."""
    return reason if state in ("out_of_service", "retired") else display.text(reason)
