"""The subscriber for an MQTT 5 broker. It keeps one connection after another, to each member in turn."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle

from motorwatch_core.errors import MotorwatchError
from motorwatch_core.quiet import QuietLog
from motorwatch_edge.inputs.mqtt import packets, timing
from motorwatch_edge.inputs.mqtt.address import BrokerAddress, unanswered, unreachable
from motorwatch_edge.inputs.mqtt.link import Receiver, Reply, Subscription
from motorwatch_edge.inputs.mqtt.mqtt5_connection import Mqtt5Connection
from motorwatch_edge.inputs.mqtt.mqtt5_replies import ReplyQueue
from motorwatch_edge.loop_thread import LoopThread

log = logging.getLogger(__name__)


class Mqtt5Client:
    def __init__(
        self,
        address: BrokerAddress,
        client_id: str,
        receiver: Receiver,
        on_return: Callable[[], None] = lambda: None,
        subscription: Subscription | None = None,
    ) -> None:
        self._subscription = subscription or Subscription()
        self.listening, self._on_return = False, on_return
        self._address, self._client_id, self._receiver = address, client_id, receiver
        self._members, self._replies = cycle(address.members), ReplyQueue()
        self._connection: Mqtt5Connection | None = None
        self._log = QuietLog(__name__)
        self._loop = LoopThread("subscriber")

    def open(self) -> None:
        try:
            self._loop.run(self._open())
        except BaseException:
            self._loop.close()
            raise

    def close(self, dropping: Sequence[str] = ()) -> None:
        self._loop.run(self._say_goodbye(dropping))
        self._loop.close()

    def settle(
        self,
        acknowledgements: Sequence[Callable[[], None]],
        receipts: Sequence[Reply],
        others: Sequence[Reply],
    ) -> None:
        self._loop.soon(partial(self._settle, acknowledgements, receipts, others))

    def _settle(
        self,
        acknowledgements: Sequence[Callable[[], None]],
        receipts: Sequence[Reply],
        others: Sequence[Reply],
    ) -> None:
        for acknowledge in acknowledgements:
            acknowledge()
        self._replies.add(others)
        if self._connection:
            self._connection.flush(receipts)

    async def _open(self) -> None:
        """Return once the first connection listens, and raise if it does not come so far."""
        for _ in self._address.members:
            try:
                connection = await self._connect()
                break
            except (OSError, UnicodeError) as error:
                cause = str(error) or "timed out"
        else:
            raise unreachable(self._address, cause)
        self._first_answer: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._staying = asyncio.create_task(self._stay_connected(connection))
        await asyncio.wait([self._first_answer], timeout=timing.ANSWER_S)
        if not self._first_answer.done():
            raise unanswered(self._address)
        self._first_answer.result()

    async def _connect(self) -> Mqtt5Connection:
        return await Mqtt5Connection.to(self._address, next(self._members), self._receiver, self._replies)

    async def _stay_connected(self, first: Mqtt5Connection) -> None:
        wait_s: float = timing.FIRST_RECONNECT_S
        self._connection = first
        while True:
            try:
                self._connection = self._connection or await self._connect()
                await self._connection.run(self._client_id, self._subscription, self._listening)
                return
            except Exception as error:
                wait_s = timing.FIRST_RECONNECT_S if self.listening else timing.next_reconnect_s(wait_s)
                self._lost(error)
            await asyncio.sleep(wait_s)

    def _listening(self) -> None:
        if not self._first_answer.done():
            self._first_answer.set_result(None)
        elif not self.listening:
            log.info("Connected to %s again.", self._address)
            self._on_return()
        self.listening = True

    def _lost(self, error: Exception) -> None:
        refusal = error if isinstance(error, MotorwatchError) else None
        if not self._first_answer.done():
            self._first_answer.set_exception(refusal or unanswered(self._address))
        elif self.listening:
            cause = str(error) or type(error).__name__
            log.warning("Lost the broker at %s (%s); trying again.", self._address, cause)
        elif refusal:
            self._log.warn("refused", str(refusal))
        if not isinstance(error, (MotorwatchError, OSError, *packets.MALFORMED)):
            self._log.warn("unexpected", "The connection to the broker failed", error)
        self.listening, self._connection = False, None

    async def _say_goodbye(self, dropping: Sequence[str]) -> None:
        if self._connection and self.listening:
            self._connection.say_goodbye(dropping)
            await asyncio.wait([self._staying], timeout=timing.GOODBYE_S)
        self.listening = False
