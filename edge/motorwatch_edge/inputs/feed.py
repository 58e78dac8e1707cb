"""What a user's input is given while it runs: a way into the pipeline, and a place to say how it does."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from motorwatch_core.data.measurement import Record
from motorwatch_core.plant.inputs import InputSettings, InputState, InputStatus, LastError, name_in
from motorwatch_edge.inputs import previews
from motorwatch_edge.inputs.collector import Collector, Decoder
from motorwatch_edge.inputs.dating.clocks import Clocks
from motorwatch_edge.inputs.inbox import FULL_WAIT_S, Arrivals, Inbox, MotorSummary, ReceivedMessages
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt.own_broker import OwnBroker

_ERROR_LENGTH = 500


@dataclass(frozen=True)
class Host:
    """This is what the server that runs the inputs shares with all of them."""

    inbox: Inbox
    clocks: Clocks = field(default_factory=Clocks)
    broker: OwnBroker = field(default_factory=OwnBroker)
    data: Path = field(default_factory=Path)  # An input may keep files in this folder, the server's own.


class Protocol(InputSettings):
    """A protocol is its settings and this one method, and a row in `kinds.py`."""

    async def run(self, feed: "Feed") -> None:
        """Connect, and feed measurements until cancelled. It has a thread and an event loop to itself.

        When it raises or returns, the input is lost for that reason, and this is called again after a pause.
        """
        raise NotImplementedError


class _Queued(NamedTuple):
    message: Message
    decoder: Decoder


class Feed:
    """Any thread may call its methods."""

    def __init__(self, key: str, revision: str, host: Host, secrets: Sequence[str] = ()) -> None:
        self.name, self.host = name_in(key), host
        self.is_trial = key != self.name  # A trial shows its messages, and nothing of them is stored.
        self.state: InputState = "connecting"
        self._revision, self._secrets = revision, secrets
        self._trouble: str | None = None
        self._lost_at_s = 0.0
        self._last_error: LastError | None = None
        self._why_waiting: LastError | None = None
        self._last_message: tuple[Message, float, Sequence[Record], Sequence[str]] | None = None
        self._collector, self._of_trial = Collector(host.clocks), Collector(Clocks())

    @property
    def lost_for_s(self) -> float:
        return time.monotonic() - self._lost_at_s if self.state == "lost" else 0.0

    def connected(self) -> None:
        """Say that measurements can come. An open socket is not enough, since the device may be mute."""
        self.state, self._trouble = "connected", None

    def lost(self, why: str) -> None:
        """Say that nothing can come now. That is one alert, and the input's nodes raise none."""
        if self.state != "lost":
            self._lost_at_s = time.monotonic()
        self._trouble, self.state = self._without_secrets(why)[:_ERROR_LENGTH], "lost"
        self.failed(why)

    def failed(self, what: str) -> None:
        """Show an error that does not stop the rest, such as one register that cannot be read."""
        self._last_error = self._error(what)

    def waiting(self, why: str) -> None:
        """Show what may keep the first message from coming. It stands as the last error until one has."""
        if not self._last_message:
            self._why_waiting = self._error(why)

    async def put(
        self, message: Message, decoder: Decoder, committed: Callable[[], None] = lambda: None
    ) -> None:
        """Queue a message once there is room. The pipeline's thread decodes it and calls `committed`."""
        inbox = self.host.inbox
        while not inbox.has_room(self) and not inbox.closed:
            await asyncio.sleep(FULL_WAIT_S)
        inbox.put(self, [_Queued(message, decoder)], len(message.payload), committed, self)

    def read(self, message: Message, decoder: Decoder, into: Collector) -> None:
        """Decode a message of this input, also one that came by a way that it shares with others."""
        if self.is_trial:
            self._of_trial.finish()
            self._of_trial.arrived, into = into.arrived, self._of_trial
        before = len(into.rejections)
        into.decode(message, decoder, self.name)
        if errors := [rejection.detail for rejection in into.rejections[before:]]:
            self.failed(errors[-1])
        self._last_message = message, into.arrived, into.latest, errors

    def decode(self, received: Sequence[ReceivedMessages[_Queued]]) -> Arrivals:
        for message, decoder in self._collector.each(received):
            self.read(message, decoder, self._collector)

        def acknowledge(_: Mapping[str, MotorSummary]) -> None:
            self.host.clocks.save()
            for one in received:
                one.acknowledge()

        return Arrivals(*self._collector.finish(), acknowledge)

    def status(self) -> InputStatus:
        if last := self._last_message and previews.shown(*self._last_message):
            last.text = self._without_secrets(last.text)
        error = self._last_error or (None if last else self._why_waiting)
        return InputStatus(self._revision, self.state, self._trouble, last, error)

    def _error(self, text: str) -> LastError:
        return LastError(time.time(), self._without_secrets(text)[:_ERROR_LENGTH])

    def _without_secrets(self, text: str) -> str:
        """A NUL goes too, since PostgreSQL stores none, and so does half of a surrogate pair."""
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "***")
        return text.replace("\0", "\\0").encode(errors="replace").decode()
