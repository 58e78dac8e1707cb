"""The nodes' passwords, as they come from the cloud, for the broker of an edge."""

import secrets
from collections.abc import Mapping

from motorwatch_core.protocol import passwords
from motorwatch_core.protocol.wire import ADMIN


def may_connect(hashes: Mapping[str, str], admin_token: str | None, username: str, password: str) -> bool:
    if username == ADMIN:
        return admin_token is not None and secrets.compare_digest(password.encode(), admin_token.encode())
    return passwords.matches(password, hashes.get(username))
