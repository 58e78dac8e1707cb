"""What a session needs of a version of MQTT. MQTT 5 can say more, so its terms are used for both."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import mqtt5
import msgspec

PACKET_IDS = 0xFFFF  # No more messages than this can be in flight.


class Publication(msgspec.Struct, gc=False):
    topic: str
    payload: bytes
    qos: int = 1
    retain: bool = False
    properties: mqtt5.PublishPacket | mqtt5.Will | None = None  # Subscribers get those of this packet.
    expires_at: float | None = None  # This is on the monotonic clock.


class Subscription(NamedTuple):
    qos: int
    no_local: bool = False  # The client does not want its own messages back.
    retain_as_published: bool = False
    retain_handling: mqtt5.RetainHandling = mqtt5.RetainHandling.SEND_ALWAYS
    ids: tuple[int, ...] = ()


@dataclass(frozen=True)
class Login:
    """This is what a client says of itself when it connects."""

    user: str = ""
    password: str = field(default="", repr=False)
    client_id: str = ""
    clean_start: bool = True
    keep_alive_s: int = 0
    will: Publication | None = None
    receive_max: int = PACKET_IDS
    max_packet_bytes: int | None = None


class LoginRefusedError(Exception):
    def __init__(self, code: mqtt5.ConnAckReasonCode, why: str) -> None:
        super().__init__(why)
        self.code = code


class BreachError(ValueError):
    """The client has broken the protocol in a way that has a code of its own."""

    def __init__(self, code: mqtt5.DisconnectReasonCode) -> None:
        super().__init__(code.name)
        self.code = code


class Dialect(Protocol):
    """Its readers raise one of `packets.MALFORMED`."""

    def read_login(self, packet: bytes) -> Login: ...

    def read_publish(self, packet: bytes) -> tuple[Publication, bytes]:
        """Return the message, and the packet that acknowledges it, which is empty at QoS 0."""

    def read_subscribe(self, packet: bytes) -> list[tuple[str, Subscription]]: ...

    def read_unsubscribe(self, packet: bytes) -> list[str]: ...

    def accept(self, assigned_client_id: str | None) -> bytes: ...

    def refuse(self, code: mqtt5.ConnAckReasonCode) -> bytes: ...

    def forbid(self, acknowledgement: bytes) -> bytes:
        """Return the acknowledgement of a message whose topic is forbidden."""

    def publish(self, message: Publication, packet_id: int | None, retain: bool, ids: Sequence[int]) -> bytes:
        """Return a message for a subscriber. It goes at QoS 1 if it has a packet id, and else at 0."""

    def subscribed(self, packet_id: int, codes: list[mqtt5.SubAckReasonCode]) -> bytes: ...

    def unsubscribed(self, packet_id: int, codes: list[mqtt5.UnsubAckReasonCode]) -> bytes: ...

    def disconnect(self, code: mqtt5.DisconnectReasonCode) -> bytes: ...
