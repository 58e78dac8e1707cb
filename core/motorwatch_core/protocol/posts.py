"""A post is something that a request hands to the pipeline of a motor, and whose commit it waits for."""

import asyncio
import time
from collections.abc import Generator
from concurrent.futures import Future
from typing import Any, Literal

import msgspec

from motorwatch_core.data.columns import Measurement
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.limits import MAX_POST_WAIT_S
from motorwatch_core.plant.inputs import name_in

OTHER_SITE = "other_site"  # A record of another site's motor is refused for this reason,
OTHER_NODE = "other_node"  # and for this one an input's record of a node that logs in by itself.
_MEASURED_WAIT_S = 120  # A whole route of long recordings is judged within this.
_NO_ANSWER = "It was not stored in time. Send it again: a repeat with a `time` is stored once."


class UnavailableError(MotorwatchError):
    """The post may be taken later."""


class NodePost(msgspec.Struct, tag="node"):
    """This is the payload of one of a node's own MQTT topics."""

    node: str
    kind: Literal["readings", "waveform"]
    payload: bytes


class InputPost(msgspec.Struct, tag="input"):
    """This is a message for an input of the kind `http`."""

    keys: list[str]  # These name the input, its trial, or both in that order.
    site: str | None
    topic: str
    payload: bytes


class Measured(msgspec.Struct, tag="measured"):
    """These measurements keep their order and their times, and are no sign of their node's life."""

    node: str
    measurements: list[Measurement]


class Rejudged(msgspec.Struct, tag="rejudged"):
    """This replaces all that a motor's monitor knows from a handheld's recordings of one point."""

    node: str
    point: str
    memory: bytes  # It is that of a monitor which has seen only those recordings.


Post = NodePost | InputPost | Measured | Rejudged


def kept_for(post: Post) -> str | None:
    """Return the saved input for which a post is kept while its edge is away, if it is such a one."""
    if isinstance(post, InputPost) and post.site and post.keys[0] == name_in(post.keys[0]):
        return post.keys[0]
    return None


class Refusal(msgspec.Struct, omit_defaults=True):
    reason: str
    detail: str
    index: int | None = None  # This is the record's place in its message's array, from 0.


class Outcome(msgspec.Struct):
    stored: dict[str, int] = {}  # This counts each node's records, also those that had been stored before.
    refused: list[Refusal] = []
    arrived: float = 0.0
    trouble: str | None = None  # This says why the pipeline did not take the post.
    is_kept: bool = False  # The store has it as it came, and its edge will judge it later.


class Pending:
    """This is a post on its way. A thread calls `result` for its outcome, and a coroutine awaits it."""

    def __init__(self, post: Post, due: float | None = None, age_s: float = 0.0) -> None:
        self.post, self._came = post, time.monotonic() - age_s
        wait_s = _MEASURED_WAIT_S if isinstance(post, Measured | Rejudged) else MAX_POST_WAIT_S
        self.due = due or time.monotonic() + wait_s
        self.future: Future[Outcome] = Future()
        self.future.set_running_or_notify_cancel()  # A caller that gives up does not withdraw it.

    @property
    def age_s(self) -> float:
        return time.monotonic() - self._came

    @property
    def left_s(self) -> float:
        return self.due - time.monotonic()

    def settle(self, outcome: Outcome) -> None:
        self.future.set_result(outcome)

    def result(self) -> Outcome:
        try:
            outcome = self.future.result(max(0, self.left_s))
        except TimeoutError:
            raise UnavailableError(_NO_ANSWER) from None
        if outcome.trouble:
            raise UnavailableError(outcome.trouble)
        return outcome

    def __await__(self) -> Generator[Any, None, Outcome]:
        return self._awaited().__await__()

    async def _awaited(self) -> Outcome:
        try:
            await asyncio.wait_for(asyncio.wrap_future(self.future), self.left_s)
        except TimeoutError:
            raise UnavailableError(_NO_ANSWER) from None
        return self.result()
