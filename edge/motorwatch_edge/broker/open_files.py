"""Shares the files that a process may have open between the broker's clients and everything else."""

import socket
import sys
from contextlib import suppress

from motorwatch_core import limits

_KEPT_FILES = 1_024  # For the store, the API and the inputs; under a low limit, a quarter of it.
# Systems set a soft limit of 1,024 for old programs. This one has room for every node, and for the rest.
_WANTED_FILES = limits.MAX_NODES + 4 * _KEPT_FILES

if sys.platform == "win32":

    def raise_limit() -> None:
        """Windows has no such limit on sockets."""

    def limit() -> int:
        return _WANTED_FILES

    def set_apart(connection: socket.socket) -> socket.socket:
        return connection

else:
    import fcntl
    import resource

    def raise_limit() -> None:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):  # macOS may allow less than its hard limit says.
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _WANTED_FILES)), hard))

    def limit() -> int:
        return resource.getrlimit(resource.RLIMIT_NOFILE)[0]

    def set_apart(connection: socket.socket) -> socket.socket:
        """Move a socket past the numbers that are kept, since `select`, which paho uses, fails from 1,024."""
        with connection:
            return socket.socket(fileno=fcntl.fcntl(connection, fcntl.F_DUPFD_CLOEXEC, _kept()))


def for_clients() -> int:
    return limit() - _kept()


def _kept() -> int:
    return min(_KEPT_FILES, limit() // 4)
