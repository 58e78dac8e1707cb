"""The nodes' passwords, as they come from the cloud, for the broker of an edge."""

import secrets
from collections.abc import Mapping
from pathlib import Path

from motorwatch_core.errors import MotorwatchError
from motorwatch_core.protocol import passwords
from motorwatch_core.protocol.wire import ADMIN


def may_connect(hashes: Mapping[str, str], admin_token: str | None, username: str, password: str) -> bool:
    if username == ADMIN:
        return admin_token is not None and secrets.compare_digest(password.encode(), admin_token.encode())
    return passwords.matches(password, hashes.get(username))


def write_password_file(file: Path, hashes: Mapping[str, str]) -> None:
    """For Mosquitto, which runs as another user and must never see half of it."""
    lines = [f"{node}:{hashed}\n" for node, hashed in hashes.items() if passwords.fits_mosquitto(node)]
    draft = file.with_name(f".{file.name}")
    try:
        draft.write_text("".join(lines), encoding="utf-8")
        draft.chmod(0o644)
        draft.replace(file)
    except OSError as error:
        raise MotorwatchError(f"Cannot write {file} ({error.strerror}). Check --password-file.") from None
