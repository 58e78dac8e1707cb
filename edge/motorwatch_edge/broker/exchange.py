"""Subscriptions, retained messages and delivery."""

import re
from contextlib import suppress
from typing import Protocol

from paho.mqtt.matcher import MQTTMatcher

from motorwatch_core import limits
from motorwatch_core.quiet import QuietLog
from motorwatch_edge.broker.dialect import Publication, Subscription

_MESSAGE_BYTES = 300  # Even an empty retained message takes about this much memory.


class Listener(Protocol):
    def deliver(self, message: Publication, subscription: Subscription, retain: bool) -> None: ...


class Exchange:
    def __init__(self) -> None:
        self._exact: dict[str, dict[Listener, Subscription]] = {}  # By filter.
        self._wild = MQTTMatcher()  # The same for the filters with a wildcard.
        self._wild_filters: dict[str, dict[Listener, Subscription]] = {}
        self._retained: dict[str, Publication] = {}
        self._retained_bytes = 0
        self._log = QuietLog(__name__)

    def publish(self, message: Publication, sender: Listener | None = None) -> None:
        """Give each listener one copy, however many of its filters match. Our own messages have no sender."""
        if message.retain:
            self._retain(message, sender)
        listeners = self._exact.get(message.topic)
        if listeners and sender in listeners:
            listeners = _joined({}, listeners, sender)
        for more in self._wild.iter_match(message.topic) if self._wild_filters else ():
            listeners = _joined(listeners or {}, more, sender)
        for listener, subscription in listeners.items() if listeners else ():
            listener.deliver(message, subscription, message.retain and subscription.retain_as_published)

    def subscribe(self, listener: Listener, name: str, subscription: Subscription) -> None:
        if _is_wild(name):
            self._wild[name] = self._wild_filters.setdefault(name, {})
        self._filters(name).setdefault(name, {})[listener] = subscription

    def unsubscribe(self, listener: Listener, name: str) -> None:
        filters = self._filters(name)
        del filters[name][listener]
        if not filters[name]:
            del filters[name]
            with suppress(KeyError):
                del self._wild[name]

    def retained(self, name: str) -> list[Publication]:
        if not _is_wild(name):
            return [self._retained[name]] if name in self._retained else []
        matcher, start = MQTTMatcher(), re.split("/?[+#]", name)[0]
        matcher[name] = True
        return [
            message
            for topic, message in self._retained.items()
            if topic.startswith(start) and any(matcher.iter_match(topic))
        ]

    def _retain(self, message: Publication, sender: Listener | None) -> None:
        if older := self._retained.pop(message.topic, None):
            self._retained_bytes -= size_of(older)
        if sender and self._retained_bytes + size_of(message) > limits.MAX_RETAINED_BYTES:
            full = f"retained messages take {limits.MAX_RETAINED_BYTES >> 20} MiB already"
            self._log.warn("retained", f"Cannot retain the message on {message.topic!r:.200}: {full}.")
        elif message.payload:
            self._retained[message.topic] = message
            self._retained_bytes += size_of(message)

    def _filters(self, name: str) -> dict[str, dict[Listener, Subscription]]:
        return self._wild_filters if _is_wild(name) else self._exact


def size_of(message: Publication) -> int:
    """Return about how many bytes it takes to keep a message."""
    size = _MESSAGE_BYTES + len(message.topic) + len(message.payload)
    if sent := message.properties:
        strings = [sent.content_type, sent.response_topic, sent.correlation_data]
        size += sum(len(string or "") for string in strings)
        size += sum(_MESSAGE_BYTES + len(name) + len(value) for name, value in sent.user_properties)
    return size


def _joined(
    listeners: dict[Listener, Subscription], more: dict[Listener, Subscription], sender: Listener | None
) -> dict[Listener, Subscription]:
    joined = listeners | more
    if len(joined) == len(listeners) + len(more) and sender not in more:
        return joined
    joined = dict(listeners)
    for listener, new in more.items():
        if new.no_local and listener is sender:
            continue
        old = joined.get(listener, Subscription(0))
        joined[listener] = Subscription(
            max(old.qos, new.qos),
            retain_as_published=old.retain_as_published or new.retain_as_published,
            ids=old.ids + new.ids,
        )
    return joined


def _is_wild(name: str) -> bool:
    return "+" in name or "#" in name
