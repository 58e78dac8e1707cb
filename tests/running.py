"""Processes and clients that tests start."""

import itertools
import os
import queue
import re
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from tests import needs
from tests.forking import Forked

TOKEN = "token-for-tests"
MOTORWATCH = (sys.executable, "-m", "motorwatch")
# Below the range that the kernel hands to clients, one of which could take a stopped server's port.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])  # Each has its own thousand.
_PORTS = itertools.count(12_000 + (os.getppid() + _WORKER) % 19 * 1000)


def free_port():
    return next(port for port in _PORTS if not listens(port))


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def eventually(probe, timeout_s=60):
    """The first true result of `probe`."""
    deadline = time.monotonic() + timeout_s
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still {result!r} after {timeout_s} s"
        time.sleep(0.05)
    return result


def environment(token=TOKEN):
    others = {name: value for name, value in os.environ.items() if not name.startswith("MOTORWATCH_")}
    return others | ({"MOTORWATCH_ADMIN_TOKEN": token} if token else {})


def _in_a_test():
    """A benchmark times whole starts, so only tests fork."""
    return "PYTEST_CURRENT_TEST" in os.environ


def motorwatch(*arguments, token=TOKEN):
    if not _in_a_test():
        command = [*MOTORWATCH, *map(str, arguments)]
        return subprocess.run(command, env=environment(token), capture_output=True, text=True, timeout=300)
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = Forked(list(map(str, arguments)), Path.cwd(), environment(token), *outputs)
        try:
            code = process.wait(300)
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, code, *(path.read_text() for path in outputs))


class Served:
    """A Motorwatch server on free ports, which it keeps over a restart. `api` is a client with the token.

    Forks share their hashes. With another `program`, as in the fault run, each start is a new interpreter.
    """

    def __init__(self, data, *options, command="serve", token=TOKEN, program=MOTORWATCH):
        self.token = self._given_token = token
        own = [] if command == "cloud" else ["--data", data, "--mqtt-port", free_port()]
        self._program = list(map(str, program))
        self._arguments = list(map(str, [command, *own, "--http-port", free_port(), *options]))
        self._forks = program == MOTORWATCH and _in_a_test()

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self.start()
        self.url = re.search(r"Ready: +(\S+)", self.output)[1]
        if broker := re.search(r"Broker: +(\S+:(\d+))", self.output):
            self.broker, self.mqtt_port = broker[1], int(broker[2])
        if shown := re.search(r"[Tt]oken: +(\S+)", self.output):
            self.token = shown[1]
        self.api = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers=bearer(self.token),
            timeout=60,
            verify=ssl.create_default_context(),
            trust_env=False,
        )
        return self

    def __exit__(self, *_):
        self.api.close()
        self.kill()
        print(self.output)
        self._folder.cleanup()

    def start(self):
        with self._log.open("a") as log:
            starts = self.output.count("Ready:")
            folder, variables = self._folder.name, environment(self._given_token)
            if self._forks:
                self.process = Forked(self._arguments, folder, variables, self._log, self._log)
            else:
                command = [*self._program, *self._arguments]
                self.process = subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log)
        try:
            eventually(lambda: self.output.count("Ready:") > starts or self.process.poll() is not None)
            assert self.process.poll() is None, self.output
        except BaseException:
            self.process.kill()
            raise

    def kill(self):
        self.stop(signal.SIGKILL)

    def metrics(self):
        lines = self.api.get(f"{self.url}/metrics").raise_for_status().text.splitlines()
        pairs = (line.rpartition(" ")[::2] for line in lines if line.startswith("motorwatch_"))
        return {name.removeprefix("motorwatch_"): float(value) for name, value in pairs}

    @property
    def output(self):
        return self._log.read_text()

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(60)

    def items(self, path, **query):
        """A whole list, page by page. Empty while its motor does not exist."""
        items, query = [], {"limit": 1000} | query
        while (answer := self.api.get(path, params=query)).status_code != 404:
            page = answer.raise_for_status().json()
            items += page["items"]
            if page["next"] is None:
                break
            query["cursor"] = page["next"]
        return items

    def mosquitto_pub(self, topic, *options):
        login = ["-h", "127.0.0.1", "-p", str(self.mqtt_port), "-u", "admin", "-P", self.token]
        return [needs.program("mosquitto_pub"), *login, "-q", "1", "-t", f"motorwatch/v1/{topic}", *options]

    def publish(self, topic, payload):
        subprocess.run(self.mosquitto_pub(topic, "-s"), input=payload, check=True, timeout=60)


class Peer:
    """An MQTT client that does not reconnect, and keeps what it gets in a queue."""

    def __init__(self, port, username=None, password=None, client_id="", will=None, keepalive_s=60):
        self.received, self._answers = queue.Queue(), queue.Queue()
        self.client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        self.client.username_pw_set(username, password)
        if will:
            self.client.will_set(*will, qos=1, retain=True)
        self.client.on_connect = lambda *answer: self._answers.put(answer[3])
        self.client.on_subscribe = lambda *answer: self._answers.put(answer[3][0])
        self.client.on_message = lambda *answer: self.received.put(answer[2])
        self.client.connect("127.0.0.1", port, keepalive_s)
        self.client.loop_start()
        self.admitted = not self._answers.get(timeout=30).is_failure

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def subscribe(self, topic):
        self.client.subscribe(f"motorwatch/v1/{topic}", 1)
        return not self._answers.get(timeout=30).is_failure

    def publish(self, topic, payload, qos=1, retain=False):
        sent = self.client.publish(f"motorwatch/v1/{topic}", payload, qos, retain)
        sent.wait_for_publish(30)
        assert sent.is_published()

    def next(self):
        return self.received.get(timeout=30)
