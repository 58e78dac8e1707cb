"""Who changed something, when and why."""

import msgspec


class Act(msgspec.Struct):
    """This says when something was done and, where a person did it, who and why."""

    time: float
    actor: str | None = None
    comment: str | None = None
