"""How long our clients wait for another broker, and how they keep it from waiting for them."""

import socket
from contextlib import suppress
from typing import Any

KEEP_ALIVE_S = 30  # A broker or a cable that has died unseen is given up after twice this.
INPUT_KEEP_ALIVE_S = 10  # An input must be found lost before its nodes count as silent.
CONNECT_S = 5  # After this, the next member of a cluster is tried.
ANSWER_S = 10  # A broker gets this long to let us in.
GOODBYE_S = 2  # At a stop, a broker gets this long to take the last acknowledgements.
FIRST_RECONNECT_S = 1
_LONGEST_RECONNECT_S = 5  # Mosquitto queues only 1,000 messages for an absent subscriber by default.


def next_reconnect_s(last_s: float) -> float:
    return min(2 * last_s, _LONGEST_RECONNECT_S)


def confirm_at_once(connection: Any) -> None:
    """Mosquitto holds its next packet until TCP has confirmed its last, which Linux delays by 40 ms."""
    if connection and hasattr(socket, "TCP_QUICKACK"):
        with suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
