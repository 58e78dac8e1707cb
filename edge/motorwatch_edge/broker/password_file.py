"""Keeps the logins of the nodes and of the inputs' devices in a file for Mosquitto.

A device's rights stand in the same file, as comments, so that its password is never there without them.
`deploy/mosquitto/start.sh` copies them to the broker's ACL file.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from motorwatch_core.errors import MotorwatchError
from motorwatch_core.protocol import passwords
from motorwatch_core.quiet import QuietLog
from motorwatch_edge.inputs.mqtt.device_login import DeviceLogin

_RIGHT = "#acl "
_log = QuietLog(__name__)


class PasswordFile:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._nodes: Mapping[str, str] | None = None
        self._devices: Sequence[DeviceLogin] = ()
        self._written: object = None
        self._writing = threading.Lock()

    def admit_nodes(self, hashes: Mapping[str, str]) -> None:
        """The file is left alone until this is called, so that the start of an edge cuts nobody off."""
        with self._writing:
            self._nodes = hashes
            self._write()

    def admit(self, logins: Sequence[DeviceLogin]) -> None:
        """Make these the logins of all inputs' devices."""
        with self._writing:
            self._devices = logins
            self._write()

    def _write(self) -> None:
        """Mosquitto runs as another user, and must never see half of the file."""
        if self._nodes is None or (self._nodes, self._devices) == self._written:
            return
        lines = [f"{node}:{hashed}" for node, hashed in self._nodes.items() if passwords.fits_mosquitto(node)]
        lines += _device_lines(self._devices, self._nodes)
        draft = self._file.with_name(f".{self._file.name}")
        try:
            draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
            draft.chmod(0o644)
            draft.replace(self._file)
        except OSError as error:
            message = f"Cannot write {self._file} ({error.strerror}). Check --password-file."
            raise MotorwatchError(message) from None
        self._written = self._nodes, self._devices


def _device_lines(logins: Sequence[DeviceLogin], nodes: Mapping[str, str]) -> Iterator[str]:
    """Mosquitto has one password for a name. The cloud refuses a clash, but for a trial of a new password."""
    by_name: dict[str, list[DeviceLogin]] = {}
    for login in logins:
        alike = by_name.get(login.username, [])
        if login.username in nodes or (alike and alike[0].password != login.password):
            why = "a node or another input has that name, with another password"
            _log.warn(login.username, f"Devices cannot log in to Mosquitto as {login.username!r:.80}: {why}.")
        else:
            by_name[login.username] = [*alike, login]
    for name, alike in by_name.items():
        yield f"{name}:{passwords.hashed(alike[0].password)}"
        yield f"{_RIGHT}user {name}"
        yield f"{_RIGHT}topic deny motorwatch/#"  # Else it would also be the node of its name.
        for login in alike:
            for access, filters in (("write", login.publishes), ("read", login.hears)):
                yield from (f"{_RIGHT}topic {access} {one}" for one in filters if one.isprintable())
