"""One client's subscriptions, and what it gets through them."""

import re

from mqtt5 import RetainHandling, SubAckReasonCode, UnsubAckReasonCode

from motorwatch_core import limits
from motorwatch_core.protocol.wire import ADMIN
from motorwatch_edge.broker.dialect import Dialect, Publication, Subscription
from motorwatch_edge.broker.exchange import Exchange
from motorwatch_edge.broker.outbound import Outbound
from motorwatch_edge.broker.rights import Rights
from motorwatch_edge.inputs.mqtt.packets import packet_id_of

_FILTER = re.compile(r"(?:(?:\+|[^+#/\0]*)/)*(?:[+#]|[^+#/\0]*)")
_GRANTED = [SubAckReasonCode.GRANTED_QOS_AT_MOST_ONCE, SubAckReasonCode.GRANTED_QOS_AT_LEAST_ONCE]


class Subscriptions:
    def __init__(self, exchange: Exchange, dialect: Dialect, outbound: Outbound, rights: Rights) -> None:
        self._exchange, self._dialect, self._outbound = exchange, dialect, outbound
        self.rights = rights
        self._filters: set[str] = set()

    def deliver(self, message: Publication, subscription: Subscription, retain: bool) -> None:
        if self.rights.may_receive(message.topic):
            self._outbound.send(message, message.qos and subscription.qos, retain, subscription.ids)

    def subscribe(self, packet: bytes) -> None:
        codes, wanting_retained = [], {}
        for name, asked in self._dialect.read_subscribe(packet):
            if (refusal := self._refusal(name)) is not None:
                codes.append(refusal)
                continue
            granted = asked._replace(qos=min(asked.qos, 1))
            codes.append(_GRANTED[granted.qos])
            if asked.retain_handling == RetainHandling.SEND_ALWAYS or (
                asked.retain_handling != RetainHandling.SEND_NEVER and name not in self._filters
            ):
                wanting_retained[name] = granted
            self._filters.add(name)
            self._exchange.subscribe(self, name, granted)
        self._outbound.write(self._dialect.subscribed(packet_id_of(packet), codes))
        for name, granted in wanting_retained.items():
            for message in self._exchange.retained(name):
                if self.rights.may_receive(message.topic):
                    self._outbound.replay(message, message.qos and granted.qos, granted.ids)

    def unsubscribe(self, packet: bytes) -> None:
        codes = []
        for name in self._dialect.read_unsubscribe(packet):
            if name in self._filters:
                self._filters.remove(name)
                self._exchange.unsubscribe(self, name)
                codes.append(UnsubAckReasonCode.SUCCESS)
            else:
                codes.append(UnsubAckReasonCode.NO_SUBSCRIPTION_EXISTED)
        self._outbound.write(self._dialect.unsubscribed(packet_id_of(packet), codes))

    def end(self) -> None:
        while self._filters:
            self._exchange.unsubscribe(self, self._filters.pop())

    def _refusal(self, name: str) -> SubAckReasonCode | None:
        if not 0 < len(name) <= limits.MAX_FILTER_LENGTH or not _FILTER.fullmatch(name):
            return SubAckReasonCode.TOPIC_FILTER_INVALID
        if name.startswith("$share/"):
            return SubAckReasonCode.SHARED_SUBSCRIPTIONS_NOT_SUPPORTED
        if not self.rights.may_subscribe(name):
            return SubAckReasonCode.NOT_AUTHORIZED
        most = limits.MAX_ADMIN_SUBSCRIPTIONS if self.rights.account == ADMIN else limits.MAX_SUBSCRIPTIONS
        if name not in self._filters and len(self._filters) >= most:
            return SubAckReasonCode.QUOTA_EXCEEDED
        return None
