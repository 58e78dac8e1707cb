"""Checks the strings that clients send, before the `mqtt5` codec or a subscriber fails on them."""

import re

from motorwatch_edge.inputs.mqtt import packets
from motorwatch_edge.inputs.mqtt.packets import read_field, read_length

# The properties that a client may send, by their ids in section 2.2.2.2 of the standard.
_NUMBER_BYTES = {1: 1, 2: 4, 17: 4, 23: 1, 24: 4, 25: 1, 33: 2, 34: 2, 35: 2, 39: 4}
_STRINGS = {3: 1, 8: 1, 21: 1, 38: 2}
_BINARY = (9, 22)
_SUBSCRIPTION_ID = 11
_CONNECT_FLAGS_AT, _CONNECT_PROPERTIES_AT = 7, 10
_WILL, _USER = 0x04, 0x80
# Subscribers hang up on a string with a control character or one of Unicode's noncharacters.
_PLANE_ENDS = "".join(chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF))
_NOT_TEXT = re.compile(rf"[\x00-\x1f\x7f-\x9f\ufdd0-\ufdef{_PLANE_ENDS}]")


def is_text(string: str) -> bool:
    return string.isprintable() or not _NOT_TEXT.search(string)  # The first is quicker.


def is_topic(string: str) -> bool:
    return string != "" and "+" not in string and "#" not in string and is_text(string)


def check_strings(packet: bytes) -> None:
    """Raise one of `packets.MALFORMED` at a wrong CONNECT, PUBLISH, SUBSCRIBE or UNSUBSCRIBE of MQTT 5.

    The codec panics at a string that is not UTF-8, and writes that to the log itself.
    """
    kind, at = packet[0] >> 4, read_length(packet, 1)[1]
    if kind == packets.CONNECT:
        flags = packet[at + _CONNECT_FLAGS_AT]
        at = _past_string(packet, _past_properties(packet, at + _CONNECT_PROPERTIES_AT))
        if flags & _WILL:
            at = read_field(packet, _past_string(packet, _past_properties(packet, at)))[1]
        if flags & _USER:
            _past_string(packet, at)
    elif kind == packets.PUBLISH:
        _past_properties(packet, _past_string(packet, at) + (2 if packet[0] & 6 else 0))
    else:
        at = _past_properties(packet, at + 2)
        while at < len(packet):
            at = _past_string(packet, at) + (1 if kind == packets.SUBSCRIBE else 0)


def _past_string(packet: bytes, at: int) -> int:
    string, at = read_field(packet, at)
    string.decode()
    return at


def _past_properties(packet: bytes, at: int) -> int:
    length, at = read_length(packet, at)
    if length > packets.MAX_CONTROL_BYTES:
        raise ValueError("oversized properties")
    end = at + length
    while at < end:
        name, at = packet[at], at + 1
        if name in _NUMBER_BYTES:
            at += _NUMBER_BYTES[name]
        elif name in _STRINGS:
            for _ in range(_STRINGS[name]):
                at = _past_string(packet, at)
        elif name in _BINARY:
            at = read_field(packet, at)[1]
        elif name == _SUBSCRIPTION_ID:
            at = read_length(packet, at)[1]
        else:
            raise ValueError("an unknown property")
    return at
