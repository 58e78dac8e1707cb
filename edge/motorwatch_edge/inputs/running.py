"""Keeps the users' inputs running as the settings say. Each has its own thread, so none holds up another."""

import asyncio
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from motorwatch_core.availability.spans import TROUBLE_S
from motorwatch_core.errors import MotorwatchError
from motorwatch_core.plant.inputs import InputStatus, SavedInput, read_settings
from motorwatch_core.quiet import QuietLog
from motorwatch_edge.inputs.feed import Feed, Host, Protocol
from motorwatch_edge.inputs.kinds import KINDS

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 5.0  # A device that is back is read again within the longer one.
_STOP_S = 3  # An input that has not let go of its connection by then is left behind.
_NEWS_S = 2  # An input's latest message is passed on this often. A change of its state goes at once.
_RESTATE_S = 60  # So often each is passed on in any case, which heals a store that was restored.
_log = QuietLog(__name__)


class _Run:
    def __init__(self, key: str, saved: SavedInput, protocol: Protocol, host: Host) -> None:
        self.saved, self.protocol = saved, protocol
        self.told: InputStatus | None = None
        self.told_s = 0.0
        self.feed = Feed(key, saved.revision, host, list(protocol.secrets.values()))
        self._loop, self._stopping = asyncio.new_event_loop(), asyncio.Event()
        self.thread = threading.Thread(target=self._work, args=[protocol], name=f"input {key}", daemon=True)
        self.thread.start()

    def has_news(self, status: InputStatus, now_s: float) -> bool:
        if not self.told or _outline(status) != _outline(self.told):
            return True
        return now_s - self.told_s >= (_NEWS_S if status != self.told else _RESTATE_S)

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)

    def _work(self, protocol: Protocol) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._until_stopped(protocol))

    async def _until_stopped(self, protocol: Protocol) -> None:
        running = asyncio.create_task(self._keep_running(protocol))
        await self._stopping.wait()
        running.cancel()
        await asyncio.wait([running], timeout=_STOP_S)

    async def _keep_running(self, protocol: Protocol) -> None:
        feed, pause_s = self.feed, _FIRST_PAUSE_S
        while not self._stopping.is_set():
            try:
                await protocol.run(feed)
                raise MotorwatchError("The connection has ended.")
            except (Exception, asyncio.CancelledError) as error:  # A library may cancel its own request.
                if self._stopping.is_set():
                    return
                pause_s = _FIRST_PAUSE_S if feed.state == "connected" else min(2 * pause_s, _LONGEST_PAUSE_S)
                feed.lost(str(error) or f"The connection failed ({type(error).__name__}).")
                _log.warn(feed.name, f"Input {feed.name!r} is lost: {feed.status().trouble}")
            await asyncio.sleep(pause_s)


def _outline(status: InputStatus) -> tuple[object, ...]:
    return status.state, status.trouble, status.last_message is None, status.last_error is None


class _Unreadable(Protocol):
    async def run(self, feed: Feed) -> None:
        raise MotorwatchError("Its settings cannot be read. Upgrade Motorwatch at this site.")


def _protocol_of(saved: SavedInput) -> Protocol:
    return read_settings(saved.settings, KINDS) or _Unreadable(kind="")


class RunningInputs:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._runs: dict[str, _Run] = {}  # It is replaced, never changed, so any thread may read it.
        self._off: set[str] = set()
        self._changing, self._closed = threading.Lock(), False

    def follow(self, inputs: Mapping[str, SavedInput]) -> None:
        """Start, restart and stop inputs, so that just these run. Those that are unchanged go on."""
        with self._changing:
            wanted = {key: one for key, one in inputs.items() if one.enabled and not self._closed}
            self._off = {key for key, one in inputs.items() if not one.enabled}
            kept = {key: run for key, run in self._runs.items() if wanted.get(key) == run.saved}
            ending = [run for key, run in self._runs.items() if key not in kept]
            protocols = {
                key: kept[key].protocol if key in kept else _protocol_of(wanted[key]) for key in wanted
            }
            if not self._closed:  # Their devices keep their logins, so that a broker queues for our return.
                self._host.broker.expect(protocols)  # It holds their messages back until they have begun.
            for run in ending:
                run.stop()
            deadline = time.monotonic() + _STOP_S
            for run in ending:  # Many devices take only one connection, and a broker one for each client id.
                run.thread.join(max(0, deadline - time.monotonic()))
            self._runs = {
                key: kept.get(key) or _Run(key, saved, protocols[key], self._host)
                for key, saved in wanted.items()
            }
            self._host.broker.routes.wait_until_ready()

    def find(self, key: str) -> tuple[Protocol, Feed] | None:
        """Return a running input. During a change of its settings, that is still the earlier run."""
        return (run.protocol, run.feed) if (run := self._runs.get(key)) else None

    def close(self) -> None:
        self._closed = True
        self.follow({})

    def statuses(self) -> dict[str, InputStatus]:
        return {key: run.feed.status() for key, run in self._runs.items()}

    @contextmanager
    def news(self) -> Iterator[dict[str, InputStatus]]:
        """Give the statuses that are due to be stored. They come again if the block raises."""
        runs, now_s = self._runs, time.monotonic()
        statuses = {key: run.feed.status() for key, run in runs.items()}
        due = {key: status for key, status in statuses.items() if runs[key].has_news(status, now_s)}
        yield due
        for key, status in due.items():
            runs[key].told, runs[key].told_s = status, now_s

    def lost(self) -> set[str]:
        """Return those that explain their nodes' silence: switched off, or lost and with an alert."""
        return self._off | {key for key, run in self._runs.items() if run.feed.lost_for_s >= TROUBLE_S}
