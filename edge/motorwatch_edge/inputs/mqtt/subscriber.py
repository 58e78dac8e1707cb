"""Reads another broker over a persistent session at QoS 1, in the best version of MQTT that it speaks."""

import threading
from collections.abc import Callable, Sequence

from motorwatch_core.errors import MotorwatchError
from motorwatch_edge.inputs.mqtt.address import BrokerAddress
from motorwatch_edge.inputs.mqtt.link import Receiver, Reply, Subscription
from motorwatch_edge.inputs.mqtt.mqtt5_client import Mqtt5Client
from motorwatch_edge.inputs.mqtt.mqtt311_client import Mqtt311Client


class Subscriber:
    def __init__(
        self, address: BrokerAddress, client_id: str, subscription: Subscription | None = None
    ) -> None:
        self._address, self._client_id, self._subscription = address, client_id, subscription
        self.returns = 0  # This counts the times that it has connected again.
        self._client: Mqtt5Client | Mqtt311Client | None = None
        self._findings: dict[str, Reply] = {}  # By topic.
        self._in_order = threading.Lock()  # An older reply must not be repeated after a newer one.

    @property
    def trouble(self) -> str | None:
        return (
            None if self._client and self._client.listening else "The broker is unreachable, or refuses us."
        )

    def open(self, receiver: Receiver) -> None:
        arguments = self._address, self._client_id, receiver, self._returned, self._subscription
        try:
            self._client = Mqtt5Client(*arguments)
            self._client.open()
        except MotorwatchError:  # NATS, for one, speaks only 3.1.1.
            self._client = Mqtt311Client(*arguments)
            self._client.open()

    def close(self, dropping: Sequence[str] = ()) -> None:
        """The broker goes on queuing messages, but for the filters that are dropped."""
        with self._in_order:
            client, self._client = self._client, None
        if client:
            client.close(dropping)

    def settle(
        self,
        acknowledgements: Sequence[Callable[[], None]],
        receipts: Sequence[Reply],
        others: Sequence[Reply],
    ) -> None:
        with self._in_order:
            self._findings |= {one.topic: one for one in others if one.topic.endswith("/findings")}
            if self._client:
                self._client.settle(acknowledgements, receipts, others)

    def _returned(self) -> None:
        """A broker that has restarted may have lost what it retained, or gone back to an older `findings`."""
        self.returns += 1
        with self._in_order:
            if self._client:
                self._client.settle([], [], list(self._findings.values()))
