"""A client that is logged in: its keep-alive, its will, and all that it publishes."""

import asyncio
import secrets
from dataclasses import dataclass, field
from functools import partial

from mqtt5 import DisconnectReasonCode

from motorwatch_core import limits
from motorwatch_core.protocol.wire import PREFIX
from motorwatch_core.quiet import QuietLog
from motorwatch_edge.broker.dialect import BreachError, Dialect, Login, Publication
from motorwatch_edge.broker.exchange import Exchange
from motorwatch_edge.broker.listener import Connection
from motorwatch_edge.broker.outbound import Outbound
from motorwatch_edge.broker.rights import Rights
from motorwatch_edge.broker.subscriptions import Subscriptions
from motorwatch_edge.broker.unreleased import Ledger, Unreleased
from motorwatch_edge.inputs.inbox import FULL_WAIT_S
from motorwatch_edge.inputs.message import Message
from motorwatch_edge.inputs.mqtt import packets
from motorwatch_edge.inputs.mqtt.link import Receiver

_KEEP_ALIVE_ALLOWANCE = 1.5  # From the MQTT standard.
_DUP = 0x08
# A PUBREL or a repeat takes no room in the inbox, so this many unanswered reads also pause a client.
_MAX_UNANSWERED_READS = 1_000


@dataclass
class BrokerState:
    """All sessions share this."""

    receiver: Receiver
    exchange: Exchange = field(default_factory=Exchange)
    # A client id belongs to its account, so that nobody can take over another's session.
    sessions: dict[tuple[str, str], "ClientSession"] = field(default_factory=dict)
    # Only a node's newest connection leaves its will, since an older one has been replaced.
    newest: dict[str, "ClientSession"] = field(default_factory=dict)  # By status topic.
    unreleased: Ledger = field(default_factory=Ledger)
    log: QuietLog = field(default_factory=lambda: QuietLog(__name__))


class ClientSession:
    def __init__(
        self, broker: BrokerState, connection: Connection, dialect: Dialect, login: Login, rights: Rights
    ) -> None:
        self._broker, self._connection, self._dialect = broker, connection, dialect
        self.login, self.rights = login, rights
        self._client_id = login.client_id or secrets.token_hex(8)
        self._key = rights.account, self._client_id
        self._outbound = Outbound(connection.transport, dialect, login)
        self._subscriptions = Subscriptions(broker.exchange, dialect, self._outbound, rights)
        self._unreleased = Unreleased(
            broker.unreleased, rights.account, {login.client_id, self._client_id}, not login.clean_start
        )
        self._will: Publication | None = None
        self._unanswered_reads = 0
        self._task = asyncio.current_task()

    async def serve(self, arrived: list[bytes]) -> None:
        """`arrived` came right behind the CONNECT."""
        receiver, silence_s = self._broker.receiver, self.login.keep_alive_s * _KEEP_ALIVE_ALLOWANCE
        self._begin()
        try:
            while self._take(arrived):
                async with asyncio.timeout(silence_s or None):
                    arrived = await self._connection.read()
                while receiver.is_full(self.rights.account) or self._unanswered_reads > _MAX_UNANSWERED_READS:
                    await asyncio.sleep(FULL_WAIT_S)
        except TimeoutError:
            self.end(DisconnectReasonCode.KEEP_ALIVE_TIMEOUT)
        except BreachError as breach:
            self._cut_off(breach.code, breach)
        except packets.MALFORMED as error:
            self._cut_off(DisconnectReasonCode.MALFORMED_PACKET, error)
        finally:
            self.end()

    def change_rights(self, rights: Rights) -> None:
        self.rights = self._subscriptions.rights = rights

    def forget_will(self) -> None:
        self._will = None

    def end(self, reason: DisconnectReasonCode | None = None) -> None:
        """Tell the client why, if there is a reason, and take nothing more from it."""
        broker, will = self._broker, self._will
        if broker.sessions.get(self._key) is not self:
            return
        del broker.sessions[self._key]
        self._subscriptions.end()
        if reason is not None:
            self._outbound.write(self._dialect.disconnect(reason))
        self._outbound.flush()
        if self._task and self._task is not asyncio.current_task():
            self._task.cancel()
        if self.login.will and broker.newest.get(self.login.will.topic) is self:
            del broker.newest[self.login.will.topic]
        if will and self.rights.may_publish(will.topic):
            broker.receiver.receive([Message(will.topic, will.payload)], lambda: None, self.rights.account)
            broker.exchange.publish(will, self._subscriptions)

    def _cut_off(self, reason: DisconnectReasonCode, error: Exception) -> None:
        """The client may send the same packet on each connection, and 3.1.1 cannot tell it why that fails."""
        who = f"{self.login.user!r:.80} at {self._connection.address}"
        self._broker.log.warn(reason.name, f"Cut off {who}, which sent a wrong packet: {error!s:.200}")
        self.end(reason)

    def _begin(self) -> None:
        broker, will = self._broker, self.login.will
        if namesake := broker.sessions.get(self._key):
            broker.log.warn("twin", f"Client {self._client_id!r:.80} connected twice; the older is cut off.")
            namesake.forget_will()
            namesake.end(DisconnectReasonCode.SESSION_TAKEN_OVER)
        broker.sessions[self._key] = self
        self._outbound.write(self._dialect.accept(None if self.login.client_id else self._client_id))
        if will and self.rights.may_publish(will.topic):
            self._will = will
            if will.topic.startswith(f"{PREFIX}/") and will.topic.endswith("/status"):
                if older := broker.newest.get(will.topic):
                    older.forget_will()
                broker.newest[will.topic] = self
        elif will and (refusal := self.rights.refusal(will.topic)):
            refused = Message(will.topic, will.payload, refusal=f"this will is dropped, since {refusal}")
            broker.receiver.receive([refused], lambda: None, self.rights.account)

    def _take(self, arrived: list[bytes]) -> bool:
        """Act on the packets, and say whether the client is staying.

        Even the answer to a dropped message waits for the commit, so that all keep their order.
        """
        messages: list[Message] = []
        answers: list[bytes] = []
        read_publish, may_publish = self._dialect.read_publish, self.rights.may_publish
        try:
            for packet in arrived:
                if (kind := packet[0] >> 4) == packets.PUBLISH:
                    message, answer = read_publish(packet)
                    taken = Message(message.topic, message.payload)
                    if answer:
                        taken.packet_id, taken.redelivered = answer[2] << 8 | answer[3], packet[0] & _DUP > 0
                    if not may_publish(message.topic):
                        messages.append(taken)
                        if refusal := self.rights.refusal(message.topic):
                            taken.refusal, answer = refusal, self._dialect.forbid(answer)
                        else:
                            taken.unread_login = self.login.user
                    elif message.qos < 2 or not self._is_repeat(message, taken):
                        messages.append(taken)
                        if len(message.payload) <= limits.MAX_MESSAGE_BYTES:
                            self._broker.exchange.publish(message, self._subscriptions)
                    answers.append(answer)
                elif kind == packets.PUBREL:
                    self._unreleased.release(packet_id := packets.packet_id_of(packet))
                    answers.append(packets.frame(packets.PUBCOMP << 4, packet_id.to_bytes(2)))
                elif kind == packets.DISCONNECT:
                    if not any(packets.body_of(packet)[:1]):  # MQTT 5 keeps the will for any other reason.
                        self.forget_will()
                    return False
                else:
                    self._control(kind, packet)
            return True
        finally:
            if (answer := b"".join(answers)) or messages:
                self._unanswered_reads += 1
                self._broker.receiver.receive(messages, partial(self._answer, answer), self.rights.account)

    def _answer(self, packets_due: bytes) -> None:
        self._unanswered_reads -= 1
        self._outbound.write(packets_due)

    def _is_repeat(self, message: Publication, taken: Message) -> bool:
        if message.qos > 2:
            raise ValueError("there is no QoS 3")
        return self._unreleased.is_repeat(taken.packet_id, message, taken.redelivered)

    def _control(self, kind: int, packet: bytes) -> None:
        if kind == packets.PUBACK:
            self._outbound.confirm(packets.packet_id_of(packet))
        elif kind == packets.PINGREQ:
            self._outbound.write(packets.frame(packets.PINGRESP << 4, b""))
        elif kind == packets.SUBSCRIBE:
            self._subscriptions.subscribe(packet)
        elif kind == packets.UNSUBSCRIBE:
            self._subscriptions.unsubscribe(packet)
        else:
            raise BreachError(DisconnectReasonCode.PROTOCOL_ERROR)
