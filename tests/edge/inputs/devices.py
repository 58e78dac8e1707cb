"""The other side of the inputs that poll: servers on loopback, and a cable that a test can disturb."""

import asyncio
import json
import threading
from contextlib import suppress

from tests.running import eventually, free_port

from motorwatch_core.plant.inputs import SavedInput
from motorwatch_edge.inputs.feed import Host
from motorwatch_edge.inputs.inbox import Inbox
from motorwatch_edge.inputs.running import RunningInputs


class Loop:
    """This is a thread on which servers run."""

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.run(self._cancel_all())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    async def _cancel_all(self):
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.sleep(0)


class Cable:
    """It passes bytes to and from a server. `spoil` may replace what the server sends."""

    def __init__(self, loop, server_port):
        self.port, self.sent, self.open, self.spoil = free_port(), bytearray(), set(), None
        self._loop, self._server_port = loop, server_port

    def __enter__(self):
        self._listener = self._loop.run(asyncio.start_server(self._connect, "127.0.0.1", self.port))
        return self

    def __exit__(self, *_):
        self._loop.run(self._unplug())

    async def _unplug(self):
        self._listener.close()
        for writer in self.open:
            writer.transport.abort()

    async def _connect(self, reader, writer):
        with suppress(OSError):
            answers, requests = await asyncio.open_connection("127.0.0.1", self._server_port)
            self.open.add(writer)
            back = asyncio.create_task(self._pass_back(answers, writer))
            with suppress(OSError):
                while data := await reader.read(1 << 16):
                    self.sent += data
                    requests.write(data)
            back.cancel()
            requests.close()
        self.open.discard(writer)
        writer.close()

    async def _pass_back(self, answers, writer):
        with suppress(OSError):
            while data := await answers.read(1 << 16):
                writer.write(self.spoil(data) if self.spoil else data)
        writer.close()


class Polling:
    """This is a running input, and what it gives to the pipeline."""

    def __init__(self, folder, settings, inbox=None):
        self._inbox = inbox or Inbox()
        self._inputs = RunningInputs(Host(self._inbox, data=folder))
        self._settings = {"node": "m", "interval_s": 0.05} | settings

    def __enter__(self):
        self._inputs.follow({"device": SavedInput("1", json.dumps(self._settings))})
        return self

    def __exit__(self, *_):
        self._inputs.close()

    @property
    def status(self):
        return self._inputs.statuses()["device"]

    def taken(self):
        """Return the reports of all polls since the last call."""
        batches = self._inbox.take(0).items()
        return [report for feed, received in batches for report in feed.decode(received).reports]

    def records(self):
        measurements = [one for report in self.taken() for one in report.measurements]
        return [record for one in measurements for record in getattr(one, "records", lambda o=one: [o])()]

    def values(self):
        """Return the values of the next reading."""
        self.taken()
        return eventually(self.records)[-1].values

    def trouble(self, words=""):
        """Wait until it is lost with these words, and return all that it says."""
        return eventually(lambda: words in (trouble := self.status.trouble or "") and trouble)

    def error(self):
        return eventually(lambda: self.status.last_error).text


# What a cable makes of a server's answers.
HANGS = {"mute": lambda data: b"", "midway": lambda data: data[:5]}
GARBAGE = {
    "text": lambda data: b"HTTP/1.1 400 Bad Request\r\n\r\n",
    "behind_a_sound_head": lambda data: data[:7] + b"\x63" * (len(data) - 7),
}
