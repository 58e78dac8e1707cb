"""The MQTT packets that come and go by the thousand, a socket's whole read or write at a time."""

import struct

from motorwatch_core.limits import MAX_MESSAGE_BYTES

CONNECT, CONNACK, PUBLISH, PUBACK, PUBREC, PUBREL, PUBCOMP = range(1, 8)
SUBSCRIBE, SUBACK, UNSUBSCRIBE, UNSUBACK, PINGREQ, PINGRESP, DISCONNECT = range(8, 15)
READ_BYTES = 1 << 18
MAX_CONTROL_BYTES = 1 << 16  # This bounds a login, and also a topic or a packet's properties.
_MAX_SUBSCRIBE_BYTES = 1 << 19  # This bounds any other packet but a PUBLISH. It has room for 2,000 filters.
MAX_PUBLISH_BYTES = MAX_MESSAGE_BYTES + 2 * MAX_CONTROL_BYTES
MALFORMED = (ValueError, IndexError, struct.error)  # The readers below raise these.


class Splitter:
    """This cuts a stream into packets. Of an oversized PUBLISH it keeps enough to have it refused."""

    def __init__(self) -> None:
        self._held = bytearray()
        self._wanted = 0  # It takes this many bytes to have another whole packet.
        self._unwanted = 0

    def split(self, chunk: bytes, logged_in: bool = True) -> list[bytes]:
        """Return the packets that are now whole. The high half of the first byte is a packet's kind."""
        self._held += chunk[self._unwanted :]
        self._unwanted = max(0, self._unwanted - len(chunk))
        if len(self._held) < self._wanted:
            return []
        data, at, packets = bytes(self._held), 0, []
        self._wanted = 0
        while at < len(data):
            try:
                length, start = read_length(data, at + 1)
            except IndexError:
                break
            if length > MAX_CONTROL_BYTES and (
                not logged_in or (data[at] >> 4 != PUBLISH and length > _MAX_SUBSCRIBE_BYTES)
            ):
                raise ValueError("an oversized packet")
            end = start + (length if length < MAX_PUBLISH_BYTES else MAX_PUBLISH_BYTES)
            if end > len(data):
                self._wanted = end - at
                break
            packets.append(data[at:end] if end == start + length else frame(data[at], data[start:end]))
            at = start + length
        self._unwanted += max(0, at - len(data))
        del self._held[:at]
        return packets


def body_of(packet: bytes) -> bytes:
    return packet[read_length(packet, 1)[1] :]


def packet_id_of(packet: bytes) -> int:
    """Return the id of a packet that is no PUBLISH."""
    packet_id: int = struct.unpack_from("!H", packet, read_length(packet, 1)[1])[0]
    return packet_id


def read_publish(packet: bytes) -> tuple[str, bytes, bytes]:
    """Return the topic, the payload, and the packet that acknowledges it, which is empty at QoS 0."""
    start = read_length(packet, 1)[1] + 2
    at = start + (packet[start - 2] << 8 | packet[start - 1])
    topic, answer = packet[start:at].decode(), b""
    if packet[0] & 6:
        answer = (b"\x40\2" if packet[0] & 2 else b"\x50\2") + packet[at : at + 2]
        at += 2
    if at > len(packet):
        raise ValueError("a PUBLISH that is cut short")
    return topic, packet[at:], answer


def past_properties(payload: bytes) -> bytes:
    """Return a payload less the properties that lead it in MQTT 5."""
    return payload[sum(read_length(payload, 0)) :]


def read_field(body: bytes, at: int) -> tuple[bytes, int]:
    """Return bytes that are led by their length, and where the next field starts."""
    end = at + 2 + struct.unpack_from("!H", body, at)[0]
    if end > len(body):
        raise ValueError("a field that is cut short")
    return body[at + 2 : end], end


def publish(topic: str, payload: bytes, flags: int = 0, between: bytes = b"") -> bytes:
    """`between` is the packet id and the properties, where there are any."""
    name = topic.encode()
    return frame(PUBLISH << 4 | flags, len(name).to_bytes(2) + name + between + payload)


def frame(first: int, body: bytes) -> bytes:
    head, length = [first], len(body)
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes([*head, length]) + body


def read_length(data: bytes, at: int) -> tuple[int, int]:
    """Return a number of one to four bytes, and where it ends."""
    length = 0
    for shift in (0, 7, 14, 21):
        byte = data[at]
        length |= (byte & 127) << shift
        at += 1
        if byte < 128:
            return length, at
    raise ValueError("a length of more than four bytes")
