"""A paho client that is connected and subscribed, or one line on why it is not."""

import logging
import socket
import ssl
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, ConnectFlags
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from motorwatch_core.errors import MotorwatchError
from motorwatch_edge import trust

log = logging.getLogger(__name__)

DEFAULT_PORT = 1883
KEEP_ALIVE_S = 30  # A broker or a cable that has died unseen is given up after twice this.
_PORTS = {"mqtt": DEFAULT_PORT, "mqtts": 8883}
_ANSWER_S = 10
_LONGEST_RECONNECT_WAIT_S = 5  # Mosquitto queues only 1,000 messages for an absent subscriber by default.


@dataclass(frozen=True)
class BrokerAddress:
    host: str
    port: int = DEFAULT_PORT
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: bool = False
    others: tuple[tuple[str, int], ...] = ()  # Further members of a cluster, tried in turn.

    @classmethod
    def parse(cls, url: str) -> Self:
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            members = [urlsplit(f"//{member}") for member in parts.netloc.rpartition("@")[2].split(",")]
            if parts.scheme in _PORTS and all(m.hostname for m in members) and not parts.path.strip("/"):
                first, *others = [(m.hostname or "", m.port or _PORTS[parts.scheme]) for m in members]
                user, password = [part and unquote(part) for part in (parts.username, parts.password)]
                return cls(*first, user, password, parts.scheme == "mqtts", tuple(others))
        except ValueError:
            pass
        raise MotorwatchError(
            "--broker takes mqtt://[user:password@]host:port, or mqtts://, with / # ? % percent-encoded."
        )

    @property
    def members(self) -> list[tuple[str, int]]:
        return [(self.host, self.port), *self.others]

    def __str__(self) -> str:
        places = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.members)
        return f"{'mqtts' if self.tls else 'mqtt'}://{','.join(places)}"


class Connection:
    """Reconnects and resubscribes by itself. An MQTT 5 client comes with the `session` that it asks for."""

    def __init__(
        self,
        address: BrokerAddress,
        filters: Sequence[str],
        client: Client,
        session: Properties | None = None,
    ) -> None:
        self.address = address
        self.subscribed = False
        self.resumed = False  # Whether the broker still had the session.
        self.refusal: str | None = None
        self._filters = filters
        self._answered = threading.Event()
        self._how: dict[str, Any] = {"keepalive": KEEP_ALIVE_S}
        if session:
            self._how |= {"clean_start": False, "properties": session}
        self.client = client
        self.client.username_pw_set(address.username, address.password)
        self.client.max_inflight_messages_set(0)
        self.client.reconnect_delay_set(1, _LONGEST_RECONNECT_WAIT_S)
        if address.tls:
            self.client.tls_set_context(ssl.create_default_context())
        self.client.on_connect = self._connected
        self.client.on_subscribe = self._subscribed
        self.client.on_disconnect = self._lost
        self.client.on_socket_open = _send_at_once
        self.client.on_publish = confirm_at_once

    def open(self) -> None:
        members = cycle(self.address.members)
        for _ in self.address.members:
            try:
                self.client.connect(*next(members), **self._how)
                break
            except (OSError, UnicodeError) as error:
                cause = str(error)
        else:
            advice = trust.advice(cause, "Start it, or check --broker.")
            raise MotorwatchError(f"Cannot reach the broker at {self.address} ({cause}). {advice}")
        self.client.on_pre_connect = lambda client, _: client.connect_async(*next(members), **self._how)
        self.client.loop_start()
        self._answered.wait(_ANSWER_S)
        if not self.subscribed:
            self.close()
            raise MotorwatchError(
                self.refusal or f"No MQTT broker answers at {self.address}. Check --broker."
            )

    def close(self) -> None:
        self.subscribed = False
        self.client.disconnect()
        self.client.loop_stop()

    def _connected(
        self, client: Client, _: object, flags: ConnectFlags, code: ReasonCode, __: object
    ) -> None:
        if code.is_failure:
            self._refuse(f"the login ({code})")
            return
        self.resumed = flags.session_present
        client.subscribe([(topic, 1) for topic in self._filters])
        if self.resumed:  # The answer can come behind a long queue of messages.
            self._listening()

    def _subscribed(
        self, client: Client, __: object, ___: int, codes: list[ReasonCode], ____: object
    ) -> None:
        if any(code.is_failure for code in codes):
            self._refuse(f"a subscription to {self._filters[0]}")
            # A cluster refuses while it elects a leader. Hanging up makes paho try again, after its pause.
            if isinstance(connection := client.socket(), socket.socket):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
        else:
            self._listening()

    def _listening(self) -> None:
        if self._answered.is_set() and not self.subscribed:
            log.info("Connected to %s again.", self.address)
        self.subscribed, self.refusal = True, None
        self._answered.set()

    def _refuse(self, what: str) -> None:
        self.refusal = (
            f"The broker at {self.address} refused {what}. Give a login that it accepts: "
            "--broker mqtt://user:password@host:port. The embedded broker takes admin and an admin token."
        )
        self._answered.set()

    def _lost(self, *_: object) -> None:
        if self.subscribed:
            log.warning("Lost the broker at %s; trying again.", self.address)
        self.subscribed = False
        self._answered.set()  # Some brokers hang up on a version that they do not speak.


def _send_at_once(_client: Client, _data: object, connection: Any) -> None:
    """An acknowledgement that waits for Nagle's algorithm holds up the broker's whole window."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def confirm_at_once(client: Client, *_: object) -> None:
    """Mosquitto holds its next packet until TCP has confirmed its last, which Linux delays by 40 ms."""
    connection = client.socket()
    if isinstance(connection, socket.socket) and hasattr(socket, "TCP_QUICKACK"):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
