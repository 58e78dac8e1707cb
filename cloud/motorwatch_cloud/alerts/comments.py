"""Tells a person's words in a comment from Motorwatch's own, since only ours are shown in other units."""

import re

from motorwatch_core.data import display

NORMAL_HERE = "This level is normal here."  # The limits that were set follow it.
_SET_LIMITS = re.compile(r"(?: The (?:low )?limits of [^.]+ are now \S+ and \S+(?: \S+)?\.)+")


def as_shown(comment: str | None, is_ours: bool = False) -> str:
    """The comment of an event that has no actor is all ours."""
    if is_ours:
        return display.text(comment or "")
    theirs, mark, rest = (comment or "").rpartition(NORMAL_HERE)
    return theirs + mark + (display.text(rest) if mark and _SET_LIMITS.fullmatch(rest) else rest)
