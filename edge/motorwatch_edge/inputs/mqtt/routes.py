"""Hands the messages on the server's own broker to the users' inputs, and keeps their devices' logins."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from paho.mqtt.matcher import MQTTMatcher

from motorwatch_core.plant.inputs import InputSettings, name_in
from motorwatch_edge.inputs.collector import Collector, Decoder
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt.device_login import DeviceLogin
from motorwatch_edge.inputs.mqtt.settings import BrokerSettings
from motorwatch_edge.inputs.mqtt.unread_topics import UnreadTopics

_REMEMBERED_TOPICS = 4096  # Of each input. The same ones come again and again.
_FOR_HOME_ASSISTANT = "homeassistant/"
_BEGIN_S = 3  # An input attaches itself first of all, so only a starved machine takes this long.


class Filters:
    def __init__(self, filters: Sequence[str]) -> None:
        self._matcher = MQTTMatcher()
        for name in filters:
            self._matcher[name] = True
        self.match = lru_cache(_REMEMBERED_TOPICS)(self._match)

    def _match(self, topic: str) -> bool:
        return any(self._matcher.iter_match(topic))


class Route(NamedTuple):
    settings: BrokerSettings
    filters: Filters
    read: Decoder
    login: DeviceLogin | None
    missed: Callable[[str], None]  # It is given the topic of a message that may have been meant for it.


def is_ours(message: Message) -> bool:
    """Say whether a message on the server's own broker is kept from the users' inputs."""
    return message.topic.startswith("motorwatch/") or bool(message.refusal)


class Routes:
    """A route outlasts the run of its input, so that a change of settings cuts no device off.

    From that change until the input has begun again, messages wait here unacknowledged.
    """

    def __init__(self, admit: Callable[[Sequence[DeviceLogin]], None] = lambda logins: None) -> None:
        """`admit` is given all logins whenever they may have changed."""
        self._admit = admit
        self._routes: dict[str, Route] = {}  # It is replaced, never changed, so any thread may read it.
        self._expected: dict[str, BrokerSettings] = {}
        self._ready = True
        self._unread = UnreadTopics()
        self._held: dict[object, list[Callable[[], None]]] = {}  # These are by client.
        self._changing, self._holding = threading.Lock(), threading.Condition()

    def expect(self, inputs: Mapping[str, InputSettings]) -> None:
        """Take note of all inputs that are about to run, and forget the others."""
        with self._changing:
            self._expected = {
                key: one for key, one in inputs.items() if isinstance(one, BrokerSettings) and not one.broker
            }
            kept = {key: route for key, route in self._routes.items() if key in self._expected}
            self._routes, self._unread = kept, UnreadTopics()
            self._admit_devices()
            self._release_if_ready()

    def attach(self, key: str, route: Route) -> None:
        with self._changing:
            if self._is_expected(key, route):
                self._routes = self._routes | {key: route}
                self._admit_devices()
                self._release_if_ready()

    def wait_until_ready(self) -> None:
        """Return once all inputs have begun, so that their devices can log in."""
        with self._holding:
            self._holding.wait_for(lambda: self._ready, _BEGIN_S)

    def holds(self, client: object) -> bool:
        return client in self._held

    def once_ready(self, messages: Sequence[Message], client: object, queue: Callable[[], None]) -> None:
        """Queue a client's messages in their order, as soon as all inputs that may want them have begun."""
        with self._holding:
            if self._ready or (client not in self._held and all(map(is_ours, messages))):
                queue()
            else:
                self._held.setdefault(client, []).append(queue)

    def read(self, message: Message, into: Collector) -> bool:
        """Have each input that wants the message decode it, and show it if there is none."""
        routes = self._routes.values()
        wanting = [] if message.unread_login else [one for one in routes if one.filters.match(message.topic)]
        for route in wanting:
            route.read(message, into)
        if routes and not wanting and not message.topic.startswith(_FOR_HOME_ASSISTANT):
            into.decode(message, self._unread.decode)
            for route in routes:
                if message.unread_login in ("", route.settings.username):
                    route.missed(message.topic)
        return bool(wanting)

    def _admit_devices(self) -> None:
        """A trial comes last, since a broker may have only one password for a name."""
        keys = sorted(self._routes, key=lambda key: (key != name_in(key), key))
        self._admit([login for key in keys if (login := self._routes[key].login)])

    def _is_expected(self, key: str, route: Route) -> bool:
        return key in self._expected and self._expected[key].model_dump() == route.settings.model_dump()

    def _release_if_ready(self) -> None:
        begun = {key for key, route in self._routes.items() if self._is_expected(key, route)}
        with self._holding:
            self._ready = begun == self._expected.keys()
            self._holding.notify_all()
            while self._ready and self._held:
                for queue in self._held.pop(next(iter(self._held))):
                    queue()
