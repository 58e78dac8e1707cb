"""Subscriptions, retained messages and delivery."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

from paho.mqtt.client import topic_matches_sub
from paho.mqtt.matcher import MQTTMatcher


class Listener(Protocol):
    def deliver(self, topic: str, payload: bytes, qos: int, retained: bool = False) -> None: ...


class Exchange:
    def __init__(self) -> None:
        self._exact: dict[str, dict[Listener, int]] = {}  # The QoS of each listener, by filter.
        self._wild = MQTTMatcher()  # The same for the filters with a wildcard.
        self._wild_filters: dict[str, dict[Listener, int]] = {}
        self._retained: dict[str, bytes] = {}

    def publish(self, topic: str, payload: bytes, retain: bool) -> None:
        if retain and payload:
            self._retained[topic] = payload
        elif retain:
            self._retained.pop(topic, None)
        listeners = self._exact.get(topic, {})
        for more in self._wild.iter_match(topic) if self._wild_filters else ():
            listeners = listeners | more
        for listener, qos in listeners.items():
            listener.deliver(topic, payload, qos)

    def subscribe(self, listener: Listener, name: str, qos: int) -> None:
        if _is_wild(name):
            self._wild[name] = self._wild_filters.setdefault(name, {})
        self._filters(name).setdefault(name, {})[listener] = qos

    def unsubscribe(self, listener: Listener, name: str) -> None:
        filters = self._filters(name)
        del filters[name][listener]
        if not filters[name]:
            del filters[name]
            with suppress(KeyError):
                del self._wild[name]

    def retained(self, name: str) -> Iterator[tuple[str, bytes]]:
        topics = (t for t in self._retained if topic_matches_sub(name, t)) if _is_wild(name) else [name]
        return ((topic, self._retained[topic]) for topic in topics if topic in self._retained)

    def _filters(self, name: str) -> dict[str, dict[Listener, int]]:
        return self._wild_filters if _is_wild(name) else self._exact


def _is_wild(name: str) -> bool:
    return "+" in name or "#" in name
