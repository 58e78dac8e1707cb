"""A paho client that is connected and subscribed over MQTT 3.1.1, or one line on why it is not."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import cycle
from typing import Any

from paho.mqtt.client import Client, ConnectFlags
from paho.mqtt.reasoncodes import ReasonCode

from motorwatch_core.protocol.wire import PREFIX
from motorwatch_edge.inputs.inbox import FULL_WAIT_S
from motorwatch_edge.inputs.mqtt import timing
from motorwatch_edge.inputs.mqtt.address import BrokerAddress, refused, unanswered, unreachable

log = logging.getLogger(__name__)

_UNUSED_FILTER = f"{PREFIX}/keep-alive"


class Connection:
    """It reconnects and resubscribes by itself, and reads nothing while `is_full` says so."""

    def __init__(
        self,
        address: BrokerAddress,
        filters: Sequence[str],
        client: Client,
        is_full: Callable[[], bool] = lambda: False,
        on_return: Callable[[], None] = lambda: None,
        outdated: Sequence[str] = (),
        keep_alive_s: int | None = None,
    ) -> None:
        self._on_return, self._outdated = on_return, outdated
        self._keep_alive_s = keep_alive_s or timing.KEEP_ALIVE_S
        self.address, self.client = address, client
        self.subscribed = False
        self.resumed = False  # This says whether the broker still had the session.
        self.losses = 0  # This counts the connections that have ended.
        self._filters, self._is_full, self._members = filters, is_full, cycle(address.members)
        self._failure, self._next_sign_of_life = unanswered(address), 0.0
        self._answered, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._stay_connected, name="mqtt", daemon=True)
        client.username_pw_set(address.username, address.password)
        client.max_inflight_messages_set(0)
        if address.tls:
            client.tls_set_context(address.tls_context())
        client.on_connect = self._connected
        client.on_subscribe = self._subscribed
        client.on_disconnect = self._lost
        client.on_socket_open = _send_at_once
        client.on_publish = lambda *_: timing.confirm_at_once(client.socket())
        client.on_socket_register_write = lambda *_: None  # With this, paho writes only on our thread.

    def open(self) -> None:
        for _ in self.address.members:
            if not (cause := self._connect()):
                break
        else:
            raise unreachable(self.address, cause or "")
        self._thread.start()
        self._answered.wait(timing.ANSWER_S)
        if not self.subscribed:
            self.close()
            raise self._failure

    def close(self) -> None:
        self.subscribed = False
        self._closing.set()
        self.client.disconnect()
        if self._thread.is_alive():
            self._thread.join(timing.GOODBYE_S)

    def _connect(self) -> str | None:
        """Connect to the next member, and return why that failed, if it did."""
        try:
            self.client.connect(*next(self._members), self._keep_alive_s)
        except (OSError, UnicodeError) as error:
            return str(error) or type(error).__name__
        return None

    def _stay_connected(self) -> None:
        wait_s: float = timing.FIRST_RECONNECT_S
        while True:
            while self._read_and_write():
                wait_s = timing.FIRST_RECONNECT_S if self.subscribed else wait_s
                self._wait_for_room()
            if self._closing.wait(wait_s):
                return
            wait_s = timing.next_reconnect_s(wait_s)
            self._connect()
            if self._closing.is_set():
                self.client.disconnect()

    def _read_and_write(self) -> bool:
        """Say whether the connection is still there."""
        try:
            return not self.client.loop()
        except Exception:  # paho raises errors of many types at a packet that it cannot read.
            self._lost()
            return False

    def _wait_for_room(self) -> None:
        """paho would give up on a ping whose answer we do not read, so another packet stands in for it."""
        while self._is_full() and self.subscribed:
            if time.monotonic() >= self._next_sign_of_life:
                self._next_sign_of_life = time.monotonic() + self._keep_alive_s / 2
                self.client.unsubscribe(_UNUSED_FILTER)
            self.client.loop_write()
            time.sleep(FULL_WAIT_S)

    def _connected(
        self, client: Client, _: object, flags: ConnectFlags, code: ReasonCode, __: object
    ) -> None:
        if code.is_failure:
            self._refuse(f"the login ({code})")
            return
        self.resumed = flags.session_present
        if self._outdated:
            client.unsubscribe(list(self._outdated))
        client.subscribe([(topic, 1) for topic in self._filters])
        if self.resumed:  # The answer can come behind a long queue of messages.
            self._listening()

    def _subscribed(self, client: Client, _: object, __: int, codes: list[ReasonCode], ___: object) -> None:
        if any(code.is_failure for code in codes):
            self._refuse(f"a subscription to {self._filters[0]}")
            # A cluster refuses while it elects a leader. Hanging up makes us try again, after a pause.
            if isinstance(connection := client.socket(), socket.socket):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
        else:
            self._listening()

    def _listening(self) -> None:
        if self._closing.is_set():
            return
        if self._answered.is_set() and not self.subscribed:
            log.info("Connected to %s again.", self.address)
            self._on_return()
        self.subscribed = True
        self._answered.set()

    def _refuse(self, what: str) -> None:
        self._failure = refused(self.address, what)
        self._answered.set()

    def _lost(self, *_: object) -> None:
        if self.subscribed:
            log.warning("Lost the broker at %s; trying again.", self.address)
        self.subscribed, self.losses = False, self.losses + 1
        self._answered.set()  # Some brokers hang up on a client that they do not want.


def _send_at_once(_client: Client, _data: object, connection: Any) -> None:
    """An acknowledgement that waits for Nagle's algorithm holds up the broker's whole window."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
