"""An MQTT client of either version that sends only what a test tells it to."""

import socket
from collections import deque

import mqtt5

from motorwatch_edge.inputs.mqtt import packets

PREFIX = "motorwatch/v1"
PING, PONG = b"\xc0\0", b"\xd0\0"


def string(text):
    data = text if isinstance(text, bytes) else text.encode()
    return len(data).to_bytes(2) + data


def decoded(packet):
    return mqtt5.read(memoryview(packet))[0]


class BareClient:
    """`how` is for `mqtt5.ConnectPacket`. MQTT 3.1.1 takes its `clean_start` and `will`."""

    def __init__(self, port, username, password, client_id="", version=5, **how):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self._splitter, self._arrived = packets.Splitter(), deque()
        self._properties = b"\0" if version == 5 else b""
        how = {"clean_start": True} | how
        if version == 5:
            login = mqtt5.ConnectPacket(
                client_id, username=username, password=password.encode(), **how
            ).write()
        else:
            will = [how["will"].topic, how["will"].payload] if "will" in how else []
            flags = 0xC0 | 0x02 * how["clean_start"] | 0x04 * bool(will)
            fields = b"".join(map(string, [client_id, *will, username, password]))
            login = packets.frame(packets.CONNECT << 4, b"\0\4MQTT\4" + bytes([flags, 0, 0]) + fields)
        self.send(login)
        self.connack = self.next()
        self.return_code = packets.body_of(self.connack)[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def next(self):
        """Return the next packet, or None once the broker has hung up."""
        while not self._arrived:
            if not (chunk := self.socket.recv(1 << 16)):
                return None
            self._arrived += self._splitter.split(chunk)
        return self._arrived.popleft()

    def until_pong(self):
        """Return all that the broker has had for this client so far."""
        self.send(PING)
        return list(iter(self.next, PONG))

    def packet(self, topic, payload, qos=1, packet_id=1, retain=False, duplicate=False):
        between = (packet_id.to_bytes(2) if qos else b"") + self._properties
        return packets.publish(topic, payload, duplicate << 3 | qos << 1 | retain, between)

    def publish(self, topic, payload, **how):
        """Return the broker's answer."""
        self.send(self.packet(topic, payload, **how))
        return self.next()

    def release(self, packet_id=1):
        self.send(packets.frame(packets.PUBREL << 4 | 2, packet_id.to_bytes(2)))
        return self.next()

    def subscribe(self, name, options=1):
        """Return the broker's code."""
        body = b"\0\1" + self._properties + string(name) + bytes([options])
        self.send(packets.frame(packets.SUBSCRIBE << 4 | 2, body))
        return self.next()[-1]

    def topics_so_far(self):
        return [packets.read_publish(packet)[0] for packet in self.until_pong()]
