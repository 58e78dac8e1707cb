"""A user's input on a broker that is not the embedded one. It lasts for one connection."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from motorwatch_core.errors import MotorwatchError
from motorwatch_edge.inputs.collector import Collector, Decoder
from motorwatch_edge.inputs.feed import Host
from motorwatch_edge.inputs.inbox import Arrivals, MotorSummary, ReceivedMessages
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt import timing
from motorwatch_edge.inputs.mqtt.address import BrokerAddress
from motorwatch_edge.inputs.mqtt.link import Reply, Subscription, by_qos
from motorwatch_edge.inputs.mqtt.subscriber import Subscriber


class InputSession:
    """It connects on a thread of its own, which a broker that hangs may keep after the input has ended."""

    def __init__(
        self, host: Host, address: BrokerAddress, client_id: str, subscription: Subscription, read: Decoder
    ) -> None:
        self._host, self._address, self._read = host, address, read
        self._subscriber = Subscriber(address, client_id, subscription)
        self._collector = Collector(host.clocks)
        self._opened, self._failure = False, ""
        self._dropping: Sequence[str] = ()
        self._ending, self._settled = threading.Event(), threading.Condition()
        self._unsettled = 0
        self.thread = threading.Thread(target=self._stay, name=f"subscriber {client_id}", daemon=True)
        self.thread.start()

    def is_listening(self) -> bool:
        """Say False while it connects, and raise once it has failed."""
        if self._failure:
            raise MotorwatchError(self._failure)
        if self._opened and (self._subscriber.trouble or self._subscriber.returns):
            raise MotorwatchError(f"The broker at {self._address} hung up, or stopped answering.")
        return self._opened

    def publish(self, reply: Reply) -> None:
        self._subscriber.settle([], *by_qos(reply))

    def end(self, dropping: Sequence[str]) -> None:
        self._dropping = dropping
        self._ending.set()

    def is_full(self, client: object = None) -> bool:
        return not self._host.inbox.has_room(self) and not self._ending.is_set()

    def receive(
        self, messages: list[Message], acknowledge: Callable[[], None], client: object = None
    ) -> None:
        with self._settled:
            if not self._ending.is_set():  # Otherwise the broker keeps them for the next connection.
                self._unsettled += 1
                size = sum([len(one.payload) for one in messages])
                self._host.inbox.put(self, messages, size, acknowledge, self)

    def decode(self, received: Sequence[ReceivedMessages[Message]]) -> Arrivals:
        for message in self._collector.each(received):
            self._read(message, self._collector)
        return Arrivals(*self._collector.finish(), partial(self._acknowledge, received))

    def _acknowledge(
        self, received: Sequence[ReceivedMessages[Message]], _: Mapping[str, MotorSummary]
    ) -> None:
        self._host.clocks.save()
        self._subscriber.settle([one.acknowledge for one in received], [], [])
        with self._settled:
            self._unsettled -= len(received)
            self._settled.notify()

    def _stay(self) -> None:
        try:
            self._subscriber.open(self)
        except Exception as error:
            self._failure = str(error) or f"The connection failed ({type(error).__name__})."
            return
        self._opened = True
        self._ending.wait()
        with self._settled:  # What is stored but not acknowledged would come again.
            self._settled.wait_for(lambda: not self._unsettled or self._host.inbox.closed, timing.GOODBYE_S)
        self._subscriber.close(self._dropping)
