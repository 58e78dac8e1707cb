"""Whether a node could reach the broker."""

import ipaddress
import socket

from motorwatch_core.errors import MotorwatchError

_CONNECT_S = 5
_OPEN_UP = "Start the server with `motorwatch serve --host 0.0.0.0`"


def check_host(host: str) -> None:
    """Refuses a name or address that would lead a node anywhere but to the broker."""
    try:
        address = ipaddress.ip_address(socket.gethostbyname(host))
    except (OSError, UnicodeError):
        raise MotorwatchError(f"{host} has no IPv4 address, and a node needs one. Check --broker.") from None
    if address.is_loopback or address.is_unspecified:
        raise MotorwatchError(
            f"A node cannot reach the broker at {host}: to the node, that is itself. {_OPEN_UP}, and give "
            "--broker this machine's address on the node's network, such as --broker 192.168.1.20."
        )


def check_listening(host: str, port: int) -> None:
    try:
        socket.create_connection((host, port), _CONNECT_S).close()
    except (OSError, UnicodeError) as error:
        raise MotorwatchError(
            f"Nothing answers at {host}:{port} ({error}), so a node cannot reach the broker. {_OPEN_UP}, "
            "or check --broker and the firewall."
        ) from None
