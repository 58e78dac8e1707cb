"""What is sent to a target, and the ways in which that can fail."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from pydantic import Field

from motorwatch_cloud.alerts.views import StreamEvent
from motorwatch_cloud.notices import Notice
from motorwatch_core.errors import MotorwatchError

# `unavailable` says nothing of the message. `refused` and `too_large` blame it, and `unknown` may.
# With `partly`, some of a target's recipients have the message.
Failure = Literal["unavailable", "refused", "too_large", "unknown", "partly"]

_FAILURES: dict[int, Failure] = {
    **dict.fromkeys((401, 407, 408, 425, 429, 502, 503, 504), "unavailable"),
    # These mostly mean a wrong address or password, but a firewall also gives them for one message.
    **dict.fromkeys((402, 403, 404, 405, 409, 410, 423), "unknown"),
    413: "too_large",
}


class SendError(MotorwatchError):
    """The target did not take the message."""

    def __init__(self, why: str, failure: Failure, retry_after_s: float = 0.0) -> None:
        super().__init__(why)
        self.failure, self.retry_after_s = failure, retry_after_s


class Text(NamedTuple):
    title: str
    body: str


class SentEvent(StreamEvent):
    url: str = Field(description="The alert's page.")
    outcome: str | None = Field(description="What became of the alert before this was sent.")
    past: bool = Field(description="Whether it was over when it was found, as in a node's backlog.")


class Message(Protocol):
    """This is one message about alerts."""

    @property
    def events(self) -> Sequence[SentEvent]: ...

    def of(self, events: Sequence[SentEvent]) -> "Message":
        """Return a message like this one, about some of its events."""

    def send(self) -> None: ...


class Sender(Protocol):
    """This speaks to one target. Whatever sends raises `SendError` if the target does not take it."""

    def messages(self, events: Sequence[SentEvent]) -> Sequence[Message]:
        """Return messages that fit the target, and that between them cover each event once."""

    def send_notice(self, notice: Notice) -> None: ...

    def send_test(self) -> None: ...

    def send_digest(self, versions: Sequence[Text]) -> None:
        """Send the first of these that the target has room for."""


def failure_of(status: int) -> Failure:
    """Return what an HTTP status that is no success says."""
    return _FAILURES.get(status, "refused" if 400 <= status < 500 else "unknown")
